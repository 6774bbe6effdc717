"""lnΓ(a + y) − lnΓ(a), the term that every Dirichlet evidence is a sum of.

A difference of two library calls is several times slower, and loses its digits where `a` is much larger than `y`.
"""

import numba
import numpy as np
from numpy.typing import ArrayLike

from pairbayes.core.elementary import compute_log_ratio, evaluate_polynomial, multiply_add
from pairbayes.core.jit import inlined, kernel
from pairbayes.stats.tables import Floats

# Highest power first. Stirling's correction is p(1/x²)/x for x ≥ 8.
_STIRLING_COEFFICIENTS = (1 / 156, -691 / 360360, 1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12)


def compute_log_rising(a: ArrayLike, y: ArrayLike) -> Floats:
    """Return the log of the rising factorial a(a + 1)…(a + y − 1), and 0 where `y` is 0."""
    start, steps = np.asarray(a, float), np.asarray(y, float)
    result = np.empty(np.broadcast_shapes(start.shape, steps.shape))
    start, steps = (x if x.shape == result.shape else np.broadcast_to(x, result.shape) for x in (start, steps))
    _fill_log_rising(start.ravel(), steps.ravel(), result.reshape(-1))
    return result


@inlined
def _multiply_eight_terms(x: float) -> float:
    """Return x(x + 1)…(x + 7)."""
    outer = x * (x + 7)
    return (outer * (outer + 6)) * ((outer + 10) * (outer + 12))


@kernel(numba.void(*[numba.types.Array(numba.float64, 1, "C", readonly=True)] * 2, numba.float64[::1]))
def _fill_log_rising(starts: Floats, steps: Floats, result: Floats) -> None:
    for index in range(len(result)):
        a, y = starts[index], steps[index]
        # Stirling's series needs an argument of 8 or more; Γ(x + 1) = xΓ(x) shifts a small one there.
        low = a + 8 if a < 8 else a
        high = low + y
        shift = compute_log_ratio(_multiply_eight_terms(a + y), _multiply_eight_terms(a))
        reciprocal = 1 / (low * high)
        over_low, over_high = high * reciprocal, low * reciprocal
        correction = over_high * evaluate_polynomial(_STIRLING_COEFFICIENTS, over_high * over_high)
        correction -= over_low * evaluate_polynomial(_STIRLING_COEFFICIENTS, over_low * over_low)
        # `high - low` in place of `y` cancels the rounding of `high`.
        value = multiply_add(low - 0.5, compute_log_ratio(high, low), low - high) + correction
        value -= shift if a < 8 else 0.0
        result[index] = multiply_add(y, compute_log_ratio(high, 1.0), value) if y > 0 else 0.0
