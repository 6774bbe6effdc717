"""A thread pool for functions that release the GIL: compiled kernels, NumPy and Arrow."""

import atexit
import functools
import gc
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import override


def count_available_cores() -> int:
    return os.process_cpu_count() or 1


def tune_process() -> None:
    """Configure a process that only runs stages. Call it before NumPy is imported."""
    gc.set_threshold(1_000_000)  # Imports dominate a small job, and cycle collection is a quarter of their time.
    atexit.register(gc.freeze)  # The collections at exit would visit every object, only to free memory.
    # Idle OpenBLAS threads would spin on cores that are not allocated to the job.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@functools.cache
def _raise_mmap_threshold() -> None:
    """Allocate and free a large block, which raises glibc's dynamic mmap threshold.

    Smaller arrays then reuse heap memory instead of causing a page fault for every page.
    """
    bytes(31 << 20)


class _Executor(ThreadPoolExecutor):
    @override
    def submit[**Arguments, Result](
        self, fn: Callable[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Future[Result]:
        """Raise MemoryError if a thread cannot start. Errors of `fn` go to the future and are not caught here."""
        try:
            return super().submit(fn, *args, **kwargs)
        except RuntimeError as error:  # The thread's stack could not be allocated.
            raise MemoryError from error


def map_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Result]:
    """Yield `function(item)` for `items` in order. At most 4 × `threads` results are buffered."""
    _raise_mmap_threshold()
    if threads == 1:
        yield from map(function, items)
        return
    with _Executor(threads) as executor:
        yield from executor.map(function, items, buffersize=4 * threads)
