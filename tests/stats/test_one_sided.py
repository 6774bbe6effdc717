import math

import mpmath
import numpy as np
import pytest
from stats.stacks import enumerate_two_by_twos, make_explicit_prior, make_uniform_prior
from support import exact

from pairbayes import log_bayes_factor


def compute_log_positive_probability(gamma):
    """Return ln P(ln OR > 0) under Dir(`gamma`), by quadrature of the MGF along a line through its saddle point."""
    with mpmath.workdps(30):
        a, b, c, d = map(mpmath.mpf, gamma)

        def compute_log_integrand(t):
            return mpmath.fsum(map(mpmath.loggamma, (a + t, d + t, b - t, c - t))) - mpmath.log(t)

        def compute_slope(t):
            return mpmath.psi(0, a + t) + mpmath.psi(0, d + t) - mpmath.psi(0, b - t) - mpmath.psi(0, c - t) - 1 / t

        if a * d > b * c:
            return mpmath.log1p(-mpmath.exp(compute_log_positive_probability((b, a, d, c))))
        low, high = mpmath.mpf(0), min(b, c)
        for _ in range(45):
            saddle = (low + high) / 2
            low, high = (saddle, high) if compute_slope(saddle) < 0 else (low, saddle)
        width = 1 / mpmath.sqrt(mpmath.fsum(mpmath.psi(1, x) for x in (a, b - saddle, c - saddle, d)) + saddle**-2)
        peak, end = compute_log_integrand(saddle), 30 + 30 * mpmath.sqrt(min(a + saddle, d + saddle, b, c))
        points = [0, *(width * 4**step for step in range(int(mpmath.log(end / width, 4)) + 2))]
        integral = mpmath.quad(
            lambda u: mpmath.exp(compute_log_integrand(saddle + 1j * u) - peak).real,
            points,
            method="gauss-legendre",
            maxdegree=4,
        )
        return peak + mpmath.log(integral / mpmath.pi) - mpmath.fsum(map(mpmath.loggamma, (a, b, c, d)))


def compute_centred_gamma(table, concentration):
    rows, columns = (np.sum(table, axis) / np.sum(table) for axis in (1, 0))
    return concentration * np.outer(rows, columns) / math.sqrt(rows.prod() * columns.prod())


def compute_expected_lbf(two_sided, table, gamma):
    posterior = [mpmath.mpf(g) + int(y) for g, y in zip(gamma.ravel(), np.ravel(table), strict=True)]
    return two_sided + float(
        compute_log_positive_probability(posterior) - compute_log_positive_probability(gamma.ravel())
    )


def test_oracle_matches_the_beta_density_integral():
    with mpmath.workdps(20):
        direct = mpmath.quad(
            lambda x: x**2 * (1 - x) ** 5.5 * mpmath.betainc(7, 2, 0, x, regularized=True), [0, 1]
        ) / mpmath.beta(3, 6.5)
    assert float(compute_log_positive_probability((3, 6.5, 7, 2))) == pytest.approx(math.log(direct), abs=1e-10)


@pytest.mark.parametrize(
    ("table", "concentration"),
    [
        ([[12, 5], [3, 20]], 1),
        ([[5, 400], [400, 5]], 1),
        ([[998, 1], [1, 0]], 1),
        ([[10**7, 0], [0, 1]], 1),
        ([[0, 1], [1, 10**7]], 1e-6),
        ([[3, 20], [25, 10**7]], 1e6),
        ([[2_500_000, 2_502_000], [2_501_000, 2_497_000]], 1),
        ([[1, 5_000_000], [5_000_000, 0]], 1),
    ],
)
def test_centred_matches_quadrature(table, concentration):
    prior, two_sided = {"concentration": concentration}, exact.compute_centred_lbf(table, concentration)
    for side, oriented in (("positive", np.array(table)), ("negative", np.array(table)[::-1])):
        expected = compute_expected_lbf(two_sided, oriented, compute_centred_gamma(oriented, concentration))
        assert log_bayes_factor(table, prior, side) == pytest.approx(expected, abs=1e-6), side


def test_asymmetric_explicit_prior_matches_quadrature():
    table, gamma = [[30, 2], [4, 25]], np.array([[0.2, 40], [55, 3]])
    expected = compute_expected_lbf(exact.compute_explicit_lbf(table, [1, 1], [2, 2], gamma.ravel()), table, gamma)
    assert log_bayes_factor(table, make_explicit_prior(1, 2, gamma), "positive") == pytest.approx(expected, abs=1e-8)


def test_uniform_tail_matches_exact_fractions():
    # With integer shapes, P(X > Y) is a tail of the hypergeometric distribution.
    tail = sum(math.comb(46, y) * math.comb(46, 46 - y) for y in range(6)) / math.comb(92, 46)
    table = [[5, 40], [40, 5]]
    actual = log_bayes_factor(table, "uniform", "positive")
    assert actual == pytest.approx(exact.compute_uniform_lbf(table) + math.log(2 * tail), abs=1e-9)
    assert actual == pytest.approx(-3.1897, abs=5e-5)


@pytest.mark.parametrize(
    ("prior", "gamma"),
    [
        *((make_uniform_prior(1.5, sampling), [1.5] * 4) for sampling in ("joint", "rows", "columns", "poisson")),
        (make_explicit_prior(1, 1, [[0.1, 2], [3, 9]]), [0.1, 2, 3, 9]),
    ],
)
def test_the_two_sides_average_to_the_two_sided_test(prior, gamma):
    tables = enumerate_two_by_twos([0, 1, 7, 40, 5000])
    probability = math.exp(compute_log_positive_probability(gamma))
    positive, negative = (log_bayes_factor(tables, prior, side) for side in ("positive", "negative"))
    mixed = np.logaddexp(positive + math.log(probability), negative + math.log1p(-probability))
    assert mixed == pytest.approx(log_bayes_factor(tables, prior), abs=1e-8)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("concentration", [1e-100, 1, [1, 8, 64]])
def test_swapping_the_rows_swaps_the_sides(concentration):
    tables, prior = enumerate_two_by_twos([0, 1, 7, 1000, 10**7]), {"concentration": concentration}
    positive = log_bayes_factor(tables, prior, "positive")
    assert np.isfinite(positive).all()
    assert positive == pytest.approx(log_bayes_factor(tables[:, ::-1], prior, "negative"), abs=1e-6)
