"""The grouping, storage format and counting cost of tables.

Variables of one shape form panels, and two panels form a tile, whose tables all have one shape. A variable's
"slots" are its levels and, if it has any, its missing values. One slot, the base, follows from the others and the
margins, so it is neither counted nor stored: a 2×2 table with nothing missing is a single number.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pairbayes.core.jit import kernel
from pairbayes.stats.tables import DesignStatistics, Floats, Integers, Mask, Tables, get_batch_size

# Approximate costs in nanoseconds. They select a counter and balance the shards, and affect no result.
VECTOR_POPCOUNT_COST = 0.035
SCALAR_POPCOUNT_COST = 0.25
_INCREMENT_COST = 0.8
_RECORD_COST = 3.0
_SCORED_CELL_COST = 10.0
_TILE_COST = 300_000.0
# With more slots, a variable's bitsets take much more memory than its codes.
_MAX_BITSET_SLOTS = 100
_MIN_DEDUPLICATED_PAIRS = 5_000
MAX_SHARED_COUNT = 3  # Few pairs share a table with a larger count.


class Shape(NamedTuple):
    levels: int
    slots: int
    base: int
    declared: bool
    ordered: bool

    @property
    def counted_slots(self) -> list[int]:
        return [slot for slot in range(self.slots) if slot != self.base]


@dataclass(frozen=True, eq=False)
class Panel:
    shape: Shape
    variables: Integers  # Ascending.
    margins: Floats  # [slot, stratum, variable]

    @property
    def width(self) -> int:
        """The number of counted slots over all variables."""
        return len(self.variables) * (self.shape.slots - 1)

    @cached_property
    def largest_count(self) -> int:
        return int(self.margins[self.shape.counted_slots].max())

    @cached_property
    def density(self) -> float:
        """The mean number of counted slots per record."""
        return float(self.margins[self.shape.counted_slots].sum() / self.margins[..., 0].sum())

    @cached_property
    def classes(self) -> tuple[Integers, int]:
        """Each variable's index among the distinct margins of the first slot, and the number of those."""
        margins, classes = np.unique(self.margins[0, 0], return_inverse=True)
        return classes, len(margins)


class DistinctTables(NamedTuple):
    stored: Integers
    panel_indices: tuple[Integers, Integers]  # Of one pair that has each table.
    inverse: Integers  # Each pair's table.
    multiplicities: Integers


@dataclass(frozen=True, eq=False)
class Tile:
    index: int
    rows: Panel
    columns: Panel
    is_triangular: bool = False  # Only the pairs whose row variable comes first in the file.
    pair_indices: Integers | None = None  # Only these flat indices into rows × columns, ascending.
    has_design: bool = False  # Its tables are stored whole and weighted, by `pack_design_tables`.

    @property
    def key(self) -> str:
        """The tile's entry name in the files of tables and of scores."""
        return f"tile/{self.index}"

    def get_pair_mask(self) -> Mask | None:
        """Return the mask of the tile's pairs by [row variable, column variable], or None for all pairs."""
        if self.pair_indices is None:
            return self.rows.variables[:, None] < self.columns.variables if self.is_triangular else None
        mask = np.zeros((len(self.rows.variables), len(self.columns.variables)), bool)
        mask.flat[self.pair_indices] = True
        return mask

    @cached_property
    def size(self) -> int:
        pair_mask = self.get_pair_mask()
        return len(self.rows.variables) * len(self.columns.variables) if pair_mask is None else int(pair_mask.sum())

    @property
    def cells(self) -> int:
        """The cell count of one pair's table, over all strata."""
        return self.rows.shape.slots * self.columns.shape.slots * self.rows.margins.shape[1]

    @property
    def table_kind(self) -> tuple[tuple[int, bool, bool], ...]:
        """Equal for tiles whose tables can share a batch."""
        return tuple((shape.levels, shape.declared, shape.ordered) for shape in (self.rows.shape, self.columns.shape))

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.min_scalar_type(min(self.rows.largest_count, self.columns.largest_count))

    @property
    def stored_bytes(self) -> int:
        strata = self.rows.margins.shape[1]
        if self.has_design:
            return self.size * (self.rows.shape.levels * self.columns.shape.levels + 4) * strata * 8
        return self.size * (self.rows.shape.slots - 1) * (self.columns.shape.slots - 1) * strata * self.dtype.itemsize

    def estimate_bitset_cost(self, data_row_count: int, weighted: bool, word_cost: float) -> float:
        """Return the nanoseconds to count with bitsets at `word_cost` a word; infinite if they do not apply."""
        row_slots, column_slots = self.rows.shape.slots, self.columns.shape.slots
        if weighted or max(row_slots, column_slots) > _MAX_BITSET_SLOTS:
            return math.inf
        return self.size * (row_slots - 1) * (column_slots - 1) * data_row_count / 64 * word_cost

    def estimate_histogram_cost(self, data_row_count: int) -> float:
        """Return the nanoseconds to count `data_row_count` rows with histograms."""
        return _TILE_COST + data_row_count * (_RECORD_COST + self.rows.density * self.columns.density * _INCREMENT_COST)

    def estimate_total_cost(self, data_row_count: int, weighted: bool) -> float:
        """Return the nanoseconds to count and score. It ignores the CPU, so that all nodes compute the same shards."""
        bitset_cost = self.estimate_bitset_cost(data_row_count, weighted, SCALAR_POPCOUNT_COST)
        counting_cost = min(bitset_cost, self.estimate_histogram_cost(data_row_count))
        return _TILE_COST + counting_cost + self.size * self.cells * _SCORED_CELL_COST

    def get_panel_indices(self, positions: Integers | None = None) -> tuple[Integers, Integers]:
        """Return the indices into the row and column panels of the pairs at `positions` (default: all)."""
        pair_mask, row_count, column_count = self.get_pair_mask(), len(self.rows.variables), len(self.columns.variables)
        if pair_mask is None and positions is None:
            return np.repeat(np.arange(row_count), column_count), np.tile(np.arange(column_count), row_count)
        if pair_mask is not None and positions is None:
            row_lengths = np.count_nonzero(pair_mask, axis=1)
            offsets = np.repeat(np.arange(row_count) * column_count, row_lengths)
            return np.repeat(np.arange(row_count), row_lengths), np.flatnonzero(pair_mask) - offsets
        if pair_mask is not None:
            positions = np.flatnonzero(pair_mask)[positions]
        return np.divmod(np.asarray(positions), column_count)

    def get_pairs(self, positions: Integers | None = None) -> tuple[Integers, Integers]:
        """Return the indices of variable_a and variable_b of the pairs at `positions` (default: all)."""
        rows, columns = self.get_panel_indices(positions)
        return self.rows.variables[rows], self.columns.variables[columns]

    def iterate_tables(self, stored: NDArray[Any], positions: Integers | None = None) -> Iterator[Tables]:
        """Yield batches of the full tables of the pairs at `positions` (default: all).

        `stored` holds the counted cells of those pairs, by [row slot, column slot, stratum, pair].
        """
        return self.build_tables(stored, *self.get_panel_indices(positions))

    def build_tables(self, stored: NDArray[Any], rows: Integers, columns: Integers) -> Iterator[Tables]:
        """Yield batches of the full tables of `stored`, whose pairs have the panel indices `rows` and `columns`."""
        batch_size = get_batch_size(self.cells)
        for start in range(0, len(rows), batch_size):
            batch = slice(start, start + batch_size)
            yield self._reconstruct_tables(stored[..., batch], rows[batch], columns[batch])

    def find_distinct_tables(self, stored: NDArray[Any], positions: Integers | None) -> DistinctTables | None:
        """Return the tables of `stored` with fewer repeats, if each is one number and most of them are 0.

        That is so for rare items, which share a few margins and seldom meet.
        """
        if self.cells > 4 or self.has_design or stored.size - 2 * np.count_nonzero(stored) < _MIN_DEDUPLICATED_PAIRS:
            return None
        (row_classes, row_class_count), (column_classes, column_class_count) = self.rows.classes, self.columns.classes
        rows, columns = self.get_panel_indices(positions)
        inverse = stored.ravel().astype(np.int64)
        numbers = np.full((MAX_SHARED_COUNT + 1, row_class_count, column_class_count), -1, np.int32)
        pairs, multiplicities = _number_tables(inverse, rows, columns, row_classes, column_classes, numbers)
        return DistinctTables(stored.take(pairs, axis=3), (rows[pairs], columns[pairs]), inverse, multiplicities)

    def _reconstruct_tables(self, stored: NDArray[Any], rows: Integers, columns: Integers) -> Tables:
        a, b = self.rows.shape, self.columns.shape
        if self.has_design:
            return _unpack_design_tables(stored, a, b)
        counted = stored.astype(float, order="C").reshape(*stored.shape[:2], -1)
        row_totals = self.rows.margins.take(rows, axis=2).reshape(a.slots, -1)
        column_totals = self.columns.margins.take(columns, axis=2).reshape(b.slots, -1)
        counts = np.empty((a.levels, b.levels, *stored.shape[2:]))
        _fill_base_cells(counted, row_totals, column_totals, a.base, b.base, counts.reshape(a.levels, b.levels, -1))
        return Tables(counts, (a.declared, b.declared), (a.ordered, b.ordered))


def pack_design_tables(weighted_counts: Floats, design: DesignStatistics) -> Floats:
    """Return one array [value, 1, stratum, pair] that holds the cells, then the fields of `design`."""
    shape = weighted_counts.shape[2:]
    return np.concatenate([weighted_counts.reshape(-1, *shape), [np.broadcast_to(one, shape) for one in design]])[
        :, None
    ]


def _unpack_design_tables(stored: Floats, a: Shape, b: Shape) -> Tables:
    effect, trend_effect, p_value, record_counts = np.ascontiguousarray(stored[-4:, 0])
    counts = stored[:-4].reshape(a.levels, b.levels, *stored.shape[2:]) / np.nan_to_num(effect[0], nan=1)
    design = DesignStatistics(effect[0], trend_effect[0], p_value[0], record_counts)
    return Tables(counts, (a.declared, b.declared), (a.ordered, b.ordered), design)


@kernel("UniTuple(i8[::1], 2)(i8[::1], i8[::1], i8[::1], i8[::1], i8[::1], i4[:, :, ::1])")
def _number_tables(
    counts: Integers,
    rows: Integers,
    columns: Integers,
    row_classes: Integers,
    column_classes: Integers,
    numbers: NDArray[np.int32],
) -> tuple[Integers, Integers]:
    """Replace each of `counts` with the number of its table. Return each table's first pair and its multiplicity.

    `numbers` is filled by [count, row class, column class]. A pair with a larger count has a table of its own.
    """
    pairs, multiplicities, table_count = np.empty(len(counts), np.int64), np.empty(len(counts), np.int64), 0
    for pair in range(len(counts)):
        key = counts[pair], row_classes[rows[pair]], column_classes[columns[pair]]
        number = numbers[key] if key[0] < len(numbers) else -1
        if number < 0:
            number, pairs[table_count], multiplicities[table_count], table_count = table_count, pair, 0, table_count + 1
            if key[0] < len(numbers):
                numbers[key] = number
        multiplicities[number] += 1
        counts[pair] = number
    return pairs[:table_count], multiplicities[:table_count]


@kernel("void(f8[:, :, ::1], f8[:, ::1], f8[:, ::1], i8, i8, f8[:, :, ::1])")
def _fill_base_cells(
    counted: Floats, row_totals: Floats, column_totals: Floats, base_row: int, base_column: int, counts: Floats
) -> None:
    """Fill `counts` from `counted`, deriving base cells from the margins. Overwrites both arrays of totals."""
    rows, columns, size = counts.shape
    for i in range(len(counted)):
        row = i + (i >= base_row)
        for j in range(len(column_totals)):
            # The base column comes last, when `row_totals` holds the row's remainder.
            is_base = j == counted.shape[1]
            column = base_column if is_base else j + (j >= base_column)
            cells = row_totals[row] if is_base else counted[i, j]
            for table in range(size):
                column_totals[column, table] -= cells[table]
            if not is_base:
                for table in range(size):
                    row_totals[row, table] -= cells[table]
            if row < rows and column < columns:
                for table in range(size):
                    counts[row, column, table] = cells[table]
    if base_row < rows:
        for column in range(columns):
            for table in range(size):
                counts[base_row, column, table] = column_totals[column, table]
