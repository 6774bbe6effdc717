"""The size of association that a table excludes, which qualifies evidence for independence."""

import math

import numpy as np

from pairbayes.stats.cmh import compute_cmh_statistics
from pairbayes.stats.effects import compute_pearson_residuals
from pairbayes.stats.odds_ratio import compute_log_odds_ratios
from pairbayes.stats.p_values import MAX_THOROUGH_CMH_DEGREES
from pairbayes.stats.tables import Floats, Tables

_Z = 1.6448536269514722  # The 95th percentile of the standard normal distribution.


def compute_cramers_v_bounds(tables: Tables) -> Floats:
    """Return an approximate upper 95% confidence bound on each pair's Cramér's V, or NaN if it has no statistic.

    The statistic X² (Pearson's, or Cochran–Mantel–Haenszel's with strata) is noncentral chi-square with d degrees of
    freedom and noncentrality λ = N·V²·min(k − 1, l − 1), where N = Σ (n − 1) over the informative strata. The bound
    solves X² = d + λ − z·√(c·(2d + 4λ)) by fixed-point iteration. c = 1 + V·min(k − 2, l − 2) is the extra variance
    of an association that is concentrated in one cell of each row. X² is raised to d, so that a close fit by chance
    does not give a bound of 0.
    """
    row_count, column_count = (size.astype(np.int64) for size in tables.informative_size)
    if tables.stratified:
        statistics, degrees = compute_cmh_statistics(tables, MAX_THOROUGH_CMH_DEGREES)
    else:
        statistics = np.square(compute_pearson_residuals(tables.counts, tables.expected)).sum(axis=(0, 1, 2))
        degrees = (row_count - 1) * (column_count - 1) * tables.informative[0]
    dimension = np.maximum(np.minimum(row_count, column_count) - 1, 1)
    scale = np.where(degrees > 0, ((tables.n - 1) * tables.informative).sum(axis=0) * dimension, np.nan)
    bounds = np.zeros(tables.pair_count)
    for _ in range(8):
        z = _Z * np.sqrt(1 + bounds * (dimension - 1))
        deviation = 2 * z + 2 * np.sqrt(z**2 + np.maximum(statistics, degrees) - degrees / 2)
        bounds = np.minimum(np.sqrt((deviation**2 / 4 - degrees / 2) / scale), 1)
    return bounds


def format_effect_bounds(tables: Tables) -> list[str]:
    """Return a sentence for each pair: the interval of the odds ratio if it has one, else the bound on Cramér's V."""
    scope = " common to all strata" * tables.stratified
    _, lows, highs = np.exp(compute_log_odds_ratios(tables))
    sentences = []
    for low, high, bound in zip(lows, highs, compute_cramers_v_bounds(tables), strict=True):
        if not math.isnan(low):
            digits = max(3, 2 - math.floor(math.log10(max(high / low - 1, 1e-12))))
            excluded = f"an odds ratio{scope} below {low:.{digits}g} or above {high:.{digits}g}"
        elif bound < 1:
            excluded = f"an association{scope} with Cramér’s V above {bound:.2g}"
        else:
            sentences.append("No size of association is ruled out for this table.")
            continue
        sentences.append(f"At 95% confidence, the data rule out {excluded}. A weaker association remains possible.")
    return sentences
