"""The Bayes factor of a rare 2×2 table given its margins, under a normal prior on the log odds ratio θ.

Where both variables have a rare level, the centred prior gives their joint cell a hyperparameter near 0, and so almost
no mass to odds ratios from 3 to 50. The likelihood here is Fisher's noncentral hypergeometric, multiplied over the
strata, so the Bayes factor has a mean of exactly 1 under independence.
"""

import numpy as np

from pairbayes.core.elementary import compute_log_ratio
from pairbayes.core.jit import kernel
from pairbayes.stats.averaging import compute_log_mean
from pairbayes.stats.one_sided import Alternative
from pairbayes.stats.tables import Floats, Mask, Tables

LOG_ODDS_RATIO_SCALE = 2.0
# A table is rare if the odds of its two minority levels have a product under the first bound, and its cells have a
# hypergeometric variance under the second.
MAX_ODDS_PRODUCT = 0.04
MAX_VARIANCE = 25.0

# The prior is discrete: 32 values of θ up to ±6.5, closest around 0, weighted by the normal mass around each.
_STEPS = 0.21 * (np.arange(32) - 15.5)
LOG_ODDS_RATIOS = 0.5 * np.sinh(_STEPS)
PRIOR_WEIGHTS = np.cosh(_STEPS) * np.exp(-((LOG_ODDS_RATIOS / LOG_ODDS_RATIO_SCALE) ** 2) / 2)
_ODDS_RATIOS = np.exp(LOG_ODDS_RATIOS)
_SIDES = {"two-sided": slice(None), "positive": slice(16, None), "negative": slice(16)}
_RESCALE_THRESHOLD = 1e100


def compute_conditional_lbf(tables: Tables, alternative: Alternative) -> Floats:
    """Return the LBF of each pair of 2×2 `tables`, and NaN unless the pair is rare and its counts are whole."""
    is_rare = np.empty(tables.pair_count, bool)
    _fill_rare_mask(tables.counts, tables.pooled.rows, tables.pooled.columns, is_rare)
    lbf = np.full(len(is_rare), np.nan)
    if len(pairs := np.flatnonzero(is_rare)):
        log_likelihoods = np.zeros((len(LOG_ODDS_RATIOS), len(pairs)))
        _add_log_likelihood_ratios(tables.counts.take(pairs, axis=3), log_likelihoods)
        side = _SIDES[alternative]
        lbf[pairs] = compute_log_mean(log_likelihoods[side], PRIOR_WEIGHTS[side].tolist())
    return lbf


@kernel("void(f8[:, :, :, ::1], f8[:, :, ::1], f8[:, :, ::1], b1[::1])")
def _fill_rare_mask(counts: Floats, rows: Floats, columns: Floats, is_rare: Mask) -> None:
    variance = np.zeros(len(is_rare))
    for stratum in range(counts.shape[2]):
        for pair in range(len(is_rare)):
            a, b = counts[0, 0, stratum, pair], counts[0, 1, stratum, pair]
            c, d = counts[1, 0, stratum, pair], counts[1, 1, stratum, pair]
            n = max(a + b + c + d, 2.0)
            is_whole = np.floor(a) + np.floor(b) + np.floor(c) + np.floor(d) == a + b + c + d
            variance[pair] += (a + b) * (c + d) * (a + c) * (b + d) / (n * n * (n - 1)) if is_whole else np.inf
    for pair in range(len(is_rare)):
        minority = min(rows[0, 0, pair], rows[1, 0, pair]) * min(columns[0, 0, pair], columns[1, 0, pair])
        majority = max(rows[0, 0, pair], rows[1, 0, pair]) * max(columns[0, 0, pair], columns[1, 0, pair])
        is_rare[pair] = (minority < MAX_ODDS_PRODUCT * majority) & (variance[pair] < MAX_VARIANCE)


@kernel("void(f8[:, :, :, ::1], f8[:, ::1])")
def _add_log_likelihood_ratios(counts: Floats, result: Floats) -> None:
    """Add for each θ: Σ over strata of θy − ln E[exp(θY)], where Y is the hypergeometric count of the rarest cell."""
    size = len(LOG_ODDS_RATIOS)
    terms, totals, log_totals = np.empty(size), np.empty(size), np.empty(size)
    for pair in range(counts.shape[3]):
        for stratum in range(counts.shape[2]):
            a, b = counts[0, 0, stratum, pair], counts[0, 1, stratum, pair]
            c, d = counts[1, 0, stratum, pair], counts[1, 1, stratum, pair]
            i, j = int(c + d < a + b), int(b + d < a + c)
            row, column, n = min(a + b, c + d), min(a + c, b + d), a + b + c + d
            if row * column == 0:
                continue
            for index in range(size):
                terms[index], totals[index], log_totals[index] = 1.0, 1.0, 0.0
            null_term = null_total = 1.0
            for y in range(int(min(row, column))):
                ratio = (row - y) * (column - y) / ((y + 1) * (n - row - column + y + 1))
                null_term = max(null_term * ratio, 1e-200)  # The floors avoid slow subnormal numbers.
                null_total += null_term
                for index in range(size):
                    terms[index] = max(terms[index] * ratio * _ODDS_RATIOS[index], 1e-200)
                    totals[index] += terms[index]
                if terms[-1] < 1e-18 * totals[-1]:
                    break
                if totals[-1] > _RESCALE_THRESHOLD:
                    for index in range(size):
                        log_totals[index] += compute_log_ratio(totals[index], 1.0)
                        terms[index], totals[index] = terms[index] / totals[index], 1.0
            for index in range(size):
                log_totals[index] += compute_log_ratio(totals[index], null_total)
            for index in range(size):
                log_ratio = LOG_ODDS_RATIOS[index] * counts[i, j, stratum, pair] - log_totals[index]
                result[index if i == j else size - 1 - index, pair] += log_ratio
