"""Gunel and Dickey's tests for the sampling plans that are not a ratio of Dirichlet terms."""

import math

import numpy as np

from pairbayes.core.jit import kernel
from pairbayes.core.limits import MAX_HYPERGEOMETRIC_MARGIN
from pairbayes.stats.log_gamma import compute_log_rising
from pairbayes.stats.tables import Floats, Tables


def compute_poisson_adjustment(tables: Tables, concentration: float) -> Floats:
    """Return the Poisson plan's LBF minus the joint multinomial LBF, by [stratum, pair]."""
    k, l = tables.size
    prior_mass, degrees_of_freedom = k * l * concentration, (k - 1) * (l - 1)
    return (
        compute_log_rising(prior_mass, tables.n)
        - compute_log_rising(prior_mass - degrees_of_freedom, tables.n)
        - degrees_of_freedom * np.log1p(tables.n / prior_mass)
    )


def compute_hypergeometric_lbf(tables: Tables, concentration: float) -> Floats:
    """Return ln w(y) − ln Σ w(t) − ln Hyp(y), with w(t) = Π Γ(tᵢⱼ + a)/tᵢⱼ!, over the 2×2 tables t with y's margins."""
    margins = np.concatenate([tables.rows, tables.columns])
    log_hypergeometric = compute_log_rising(1, margins).sum(axis=0) - compute_log_rising(1, tables.n)
    log_hypergeometric -= compute_log_rising(1, tables.counts).sum(axis=(0, 1))
    if concentration == 1:  # Every table has the weight 1.
        return -np.log1p(margins.min(axis=0)) - log_hypergeometric
    cells = np.ascontiguousarray(tables.counts).reshape(4, -1)
    log_total = np.empty(tables.n.shape)
    _fill_log_total_weight(cells, concentration, MAX_HYPERGEOMETRIC_MARGIN, log_total.reshape(-1))
    return -log_total - log_hypergeometric


@kernel("void(f8[:, ::1], f8, f8, f8[::1])")
def _fill_log_total_weight(cells: Floats, concentration: float, max_margin: float, result: Floats) -> None:
    """Fill `result` with ln Σ w(t)/w(y) by recurrence from y; NaN if the smallest margin exceeds `max_margin`."""
    for table in range(len(result)):
        y11, y12, y21, y22 = cells[0, table], cells[1, table], cells[2, table], cells[3, table]
        if min(y11, y22) + min(y12, y21) > max_margin:
            result[table] = math.nan
            continue
        log_total = 0.0
        for up1, up2, down1, down2 in ((y11, y22, y12, y21), (y12, y21, y11, y22)):
            log_scale, weight, total = log_total, math.exp(-log_total), 1.0
            for step in range(int(min(down1, down2))):
                for up, down in ((up1 + step, down1 - step), (up2 + step, down2 - step)):
                    weight *= (up + concentration) * down / ((up + 1) * (down - 1 + concentration))
                total += weight
                if total > 1e50:
                    log_scale, weight, total = log_scale + math.log(total), weight / total, 1.0
            log_total = log_scale + math.log(total)
        result[table] = log_total
