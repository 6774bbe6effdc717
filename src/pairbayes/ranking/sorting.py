"""Batching and sorting of rows: in memory up to MAX_IN_MEMORY_ROWS, otherwise on disk through DuckDB."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
lazy import duckdb
lazy import pyarrow as pa
lazy import pyarrow.parquet

type Rows = dict[str, NDArray[Any]]  # Columns by name, including "lbf" and a unique integer "key".

BATCH_ROW_COUNT = 1 << 16
MAX_IN_MEMORY_ROWS = 3_000_000
_DUCKDB_MEMORY_LIMIT = "900MB"
_DUCKDB_MAX_THREADS = 4  # The threads share the memory limit.


class SortedRows(Protocol):
    def iterate_batches(self, *column_names: str) -> Iterator[Rows]:
        """Yield batches of BATCH_ROW_COUNT rows with the columns in `column_names`, or all columns if it is empty."""


@contextmanager
def sort_rows(chunks: Iterable[Rows], scratch_directory: Path, threads: int) -> Iterator[SortedRows]:
    """Yield the rows of `chunks`, sorted by descending "lbf" and then by ascending "key"."""
    buffer, row_count, remaining_chunks = [], 0, iter(chunks)
    for chunk in remaining_chunks:
        buffer.append(chunk)
        row_count += _count_rows(chunk)
        if row_count > MAX_IN_MEMORY_ROWS:
            with tempfile.TemporaryDirectory(dir=scratch_directory, prefix="sort.") as directory:
                buffered_chunks = (buffer.pop() for _ in range(len(buffer)))
                yield _ExternalSort(chain(buffered_chunks, remaining_chunks), Path(directory), threads)
            return
    yield _InMemorySort(buffer)


def batch_by_size[Item](items: Iterable[Item], get_size: Callable[[Item], int], min_size: int) -> Iterator[list[Item]]:
    """Yield lists of consecutive `items`, each ending as soon as its total size reaches `min_size`."""
    batch, batch_size = [], 0
    for item in items:
        batch.append(item)
        batch_size += get_size(item)
        if batch_size >= min_size:
            yield batch
            batch, batch_size = [], 0
    if batch:
        yield batch


def _count_rows(rows: Rows) -> int:
    return len(rows["key"])


def _concatenate_rows(chunks: list[Rows]) -> Rows:
    """Concatenate `chunks`, removing each column from them once it is copied, to bound peak memory."""
    return {name: np.concatenate([chunk.pop(name) for chunk in chunks]) for name in list(chunks[0])} if chunks else {}


class _InMemorySort:
    def __init__(self, chunks: list[Rows]) -> None:
        self._rows = _concatenate_rows(chunks)
        self._order = _compute_sort_order(self._rows["lbf"], self._rows["key"]) if chunks else np.empty(0, np.int64)

    def iterate_batches(self, *column_names: str) -> Iterator[Rows]:
        for start in range(0, len(self._order), BATCH_ROW_COUNT):
            row_indices = self._order[start : start + BATCH_ROW_COUNT]
            yield {name: self._rows[name].take(row_indices) for name in column_names or self._rows}


def _compute_sort_order(lbf: NDArray[np.float64], keys: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return `np.lexsort((keys, -lbf))`, computed with NumPy's faster unstable sort."""
    key_order = np.argsort(keys)
    dense_ranks = np.unique(-lbf[key_order], return_inverse=True)[1]
    return key_order[np.sort(dense_ranks * len(lbf) + np.arange(len(lbf))) % len(lbf)]


class _ExternalSort:
    def __init__(self, chunks: Iterator[Rows], directory: Path, threads: int) -> None:
        self._path, self._threads = directory / "rows.parquet", threads
        tables = (pa.table(_concatenate_rows(batch)) for batch in batch_by_size(chunks, _count_rows, BATCH_ROW_COUNT))
        first_table = next(tables)
        with pyarrow.parquet.ParquetWriter(self._path, first_table.schema, use_dictionary=False) as writer:
            for table in chain([first_table], tables):
                writer.write_table(table)

    def iterate_batches(self, *column_names: str) -> Iterator[Rows]:
        settings: dict[str, Any] = {
            "memory_limit": _DUCKDB_MEMORY_LIMIT,
            "threads": min(self._threads, _DUCKDB_MAX_THREADS),
            "temp_directory": str(self._path.parent),
        }
        try:
            with duckdb.connect(config=settings) as connection, self._path.open("rb") as file:
                connection.execute("SET enable_progress_bar = false")
                # Pass a file descriptor, since DuckDB expands * ? and [ in a path as a glob pattern.
                relation = connection.read_parquet(f"/dev/fd/{file.fileno()}").order('lbf DESC, "key"')
                if column_names:
                    relation = relation.select(*map(duckdb.ColumnExpression, column_names))
                for batch in relation.to_arrow_reader(BATCH_ROW_COUNT):
                    yield {name: batch[name].to_numpy(zero_copy_only=False) for name in batch.schema.names}
        except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
            raise OSError(f"could not sort in {self._path.parent}: {str(error).splitlines()[0]}") from None
