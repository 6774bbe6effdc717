"""Serialisation of a dataset's level codes."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pairbayes.core.dataset import ColumnNote, Dataset, RawColumn, SurveyDesign, Variable
from pairbayes.store.arrays import ArrayFile, Entry, encode_json_entry, write_arrays
from pairbayes.store.container import TWO_BIT_SUFFIX
from pairbayes.store.digests import Digests

_ARRAY_FIELDS = ("counts", "codes", "rows")
_RAW_ARRAY_FIELDS = ("values", "codes", "rows")
_BATCH_BYTES = 1 << 22
_UNPACKED_BYTES = (np.arange(256)[:, None] >> np.arange(0, 8, 2) & 3).astype(np.uint8).view("<u4").ravel()


def write_dataset(dataset: Dataset, path: Path, inputs: Digests) -> None:
    write_arrays(path, _iterate_entries(dataset), inputs)


def _iterate_entries(dataset: Dataset) -> Iterator[Entry]:
    metadata = [
        (variable.name, variable.levels, int(variable.fill), variable.declared, variable.ordered, variable.level_values)
        for variable in dataset.variables
    ]
    yield encode_json_entry("dataset", (int(dataset.row_count), metadata, dataset.columns, dataset.notes))
    yield encode_json_entry("record_ids", dataset.record_ids)
    yield encode_json_entry("design", dataset.design and dataset.design.column_names)
    yield from _pack_arrays("design_arrays", dataset.design[:3] if dataset.design else [])
    for field in _ARRAY_FIELDS:
        yield from _pack_arrays(field, [getattr(variable, field) for variable in dataset.variables])
    yield from _pack_arrays("weights", [dataset.weights])
    raw_columns = dataset.raw_columns
    yield encode_json_entry("raw", {name: (int(raw.fill), raw.has_explicit_bins) for name, raw in raw_columns.items()})
    for field in _RAW_ARRAY_FIELDS:
        yield from _pack_arrays(f"raw_{field}", [getattr(raw, field) for raw in raw_columns.values()])


def load_dataset(file: ArrayFile) -> Dataset:
    row_count, metadata, columns, notes = file.read_json("dataset")
    arrays = zip(*(_unpack_arrays(file, field) for field in _ARRAY_FIELDS), strict=True)
    variables = [
        Variable(name, tuple(levels), counts, codes, rows, fill, declared, ordered, values and tuple(values))
        for (name, levels, fill, declared, ordered, values), (counts, codes, rows) in zip(metadata, arrays, strict=True)
    ]
    (weights,) = _unpack_arrays(file, "weights")
    columns = [ColumnNote(*note) for note in columns]
    design_names = file.read_json("design")
    design = SurveyDesign._make([*_unpack_arrays(file, "design_arrays"), design_names]) if design_names else None
    record_ids = file.read_json("record_ids")
    return Dataset(row_count, variables, columns, weights, notes, _LazyRawColumns(file), design, record_ids)


class _LazyRawColumns(Mapping[str, RawColumn]):
    """Reads the arrays on first access, since only analyses with `strata` or `match_on` need them."""

    def __init__(self, file: ArrayFile) -> None:
        self._file = file
        self._metadata: dict[str, tuple[int, bool]] = file.read_json("raw")

    @cached_property
    def _columns(self) -> dict[str, RawColumn]:
        arrays = zip(*(_unpack_arrays(self._file, f"raw_{field}") for field in _RAW_ARRAY_FIELDS), strict=True)
        return {
            name: RawColumn(values, codes, rows, *metadata)
            for (name, metadata), (values, codes, rows) in zip(self._metadata.items(), arrays, strict=True)
        }

    def __getitem__(self, name: str) -> RawColumn:
        if name not in self._metadata:
            raise KeyError(name)
        return self._columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._metadata)

    def __len__(self) -> int:
        return len(self._metadata)


def _pack_arrays(name: str, arrays: Sequence[NDArray[Any] | None]) -> Iterator[Entry]:
    """Yield the entries of `arrays` under `name`. Small arrays of one dtype share an entry; there may be 100,000."""
    batches: dict[str, list[int]] = {}
    total_bytes = 0
    for index, array in enumerate(arrays):
        if array is not None:
            total_bytes += array.nbytes
            batches.setdefault(f"{name}/{array.dtype}/{total_bytes // _BATCH_BYTES}", []).append(index)
    yield encode_json_entry(name, (batches, [0 if array is None else len(array) for array in arrays]))
    for key, indices in batches.items():
        values = np.concatenate([arrays[index] for index in indices])
        if values.dtype == np.uint8 and values.max(initial=0) < 4:
            yield key + TWO_BIT_SUFFIX, _pack_two_bits(values)
        else:
            yield key, values


def _pack_two_bits(values: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Return four `values` to a byte. The product moves the low bits of a word's four bytes into its top byte."""
    words = np.pad(values, (0, -len(values) % 4)).view("<u4")
    words *= 0x01041040
    words >>= 24
    return words.astype(np.uint8)


def _unpack_arrays(file: ArrayFile, name: str) -> list[Any]:
    """Return the arrays that `_pack_arrays` stored under `name`."""
    batches, lengths = file.read_json(name)
    arrays: list[Any] = [None] * len(lengths)
    for key, indices in batches.items():
        is_packed = key not in file.directory
        concatenated = _UNPACKED_BYTES.take(file[key + TWO_BIT_SUFFIX]).view(np.uint8) if is_packed else file[key]
        bounds = pairwise(accumulate((lengths[index] for index in indices), initial=0))
        for index, (start, stop) in zip(indices, bounds, strict=True):
            arrays[index] = concatenated[start:stop]
    return arrays
