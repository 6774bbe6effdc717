import itertools
import math
from concurrent.futures import ThreadPoolExecutor

import mpmath
import numpy as np
import pytest
from scipy import stats
from stats.stacks import draw_table, enumerate_two_by_twos, stack_tables
from support.r import format_r_array, run_r

from pairbayes.stats.monte_carlo import MAX_RECORDS, compute_permutation_moments
from pairbayes.stats.p_values import P_METHOD_NAMES, PMethod, compute_p_values

R_REPLICATES = 20_000
R_CALLS = {
    PMethod.PEARSON: "chisq.test({}, correct = FALSE)",
    PMethod.FISHER: "fisher.test({})",
    PMethod.MONTE_CARLO: f"chisq.test({{}}, simulate.p.value = TRUE, B = {R_REPLICATES})",
    PMethod.CMH: "mantelhaen.test(aperm({}, c(2, 3, 1)), correct = FALSE)",
}


def compute_p_value(table, thorough=True):
    p_values, methods = compute_p_values(stack_tables([table]), thorough)
    return p_values[0], methods[0]


def compute_pearson_statistic(table):
    return stats.chi2_contingency(table, correction=False).statistic


def generate_cases():
    rng = np.random.default_rng(0)
    for associated in (False, True):
        for _ in range(8):
            yield PMethod.PEARSON, draw_table(rng, 3000, evenness=30, associated=associated)
    for table in enumerate_two_by_twos([0, 1, 3, 8, 400]):
        if stats.contingency.expected_freq(table).min() < 5:
            yield PMethod.FISHER, table
    for shape, record_count in [((2, 3), 12), ((3, 3), 25), ((4, 6), 60), ((12, 9), 80), ((30, 20), 200)] * 3:
        yield PMethod.MONTE_CARLO, draw_table(rng, record_count, shape)
    for record_count in (300, 3000, 300_000) * 4:  # Many records for each cell, and a rare level.
        table = draw_table(rng, record_count, (3, 4), evenness=10)
        yield PMethod.MONTE_CARLO, np.vstack([table, rng.multinomial(2, [0.25] * 4)])
    for shape in [(2, 2, 2), (300, 2, 2), (10_000, 2, 2), (83, 2, 3), (5, 4, 3), (40, 9, 9), (4, 21, 21)]:
        for mean in (0.5, 30):
            strata = rng.poisson(mean, shape)
            strata[:, 0, 0] += 2 * (strata.sum(axis=(1, 2)) < 2)  # R rejects a stratum with fewer than two records.
            if shape[0] > 2 or mean > 1:
                yield PMethod.CMH, strata


@pytest.fixture(scope="module")
def r_results():
    cases = list(generate_cases())
    calls = (f'cat(sprintf("%.17g\\n", {R_CALLS[m].format(format_r_array(table))}$p.value))\n' for m, table in cases)
    output = run_r("set.seed(1)\n" + "".join(calls))
    return [(*case, float(p_value)) for case, p_value in zip(cases, output.split(), strict=True)]


@pytest.mark.parametrize("method", R_CALLS, ids=lambda method: method.name)
def test_p_values_match_r(r_results, method):
    cases = [case[1:] for case in r_results if case[0] == method]
    assert len(cases) > 10
    for table, expected in cases:
        tolerance = 1e-8 * expected + 1e-300
        if method == PMethod.MONTE_CARLO:  # Four standard errors, with sampling stopped at 100 extreme replicates.
            replicate_count = min(1999, 100 / expected)
            tolerance = 4 * math.sqrt(expected * (1 - expected) * (1 / replicate_count + 1 / R_REPLICATES)) + 1e-3
        assert compute_p_value(table) == (pytest.approx(expected, rel=0, abs=tolerance), method), table


def test_every_method_has_a_name():
    assert [bool(P_METHOD_NAMES[method]) for method in PMethod] == [False] + [True] * (len(PMethod) - 1)


@pytest.mark.parametrize(
    ("rows", "columns", "method"),
    [
        ([10, 10], [10, 10], PMethod.PEARSON),
        ([9, 11], [10, 10], PMethod.FISHER),
        ([50, 50], [2, 20, 20, 20, 38], PMethod.PEARSON),
        ([50, 50], [1, 20, 20, 20, 39], PMethod.MONTE_CARLO),
        ([50, 50], [9, 9, 20, 20, 42], PMethod.MONTE_CARLO),
    ],
)
def test_cochrans_rule_selects_the_method(rows, columns, method):
    table = np.pad(stats.random_table(rows, columns).rvs(random_state=0), 1)
    assert compute_p_value(table)[1] == method
    assert compute_p_value(table, thorough=False)[1] == (PMethod.NONE if method == PMethod.MONTE_CARLO else method)


@pytest.mark.parametrize(
    "table",
    [
        [[0, 0], [0, 0]],
        [[9, 30], [0, 0]],
        [[[4, 0], [3, 0]], [[0, 0], [2, 5]]],
        [[[4, 0, 0], [3, 0, 0]], [[0, 0, 0], [2, 5, 1]]],
        [[MAX_RECORDS, 5, 1], [7, 1, 0]],
    ],
)
def test_uninformative_and_oversized_tables_have_no_p_value(table):
    assert compute_p_value(table) == (pytest.approx(math.nan, nan_ok=True), PMethod.NONE)


@pytest.mark.parametrize("count", [0, 4, 30, 150, 10**6])
def test_fisher_is_exact_for_large_counts(count):
    total, row, column = 2**53 - 1, 10**8, 4 * 10**8
    with mpmath.workdps(50):
        masses = [
            mpmath.binomial(row, x) * mpmath.binomial(total - row, column - x) / mpmath.binomial(total, column)
            for x in (count, *range(250))
        ]
        expected = float(mpmath.fsum(mass for mass in masses[1:] if mass <= masses[0]))
    table = [[total - row - column + count, column - count], [row - count, count]]
    assert compute_p_value(table) == (pytest.approx(expected, rel=1e-11, abs=0), PMethod.FISHER)


@pytest.mark.parametrize(("rows", "columns"), [([1, 2, 4], [3, 4]), ([1, 1, 2], [1, 3]), ([1, 1, 5], [1, 2, 2, 2])])
def test_permutation_moments_match_enumeration(rows, columns):
    row_labels, column_labels = (np.repeat(np.arange(len(margin)), margin) for margin in (rows, columns))
    statistics = [
        compute_pearson_statistic(stats.contingency.crosstab(row_labels, labels).count)
        for labels in set(itertools.permutations(column_labels))
    ]
    expected = np.mean(statistics), np.var(statistics)
    assert compute_permutation_moments(np.array(rows), np.array(columns)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("rows", "columns"),
    [(range(1, 13), range(1, 13)), ([2, 198, 300, 500, 1000], [100, 300, 400, 500, 700])],
    ids=["permutation sampler", "cell sampler"],
)
def test_monte_carlo_p_values_are_uniform_under_independence(rows, columns):
    rng = np.random.default_rng(1)
    # Tables with equal margins share a seed, so vary the margins.
    samplers = (stats.random_table([*rows, extra], [*columns, extra]) for extra in range(1, 601))
    p_values, methods = compute_p_values(stack_tables([sampler.rvs(random_state=rng) for sampler in samplers]), True)
    assert (methods == PMethod.MONTE_CARLO).all()
    assert stats.kstest(p_values, "uniform").pvalue > 0.001


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (np.eye(8) * 4, 1 / 2000),
        (np.eye(3) * 7, 1 / 2000),
        (np.eye(300) * 100, 1 / 200),
        (np.eye(50), 1),
        (np.eye(3), 1),
    ],
)
def test_monte_carlo_bounds(table, expected):
    assert compute_p_value(table) == (expected, PMethod.MONTE_CARLO)


def test_monte_carlo_is_invariant_to_level_order_padding_and_transposition():
    rng = np.random.default_rng(2)
    for record_count in (15, 100, 2000) * 10:
        table = draw_table(rng, record_count, tuple(rng.integers(3, 7, 2)))
        table = np.vstack([table, np.eye(table.shape[1])[0]])
        shuffled = rng.permutation(rng.permutation(np.pad(table, 1)).T)
        assert compute_p_value(shuffled) == (compute_p_value(table)[0], PMethod.MONTE_CARLO)


@pytest.mark.parametrize("shape", [(1, 2, 2), (1, 4, 5), (30, 2, 2), (30, 3, 4)])
def test_results_are_independent_of_batch_threads_and_thoroughness(shape):
    rng = np.random.default_rng(3)
    counts = rng.poisson(np.geomspace(0.1, 50, 60)[:, None, None, None], (60, *shape))
    p_values, methods = compute_p_values(stack_tables(counts), True)
    with ThreadPoolExecutor(4) as executor:
        np.testing.assert_array_equal(list(executor.map(compute_p_value, counts)), np.c_[p_values, methods])
    padded = np.pad(counts, [(0, 0), (0, 0), (1, 0), (0, 2)])
    np.testing.assert_array_equal(compute_p_values(stack_tables(padded), True)[0], p_values)
    fast_p_values = compute_p_values(stack_tables(counts))[0]
    np.testing.assert_array_equal(fast_p_values, np.where(methods == PMethod.MONTE_CARLO, np.nan, p_values))


def test_cmh_degrees_of_freedom_are_the_rank():
    """Strata with disjoint levels are independent tests, so their statistics and degrees of freedom add."""
    first, second = np.array([[9, 2, 4], [3, 8, 1]]), np.array([[700, 300], [650, 340], [1, 2]])
    strata = np.zeros((5, 6, 6))
    strata[0, :2, :3], strata[1, 2:5, 3:5], strata[2, 5], strata[3, 0, 0] = first, second, 7, 1
    statistic = sum(compute_pearson_statistic(table) * (1 - 1 / table.sum()) for table in (first, second))
    assert compute_p_value(strata) == (pytest.approx(stats.chi2.sf(statistic, 4)), PMethod.CMH)


def test_cmh_matches_the_pseudoinverse_on_singular_covariances():
    rng = np.random.default_rng(4)
    for _ in range(100):
        strata = rng.poisson(rng.choice([1, 300]), (4, 6, 6)) + 1
        strata *= rng.permuted(np.tile([1, 1, 1, 0, 0, 0], (4, 1)), axis=1)[:, :, None]
        strata *= rng.permuted(np.tile([1, 1, 1, 1, 0, 0], (4, 1)), axis=1)[:, None, :]
        excess = covariance = 0
        for table in strata:
            total, margins = table.sum(), (table.sum(axis=1), table.sum(axis=0))
            excess += (table - np.outer(*margins) / total).ravel()
            covariance += np.kron(*(np.diag(m) - np.outer(m, m) / total for m in margins)) / (total - 1)
        statistic = excess @ np.linalg.pinv(covariance, rtol=1e-11) @ excess
        expected = stats.chi2.sf(statistic, np.linalg.matrix_rank(covariance, rtol=1e-11))
        assert compute_p_value(strata)[0] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(("level_count", "expected"), [(9, [True, True]), (10, [False, True]), (22, [False, False])])
def test_cmh_limits_on_degrees_of_freedom(level_count, expected):
    strata = np.random.default_rng(5).poisson(3, (2, level_count, level_count))
    assert [compute_p_value(strata, thorough)[1] == PMethod.CMH for thorough in (False, True)] == expected
