"""Reference implementations in 50-digit arithmetic, one table at a time. They share no code with the package."""

import mpmath
import numpy as np
import pandas as pd
from scipy import special, stats

mpmath.mp.dps = 50


def compute_log_normaliser(values):
    values = [mpmath.mpf(value) for value in values]
    return mpmath.fsum(map(mpmath.loggamma, values)) - mpmath.loggamma(mpmath.fsum(values))


def compute_log_ratio(counts, prior):
    return compute_log_normaliser(
        mpmath.mpf(a) + int(x) for a, x in zip(prior, counts, strict=True)
    ) - compute_log_normaliser(prior)


def compute_explicit_lbf(table, alpha, beta, gamma):
    """Return the LBF of `table`. `gamma` is flattened in row-major order."""
    table = np.asarray(table, np.int64)
    independence = compute_log_ratio(table.sum(axis=1), alpha) + compute_log_ratio(table.sum(axis=0), beta)
    return float(compute_log_ratio(table.ravel(), gamma) - independence)


def compute_uniform_lbf(table, a=1):
    k, l = np.shape(table)
    return compute_explicit_lbf(table, [l * (a - 1) + 1] * k, [k * (a - 1) + 1] * l, [a] * (k * l))


def compute_centred_lbf(table, a=1):
    table = np.asarray(table, np.int64)
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    rows, columns = ([mpmath.mpf(int(x)) / int(table.sum()) for x in table.sum(axis=axis)] for axis in (1, 0))
    s = a / (mpmath.root(mpmath.fprod(rows), len(rows)) * mpmath.root(mpmath.fprod(columns), len(columns)))
    gamma = [s * row * column for row in rows for column in columns]
    return compute_explicit_lbf(table, [s * row for row in rows], [s * column for column in columns], gamma)


def compute_crosstab(frame, a, b):
    """Return the table of columns `a` and `b`, over the records where neither is missing."""
    return pd.crosstab(frame[a], frame[b]).to_numpy()


def make_records(table, names=("a", "b")):
    """Return a data frame whose crosstab is `table`, with levels r0, r1, ... and c0, c1, ..."""
    cells = [(f"r{i}", f"c{j}") for (i, j), count in np.ndenumerate(table) for _ in range(count)]
    return pd.DataFrame(cells, columns=list(names))


def compute_log_mean(log_values, weights=None):
    weights = [1] * len(log_values) if weights is None else weights
    total = mpmath.fsum(weight * mpmath.exp(value) for weight, value in zip(weights, log_values, strict=True))
    return float(mpmath.log(total / mpmath.fsum(weights)))


def select_informative(strata):
    """Return the strata [stratum, row, column] with two occupied rows and columns, over the levels that they hold."""
    strata = np.asarray(strata, np.int64)
    strata = strata[[min(table.any(axis=0).sum(), table.any(axis=1).sum()) > 1 for table in strata]]
    return strata[:, strata.any(axis=(0, 2))][:, :, strata.any(axis=(0, 1))]


def compute_common_lbf(strata, concentration):
    """Return the Dirichlet-multinomial ratio of the pooled table O/φ, with E/φ as the expected counts."""
    moments = np.zeros((2, *strata.shape[1:]))
    for table in strata:
        n, rows, columns = table.sum(), table.sum(axis=1, keepdims=True), table.sum(axis=0)
        moments += [rows * columns / n, rows * columns * (n - rows) * (n - columns) / (n * n * (n - 1.0))]
    cells = moments[0] > 0
    dispersion = (moments[1][cells] / moments[0][cells]).sum() / max(cells.sum() - sum(cells.shape) + 1, 1)
    observed, expected = strata.sum(axis=0) / dispersion, moments[0] / dispersion
    n, rows, columns = observed.sum(), observed.sum(axis=1), observed.sum(axis=0)
    ratio = concentration * n / np.exp(np.log(rows).mean() + np.log(columns).mean())

    def sum_log_rising(means, counts):
        return mpmath.fsum(mpmath.log(mpmath.rf(ratio * mean, y)) for mean, y in zip(means, counts, strict=True))

    lbf = sum_log_rising(expected[cells], observed[cells]) + sum_log_rising([n], [n])
    lbf -= sum_log_rising(rows, rows) + sum_log_rising(columns, columns)
    return float(lbf) - observed[cells] @ np.log(expected[cells] * n / np.outer(rows, columns)[cells])


def compute_general_lbf(strata, concentrations=(1, 8, 64)):
    strata = select_informative(strata)
    separate = compute_log_mean([sum(compute_centred_lbf(table, a) for table in strata) for a in concentrations])
    if len(strata) == 1:
        return separate
    common = compute_log_mean([compute_common_lbf(strata, a) for a in concentrations])
    weight = mpmath.exp(-len(strata) / 2)
    return compute_log_mean([separate, common], [weight, 1 - weight])


def compute_trend_lbf(strata, sign=0):
    """Return the trend LBF from the records' ranks, by numerical integration. A non-zero `sign` selects one side."""
    strata = select_informative(strata)
    records = pd.DataFrame(np.argwhere(strata).repeat(strata[strata > 0], axis=0), columns=["stratum", "u", "v"])
    ranks = records[["u", "v"]].rank()
    statistic = variance = k2 = k3 = k4 = 0
    for _, part in (ranks - ranks.groupby(records["stratum"]).transform("mean")).groupby(records["stratum"]):
        n, (m2, m3, m4) = len(part), ((part**power).mean().prod() for power in (2, 3, 4))
        statistic, variance = statistic + part["u"] @ part["v"], variance + n * n / (n - 1) * m2
        k2, k3, k4 = k2 + n * m2, k3 + n * m3, k4 + n * (m4 - 3 * m2**2)
    jump = mpmath.sqrt(max(k4 / k2, (k3 / k2) ** 2, 1e-9 * k2 / len(records)))
    mean = variance / jump**2
    count = mean + abs(statistic) / jump
    z = np.sign(statistic) * mpmath.sqrt(2 * (count * mpmath.log(count / mean) - count + mean))
    lbfs = []
    for deviation in np.array([0.05, 0.2]) * np.sqrt(len(records) - len(strata)):
        limits = [point for point in sorted({-mpmath.inf, 0, z, mpmath.inf}) if not sign or sign * point >= 0]
        with mpmath.workdps(15):
            integral = mpmath.quad(lambda x, s=deviation: mpmath.npdf(x, 0, s) * mpmath.exp(z * x - x * x / 2), limits)
        lbfs.append(mpmath.log(integral * (1 + abs(sign))))
    return compute_log_mean(lbfs)


def compute_conditional_lbf(strata, sign=0):
    """Return the conditional LBF from the tilted hypergeometric distribution, on the documented grid."""
    steps = 0.21 * np.arange(-15.5, 16)
    steps = steps[sign * steps >= 0]
    log_odds_ratios, log_likelihoods = np.sinh(steps) / 2, 0
    for (a, b), (c, d) in select_informative(strata):
        support = np.arange(max(0, a - d), a + min(b, c) + 1)
        null = stats.hypergeom.logpmf(support, a + b + c + d, a + b, a + c)
        log_likelihoods -= special.logsumexp(null + np.outer(log_odds_ratios, support - a), axis=1)
    return compute_log_mean(log_likelihoods, np.cosh(steps) * stats.norm.pdf(log_odds_ratios, 0, 2))


def is_rare(strata):
    pooled = np.sum(strata, axis=0)
    rows, columns = (margin[margin > 0] for margin in (pooled.sum(axis=1), pooled.sum(axis=0)))
    variance = sum(
        table.sum(axis=0).prod() * table.sum(axis=1).prod() / (table.sum() ** 2 * (table.sum() - 1))
        for table in select_informative(strata).astype(float)
    )
    return rows.min() * columns.min() < 0.04 * rows.max() * columns.max() and variance < 25


def compute_mixture_lbf(table, ordered=(False, False)):
    """Return the default LBF of `table`, by [row, column] or [stratum, row, column]."""
    strata = np.reshape(table, (-1, *np.shape(table)[-2:]))
    general, shape = compute_general_lbf(strata), select_informative(strata).shape[1:]
    if shape == (2, 2):
        return compute_log_mean([general, compute_conditional_lbf(strata)], [1, 3]) if is_rare(strata) else general
    if all(size == 2 or is_ordered for size, is_ordered in zip(shape, ordered, strict=True)):
        return compute_log_mean([general, compute_trend_lbf(strata)])
    return general


def compute_fractional_lbf(table, concentration=1):
    """The centred LBF of a table whose counts need not be whole."""
    n, rows, columns = table.sum(), table.sum(axis=1), table.sum(axis=0)
    gamma = concentration * np.outer(rows, columns) / np.exp(np.log(rows).mean() + np.log(columns).mean())

    def compute_log_ratio(counts, prior):
        terms = special.gammaln(prior + counts) - special.gammaln(prior)
        return terms.sum() - special.gammaln(prior.sum() + n) + special.gammaln(prior.sum())

    margins = compute_log_ratio(rows, gamma.sum(axis=1)) + compute_log_ratio(columns, gamma.sum(axis=0))
    return compute_log_ratio(table, gamma) - margins
