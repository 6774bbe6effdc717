"""A seeded Monte Carlo test of Pearson's statistic, conditional on both margins.

The kernels work with the score Σ count² / (row total × column total); Pearson's statistic is n (score − 1).
"""

import functools
import math
import zlib

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from pairbayes.core.jit import inlined, kernel
from pairbayes.stats.tables import Floats, Integers

# Beyond this total, differences of log factorials have a rounding error above 1e-5.
MAX_RECORDS = 10**9
REPLICATE_COUNTS = (1999, 999, 499, 199)
# The cost of all replicates of a table, in units of one permuted record (a few nanoseconds).
_COST_BUDGET = 4_000_000
_MAX_PERMUTED_RECORDS = 20_000_000
_TIE_TOLERANCE = 1e-12


def simulate_p_value(table: Floats) -> float:
    """Return the p-value of `table`, which has at least two occupied rows and columns; NaN above MAX_RECORDS.

    The result is invariant to level order, empty levels and transposition. With at most B replicates, sampling stops
    at replicate m if h = (B + 1)/20 were as extreme as `table`, and p = h/m (Besag and Clifford 1991). Otherwise
    p = (extreme replicates + 1)/(B + 1).
    """
    table = np.ascontiguousarray(table)
    row_totals, column_totals = table.sum(axis=1), table.sum(axis=0)
    total = float(row_totals.sum())
    if total > MAX_RECORDS:
        return math.nan
    row_indices, column_indices = np.divmod(np.flatnonzero(table > 0), table.shape[1])
    terms = table[row_indices, column_indices] ** 2 / (row_totals[row_indices] * column_totals[column_indices])
    threshold = float(np.sort(terms).sum()) * (1 - _TIE_TOLERANCE)
    # Both margins ascend, and the last row is the largest level of either variable.
    margins = (np.sort(totals[totals > 0]).astype(np.int64) for totals in (row_totals, column_totals))
    columns, rows = sorted(margins, key=lambda margin: margin[::-1].tolist())

    permutation_cost = total - rows[-1] + len(columns) + total / 200 if total <= _MAX_PERMUTED_RECORDS else math.inf
    # A hypergeometric draw takes a constant time plus a time proportional to its standard deviation.
    deviation_sum = np.sqrt(rows[:-1]).sum() * np.sqrt(columns[:-1]).sum() / math.sqrt(total)
    cell_cost = 15 * (len(rows) - 1) * (len(columns) - 1) + deviation_sum
    cost = min(permutation_cost, cell_cost)
    replicate_count = next((count for count in REPLICATE_COUNTS if count * cost <= _COST_BUDGET), REPLICATE_COUNTS[-1])

    if total > 3:
        mean, variance = compute_permutation_moments(rows, columns)
        excess = total * (threshold - 1) - mean
        if excess > 0 and excess**2 >= replicate_count * variance:  # Cantelli's inequality gives p ≤ 1/(B + 1).
            return 1 / (replicate_count + 1)

    seed, max_extreme = zlib.crc32(rows.tobytes() + columns.tobytes()), (replicate_count + 1) // 20
    arguments = (rows, columns, threshold, replicate_count, max_extreme, seed << 31)
    if permutation_cost < cell_cost:
        labels = np.repeat(np.arange(len(columns), dtype=np.uint32), columns)
        extreme_count, sampled_count = _sample_permutations(*arguments, labels)
    else:
        extreme_count, sampled_count = _sample_cells(*arguments, _tabulate_log_factorials())
    return extreme_count / sampled_count if extreme_count == max_extreme else (extreme_count + 1) / (sampled_count + 1)


def compute_permutation_moments(rows: Integers, columns: Integers) -> tuple[float, float]:
    """The exact mean and variance of Pearson's statistic given positive margins, for n > 3 (Haldane, Dawson)."""
    n = float(rows.sum())
    balance = skew = 1.0
    for margin in (rows, columns):
        size = len(margin)
        unevenness = (n * float((1 / margin).sum()) - size**2) / (n - 2)
        balance *= (size - 1) * (n - size) / (n - 1) - unevenness
        skew *= unevenness
    return (len(rows) - 1) * (len(columns) - 1) * n / (n - 1), 2 * n / (n - 3) * balance + n**2 / (n - 1) * skew


@functools.cache
def _tabulate_log_factorials() -> Floats:
    return gammaln(np.arange(1.0, 2**17 + 1))


@inlined
def _generate_uniform(counter: int) -> float:
    """Output number `counter` of SplitMix64, in [0, 1). Unlike NumPy's streams, it is the same in every release."""
    bits = np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11))) * 2.0**-53


@inlined
def _compute_log_binomial(size: int, chosen: int, log_factorials: Floats) -> float:
    if size < len(log_factorials):
        return float(log_factorials[size] - log_factorials[chosen] - log_factorials[size - chosen])
    return math.lgamma(size + 1.0) - math.lgamma(chosen + 1.0) - math.lgamma(size - chosen + 1.0)


@inlined
def _invert_hypergeometric(uniform: float, successes: int, failures: int, draws: int, log_factorials: Floats) -> int:
    """Map `uniform` to a hypergeometric variate, searching outward from the mode."""
    mode = int((draws + 1.0) * (successes + 1.0) / (successes + failures + 2.0))
    upper_mass = lower_mass = math.exp(
        _compute_log_binomial(successes, mode, log_factorials)
        + _compute_log_binomial(failures, draws - mode, log_factorials)
        - _compute_log_binomial(successes + failures, draws, log_factorials)
    )
    uniform -= upper_mass
    upper = lower = float(mode)
    offset = float(failures - draws)
    while uniform >= 0 and upper_mass + lower_mass > 1e-18:  # A mass becomes 0 at its end of the support.
        upper_mass *= (successes - upper) * (draws - upper) / ((upper + 1) * (offset + upper + 1))
        upper += 1
        uniform -= upper_mass
        if uniform < 0:
            return int(upper)
        lower_mass *= lower * (offset + lower) / ((successes - lower + 1) * (draws - lower + 1))
        lower -= 1
        uniform -= lower_mass
        if uniform < 0:
            return int(lower)
    return mode


@kernel("UniTuple(i8, 2)(i8[::1], i8[::1], f8, i8, i8, i8, f8[::1])")
def _sample_cells(
    rows: Integers,
    columns: Integers,
    threshold: float,
    replicate_count: int,
    max_extreme: int,
    counter: int,
    log_factorials: Floats,
) -> tuple[int, int]:
    """Draw tables cell by cell (Patefield 1981). Return how many scores reached `threshold`, and of how many."""
    remaining, total = columns.copy(), columns.sum()
    extreme_count = sampled_count = 0
    while sampled_count < replicate_count and extreme_count < max_extreme:
        for column in range(len(columns)):
            remaining[column] = columns[column]
        score, unassigned = 0.0, total
        for row_total in rows:
            draws, failures, row_score = row_total, unassigned, 0.0
            for column in range(len(columns)):
                successes = remaining[column]
                failures -= successes
                if failures == 0 or successes == 0 or draws == successes + failures:
                    count = min(draws, successes)
                else:
                    counter += 1
                    count = _invert_hypergeometric(
                        _generate_uniform(counter), successes, failures, draws, log_factorials
                    )
                row_score += count * count / columns[column]
                remaining[column] -= count
                draws -= count
                if draws == 0:
                    break
            unassigned -= row_total
            score += row_score / row_total
        sampled_count += 1
        extreme_count += score >= threshold
    return extreme_count, sampled_count


@kernel("UniTuple(i8, 2)(i8[::1], i8[::1], f8, i8, i8, i8, u4[::1])")
def _sample_permutations(
    rows: Integers,
    columns: Integers,
    threshold: float,
    replicate_count: int,
    max_extreme: int,
    counter: int,
    labels: NDArray[np.uint32],
) -> tuple[int, int]:
    """As `_sample_cells`, by a partial shuffle of the records' column `labels`. The last row takes the remainder."""
    counts, assigned, reciprocals = np.zeros(len(columns)), np.zeros(len(columns)), np.empty(len(columns))
    for column in range(len(columns)):
        reciprocals[column] = 1 / columns[column]
    extreme_count = sampled_count = 0
    while sampled_count < replicate_count and extreme_count < max_extreme:
        score, start = 0.0, 0
        for row_total in rows[:-1]:
            for index in range(start, start + row_total):
                other = np.uint64(index + int(_generate_uniform(counter + index) * (len(labels) - index)))
                label = labels[other]
                labels[other], labels[np.uint64(index)] = labels[np.uint64(index)], label
                counts[label] += 1
            row_score = 0.0
            for index in range(start, start + row_total):
                label = labels[np.uint64(index)]
                row_score += counts[label] ** 2 * reciprocals[label]
                assigned[label] += counts[label]
                counts[label] = 0
            score += row_score / row_total
            start += row_total
        row_score = 0.0
        for column in range(len(columns)):
            row_score += (columns[column] - assigned[column]) ** 2 * reciprocals[column]
            assigned[column] = 0
        counter += start
        sampled_count += 1
        extreme_count += score + row_score / rows[-1] >= threshold
    return extreme_count, sampled_count
