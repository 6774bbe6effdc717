"""A monotone trend between ordered variables, from mid-rank scores that are centred within each stratum."""

import math
from typing import NamedTuple

import numpy as np

from pairbayes.core.elementary import compute_log_ratio, fill_vector
from pairbayes.core.jit import inlined, kernel
from pairbayes.stats.averaging import compute_log_mean
from pairbayes.stats.one_sided import Alternative, compute_normal_side_adjustment
from pairbayes.stats.tables import BLOCK_SIZE, Floats, Mask, Tables

CORRELATION_SCALES = (0.05, 0.2)  # The standard deviations of the normal priors on the correlation.


class Trend(NamedTuple):
    """One value for each pair; NaN where no stratum is informative."""

    spearman: Floats
    z: Floats  # The signed square root of the deviance.
    effective_size: Floats  # The records of the informative strata, less one for each of those strata.


def compute_trend(tables: Tables) -> Trend:
    result = np.empty((len(Trend._fields), tables.pair_count))
    _fill_trend(tables.counts, tables.rows, tables.columns, tables.n, tables.free_counts, tables.informative, result)
    return Trend(*result)


def compute_spearman(tables: Tables) -> Floats:
    """Return Spearman's correlation (within strata, if any), or NaN for a pair whose association has no direction."""
    has_direction = tables.has_direction
    if not has_direction.any():
        return np.full(tables.pair_count, np.nan)
    return np.where(has_direction, np.clip(compute_trend(tables).spearman, -1, 1).round(14) + 0.0, np.nan)


def compute_trend_lbf(tables: Tables, alternative: Alternative) -> Floats:
    """Return the LBF of a trend that all strata share, averaged over CORRELATION_SCALES."""
    if design := tables.design:
        tables = Tables(tables.counts * (design.effect / design.trend_effect), design=design)
    trend = compute_trend(tables)
    lbfs, posterior_z = np.empty((2, len(CORRELATION_SCALES), tables.pair_count))
    _fill_normal_lbfs(trend.z, trend.effective_size, lbfs, posterior_z)
    if alternative != "two-sided":
        lbfs += compute_normal_side_adjustment(posterior_z, alternative)
    return compute_log_mean(lbfs)


@kernel("void(f8[::1], f8[::1], f8[:, ::1], f8[:, ::1])")
def _fill_normal_lbfs(z: Floats, effective_size: Floats, lbfs: Floats, posterior_z: Floats) -> None:
    for part, scale in enumerate(CORRELATION_SCALES):
        for pair in range(len(z)):
            g = effective_size[pair] * scale**2
            shrunk = z[pair] * math.sqrt(g / (1 + g))
            posterior_z[part, pair], lbfs[part, pair] = shrunk, (shrunk * shrunk - compute_log_ratio(1 + g, 1.0)) / 2


@inlined
def _fill_mid_ranks(margins: Floats, informative: Mask, start: int, size: int, ranks: Floats, below: Floats) -> None:
    """Fill `ranks` [level, pair] from the `margins` of the informative strata. `below` is scratch space."""
    fill_vector(below, 0.0)
    for level in range(len(margins)):
        rank = ranks[level]
        fill_vector(rank, 0.0)
        for stratum in range(len(informative)):
            margin, included = margins[level, stratum, start:], informative[stratum, start:]
            for index in range(size):
                rank[index] += margin[index] if included[index] else 0.0
        for index in range(size):
            rank[index], below[index] = below[index] + rank[index] / 2, below[index] + rank[index]


@inlined
def _fill_moments(
    margins: Floats, stratum: int, start: int, reciprocal: Floats, ranks: Floats, moments: Floats
) -> None:
    """Fill `moments` with the mean of the `ranks` in one stratum, then their second to fourth central moments."""
    mean, second, third, fourth = moments[0], moments[1], moments[2], moments[3]
    for index in range(len(reciprocal)):
        mean[index] = second[index] = third[index] = fourth[index] = 0.0
    for level in range(len(margins)):
        margin, rank = margins[level, stratum, start:], ranks[level]
        for index in range(len(reciprocal)):
            mean[index] += margin[index] * rank[index]
    for index in range(len(reciprocal)):
        mean[index] *= reciprocal[index]
    for level in range(len(margins)):
        margin, rank = margins[level, stratum, start:], ranks[level]
        for index in range(len(reciprocal)):
            score = rank[index] - mean[index]
            term = margin[index] * reciprocal[index] * score * score
            second[index] += term
            third[index] += term * score
            fourth[index] += term * score * score


@kernel("void(f8[:, :, :, ::1], f8[:, :, ::1], f8[:, :, ::1], f8[:, ::1], f8[:, ::1], b1[:, ::1], f8[:, ::1])")
def _fill_trend(
    counts: Floats, rows: Floats, columns: Floats, n: Floats, free_counts: Floats, informative: Mask, result: Floats
) -> None:
    """T = Σ y·u·v has the permutation variance V. T²/V has too heavy a tail where levels are rare, so the deviance
    is that of a Poisson variable whose jump size matches the third or the fourth cumulant of T.
    """
    row_ranks, column_ranks = np.empty((len(rows), BLOCK_SIZE)), np.empty((len(columns), BLOCK_SIZE))
    u, v, sums = np.empty((4, BLOCK_SIZE)), np.empty((4, BLOCK_SIZE)), np.empty((9, BLOCK_SIZE))
    statistic, variance, k2, k3, k4 = sums[0], sums[1], sums[2], sums[3], sums[4]
    row_squares, column_squares, records, effective_size = sums[5], sums[6], sums[7], sums[8]
    scratch = np.empty(BLOCK_SIZE)
    for start in range(0, n.shape[1], BLOCK_SIZE):
        size = min(BLOCK_SIZE, n.shape[1] - start)
        _fill_mid_ranks(rows, informative, start, size, row_ranks, scratch)
        _fill_mid_ranks(columns, informative, start, size, column_ranks, scratch)
        for row in range(len(sums)):
            fill_vector(sums[row], 0.0)
        for stratum in range(len(n)):
            totals, included, reciprocal = n[stratum, start:], informative[stratum, start:], scratch[:size]
            for index in range(size):
                reciprocal[index] = 1 / totals[index] if included[index] else 0.0
            stratum_free_counts = free_counts[stratum, start:]
            _fill_moments(rows, stratum, start, reciprocal, row_ranks, u)
            _fill_moments(columns, stratum, start, reciprocal, column_ranks, v)
            for i in range(len(rows)):
                for j in range(len(columns)):
                    cells = counts[i, j, stratum, start:]
                    for index in range(size):
                        product = (row_ranks[i, index] - u[0, index]) * (column_ranks[j, index] - v[0, index])
                        statistic[index] += cells[index] * product if reciprocal[index] > 0 else 0.0
            for index in range(size):
                total, second = totals[index] if reciprocal[index] > 0 else 0.0, u[1, index] * v[1, index]
                free = stratum_free_counts[index] if total > 0 else 0.0
                variance[index] += total * total / free * second if total > 0 else 0.0
                k2[index] += total * second
                k3[index] += total * u[2, index] * v[2, index]
                k4[index] += total * (u[3, index] * v[3, index] - 3 * second * second)
                row_squares[index] += total * u[1, index]
                column_squares[index] += total * v[1, index]
                records[index] += total
                effective_size[index] += free
        spearman, z, sizes = result[0, start:], result[1, start:], result[2, start:]
        for index in range(size):
            skew, floor = k3[index] / k2[index], 1e-9 * k2[index] / records[index]
            jump = math.sqrt(max(k4[index] / k2[index], skew * skew, floor))
            ratio = 1 + jump * abs(statistic[index]) / variance[index]
            deviance = 2 * variance[index] * max(ratio * compute_log_ratio(ratio, 1.0) - (ratio - 1), 0.0)
            spearman[index] = statistic[index] / math.sqrt(row_squares[index] * column_squares[index])
            z[index] = math.copysign(math.sqrt(deviance) / jump, statistic[index])
            sizes[index] = effective_size[index]
