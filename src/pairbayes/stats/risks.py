"""The risks, risk ratio and odds ratio of 2×2 tables, without shrinkage.

Rows are the outcome and columns the exposure, and 1 is the second level of each. The Mantel–Haenszel estimators and
their variances reduce to the plain ratios with Katz's and Woolf's variances for one stratum, so they serve both cases.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from pairbayes.stats.tables import Floats, Mask, Tables

_UPPER_QUANTILE = 0.975


class RiskMeasures(NamedTuple):
    """The last axis of each array is the pair. A pair that is not 2×2 has NaN throughout."""

    counts: Floats  # n11, n10, n01 and n00, summed over strata. n10 has outcome 1 and exposure 0.
    risks: Floats  # Among the exposed and the unexposed, from `counts`.
    risk_ratio: Floats  # The estimate and its 95% bounds, which are NaN if the estimate is 0 or infinite.
    odds_ratio: Floats


class DesignVariance(NamedTuple):
    """The variance estimator of a survey design."""

    # Maps a pair's index and gradients by [statistic, row, column, stratum] to each statistic's variance.
    estimate: Callable[[int, Floats], Floats]
    degrees_of_freedom: int


def compute_risk_measures(tables: Tables, design: DesignVariance | None = None) -> RiskMeasures:
    """Return the measures of each pair. Intervals are linearised with `design`, or else use `tables.counts`."""
    pair_mask, two_by_two = tables.select_shape(2, 2)
    result = RiskMeasures(*(np.full((size, len(pair_mask)), np.nan) for size in (4, 2, 3, 3)))
    if not pair_mask.any():
        return result
    with np.errstate(all="ignore"):
        (n00, n01), (n10, n11) = two_by_two.display_counts.sum(axis=2)
        ratios, variances = _estimate_ratios(two_by_two)
        quantile = ndtri(_UPPER_QUANTILE)
        if design:
            variances = _linearise_variances(tables, pair_mask, _compute_gradients(two_by_two), design)
            quantile = stdtrit(design.degrees_of_freedom, _UPPER_QUANTILE)
        has_interval = np.isfinite(np.log(ratios)) & (variances > 0)
        factors = np.where(has_interval, np.exp(quantile * np.sqrt(variances)), np.nan)
        intervals = np.stack([ratios, ratios / factors, ratios * factors], axis=1)
        measures = [n11, n10, n01, n00], [n11 / (n11 + n01), n10 / (n10 + n00)], *intervals
    for target, values in zip(result, measures, strict=True):
        target[:, pair_mask] = values
    return result


def compute_stratum_ratios(tables: Tables) -> RiskMeasures:
    """Return the measures of each stratum alone, with the last axes [stratum, pair], from `tables.counts`."""
    pair_mask, two_by_two = tables.select_shape(2, 2)
    stratum_count = tables.counts.shape[2]
    result = RiskMeasures(*(np.full((size, stratum_count, len(pair_mask)), np.nan) for size in (4, 2, 3, 3)))
    if pair_mask.any():
        measures = compute_risk_measures(Tables(two_by_two.counts.reshape(2, 2, 1, -1), declared=(True, True)))
        for target, values in zip(result, measures, strict=True):
            target[..., pair_mask] = values.reshape(len(values), stratum_count, -1)
        result.counts[..., pair_mask] = two_by_two.display_counts.reshape(4, stratum_count, -1)[::-1]
    return result


def _estimate_ratios(tables: Tables) -> tuple[Floats, Floats]:
    """Return the risk ratio and odds ratio, and the variances of their logarithms, each by [ratio, pair]."""
    n10, n11 = tables.counts[1]
    unexposed, exposed = tables.columns
    n = np.where(tables.n > 0, tables.n, 1)
    numerator, denominator = (n11 * unexposed / n).sum(axis=0), (n10 * exposed / n).sum(axis=0)
    # Greenland and Robins (1985).
    variance = ((exposed * unexposed * (n11 + n10) - n11 * n10 * n) / n**2).sum(axis=0) / (numerator * denominator)
    odds_ratio, odds_variance = estimate_common_odds_ratios(tables)
    return np.stack([numerator / denominator, odds_ratio]), np.stack([variance, odds_variance])


def estimate_common_odds_ratios(tables: Tables) -> tuple[Floats, Floats]:
    """Return the Mantel–Haenszel odds ratio of 2×2 `tables` and the Robins–Breslow–Greenland variance of its log."""
    (a, b), (c, d) = tables.counts
    n = np.where(tables.n > 0, tables.n, 1)
    concordant, discordant = a * d / n, b * c / n
    with np.errstate(all="ignore"):  # The variance is NaN if `r` or `s` is 0.
        r, s = concordant.sum(axis=0), discordant.sum(axis=0)
        return r / s, (((a + d) / r + (b + c) / s) * (concordant / r + discordant / s) / n).sum(axis=0) / 2


def _compute_gradients(tables: Tables) -> Floats:
    """Return the gradients of both log ratios in `tables.display_counts`, by [ratio, row, column, stratum, pair]."""
    counts = tables.display_counts
    totals = counts.sum(axis=(0, 1))
    n = np.where(totals > 0, totals, 1)
    n00, n01, n10, n11 = np.eye(4).reshape(4, 2, 2, 1, 1)  # The indicator of each cell.

    def differentiate_log_sum(first_cells: Floats, second_cells: Floats) -> Floats:
        """Return the gradient of ln Σ first·second/n over strata, where each factor is a sum of cells."""
        first, second = ((counts * cells).sum(axis=(0, 1)) for cells in (first_cells, second_cells))
        terms = first * second / n
        return (first_cells * second + second_cells * first - terms) / n / terms.sum(axis=0)

    risk_gradient = differentiate_log_sum(n11, n10 + n00) - differentiate_log_sum(n10, n11 + n01)
    return np.stack([risk_gradient, differentiate_log_sum(n11, n00) - differentiate_log_sum(n10, n01)])


def _linearise_variances(tables: Tables, pair_mask: Mask, gradients: Floats, design: DesignVariance) -> Floats:
    """Return the variances by [ratio, selected pair]. `gradients` cover the 2×2 levels of the pairs in `pair_mask`."""
    row_mask, column_mask = tables.pooled.levels
    gradients = np.where(np.isfinite(gradients), gradients, 0)  # A ratio of 0 or infinity has no interval.
    variances = np.empty((2, gradients.shape[-1]))
    for index, pair in enumerate(np.flatnonzero(pair_mask).tolist()):
        cell_gradients = np.zeros((2, *tables.counts.shape[:3]))
        cell_mask = row_mask[:, 0, pair, None] & column_mask[:, 0, pair]
        cell_gradients[:, cell_mask] = gradients[..., index].reshape(2, 4, -1)
        variances[:, index] = design.estimate(pair, cell_gradients)
    return variances
