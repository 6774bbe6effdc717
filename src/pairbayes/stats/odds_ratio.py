"""The log odds ratio of 2×2 tables, shrunk toward independence by a normal prior."""

import math

import numpy as np

from pairbayes.core.jit import inlined, kernel
from pairbayes.stats.risks import estimate_common_odds_ratios
from pairbayes.stats.tables import Floats, Tables

# 95% of this prior lies between odds ratios of 1/360 and 360.
PRIOR_VARIANCE = 9.0
_Z = 1.959963984540054


def compute_log_odds_ratios(tables: Tables) -> Floats:
    """Return [estimate, lower bound, upper bound] of the 95% interval by pair; NaN for a pair that is not 2×2."""
    pair_mask, two_by_two = tables.select_shape(2, 2)
    result = np.full((3, len(pair_mask)), np.nan)
    if pair_mask.any() and tables.stratified:
        result[:, pair_mask] = _compute_mantel_haenszel(two_by_two)
    elif pair_mask.any():
        profiled = np.empty((3, two_by_two.counts.shape[3]))
        _fill_profile_intervals(np.ascontiguousarray(two_by_two.counts).reshape(4, -1), profiled)
        result[:, pair_mask] = profiled
    return result


def _compute_mantel_haenszel(tables: Tables) -> Floats:
    """Return the common log odds ratio with a Robins–Breslow–Greenland interval, which is valid for sparse strata."""
    odds_ratio, variance = estimate_common_odds_ratios(tables)
    with np.errstate(all="ignore"):  # The estimate is NaN if `odds_ratio` is 0 or infinite.
        shrinkage = PRIOR_VARIANCE / (PRIOR_VARIANCE + variance)
        return shrinkage * np.log(odds_ratio) + np.outer([0, -_Z, _Z], np.sqrt(shrinkage * variance))


@inlined
def _fit_margins(a: float, b: float, c: float, d: float, log_or: float) -> tuple[float, float, float]:
    """Return the count shift onto the diagonal that gives `log_or` at fixed margins, and the loss's two derivatives."""
    ratio = math.exp(log_or)
    root = math.sqrt((a - d) ** 2 + (ratio * (b - c)) ** 2 + 2 * ratio * ((a + d) * (b + c) + 2 * (b * c + a * d)))
    shift = 2 * (ratio * b * c - a * d) / (a + d + ratio * (b + c) + root)
    information = 1 / (1 / (a + shift) + 1 / (b - shift) + 1 / (c - shift) + 1 / (d + shift))
    return shift, shift + log_or / PRIOR_VARIANCE, information + 1 / PRIOR_VARIANCE


@inlined
def _compute_loss(a: float, b: float, c: float, d: float, log_or: float, shift: float) -> float:
    """Return −ln(profile likelihood × prior) at `log_or`, given its `shift` from `_fit_margins`."""
    loss = log_or**2 / (2 * PRIOR_VARIANCE)
    for count, change in ((a, shift), (b, -shift), (c, -shift), (d, shift)):
        if count > 0:
            loss -= count * math.log1p(change / count)
    return loss


@kernel("void(f8[:, ::1], f8[:, ::1])")
def _fill_profile_intervals(cells: Floats, result: Floats) -> None:
    """Fill `result` with the minimiser of the convex loss and the two points z²/2 above it, by Newton's method."""
    for table in range(cells.shape[1]):
        a, b, c, d = cells[0, table], cells[1, table], cells[2, table], cells[3, table]
        mode = math.log((a + 0.5) * (d + 0.5) / ((b + 0.5) * (c + 0.5)))
        shift = curvature = 0.0
        for _ in range(100):
            shift, slope, curvature = _fit_margins(a, b, c, d, mode)
            if abs(slope) < 1e-9 * curvature:
                break
            mode -= max(-1.0, min(1.0, slope / curvature))
        result[0, table] = mode
        target_loss = _compute_loss(a, b, c, d, mode, shift) + _Z**2 / 2
        for bound in (1, 2):
            log_or = mode + (2 * bound - 3) * _Z / math.sqrt(curvature)
            for _ in range(100):
                shift, slope, _curvature = _fit_margins(a, b, c, d, log_or)
                step = (_compute_loss(a, b, c, d, log_or, shift) - target_loss) / slope
                log_or -= step
                if abs(step) < 1e-6:  # The next step would be about its square.
                    break
            result[bound, table] = log_or
