"""Tests of the hypothesis that an association is the same in every stratum."""

import numpy as np
from scipy.special import chdtrc, xlogy

from pairbayes.stats.risks import estimate_common_odds_ratios
from pairbayes.stats.tables import Floats, Integers, Mask, Tables

# Cochran's rule: this share of the fitted counts must reach _MIN_FITTED_COUNT.
_MIN_DENSE_SHARE = 0.8
_MIN_FITTED_COUNT = 5
_MAX_FITTED_CELLS = 20_000  # Over all strata. With _MAX_ITERATIONS, it bounds the cost of one pair.
_MAX_ITERATIONS = 300
_TOLERANCE = 1e-7  # On the relative error of a fitted margin. The error of the statistic is of second order in it.
_CELL_AXES = (0, 1, 2)


def compute_heterogeneity_p_values(tables: Tables) -> Floats:
    """Return each pair's p-value; NaN without two informative strata, or if they are too sparse for the test.

    Both statistics are proportional to the counts, so a design's effective counts divide them by its design effect.
    """
    p_values = np.full(tables.pair_count, np.nan)
    if not tables.stratified:
        return p_values
    is_testable = tables.informative.sum(axis=0) > 1
    if tables.design:
        is_testable &= ~np.isnan(tables.design.effect)
    is_two_by_two, two_by_two = tables.select_two_by_two()
    if is_two_by_two.any():
        p_values[is_two_by_two] = _compute_breslow_day_p_values(two_by_two)
    if tables.counts[..., 0].size <= _MAX_FITTED_CELLS and (is_larger := is_testable & ~is_two_by_two).any():
        p_values[is_larger] = _compute_likelihood_ratio_p_values(tables.select_pairs(is_larger))
    return np.where(is_testable, p_values, np.nan)


def _is_dense(fitted: Floats, cell_mask: Mask) -> Mask:
    dense_count = (cell_mask & (fitted >= _MIN_FITTED_COUNT)).sum(axis=_CELL_AXES)
    return dense_count >= _MIN_DENSE_SHARE * cell_mask.sum(axis=_CELL_AXES)


def _compute_breslow_day_p_values(tables: Tables) -> Floats:
    """Return the p-values of Breslow and Day's test with Tarone's correction, for 2×2 `tables`."""
    odds_ratio, _ = estimate_common_odds_ratios(tables)
    row, column, n, informative = tables.rows[0], tables.columns[0], tables.n, tables.informative
    with np.errstate(all="ignore"):
        # The first cell of the table with these margins and the common odds ratio is a root of a quadratic.
        linear, constant = n + (odds_ratio - 1) * (row + column), odds_ratio * row * column
        first = 2 * constant / (linear + np.sqrt(linear**2 + 4 * (1 - odds_ratio) * constant))
        fitted = np.array([[first, row - first], [column - first, n - row - column + first]])
        variances = np.where(informative, 1 / (1 / fitted).sum(axis=(0, 1)), 0)
        excess = np.where(informative, tables.counts[0, 0] - first, 0)
        statistics = (excess**2 / np.where(informative, variances, 1)).sum(axis=0)
        statistics -= excess.sum(axis=0) ** 2 / variances.sum(axis=0)
    cell_mask = np.broadcast_to(informative, fitted.shape)
    # Unlike a likelihood ratio, this statistic is inflated by a single fitted count under 1.
    is_valid = _is_dense(fitted, cell_mask) & ((fitted >= 1) | ~cell_mask).all(axis=_CELL_AXES)
    return np.where(is_valid, chdtrc(informative.sum(axis=0) - 1, np.maximum(statistics, 0)), np.nan)


def _compute_likelihood_ratio_p_values(tables: Tables) -> Floats:
    """Return the p-values of the likelihood-ratio test of the log-linear model with no three-way interaction."""
    # The model fits an uninformative stratum, and a level that occurs in one stratum only, exactly.
    shared_rows, shared_columns = (
        ((margin > 0) & tables.informative).sum(axis=1, keepdims=True) > 1 for margin in (tables.rows, tables.columns)
    )
    shared = tables.replace_counts(tables.counts * (shared_rows[:, None] & shared_columns & tables.informative))
    cell_mask = (shared.rows[:, None] > 0) & (shared.columns > 0) & (shared.pooled.counts > 0)
    min_total = _MIN_DENSE_SHARE * _MIN_FITTED_COUNT * cell_mask.sum(axis=_CELL_AXES)
    p_values = np.full(tables.pair_count, np.nan)
    if (pair_mask := shared.n.sum(axis=0) >= min_total).any():
        shared, cell_mask = shared.select_pairs(pair_mask), cell_mask[..., pair_mask]
        fitted, degrees = _fit_two_way_margins(shared.counts), _count_degrees_of_freedom(cell_mask)
        statistics = 2 * xlogy(shared.counts, shared.counts / np.where(cell_mask, fitted, 1)).sum(axis=_CELL_AXES)
        is_valid = (degrees > 0) & _is_dense(fitted, cell_mask)
        p_values[pair_mask] = np.where(is_valid, chdtrc(degrees, np.maximum(statistics, 0)), np.nan)
    return p_values


def _fit_two_way_margins(counts: Floats) -> Floats:
    """Return the fitted counts by iterative proportional fitting; NaN for a pair that does not converge."""
    result, fitted = np.full(counts.shape, np.nan), np.ones(counts.shape)
    margins = [counts.sum(axis=axis, keepdims=True) for axis in _CELL_AXES]
    pair_indices = np.arange(counts.shape[3])
    for _ in range(_MAX_ITERATIONS):
        is_active = np.zeros(len(pair_indices), bool)
        for axis, margin in enumerate(margins):
            sums = fitted.sum(axis=axis, keepdims=True)
            is_active |= (np.abs(sums - margin) > _TOLERANCE * margin).any(axis=_CELL_AXES)
            fitted *= margin / np.where(sums > 0, sums, 1)
        if is_active.all():
            continue
        result[..., pair_indices[~is_active]] = fitted[..., ~is_active]
        fitted, *margins = (values.compress(is_active, axis=3) for values in (fitted, *margins))
        if not len(pair_indices := pair_indices[is_active]):
            break
    return result


def _count_degrees_of_freedom(cell_mask: Mask) -> Integers:
    """Return the residual degrees of freedom, given the cells whose three margins are positive.

    A stratum has one odds ratio for each independent cycle in the bipartite graph of its cells. If one stratum has
    every cell, it determines the common odds ratios, and those of the others are free. Otherwise the result is 0.
    """
    row_mask, column_mask = cell_mask.any(axis=1), cell_mask.any(axis=0)
    cell_counts = cell_mask.sum(axis=(0, 1))
    cycle_counts = cell_counts - row_mask.sum(axis=0) - column_mask.sum(axis=0) + _count_components(cell_mask)
    has_full_stratum = cell_counts.max(axis=0) == cell_mask.any(axis=2).sum(axis=(0, 1))
    return np.where(has_full_stratum, cycle_counts.sum(axis=0) - cycle_counts.max(axis=0), 0)


def _count_components(cell_mask: Mask) -> Integers:
    """Return the number of connected components by [stratum, pair], by propagating the largest row number."""
    row_numbers = np.arange(1, len(cell_mask) + 1, dtype=np.int32)[:, None, None]
    labels = row_numbers * cell_mask.any(axis=1)
    while True:
        column_labels = (labels[:, None] * cell_mask).max(axis=0)
        previous_labels, labels = labels, (column_labels * cell_mask).max(axis=1)
        if np.array_equal(labels, previous_labels):
            return (labels == row_numbers).sum(axis=0)
