"""The generalised Cochran–Mantel–Haenszel (CMH) statistic, without continuity correction."""

import numpy as np

from pairbayes.core.jit import inlined, kernel
from pairbayes.stats.tables import Floats, Integers, Tables

# A pivot under this fraction of its cell's variance is rounding error: the cell depends linearly on earlier cells.
_PIVOT_TOLERANCE = 1e-10


def compute_cmh_statistics(tables: Tables, max_degrees: int) -> tuple[Floats, Integers]:
    """Return each pair's statistic and degrees of freedom, which are the rank of the covariance matrix.

    Both are 0 if no stratum is informative, or if (k − 1)(l − 1) exceeds `max_degrees`, where k and l count the levels
    that occur in informative strata.
    """
    counts = np.ascontiguousarray(tables.counts)
    pair_count = counts.shape[3]
    if counts.shape[:2] == (2, 2):
        excess, variance = np.zeros((2, pair_count))
        _accumulate_two_by_two(counts, excess, variance)
        return excess * (excess / np.where(variance > 0, variance, 1)), (variance > 0).astype(np.int64)
    informative = tables.informative
    # [pair, stratum, level], with zeros in the strata that are not informative.
    rows, columns = (np.ascontiguousarray((margin * informative).T) for margin in (tables.rows, tables.columns))
    statistics, degrees = np.zeros(pair_count), np.zeros(pair_count, np.int64)
    row_indices, column_indices = _index_levels(rows), _index_levels(columns)
    _fill_statistics(counts, rows, columns, row_indices, column_indices, max_degrees, statistics, degrees)
    return statistics, degrees


def _index_levels(margins: Floats) -> Integers:
    """Number each pair's levels from 0, with −1 for the empty levels and for the largest, which is redundant."""
    totals = np.einsum("psl->pl", margins)
    included = totals > 0
    included[np.arange(len(totals)), totals.argmax(axis=1)] = False
    return np.ascontiguousarray(np.where(included, included.cumsum(axis=1) - 1, -1))


@inlined
def _compute_covariance_factor(first: float, second: float, total: float, same_level: bool) -> float:
    """One margin's factor in the covariance of two cells, whose denominator is total² (total − 1)."""
    return first * (total * same_level - second)


@kernel("void(f8[:, :, :, ::1], f8[::1], f8[::1])")
def _accumulate_two_by_two(counts: Floats, excess: Floats, variance: Floats) -> None:
    """The arithmetic of `_fill_statistics` for one degree of freedom, vectorised over pairs."""
    for stratum in range(counts.shape[2]):
        for pair in range(counts.shape[3]):
            count = counts[0, 0, stratum, pair]
            row, column = count + counts[0, 1, stratum, pair], count + counts[1, 0, stratum, pair]
            total = row + counts[1, 0, stratum, pair] + counts[1, 1, stratum, pair]
            excess[pair] += (count * total - row * column) / max(total, 1.0)
            row_factor = _compute_covariance_factor(row, row, total, True)
            column_factor = _compute_covariance_factor(column, column, total, True)
            variance[pair] += row_factor * column_factor * (1 / max(total * total * (total - 1), 1.0))


@inlined
def _solve_quadratic_form(covariance: Floats, excess: Floats, variances: Floats, size: int) -> tuple[float, int]:
    """Return excessᵀ covariance⁻ excess and the rank, by an in-place LDLᵀ factorisation of the upper triangle."""
    for cell in range(size):
        variances[cell] = covariance[cell, cell]
    statistic, rank = 0.0, 0
    for cell in range(size):
        pivot = covariance[cell, cell]
        if pivot <= _PIVOT_TOLERANCE * variances[cell]:
            continue
        statistic += excess[cell] * (excess[cell] / pivot)
        rank += 1
        for other in range(cell + 1, size):
            multiplier = covariance[cell, other] / pivot
            excess[other] -= multiplier * excess[cell]
            target, source = covariance[other, other:size], covariance[cell, other:size]
            for index in range(len(target)):
                target[index] -= multiplier * source[index]
    return statistic, rank


@kernel("void(f8[:, :, :, ::1], f8[:, :, ::1], f8[:, :, ::1], i8[:, ::1], i8[:, ::1], i8, f8[::1], i8[::1])")
def _fill_statistics(
    counts: Floats,
    rows: Floats,
    columns: Floats,
    row_indices: Integers,
    column_indices: Integers,
    max_degrees: int,
    statistics: Floats,
    degrees: Integers,
) -> None:
    row_count, column_count, stratum_count, pair_count = counts.shape
    capacity = min(max_degrees, row_count * column_count)
    covariance, excess, variances = np.empty((capacity, capacity)), np.empty(capacity), np.empty(capacity)
    # The cells of one stratum that have a positive expected count: covariance index, row and column.
    cells = np.empty((capacity, 3), np.int64)
    for pair in range(pair_count):
        height = width = 0
        for row in range(row_count):
            height += row_indices[pair, row] >= 0
        for column in range(column_count):
            width += column_indices[pair, column] >= 0
        size = height * width
        if size > max_degrees:
            continue
        covariance[:size, :size] = 0.0
        excess[:size] = 0.0
        for stratum in range(stratum_count):
            total, cell_count = 0.0, 0
            for row in range(row_count):
                total += rows[pair, stratum, row]
                if row_indices[pair, row] < 0 or rows[pair, stratum, row] == 0:
                    continue
                for column in range(column_count):
                    if column_indices[pair, column] >= 0 and columns[pair, stratum, column] > 0:
                        cells[cell_count, 0] = row_indices[pair, row] * width + column_indices[pair, column]
                        cells[cell_count, 1], cells[cell_count, 2] = row, column
                        cell_count += 1
            scale = 1 / (total * total * (total - 1))
            for first in range(cell_count):
                cell, row, column = cells[first, 0], cells[first, 1], cells[first, 2]
                row_total, column_total = rows[pair, stratum, row], columns[pair, stratum, column]
                excess[cell] += (counts[row, column, stratum, pair] * total - row_total * column_total) / total
                for second in range(first, cell_count):
                    other_row, other_column = cells[second, 1], cells[second, 2]
                    row_factor = _compute_covariance_factor(
                        row_total, rows[pair, stratum, other_row], total, row == other_row
                    )
                    column_factor = _compute_covariance_factor(
                        column_total, columns[pair, stratum, other_column], total, column == other_column
                    )
                    covariance[cell, cells[second, 0]] += row_factor * column_factor * scale
        statistics[pair], degrees[pair] = _solve_quadratic_form(covariance, excess, variances, size)
