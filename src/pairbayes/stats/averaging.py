"""Averages of Bayes factors, on the log scale."""

from collections.abc import Sequence

import numpy as np

from pairbayes.core.elementary import compute_exp, compute_log_ratio
from pairbayes.core.jit import kernel
from pairbayes.stats.tables import BLOCK_SIZE, Floats


def compute_log_mean(log_values: Floats | Sequence[Floats], weights: Sequence[float] | None = None) -> Floats:
    """Return the log of the weighted mean of exp(`log_values`) over the first of two axes.

    A NaN is left out, and the other `weights` (equal by default) are scaled up. A column of only NaN gives NaN.
    """
    values = np.ascontiguousarray(log_values, float)
    result = np.empty(values.shape[1])
    _fill_log_mean(values, np.ones(len(values)) if weights is None else np.array(weights, float), result)
    return result


@kernel("void(f8[:, ::1], f8[::1], f8[::1])")
def _fill_log_mean(log_values: Floats, weights: Floats, result: Floats) -> None:
    largest, total, weight_total = np.empty(BLOCK_SIZE), np.empty(BLOCK_SIZE), np.empty(BLOCK_SIZE)
    for start in range(0, len(result), BLOCK_SIZE):
        output = result[start : start + BLOCK_SIZE]
        for index in range(len(output)):
            largest[index], total[index], weight_total[index] = -np.inf, 0.0, 0.0
        for part in range(len(weights)):
            values = log_values[part, start:]
            for index in range(len(output)):
                largest[index] = values[index] if values[index] > largest[index] else largest[index]
        for part in range(len(weights)):
            values = log_values[part, start:]
            for index in range(len(output)):
                weight = weights[part] if values[index] == values[index] else 0.0
                total[index] += weight * compute_exp(values[index] - largest[index])
                weight_total[index] += weight
        for index in range(len(output)):
            output[index] = largest[index] + compute_log_ratio(total[index], weight_total[index])
