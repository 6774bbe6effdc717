"""Scalar logarithm and exponential for use inside kernels.

They have no call or branch, so loops over them compile to vector instructions and round alike on every processor.
"""

import math
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

from pairbayes.core.jit import inlined

LN2 = 0.6931471805599453
_LN2_REMAINDER = 2.3190468138462996e-17
# Highest power first. atanh(z) = z + z³·p(z²) for |z| ≤ 0.2, and exp(r) = p(r) for |r| ≤ ln(2)/2.
_ATANH_COEFFICIENTS = (  # A Chebyshev fit.
    *(0.075568404467656, 0.07642116328550316, 0.09092294301902219, 0.11111091590340633),
    *(0.14285714416339865, 0.19999999999672824, 0.33333333333333465),
)
_EXP_COEFFICIENTS = tuple(1 / math.factorial(power) for power in range(12, -1, -1))


@intrinsic
def multiply_add(_: Any, x: Any, y: Any, z: Any) -> Any:
    """Return `x`·`y` + `z`, rounded once."""
    signature = numba.float64(numba.float64, numba.float64, numba.float64)
    return signature, lambda _context, builder, _signature, arguments: builder.fma(*arguments)


@inlined
def evaluate_polynomial(coefficients: tuple[float, ...], x: float) -> float:
    """Evaluate a polynomial at `x`; `coefficients` start with the highest power."""
    value = coefficients[0]
    for index in range(1, len(coefficients)):
        value = multiply_add(value, x, coefficients[index])
    return value


@inlined
def compute_log_ratio(numerator: float, denominator: float) -> float:
    """Return ln(`numerator` / `denominator`) for positive arguments, precisely even where they are close."""
    denominator_bits = np.float64(denominator).view(np.int64)
    exponent = (np.float64(numerator).view(np.int64) - denominator_bits + (1 << 51)) >> 52
    scaled = np.int64(denominator_bits + (exponent << 52)).view(np.float64)
    z = (numerator - scaled) / (numerator + scaled)
    atanh = multiply_add(z * z * z, evaluate_polynomial(_ATANH_COEFFICIENTS, z * z), z)
    return multiply_add(np.float64(np.int32(exponent)), LN2, 2 * atanh)


@inlined
def compute_exp(x: float) -> float:
    """Return exp(`x`) for `x` up to 700. Arguments below −700 are clamped."""
    x = x if x > -700.0 else -700.0
    exponent = np.floor(multiply_add(x, 1 / LN2, 0.5))
    remainder = multiply_add(exponent, -_LN2_REMAINDER, multiply_add(exponent, -LN2, x))
    scale = np.int64((np.int64(np.int32(exponent)) + 1023) << 52).view(np.float64)
    return scale * evaluate_polynomial(_EXP_COEFFICIENTS, remainder)


@inlined
def fill_vector(vector: Any, value: float) -> None:
    """Do `vector[:] = value`, which takes Numba far longer to compile."""
    for index in range(len(vector)):
        vector[index] = value
