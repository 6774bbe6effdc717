"""Classical p-values for independence, each from the test that suits its table."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc, erfc

from pairbayes.core.jit import kernel
from pairbayes.stats.cmh import compute_cmh_statistics
from pairbayes.stats.monte_carlo import simulate_p_value
from pairbayes.stats.tables import Floats, Integers, Tables


class PMethod(IntEnum):
    NONE = 0
    PEARSON = 1
    FISHER = 2
    MONTE_CARLO = 3
    CMH = 4
    RAO_SCOTT = 5


P_METHOD_NAMES = ("", "Pearson", "Fisher", "Monte Carlo", "Cochran-Mantel-Haenszel", "Rao-Scott")
MAX_CMH_DEGREES = 64
MAX_THOROUGH_CMH_DEGREES = 400


def compute_p_values(tables: Tables, thorough: bool = False) -> tuple[Floats, NDArray[np.int8]]:
    """Return each pair's p-value (NaN if it has none) and its PMethod.

    `thorough` adds the expensive tests, Monte Carlo and CMH on large tables, and changes no other value.
    """
    if tables.design:
        p_values, methods = tables.design.p_value.copy(), np.full(tables.pair_count, PMethod.RAO_SCOTT, np.int8)
    elif tables.stratified:
        max_degrees = MAX_THOROUGH_CMH_DEGREES if thorough else MAX_CMH_DEGREES
        p_values = _compute_upper_tail(*compute_cmh_statistics(tables, max_degrees))
        methods = np.full(len(p_values), PMethod.CMH, np.int8)
    else:
        p_values, methods = _compute_unstratified_p_values(tables, thorough)
    methods[np.isnan(p_values)] = PMethod.NONE
    return p_values, methods


def _compute_unstratified_p_values(tables: Tables, thorough: bool) -> tuple[Floats, NDArray[np.int8]]:
    counts, rows, columns = (np.ascontiguousarray(a[..., 0, :]) for a in (tables.counts, tables.rows, tables.columns))
    totals = np.ascontiguousarray(tables.n[0])
    row_count, column_count = (count[0] for count in tables.occupied)
    cell_count, informative = row_count * column_count, tables.informative[0]
    statistics, at_least_one, at_least_five = sums = np.zeros((3, len(totals)))
    _accumulate_pearson(counts, rows, columns, totals, sums)
    # Cochran's rule: no expected count under 1, and at most a fifth under 5.
    dense = informative & (at_least_one == cell_count) & (5 * at_least_five >= 4 * cell_count)
    p_values = _compute_upper_tail(statistics, np.where(dense, (row_count - 1) * (column_count - 1), 0))
    methods = np.full(len(totals), PMethod.PEARSON, np.int8)

    sparse = informative & ~dense
    if len(pairs := np.flatnonzero(sparse & (cell_count == 4))):
        _fill_fisher_p_values(counts, rows, columns, totals, pairs, p_values)
        methods[pairs] = PMethod.FISHER
    if thorough:
        for pair in np.flatnonzero(sparse & (cell_count > 4)):
            p_values[pair], methods[pair] = simulate_p_value(counts[:, :, pair]), PMethod.MONTE_CARLO
    return p_values, methods


def _compute_upper_tail(statistics: Floats, degrees: Integers) -> Floats:
    """The chi-square survival function; NaN where `degrees` is 0."""
    tail, single, multiple = np.full(len(degrees), np.nan), degrees == 1, degrees > 1
    tail[single] = erfc(np.sqrt(statistics[single] / 2))  # Twenty times faster than the general function.
    tail[multiple] = chdtrc(degrees[multiple], statistics[multiple])
    return tail


@kernel("void(f8[:, :, ::1], f8[:, ::1], f8[:, ::1], f8[::1], f8[:, ::1])")
def _accumulate_pearson(counts: Floats, rows: Floats, columns: Floats, totals: Floats, sums: Floats) -> None:
    """Add to the rows of `sums`: Pearson's statistic, and the numbers of expected counts ≥ 1 and ≥ 5."""
    for row in range(len(rows)):
        for column in range(len(columns)):
            for pair in range(len(totals)):
                expected = rows[row, pair] * columns[column, pair] / max(totals[pair], 1.0)
                sums[0, pair] += (counts[row, column, pair] - expected) ** 2 / (expected if expected > 0 else 1.0)
                sums[1, pair] += expected >= 1
                sums[2, pair] += expected >= 5


@kernel("void(f8[:, :, ::1], f8[:, ::1], f8[:, ::1], f8[::1], i8[::1], f8[::1])")
def _fill_fisher_p_values(
    counts: Floats, rows: Floats, columns: Floats, totals: Floats, pairs: Integers, p_values: Floats
) -> None:
    """Fisher's two-sided test for `pairs`, which have 2×2 occupied levels and an expected count under 5.

    The cell with the smallest expected count has support from 0. Its probabilities relative to that of 0 cannot
    overflow, and underflow within 300 terms whatever the total.
    """
    weights = np.empty(512)
    for pair in pairs:
        row_total = column_total = np.inf
        row = column = 0
        for level in range(len(rows)):
            if 0 < rows[level, pair] < row_total:
                row, row_total = level, rows[level, pair]
        for level in range(len(columns)):
            if 0 < columns[level, pair] < column_total:
                column, column_total = level, columns[level, pair]
        observed, remainder = int(counts[row, column, pair]), totals[pair] - row_total - column_total
        weight, cutoff, term_count = 1.0, 0.0, 0
        while weight > 1e-17 * cutoff and term_count < len(weights):
            weights[term_count] = weight
            if term_count == observed:
                cutoff = weight * (1 + 1e-7)  # R's tolerance for ties.
            numerator = (row_total - term_count) * (column_total - term_count)
            term_count += 1
            weight *= numerator / (term_count * (remainder + term_count))
        tail = total = 0.0
        for index in range(term_count):
            total += weights[index]
            if weights[index] <= cutoff:
                tail += weights[index]
        p_values[pair] = tail / total
