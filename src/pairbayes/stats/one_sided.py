"""The term that a one-sided alternative adds to a two-sided LBF: ln P(sign | y) − ln P(sign)."""

import math
from typing import Literal

import numpy as np

from pairbayes.core.jit import kernel
from pairbayes.stats.log_gamma import compute_log_rising
from pairbayes.stats.tables import Floats

type Alternative = Literal["two-sided", "positive", "negative"]


def compute_dirichlet_side_adjustment(counts: Floats, gamma: Floats, alternative: Alternative) -> Floats:
    """Return the adjustment for 2×2 `counts` whose cells have the prior Dir(`gamma`)."""
    positive = alternative == "positive"
    return _compute_log_side_probability(gamma + counts, positive) - _compute_log_side_probability(gamma, positive)


def compute_normal_side_adjustment(z: Floats, alternative: Alternative) -> Floats:
    """Return the adjustment for a symmetric prior and a normal posterior with the standardised mean `z`."""
    result = np.empty(z.shape)
    _fill_log_erfc(z.ravel() * (-(0.5**0.5) if alternative == "positive" else 0.5**0.5), result.reshape(-1))
    return result


@kernel("void(f8[::1], f8[::1])")
def _fill_log_erfc(values: Floats, result: Floats) -> None:
    for index, x in enumerate(values):
        if x < 25:
            result[index] = math.log(math.erfc(x))
        else:  # erfc underflows from 26.5 on, so use its asymptotic series.
            u = 0.5 / (x * x)
            result[index] = math.log((1 - u * (1 - 3 * u * (1 - 5 * u))) / (x * math.sqrt(math.pi))) - x * x


def _compute_log_side_probability(gamma: Floats, positive: bool) -> Floats:
    """Return ln P(OR > 1) if `positive`, else ln P(OR < 1), for cells ~ Dir(`gamma`), `gamma` = [[a, b], [c, d]].

    OR > 1 is X > Y for X ~ Beta(a, b) and Y ~ Beta(c, d). Adding 1 to b lowers P(X > Y) by h/b, and adding 1 to c
    lowers it by h/c, where h = B(a + c, b + d) / (B(a, b)·B(c, d)). Adding to both without end takes it to 0, so it
    is the sum of those steps. They are all positive, which keeps a far tail exact. The sum is taken on the less
    likely side, where it is short.
    """
    (a, b), (c, d) = gamma if positive else gamma[:, ::-1]
    is_likely = np.maximum(a - 1 / 3, 0) * np.maximum(d - 1 / 3, 0) > b * c  # A gamma's median is about its shape − ⅓.
    a, b, c, d = np.where(is_likely, [b, a, d, c], [a, b, c, d])
    relative_tail = np.empty(a.shape)
    _sum_steps(a.ravel(), b.ravel(), c.ravel(), d.ravel(), relative_tail.reshape(-1))
    log_first_step = _compute_log_beta(a + c, b + d) - _compute_log_beta(a, b) - _compute_log_beta(c, d)
    log_tail = np.minimum(log_first_step + np.log(relative_tail), -1e-300)
    return np.where(is_likely, np.log(-np.expm1(log_tail)), log_tail)


def _compute_log_beta(x: Floats, y: Floats) -> Floats:
    """Return ln B(`x`, `y`). Unlike SciPy's `betaln`, it is accurate when one argument is much larger."""
    smaller = np.minimum(x, y)
    return compute_log_rising(1, smaller) - np.log(smaller) - compute_log_rising(np.maximum(x, y), smaller)


@kernel("void(f8[::1], f8[::1], f8[::1], f8[::1], f8[::1])")
def _sum_steps(a_values: Floats, b_values: Floats, c_values: Floats, d_values: Floats, result: Floats) -> None:
    """Fill `result` with the series of `_compute_log_side_probability`, divided by its first h."""
    for table in range(len(result)):
        a, b, c, d = a_values[table], b_values[table], c_values[table], d_values[table]
        h, total = 1.0, 0.0
        while h > 1e-17 * total * min(b, c):
            total += h / b
            h *= (b + d) / (a + b + c + d) * (a + b) / b
            b += 1
            total += h / c
            h *= (a + c) / (a + b + c + d) * (c + d) / c
            c += 1
        result[table] = total
