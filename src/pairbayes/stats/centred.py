"""The Bayes factor of general association under a Dirichlet prior that is centred on independence.

With E the expected counts, t the prior's mass over n, γ = tE, d the degrees of freedom and Binet's function
μ(x) = lnΓ(x) − (x − ½) ln x + x − ½ ln 2π, the logarithms of the margins cancel:

    LBF = Σ (γ + y − ½) ln[(γ + y)/(γ + E)] − (d/2) ln(1 + 1/t) + Σ [μ(γ + y) − μ(γ)]
          − Σ over rows and columns m of [μ((1 + t)m) − μ(tm)] + μ((1 + t)n) − μ(tn)
"""

from collections.abc import Sequence

import numpy as np

from pairbayes.core.elementary import compute_exp, compute_log_ratio, evaluate_polynomial, fill_vector, multiply_add
from pairbayes.core.jit import inlined, kernel
from pairbayes.stats.tables import BLOCK_SIZE, Floats, Tables

# μ(x) = p(x)/q(x), to 1e-12 for x ≥ 1: a minimax fit, highest power first.
_BINET_NUMERATOR = (
    0.08333333310869327,
    0.13506761176861823,
    0.15965097026377056,
    0.07170633422424016,
    0.01685836627371559,
)
_BINET_DENOMINATOR = (
    *(1.0, 1.6208111621464063, 1.9491490649619103),
    *(0.9144569633942663, 0.2580461881102263, 0.013867392242915538),
)
_MAX_BINET_ARGUMENT = 1e20  # μ is 0 to rounding there, and q does not overflow.


def compute_mass_ratio(tables: Tables) -> Floats:
    """Return t at concentration 1, by [stratum, pair]: the value at which the geometric mean of γ is 1."""
    result = np.empty(tables.n.shape)
    _fill_mass_ratio(*_flatten_margins(tables), result.reshape(-1))
    return result


def compute_centred_lbfs(tables: Tables, concentrations: Sequence[float], expected: Floats | None = None) -> Floats:
    """Return the LBFs by [concentration, stratum, pair], and 0 for a table that is not informative.

    `expected` replaces the product of the margins as the null model's expected counts, and has the same margins.
    """
    cell_shape = (*tables.counts.shape[:2], -1)
    result = np.zeros((len(concentrations), *tables.n.shape))
    _add_centred_lbfs(
        tables.counts.reshape(cell_shape),
        np.empty((0, 0, 0)) if expected is None else expected.reshape(cell_shape),
        *_flatten_margins(tables),
        compute_mass_ratio(tables).reshape(-1),
        np.array(concentrations, float),
        result.reshape(len(result), -1),
    )
    if not tables.informative.all():
        result[:, ~tables.informative] = 0
    return result


def pool_strata(tables: Tables) -> tuple[Tables, Floats]:
    """Return the observed and the expected counts, summed over the informative strata and divided by φ.

    φ = Σ (W/E) / d, where W is a cell's summed hypergeometric variance. It gives the pooled table the spread of an
    unstratified one.
    """
    observed, expected, variance = np.zeros((3, *tables.counts.shape[:2], 1, tables.pair_count))
    free_counts = tables.free_counts * tables.informative
    _add_strata(tables.counts, tables.rows, tables.columns, tables.n, free_counts, observed, expected, variance)
    possible = expected > 0
    degrees_of_freedom = np.maximum(possible.sum(axis=(0, 1)) - sum(tables.informative_size) + 1, 1)
    dispersion = (variance / np.where(possible, expected, 1)).sum(axis=(0, 1)) / degrees_of_freedom
    dispersion[dispersion <= 0] = 1
    return Tables(observed / dispersion), expected / dispersion


def _flatten_margins(tables: Tables) -> tuple[Floats, Floats, Floats]:
    return tables.rows.reshape(-1, tables.n.size), tables.columns.reshape(-1, tables.n.size), tables.n.reshape(-1)


@kernel("void(f8[:, :, :, ::1], f8[:, :, ::1], f8[:, :, ::1], f8[:, ::1], f8[:, ::1]" + ", f8[:, :, :, ::1]" * 3 + ")")
def _add_strata(
    counts: Floats,
    rows: Floats,
    columns: Floats,
    n: Floats,
    free_counts: Floats,
    observed: Floats,
    expected: Floats,
    variance: Floats,
) -> None:
    reciprocal, variance_scale = np.empty(n.shape[1]), np.empty(n.shape[1])
    for stratum in range(len(n)):
        for pair in range(n.shape[1]):
            is_informative = free_counts[stratum, pair] > 0
            reciprocal[pair] = 1 / n[stratum, pair] if is_informative else 0.0
            variance_scale[pair] = reciprocal[pair] / free_counts[stratum, pair] if is_informative else 0.0
        for i in range(len(rows)):
            for j in range(len(columns)):
                for pair in range(n.shape[1]):
                    row, column, total = rows[i, stratum, pair], columns[j, stratum, pair], n[stratum, pair]
                    mean = row * column * reciprocal[pair]
                    observed[i, j, 0, pair] += counts[i, j, stratum, pair] if reciprocal[pair] > 0 else 0.0
                    expected[i, j, 0, pair] += mean
                    variance[i, j, 0, pair] += mean * (total - row) * (total - column) * variance_scale[pair]


@kernel("void(f8[:, ::1], f8[:, ::1], f8[::1], f8[::1])")
def _fill_mass_ratio(rows: Floats, columns: Floats, n: Floats, result: Floats) -> None:
    log_sum, occupied, exponent = np.empty(BLOCK_SIZE), np.empty(BLOCK_SIZE), np.empty(BLOCK_SIZE)
    for start in range(0, len(n), BLOCK_SIZE):
        totals, output = n[start : start + BLOCK_SIZE], result[start:]
        fill_vector(exponent, 0.0)
        for margins in (rows, columns):
            fill_vector(log_sum, 0.0)
            fill_vector(occupied, 0.0)
            for level in range(len(margins)):
                margin = margins[level, start:]
                for index in range(len(totals)):
                    log_sum[index] += compute_log_ratio(totals[index], margin[index]) if margin[index] > 0 else 0.0
                    occupied[index] += 1.0 if margin[index] > 0 else 0.0
            for index in range(len(totals)):
                exponent[index] += log_sum[index] / max(occupied[index], 1.0)
        for index in range(len(totals)):
            output[index] = compute_exp(exponent[index]) / totals[index] if totals[index] > 0 else 1.0


@inlined
def _compute_binet_shift(x: float) -> float:
    """Return μ(x) − μ(x + 1)."""
    return multiply_add(x + 0.5, compute_log_ratio(x + 1, x), -1.0)


@inlined
def _compute_binet_difference(low: float, high: float) -> float:
    """Return μ(`high`) − μ(`low`), with an argument under 1 shifted up by 1. One division serves both."""
    low, high = (
        min(low + 1 if low < 1 else low, _MAX_BINET_ARGUMENT),
        min(high + 1 if high < 1 else high, _MAX_BINET_ARGUMENT),
    )
    low_denominator, high_denominator = (
        evaluate_polynomial(_BINET_DENOMINATOR, low),
        evaluate_polynomial(_BINET_DENOMINATOR, high),
    )
    numerator = (
        evaluate_polynomial(_BINET_NUMERATOR, high) * low_denominator
        - evaluate_polynomial(_BINET_NUMERATOR, low) * high_denominator
    )
    return numerator / (low_denominator * high_denominator)


@inlined
def _add_term(
    ratios: Floats, concentration: float, means: Floats, counts: Floats, sign: float, is_cell: bool, lbf: Floats
) -> None:
    """Add to `lbf` the term of one cell or, with the `sign` that it has in the formula, of one margin or the total."""
    small_low_count = small_high_count = 0
    for index in range(len(lbf) if is_cell else 0):
        low = concentration * ratios[index] * means[index]
        high, centre = low + counts[index], low + means[index]
        # The differences y − E sum to 0. Subtracting each as it was rounded cancels that rounding.
        value = multiply_add(high - 0.5, compute_log_ratio(high, centre), centre - high)
        lbf[index] += value if centre > 0 else 0.0
    for index in range(len(lbf)):
        low = concentration * ratios[index] * means[index]
        high = low + counts[index]
        small_low_count += (low < 1) & (low < high)
        small_high_count += (high < 1) & (low < high)
        lbf[index] = multiply_add(sign, _compute_binet_difference(low, high), lbf[index])
    for step, factor, small_count in ((0.0, -sign, small_low_count), (1.0, sign, small_high_count)):
        for index in range(len(lbf) if small_count else 0):
            low = concentration * ratios[index] * means[index]
            x = multiply_add(step, counts[index], low)
            lbf[index] += factor * _compute_binet_shift(x) if (x < 1) & (low < low + counts[index]) else 0.0


@kernel("void(f8[:, :, ::1], f8[:, :, ::1], f8[:, ::1], f8[:, ::1], f8[::1], f8[::1], f8[::1], f8[:, ::1])")
def _add_centred_lbfs(
    counts: Floats,
    expected: Floats,
    rows: Floats,
    columns: Floats,
    n: Floats,
    mass_ratios: Floats,
    concentrations: Floats,
    result: Floats,
) -> None:
    """The cells, the rows, the columns and the total each add one Binet difference. `expected` may be empty."""
    means, reciprocal, degrees_of_freedom = np.empty(BLOCK_SIZE), np.empty(BLOCK_SIZE), np.empty(BLOCK_SIZE)
    k, l, _ = counts.shape
    for start in range(0, len(n), BLOCK_SIZE):
        ratios = mass_ratios[start : start + BLOCK_SIZE]
        size, totals = len(ratios), n[start:]
        for index in range(size):
            reciprocal[index], degrees_of_freedom[index] = 1 / totals[index] if totals[index] > 0 else 0.0, 0.0
        for term in range(k * l + k + l + 1):
            if term < k * l:
                i, j = divmod(term, l)
                observed, sign = counts[i, j, start:], 1.0
                row, column = rows[i, start:], columns[j, start:]
                for index in range(size):
                    means[index] = row[index] * column[index] * reciprocal[index]
                mean = expected[i, j, start:] if len(expected) else means
            else:
                level = term - k * l
                mean = rows[level, start:] if level < k else columns[level - k, start:] if level < k + l else totals
                observed, sign = mean, -1.0 if level < k + l else 1.0
            for index in range(size):
                degrees_of_freedom[index] += sign if mean[index] > 0 else 0.0
            for part in range(len(concentrations)):
                lbf = result[part, start : start + size]
                _add_term(ratios, concentrations[part], mean, observed, sign, term < k * l, lbf)
        for part in range(len(concentrations)):
            lbf = result[part, start : start + size]
            for index in range(size):
                ratio = concentrations[part] * ratios[index]
                lbf[index] -= 0.5 * degrees_of_freedom[index] * compute_log_ratio(1 + ratio, ratio)
