"""Counting under a survey design: each pair's weighted table, and the covariance of its cells over sampling units."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pairbayes.core.jit import kernel
from pairbayes.core.limits import MAX_DESIGN_TABLE_CELLS
from pairbayes.stats.design_effects import CellCovariance, WeightedTables, compute_design_effects
from pairbayes.stats.tables import DesignStatistics, Floats, Integers
from pairbayes.tabulate.analysis_data import AnalysisData
from pairbayes.tabulate.design import AnalysisDesign
from pairbayes.tabulate.tiles import Panel, Tile, pack_design_tables

type CodeMatrix = NDArray[np.uint16]  # [variable, row]

_BATCH_VALUES = 400_000
_MAX_LINKS_PER_ROW = 32


class WeightedCounter:
    def __init__(self, data: AnalysisData, design: AnalysisDesign) -> None:
        self._data, self._design = data, design
        unit_sizes = np.bincount(design.units)
        self._link_count = int((unit_sizes * (unit_sizes + 1) // 2).sum())

    def encode_panel(self, panel: Panel) -> CodeMatrix:
        row_count = self._data.records.row_count
        return np.array(
            [self._data.variables[index].get_dense_codes(row_count) for index in panel.variables], np.uint16
        )

    def count_tile(self, tile: Tile, rows: CodeMatrix, columns: CodeMatrix) -> Floats:
        """Return the stored form of the tile's tables."""
        shape, indices = (tile.rows.shape.levels, tile.columns.shape.levels), np.column_stack(tile.get_panel_indices())
        cell_count, records = shape[0] * shape[1], self._data.records
        part_count = len(self._groups[1]) if len(records.strata) > 1 else 0
        part_count = max(
            part_count, len(self._design.unit_counts if self._uses_links(shape) else self._design.unit_strata)
        )
        batch_size = max(1, _BATCH_VALUES // (cell_count * (part_count + min(cell_count, MAX_DESIGN_TABLE_CELLS))))
        batches = np.split(indices, range(batch_size, len(indices), batch_size))
        return np.concatenate([self._count_pairs(rows, columns, pairs, shape) for pairs in batches], axis=3)

    def _count_pairs(self, rows: CodeMatrix, columns: CodeMatrix, pairs: Integers, shape: tuple[int, int]) -> Floats:
        design, records = self._design, self._data.records
        is_stratified, is_too_large = len(records.strata) > 1, shape[0] * shape[1] > MAX_DESIGN_TABLE_CELLS
        if is_too_large:
            parts, part_strata = records.stratum_indices, np.arange(len(records.strata))
        elif is_stratified:
            parts, part_strata, _ = self._groups
        elif self._uses_links(shape):
            parts, part_strata = self._row_strata, np.zeros_like(design.unit_counts)
        else:
            parts, part_strata = design.units, np.zeros_like(design.unit_strata)
        padded = np.zeros((len(pairs), len(part_strata), shape[0] + 1, shape[1] + 1))
        record_counts, square_sums = np.empty((len(pairs), len(records.strata))), np.empty(len(pairs))
        _add_weights(rows, columns, pairs, records.bounds, parts, design.weights, padded, record_counts, square_sums)
        record_count = record_counts.sum(axis=1)
        scale = record_count / np.maximum(padded[:, :, :-1, :-1].sum(axis=(1, 2, 3)), 1e-300)
        totals = padded[:, :, :-1, :-1] * scale[:, None, None, None]
        starts = np.searchsorted(part_strata, np.arange(len(records.strata)))
        tables = WeightedTables(np.add.reduceat(totals, starts, axis=1), record_counts)
        effects = np.full((3, len(pairs)), np.nan)
        if not is_too_large:
            if is_stratified:
                covariance = self._compute_residual_covariance(tables, totals)
            elif self._uses_links(shape):
                covariance = self._compute_link_covariance(rows, columns, pairs, totals, scale)
            else:
                covariance = CellCovariance.from_deviations(design.compute_deviations(_flatten_cells(totals)))
            kish_effect = np.maximum(square_sums * scale**2 / np.maximum(record_count, 1), 1)
            effects[:] = compute_design_effects(tables, covariance, kish_effect, design.degrees_of_freedom)
        effect, trend_effect, p_values = effects
        statistics = DesignStatistics(effect, trend_effect, p_values, record_counts.T)
        return pack_design_tables(tables.counts.transpose(2, 3, 1, 0), statistics)

    def _compute_residual_covariance(self, tables: WeightedTables, group_totals: Floats) -> CellCovariance:
        _, group_strata, group_units = self._groups
        residuals = _flatten_cells(tables.compute_residuals(group_totals, group_strata))
        totals = np.zeros((len(residuals), len(self._design.unit_strata), residuals.shape[2]))
        _add_by_unit(residuals, group_units, totals)
        return CellCovariance.from_deviations(self._design.compute_deviations(totals))

    def _uses_links(self, shape: tuple[int, int]) -> bool:
        """Return whether units are so small that their pairs of records are fewer than the cells of their tables."""
        cell_count, unit_count = shape[0] * shape[1], len(self._design.unit_strata)
        max_link_count = min(4 * unit_count * cell_count, _MAX_LINKS_PER_ROW * self._data.records.row_count)
        return len(self._data.records.strata) == 1 and unit_count > cell_count and self._link_count <= max_link_count

    def _compute_link_covariance(
        self, rows: CodeMatrix, columns: CodeMatrix, pairs: Integers, stratum_totals: Floats, scale: Floats
    ) -> CellCovariance:
        """G = Σ over units of f·TTᵀ − Σ over design strata of (f/n)·TTᵀ, where T is a flattened table."""
        _, _, k, l = stratum_totals.shape
        products = np.zeros((len(pairs), k * l + 1, k * l + 1))
        _add_link_products(rows, columns, pairs, k, l, *self._links, products)
        products = products[:, :-1, :-1] * scale[:, None, None] ** 2
        totals, factors = _flatten_cells(stratum_totals), self._design.variance_factors * self._design.mean_factors
        return CellCovariance(products + products.mT - totals.mT @ (totals * factors[:, None]), False)

    @cached_property
    def _row_strata(self) -> Integers:
        return self._design.unit_strata[self._design.units]

    @cached_property
    def _groups(self) -> tuple[Integers, Integers, Integers]:
        """The group of each row, and the stratum and the unit of each group of rows that share both."""
        unit_count = len(self._design.unit_strata)
        keys, groups = np.unique(
            self._data.records.stratum_indices * unit_count + self._design.units, return_inverse=True
        )
        return groups, *np.divmod(keys, unit_count)

    @cached_property
    def _links(self) -> tuple[NDArray[np.uint32], NDArray[np.uint32], Floats]:
        """Each pair of rows that share a unit, once, and its part in half of f·TTᵀ."""
        design = self._design
        order = np.argsort(design.units, kind="stable")
        partner_counts = np.cumsum(np.bincount(design.units))[design.units[order]] - np.arange(len(order))
        first = np.repeat(np.arange(len(order)), partner_counts)
        offsets = np.arange(len(first)) - np.repeat(np.cumsum(partner_counts) - partner_counts, partner_counts)
        # Links that follow each other then involve other records, and seldom the same cell.
        by_offset = np.argsort(offsets, kind="stable")
        first, second = order[first[by_offset]], order[(first + offsets)[by_offset]]
        products = design.weights[first] * design.weights[second] * design.variance_factors[self._row_strata[first]]
        return first.astype(np.uint32), second.astype(np.uint32), np.where(first == second, products / 2, products)


def _flatten_cells(tables: Floats) -> Floats:
    return np.ascontiguousarray(tables).reshape(*tables.shape[:2], -1)


@kernel("void(u2[:, ::1], u2[:, ::1], i8[:, ::1], i8[::1], i8[::1], f8[::1], f8[:, :, :, ::1], f8[:, ::1], f8[::1])")
def _add_weights(
    rows: CodeMatrix,
    columns: CodeMatrix,
    pairs: Integers,
    bounds: Integers,
    parts: Integers,
    weights: Floats,
    totals: Floats,
    record_counts: Floats,
    square_sums: Floats,
) -> None:
    """Add each row's weight to `totals` [pair, part, row code, column code], whose last codes mean missing."""
    k, l = totals.shape[2] - 1, totals.shape[3] - 1
    for pair in range(len(pairs)):
        a, b, square_sum = rows[pairs[pair, 0]], columns[pairs[pair, 1]], 0.0
        for stratum in range(len(bounds) - 1):
            record_count = 0
            for row in range(np.uint64(bounds[stratum]), np.uint64(bounds[stratum + 1])):
                totals[np.uint64(pair), np.uint64(parts[row]), a[row], b[row]] += weights[row]
                is_complete = (a[row] < k) & (b[row] < l)
                record_count += is_complete
                square_sum += weights[row] * weights[row] * is_complete
            record_counts[pair, stratum] = record_count
        square_sums[pair] = square_sum


@kernel("void(u2[:, ::1], u2[:, ::1], i8[:, ::1], i8, i8, u4[::1], u4[::1], f8[::1], f8[:, :, ::1])")
def _add_link_products(
    rows: CodeMatrix,
    columns: CodeMatrix,
    pairs: Integers,
    k: int,
    l: int,
    first: NDArray[np.uint32],
    second: NDArray[np.uint32],
    link_products: Floats,
    products: Floats,
) -> None:
    """Add each link to `products` [pair, cell, cell]. The last cell takes the rows that lack a variable."""
    cells = np.empty(rows.shape[1], np.uint16)
    for pair in range(len(pairs)):
        a, b, matrix = rows[pairs[pair, 0]], columns[pairs[pair, 1]], products[pair]
        for row in range(len(cells)):
            cells[row] = a[row] * l + b[row] if (a[row] < k) & (b[row] < l) else k * l
        for link in range(len(first)):
            matrix[cells[first[link]], cells[second[link]]] += link_products[link]


@kernel("void(f8[:, :, ::1], i8[::1], f8[:, :, ::1])")
def _add_by_unit(values: Floats, units: Integers, totals: Floats) -> None:
    for pair in range(len(values)):
        for group in range(len(units)):
            for cell in range(values.shape[2]):
                totals[pair, units[group], cell] += values[pair, group, cell]
