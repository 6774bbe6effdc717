import threading
import time

import pytest
from support.project import EXAMPLE

from pairbayes import PairbayesError
from pairbayes.config import DatasetConfig
from pairbayes.core.threads import map_in_threads
from pairbayes.ingest import read_dataset


@pytest.mark.parametrize("threads", [1, 3])
def test_results_preserve_input_order(threads):
    def compute_square(value):
        time.sleep(0.001 * (-value % 4))
        return value**2

    assert list(map_in_threads(compute_square, range(6), threads)) == [0, 1, 4, 9, 16, 25]


def test_prefetch_is_bounded():
    items = iter(range(1000))
    results = map_in_threads(str, items, 2)
    assert next(results) == "0"
    assert next(items) < 20


@pytest.fixture
def oversized_thread_stack():
    previous_size = threading.stack_size(2**60)
    yield
    threading.stack_size(previous_size)


def test_thread_start_failure_raises_memory_error(oversized_thread_stack):
    with pytest.raises(MemoryError):
        list(map_in_threads(str, range(3), 2))


def test_thread_start_failure_in_ingest_names_the_file(oversized_thread_stack):
    with pytest.raises(PairbayesError, match=r"election-1996\.csv: .*memory"):
        read_dataset({"d": DatasetConfig(path=EXAMPLE)}, 2)


def test_worker_exception_propagates_unchanged():
    def raise_error(_):
        raise RuntimeError("can't start new thread")

    with pytest.raises(RuntimeError, match="can't start new thread"):
        list(map_in_threads(raise_error, range(3), 2))
