"""Dictionary-encoded text columns: the output of readers and the input of layouts.

A column stores each distinct label once and an integer code per row, so later steps never iterate over cells.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pairbayes.config import VariableConfig
from pairbayes.core.arrow import make_string_array, take_strings
from pairbayes.core.dataset import ColumnNote, Variable
from pairbayes.core.errors import PairbayesError
from pairbayes.core.names import normalize_text, resolve_name

type Indices = NDArray[np.integer[Any]]


class Column(NamedTuple):
    """Row `i` is `labels[codes[i]]`; a blank cell is "". Columns may share `labels`, so some may be unused."""

    name: str
    labels: pa.LargeStringArray
    codes: Indices
    rows: NDArray[np.int64] | None = None  # If set, `codes` apply to these rows; others are `labels[0]`.
    treatment: str = ""  # Transformations applied before label encoding.
    original_name: str | None = None  # The name in the file, if it was empty or a duplicate.
    categorical: bool = False  # Declared by the file or the layout.
    missing: frozenset[str] = frozenset()  # Labels that the file itself declares missing.
    source_order: tuple[str, ...] = ()  # Normalized labels in the order of the file's codes or categories.
    source_ordered: bool = False  # The file declares `source_order` meaningful.
    label: str = ""  # The file's description of the column, or a gene's annotation.

    @property
    def header_text(self) -> str:
        return self.name if self.original_name is None else self.original_name

    def compact_labels(self) -> tuple[list[str], Indices]:
        """Return the distinct normalized labels that occur, and each row's index into them."""
        used_codes, codes = compact_codes(self.codes, len(self.labels))
        distinct = make_column(self.name, map(normalize_text, take_strings(self.labels, used_codes)))
        return distinct.labels.to_pylist(), remap_codes(distinct.codes, codes)

    def get_cells(self, rows: Indices | slice = slice(None)) -> list[str]:
        return [normalize_text(label) for label in take_strings(self.labels, self.codes[rows])]


@dataclass(frozen=True)
class Table:
    row_count: int
    columns: list[Column]
    notes: list[str] = field(default_factory=list)
    needs_header_detection: bool = False  # The format does not delimit the header and the data.
    weight_name: str | None = None  # The column that the file declares as its weight.
    comments: tuple[str, ...] = ()  # The lines above the header of a text file that start with "#".

    def get_column(self, name: str, key: str) -> Column:
        """Return the column `name`. `key` is the config key to cite in an error."""
        columns = {column.name: column for column in self.columns}
        return columns[resolve_name(name, columns, f"`{key}`")]

    def filter_rows(self, row_mask: NDArray[np.bool_], *notes: str) -> Self:
        if row_mask.all():
            return self
        columns = [column._replace(codes=column.codes[row_mask]) for column in self.columns]
        return replace(self, row_count=int(row_mask.sum()), columns=columns, notes=[*self.notes, *notes])


@dataclass(frozen=True)
class RecordTable:
    """The output of every layout: one row per record and one column per variable."""

    row_count: int
    columns: list[Column | ColumnNote]  # A `ColumnNote` represents a skipped column.
    notes: list[str]
    ids: Column | None = None
    weights: NDArray[np.int64] | None = None
    defaults: VariableConfig | None = None  # For variables with no settings of their own.
    weight_name: str | None = None  # The file's declared weight, unless it served as the count.
    sample_columns: frozenset[str] = frozenset()  # The columns beside items, to which `defaults` does not apply.
    item_counts: NDArray[np.int64] | None = None  # The number of items in each record, if the layout has items.
    encoded_variables: Sequence[Variable] = ()  # Encoded by the layout; `columns` has their notes.


def make_skipped_note(name: str, reason: str) -> ColumnNote:
    return ColumnNote(name, reason, None, None, None)


def check_decompressed_size(byte_count: int, max_bytes: int) -> None:
    if byte_count > max_bytes:
        raise PairbayesError(
            f"the decompressed size is about {byte_count / 2**30:,.1f} GiB, over the limit of "
            f"{max_bytes // 2**30} GiB for this format. Remove rows or columns."
        )


def make_column(name: str, cells: Iterable[str]) -> Column:
    labels, codes = factorize_values(list(cells))
    return Column(name, make_string_array(labels), codes)


def factorize_values[Value](values: Sequence[Value]) -> tuple[list[Value], Indices]:
    """Return the distinct `values` in order of first occurrence, and each value's index into them."""
    code_by_value = {value: code for code, value in enumerate(dict.fromkeys(values))}
    codes = np.fromiter(map(code_by_value.__getitem__, values), get_code_dtype(len(code_by_value)), len(values))
    return list(code_by_value), codes


def get_code_dtype(label_count: int) -> np.dtype[Any]:
    """Return the smallest unsigned dtype that can index `label_count` labels."""
    return np.min_scalar_type(max(label_count - 1, 0))


def compact_codes(codes: Indices, label_count: int) -> tuple[Indices, Indices]:
    """Return the sorted distinct `codes`, and each code's index into them."""
    if label_count > 4 * codes.size:
        used_codes, indices = np.unique(codes, return_inverse=True)
        return used_codes, indices.astype(get_code_dtype(len(used_codes)), order="C")
    used_codes = np.flatnonzero(count_codes(codes.ravel("K")))
    lookup = np.zeros(label_count, get_code_dtype(len(used_codes)))
    lookup[used_codes] = np.arange(len(used_codes))
    return used_codes, lookup.take(codes)


def count_codes(codes: Indices, weights: NDArray[np.int64] | None = None, min_length: int = 1) -> NDArray[np.int64]:
    """Return each code's weighted frequency. Long uint8 arrays are counted in pairs, which is twice as fast."""
    if weights is not None or codes.itemsize > 1 or len(codes) < 10_000 or not codes.flags.c_contiguous:
        return np.bincount(codes, weights, min_length).astype(np.int64, copy=False)
    code_count, even_length = max(int(codes.max()) + 1, min_length), len(codes) // 2 * 2
    pair_counts = np.bincount(codes[:even_length].view(np.uint16), minlength=256 * code_count)
    pair_counts = pair_counts.reshape(code_count, 256)[:, :code_count]
    return pair_counts.sum(axis=0) + pair_counts.sum(axis=1) + np.bincount(codes[even_length:], minlength=code_count)


def remap_codes(lookup: Indices, codes: Indices) -> NDArray[Any]:
    """Return `lookup[codes]`. For one-byte codes, `translate` avoids NumPy's conversion of indices to int64."""
    if lookup.itemsize == codes.itemsize == 1:
        translated = bytearray(codes.data).translate(lookup.tobytes()[:256].ljust(256))
        return np.frombuffer(translated, np.uint8).reshape(codes.shape)
    return lookup.take(codes)
