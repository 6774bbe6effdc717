"""Counting for many levels, rare levels and weighted rows: each record increments its cells."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pairbayes.core.dataset import Codes, Variable
from pairbayes.core.jit import kernel
from pairbayes.stats.tables import Integers
from pairbayes.tabulate.analysis_data import AnalysisData
from pairbayes.tabulate.tiles import Panel, Tile

type Starts = NDArray[np.uint32]
type Slots = NDArray[np.uint16]


class SlotLists(NamedTuple):
    """A CSR matrix: row r is in the panel's counted slots `slots[starts[r]:starts[r + 1]]`."""

    starts: Starts
    slots: Slots


class HistogramCounter:
    def __init__(self, data: AnalysisData) -> None:
        self._data = data
        weights = data.records.weights
        self._weights = np.empty(0, np.int64) if weights is None else np.array(weights, np.int64)

    def encode_panel(self, panel: Panel) -> SlotLists:
        """Return the slots of each row in `panel`. A counting sort, one variable at a time, bounds peak memory."""
        base, slot_count = panel.shape.base, panel.shape.slots - 1
        variables = [self._data.variables[index] for index in panel.variables]
        starts = np.zeros(self._data.records.row_count + 1, np.uint32)
        for variable in variables:
            rows, codes = self._get_sparse_codes(variable, base)
            starts[1:][rows if len(rows) else slice(len(codes))] += codes != base
        np.cumsum(starts, out=starts)
        slots, ends = np.empty(starts[-1], np.uint16), starts.copy()
        for index, variable in enumerate(variables):
            rows, codes = self._get_sparse_codes(variable, base)
            _append_slots(rows, codes.astype(np.uint16), base, index * slot_count, ends, slots)
        return SlotLists(starts, slots)

    def _get_sparse_codes(self, variable: Variable, base: int) -> tuple[Integers, Codes]:
        """Return row indices that include all rows outside `base`, and their codes. Empty indices mean all rows."""
        if variable.rows is not None and variable.fill == base:
            return np.array(variable.rows, np.int64), variable.codes
        return np.empty(0, np.int64), variable.get_dense_codes(self._data.records.row_count)

    def count_tile(self, tile: Tile, rows: SlotLists, columns: SlotLists) -> Integers:
        """Return the counts of `tile` by [row slot, column slot, stratum, row variable, column variable]."""
        records = self._data.records
        counts = np.zeros((len(records.strata), tile.rows.width, tile.columns.width), np.int64)
        _add_records(*rows, *columns, records.bounds, self._weights, counts)
        shape = len(counts), len(tile.rows.variables), tile.rows.shape.slots - 1, len(tile.columns.variables), -1
        return counts.reshape(shape).transpose(2, 4, 0, 1, 3)


@kernel("void(i8[::1], u2[::1], i8, i8, u4[::1], u2[::1])")
def _append_slots(rows: Integers, codes: Slots, base: int, first_slot: int, ends: Starts, slots: Slots) -> None:
    for index in range(len(codes)):
        row, code = rows[index] if len(rows) else index, codes[index]
        if code != base:
            slots[ends[row]] = first_slot + code - (code > base)
            ends[row] += 1


@kernel("void(u4[::1], u2[::1], u4[::1], u2[::1], i8[::1], i8[::1], i8[:, :, ::1])")
def _add_records(
    row_starts: Starts,
    row_slots: Slots,
    column_starts: Starts,
    column_slots: Slots,
    bounds: Integers,
    weights: Integers,
    counts: Integers,
) -> None:
    for stratum in range(len(counts)):
        for record in range(bounds[stratum], bounds[stratum + 1]):
            # A row of weight 0 may hold a code that has no slot.
            weight = weights[record] if len(weights) else 1
            if weight == 0:
                continue
            first, last = np.uint64(column_starts[record]), np.uint64(column_starts[record + 1])
            for i in range(row_starts[record], row_starts[record + 1]):
                row = row_slots[i]
                for j in range(first, last):
                    counts[stratum, row, column_slots[j]] += weight
