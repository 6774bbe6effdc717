import itertools
import math

import mpmath
import numpy as np
import pytest
from scipy.special import logsumexp
from stats.stacks import (
    draw_table,
    enumerate_two_by_twos,
    enumerate_with_margins,
    make_explicit_prior,
    make_uniform_prior,
)
from support import exact

from pairbayes import log_bayes_factor, log_evidence, posterior_probability

SIZES = [5, 100, 10_000, 10_000_000]
SAMPLING_PLANS = ["joint", "rows", "columns", "poisson", "hypergeometric"]


def generate_tables(n):
    rng = np.random.default_rng(n)
    for evenness, associated in itertools.product([50, 1, 0.1], [False, True]):
        yield draw_table(rng, n, evenness=evenness, associated=associated)
    yield from np.array([[[n, 1], [1, 0]], [[n, 0], [0, 1]], [[n // 2, 0], [0, n // 2]], [[n // 2, n // 2], [1, 0]]])


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("concentration", [1e-100, 1e-6, 0.3, 1, 64, 1e9])
def test_centred_matches_mpmath(n, concentration):
    for table in generate_tables(n):
        actual = log_bayes_factor(table, {"concentration": concentration})
        assert actual == pytest.approx(exact.compute_centred_lbf(table, concentration), abs=1e-6), table


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("concentration", [0.9, 1, 2.5, 1e9])
def test_uniform_matches_mpmath(n, concentration):
    for table in generate_tables(n):
        actual = log_bayes_factor(table, make_uniform_prior(concentration))
        assert actual == pytest.approx(exact.compute_uniform_lbf(table, mpmath.mpf(concentration)), abs=1e-6), table


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("decades", [1, 12])
def test_explicit_matches_mpmath(n, decades):
    rng = np.random.default_rng(decades)
    for table in generate_tables(n):
        alpha, beta, gamma = (10 ** rng.uniform(-decades, decades, size) for size in (*table.shape, table.shape))
        actual = log_bayes_factor(table, make_explicit_prior(alpha, beta, gamma))
        assert actual == pytest.approx(exact.compute_explicit_lbf(table, alpha, beta, gamma.ravel()), abs=1e-6), table


def test_large_sparse_table_matches_mpmath():
    table = draw_table(np.random.default_rng(0), 3000, (60, 50), evenness=0.5)
    assert log_bayes_factor(table, "centred") == pytest.approx(exact.compute_centred_lbf(table), abs=1e-8)


def test_maximum_concentration_gives_zero_lbf():
    assert log_bayes_factor([[900, 100], [100, 900]], {"concentration": 1e100}) == pytest.approx(0, abs=1e-9)


def test_result_preserves_shape_and_order_across_batches():
    stack = np.random.default_rng(1).poisson(3, (4, 5000, 3, 4))
    actual = log_bayes_factor(stack, "centred")
    assert actual.shape == (4, 5000)
    for index in [(0, 0), (0, 4999), (1, 0), (2, 1234), (3, 4999)]:
        assert (
            actual[index]
            == log_bayes_factor(stack[index], "centred")
            == pytest.approx(exact.compute_centred_lbf(stack[index]))
        )


def test_several_concentrations_average_their_bayes_factors():
    for table in generate_tables(10_000):
        mean = mpmath.fsum(mpmath.exp(exact.compute_centred_lbf(table, a)) for a in (1, 8, 64)) / 3
        assert log_bayes_factor(table, {"concentration": [1, 8, 64]}) == pytest.approx(
            float(mpmath.log(mean)), abs=1e-9
        )


def test_two_by_two_evidences_match_the_beta_function_form():
    (y11, y12), (y21, y22) = table = [[12, 5], [3, 20]]
    p, q, cells = (2, 3.5), (0.5, 4), (1.5, 2, 0.7, 6)
    beta, gamma = mpmath.beta, mpmath.gamma
    orderings = math.factorial(40) // math.prod(map(math.factorial, (y11, y12, y21, y22)))
    m0 = orderings * beta(p[0] + y11 + y12, p[1] + y21 + y22) / beta(*p)
    m0 *= beta(q[0] + y11 + y21, q[1] + y12 + y22) / beta(*q)
    m1 = orderings * gamma(sum(cells)) / gamma(sum(cells) + 40)
    m1 *= mpmath.fprod(gamma(mpmath.mpf(a) + y) / gamma(a) for a, y in zip(cells, (y11, y12, y21, y22), strict=True))
    prior = make_explicit_prior(p, q, np.reshape(cells, (2, 2)))
    assert log_evidence(table, prior) == pytest.approx((math.log(m0), math.log(m1)), abs=1e-11)
    assert log_bayes_factor(table, prior) == pytest.approx(math.log(m1 / m0), abs=1e-10)


@pytest.mark.parametrize("share", [0.5, 0.01, 0.9])
def test_posterior_matches_the_ratio_of_normalising_constants(share):
    def compute_normaliser(values):
        return math.prod(map(math.gamma, values.ravel())) / math.gamma(values.sum())

    table, alpha, beta = np.array([[7, 2, 4], [1, 6, 5]]), np.array([2, 0.5]), np.array([1, 3, 1.5])
    gamma = np.array([[1, 2, 0.5], [3, 1, 2.5]])
    m0 = (
        compute_normaliser(alpha + table.sum(axis=1))
        / compute_normaliser(alpha)
        * compute_normaliser(beta + table.sum(axis=0))
        / compute_normaliser(beta)
    )
    m1 = compute_normaliser(gamma + table) / compute_normaliser(gamma)
    actual = posterior_probability(table, make_explicit_prior(alpha, beta, gamma), share)
    assert actual == pytest.approx(share * m1 / (share * m1 + (1 - share) * m0), rel=1e-10)


def test_posterior_is_accurate_near_zero_and_one():
    assert posterior_probability([[10**6, 0], [0, 10**6]]) == 1
    flat = np.full((9, 9), 10_000)
    assert posterior_probability(flat, "centred") == pytest.approx(
        math.exp(exact.compute_centred_lbf(flat)), rel=1e-7, abs=0
    )


@pytest.mark.parametrize(
    "prior",
    [make_uniform_prior(), make_uniform_prior(2.5), make_explicit_prior([1, 3], [0.2, 2, 5], [[1, 2, 3], [0.1, 5, 6]])],
)
def test_each_evidence_sums_to_one_over_all_tables(prior):
    tables = np.array([cells for cells in itertools.product(range(6), repeat=6) if sum(cells) == 5]).reshape(-1, 2, 3)
    assert logsumexp(log_evidence(tables, prior), axis=1) == pytest.approx([0, 0], abs=1e-12)


@pytest.mark.parametrize("prior", ["centred", "uniform"])
def test_the_bayes_factor_is_the_ratio_of_the_evidences(prior):
    for table in generate_tables(100):
        independence, association = log_evidence(table, prior)
        assert log_bayes_factor(table, prior) == pytest.approx(association - independence, abs=1e-9)


@pytest.mark.parametrize(
    "prior", ["centred", {"concentration": [1, 8]}, make_uniform_prior(1.5), make_uniform_prior(1, "poisson")]
)
def test_lbf_is_invariant_to_level_order_and_transposition(prior):
    rng = np.random.default_rng(2)
    for table in generate_tables(1000):
        relabelled = rng.permutation(rng.permutation(table), axis=1)
        actual = [log_bayes_factor(variant, prior) for variant in (relabelled, table.T)]
        assert actual == pytest.approx([log_bayes_factor(table, prior)] * 2, abs=1e-10)


def test_empty_level_affects_only_the_uniform_prior():
    table = np.array([[9, 2, 4], [1, 7, 3]])
    padded = np.pad(table, [(1, 0), (0, 2)])
    assert log_bayes_factor(padded, "centred") == pytest.approx(exact.compute_centred_lbf(table))
    assert log_bayes_factor(padded, "uniform") == pytest.approx(exact.compute_uniform_lbf(padded))


@pytest.mark.parametrize("table", [[[0, 0], [0, 0]], [[3, 0], [4, 0]], [[1, 2, 3]], [[5]]])
@pytest.mark.parametrize("prior", ["centred", "uniform"])
def test_single_occupied_row_or_column_gives_zero_lbf(table, prior):
    assert log_bayes_factor(table, prior) == 0
    assert np.isfinite(log_evidence(table, prior)).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "prior",
    [
        *({"concentration": a} for a in (1e-100, 1, 1e100, [1e-100, 1e100])),
        *(make_uniform_prior(a, sampling) for a in (0.500001, 1, 1e100) for sampling in SAMPLING_PLANS[:-1]),
        make_uniform_prior(1, "hypergeometric"),
        make_explicit_prior(1e-100, 1e100, [[1e-100, 1e100], [1, 1e-5]]),
    ],
)
def test_every_valid_table_has_a_finite_score(prior):
    tables = enumerate_two_by_twos([0, 1, 2, 1000, 10**7, 2**51])
    assert np.isfinite(log_bayes_factor(tables, prior)).all()
    posterior = posterior_probability(tables, prior)
    assert ((posterior >= 0) & (posterior <= 1)).all()


@pytest.mark.parametrize("n", [2, 5, 20, 100, 1000])
def test_two_by_two_null_mean_bayes_factor_is_between_one_and_four_thirds(n):
    for row, column in itertools.combinations_with_replacement({1, n // 10 + 1, n // 2, n - 1}, 2):
        tables, probability = enumerate_with_margins(n, row, column)
        assert 1 <= probability @ np.exp(log_bayes_factor(tables, "centred")) <= 4 / 3


@pytest.mark.parametrize("n", [2, 10, 300])
def test_identity_table_has_lbf_below_one_half(n):
    actual = log_bayes_factor(np.eye(n), "centred")
    assert actual == pytest.approx(np.log1p(np.arange(n) / n**2).sum())
    assert actual < 0.5
