import math

import numpy as np
import pytest
from scipy import optimize, special, stats
from stats.stacks import draw_table, enumerate_two_by_twos, stack_tables

from pairbayes.stats import evidence
from pairbayes.stats.effects import compute_effects
from pairbayes.stats.odds_ratio import compute_log_odds_ratios

Z = stats.norm.ppf(0.975)


def run_pearson_test(table):
    return stats.chi2_contingency(table, correction=False)


def test_cramers_v_matches_scipy():
    rng = np.random.default_rng(0)
    for associated in [False, True] * 10:
        table = draw_table(rng, 3000, evenness=30, associated=associated)
        (k, l), n, test = table.shape, table.sum(), run_pearson_test(table)
        phi_square = max(0, test.statistic / n - test.dof / (n - 1))
        corrected = math.sqrt(phi_square / min(size - 1 - (size - 1) ** 2 / (n - 1) for size in (k, l)))
        actual = compute_effects(stack_tables([np.pad(table, 1)]))
        assert actual.cramers_v[0] == pytest.approx(corrected)


@pytest.mark.parametrize(("table", "v"), [(np.eye(3) * 9, 1), ([[6, 3], [4, 2]], 0), (np.eye(4), np.nan)])
def test_cramers_v_boundary_values(table, v):
    assert compute_effects(stack_tables([table])).cramers_v[0] == pytest.approx(v, nan_ok=True)


def test_stratified_tables_have_no_cramers_v():
    strata = [[[30, 10], [12, 28]], [[20, 25], [22, 19]], [[4, 0], [3, 0]]]
    actual = compute_effects(stack_tables([strata]))
    assert np.isnan(actual.cramers_v[0])


@pytest.mark.parametrize(
    ("table", "cell"),
    [
        ([[20, 20, 20], [20, 20, 20], [2, 2, 16]], (2, 2, 1)),
        ([[20, 20, 20], [20, 20, 20], [20, 0, 20]], (2, 1, -1)),
        ([[1, 9], [9, 1]], (0, 1, 1)),
        ([[6, 3], [4, 2]], (0, 0, 0)),
        # The first cell's residual is positive in the pooled table and negative in each stratum.
        ([[[80, 20], [10, 0]], [[0, 10], [20, 80]]], (0, 1, 1)),
    ],
)
def test_top_cell_has_the_largest_residual(table, cell):
    actual = compute_effects(stack_tables([table]))
    assert (actual.top_row[0], actual.top_column[0], actual.top_departure[0]) == cell


def compute_profile_interval(table):
    """Return the estimate and bounds for two binomials with a free baseline and an N(0, 3²) log odds ratio."""
    (a, b), (c, d) = table

    def compute_loss(log_or):
        def compute_negative_log_likelihood(base):
            return -(special.log_expit([base + log_or, -base - log_or, base, -base]) @ [a, b, c, d])

        return optimize.minimize_scalar(compute_negative_log_likelihood, (-1, 1), tol=1e-12).fun + log_or**2 / 18

    optimum = optimize.minimize_scalar(compute_loss, (-1, 1), tol=1e-10)
    bounds = (
        optimize.brentq(lambda x: compute_loss(x) - optimum.fun - Z**2 / 2, optimum.x, optimum.x + offset)
        for offset in (-15, 15)
    )
    return [optimum.x, *bounds]


@pytest.mark.parametrize(
    "table",
    [
        [[400, 100], [100, 400]],
        [[998, 1], [1, 0]],
        [[1, 0], [0, 1]],
        [[0, 12], [9, 3]],
        [[500, 0], [0, 500]],
        [[3, 70], [200, 100_000]],
    ],
)
def test_log_odds_ratio_matches_scipy_optimiser(table):
    assert compute_log_odds_ratios(stack_tables([table]))[:, 0] == pytest.approx(
        compute_profile_interval(table), abs=1e-4
    )


def test_large_sample_interval_matches_woolf():
    table = np.array([[40_000, 10_000], [20_000, 30_000]])
    woolf = math.log(6) + np.array([0, -Z, Z]) * math.sqrt((1 / table).sum())
    assert compute_log_odds_ratios(stack_tables([table]))[:, 0] == pytest.approx(woolf, abs=2e-4)


def test_interval_is_finite_ordered_and_negated_by_a_row_swap():
    tables = enumerate_two_by_twos([0, 1, 2, 1000, 10**7])
    estimate, low, high = compute_log_odds_ratios(stack_tables(tables))
    assert ((low > -50) & (low < estimate) & (estimate < high) & (high < 50)).all()
    assert compute_log_odds_ratios(stack_tables(tables[:, ::-1])) == pytest.approx(
        -np.array([estimate, high, low]), abs=1e-7
    )
    determinant = tables[:, 0, 0] * tables[:, 1, 1] - tables[:, 0, 1] * tables[:, 1, 0]
    assert (estimate * np.sign(determinant) > -1e-8).all()


def test_only_two_by_two_tables_have_an_odds_ratio():
    actual = compute_log_odds_ratios(stack_tables([[[9, 0, 2], [3, 0, 8]], [[9, 1, 2], [3, 0, 8]]]))
    assert actual[:, 0] == pytest.approx(compute_profile_interval([[9, 2], [3, 8]]), abs=1e-4)
    assert np.isnan(actual[:, 1]).all()


def test_strata_shrink_the_mantel_haenszel_estimate():
    strata = [[[30, 10], [12, 28]], [[2, 0], [1, 3]], [[5, 9], [4, 20]], [[4, 0], [3, 0]], [[0, 0], [0, 0]]]
    # statsmodels: StratifiedTable(strata[:4]).logodds_pooled and .logodds_pooled_se
    log_or, error = 1.753398601356, 0.410941534005
    precision = error**-2 + 1 / 9
    expected = log_or / error**2 / precision + np.array([0, -Z, Z]) / math.sqrt(precision)
    assert compute_log_odds_ratios(stack_tables([strata]))[:, 0] == pytest.approx(expected)


def test_strata_with_no_discordant_records_have_no_odds_ratio():
    assert np.isnan(compute_log_odds_ratios(stack_tables([[[[5, 0], [0, 5]], [[3, 0], [1, 4]]]]))).all()


def test_evidence_grades_follow_jeffreys_scale():
    factors = {2.9: "inconclusive", 3.1: "moderate", 11: "strong", 31: "very strong", 101: "extreme"}
    for sign, side in ((1, " for association"), (-1, " for independence")):
        words = [evidence.WORDS[index] for index in evidence.compute_grade_indices(sign * np.log(list(factors)))]
        assert words == [word + side * (word != "inconclusive") for word in factors.values()]
