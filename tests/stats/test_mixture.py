"""The default prior: its general, trend and conditional parts, with and without strata."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from stats.stacks import draw_table, enumerate_two_by_twos, enumerate_with_margins
from support import exact

from pairbayes import PairbayesError, log_bayes_factor, log_evidence, scan
from pairbayes.stats.bayes_factor import BayesTest
from pairbayes.stats.tables import Tables
from pairbayes.stats.trend import compute_spearman

MIXTURE = {"type": "mixture", "concentration": [1, 8, 64], "trend": True}
RISING = [[30, 20, 10, 5], [20, 25, 20, 10], [8, 15, 25, 30]]


def stack_strata(pairs, ordered=(False, False)):
    return Tables(np.array(pairs, float).transpose(2, 3, 1, 0), ordered=ordered)


def compute_lbf(pairs, ordered=(False, False), alternative="two-sided", prior=MIXTURE):
    return BayesTest.from_parameters(prior, alternative).compute_lbf(stack_strata(pairs, ordered))


def draw_strata(seed, shape, mean, pair_count=6):
    rng = np.random.default_rng(seed)
    pairs = rng.poisson(mean * rng.exponential(size=(pair_count, 1, *shape[1:])), (pair_count, *shape))
    return [pair for pair in pairs if len(exact.select_informative(pair))]


@pytest.mark.parametrize("ordered", [(False, False), (True, False), (True, True)])
@pytest.mark.parametrize(
    ("shape", "mean"), [((1, 2, 2), 20), ((1, 3, 2), 4), ((1, 4, 5), 50), ((3, 3, 3), 0.7), ((25, 2, 2), 0.6)]
)
def test_mixture_matches_the_oracle(shape, mean, ordered):
    pairs = draw_strata(shape, shape, mean)
    expected = [exact.compute_mixture_lbf(pair, ordered) for pair in pairs]
    assert compute_lbf(pairs, ordered) == pytest.approx(expected, abs=1e-7)


def test_centred_combines_strata_as_the_general_part_does():
    pairs = draw_strata(1, (8, 3, 4), 2)
    expected = [exact.compute_general_lbf(pair, [2]) for pair in pairs]
    assert compute_lbf(pairs, prior={"type": "centred", "concentration": [2]}) == pytest.approx(expected, abs=1e-8)


def test_lbf_is_invariant_to_uninformative_strata_and_empty_levels():
    pairs = np.array(draw_strata(2, (4, 3, 3), 5))
    padded = np.pad(pairs, [(0, 0), (1, 0), (0, 1), (1, 0)])
    padded[:, 0, 3] = 7
    assert compute_lbf(padded, (True, True)) == pytest.approx(compute_lbf(pairs, (True, True)), abs=1e-10)


def test_arbitrary_order_lowers_lbf_by_at_most_ln_2():
    tables = np.random.default_rng(3).poisson(9, (500, 4, 3))
    assert (log_bayes_factor(tables, ordered=True) >= log_bayes_factor(tables) - np.log(2) - 1e-10).all()
    assert log_bayes_factor(RISING, {"trend": False}, ordered=True) == log_bayes_factor(RISING)


@pytest.mark.parametrize(
    "table",
    [[[176, 12], [1, 4]], [[4, 1], [12, 176]], [[0, 40], [900, 9000]], [[300, 0], [0, 10**6]], [[99, 1], [1, 0]]],
)
@pytest.mark.parametrize(("alternative", "sign"), [("two-sided", 0), ("positive", 1), ("negative", -1)])
def test_conditional_part_matches_the_oracle(table, alternative, sign):
    strata = [table, table, [[0, 0], [3, 5]]]
    parts = BayesTest.from_parameters(MIXTURE, alternative).score_tables(stack_strata([strata])).parts
    assert parts["conditional"][0] == pytest.approx(exact.compute_conditional_lbf(strata, sign), abs=1e-6)


@pytest.mark.parametrize("margins", [(100, 3, 9), (2000, 30, 70), (193, 188, 5)])
def test_conditional_bayes_factor_has_mean_one_under_independence(margins):
    tables, probabilities = enumerate_with_margins(*margins)
    parts = BayesTest.from_parameters(MIXTURE).score_tables(stack_strata(tables[:, None])).parts
    assert probabilities @ np.exp(parts["conditional"]) == pytest.approx(1)


@pytest.mark.parametrize(("alternative", "sign"), [("positive", 1), ("negative", -1)])
def test_a_one_sided_test_of_an_ordered_table_is_its_trend(alternative, sign):
    assert log_bayes_factor(RISING, alternative=alternative, ordered=True) == pytest.approx(
        exact.compute_trend_lbf([RISING], sign), abs=1e-5
    )
    pairs = draw_strata(4, (5, 2, 4), 3)
    expected = [exact.compute_trend_lbf(pair, sign) for pair in pairs]
    assert compute_lbf(pairs, (False, True), alternative) == pytest.approx(expected, abs=1e-5)


def test_one_sided_test_requires_ordered_levels():
    with pytest.raises(PairbayesError, match="ordered or have two levels"):
        log_bayes_factor(RISING, alternative="positive")


@pytest.mark.parametrize("table", [np.array(RISING) * 1000, [[9000, 2000], [1500, 8000]], [[3, 1], [1, 3]]])
@pytest.mark.parametrize("stratum_count", [1, 40])
def test_an_association_is_evidence_for_its_own_sign_only(table, stratum_count):
    pair = [[table] * stratum_count]
    positive, both, negative = (
        compute_lbf(pair, (True, True), side)[0] for side in ("positive", "two-sided", "negative")
    )
    assert -1000 < negative < 0 < positive
    assert np.shape(table) != (2, 2) or both < positive <= both + np.log(2) + 0.01


def test_null_matched_pairs_give_no_evidence():
    rng = np.random.default_rng(5)
    concordant = rng.random((400, 300, 1, 1)) < 0.5
    lbf = compute_lbf(np.where(concordant, np.eye(2), 1 - np.eye(2)))
    assert np.mean(lbf > np.log(10)) < 0.02 and np.median(lbf) < 0


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("alternative", ["two-sided", "positive"])
def test_every_table_has_a_finite_score(alternative):
    tables = enumerate_two_by_twos([0, 1, 2, 1000, 10**7])
    assert np.isfinite(log_bayes_factor(tables, alternative=alternative)).all()
    wide = np.concatenate([tables, tables[::-1]], axis=2)
    assert np.isfinite(log_bayes_factor(wide, alternative=alternative, ordered=True)).all()


def test_evidences_differ_by_the_lbf():
    independence, association = log_evidence(RISING, ordered=True)
    assert association - independence == pytest.approx(exact.compute_mixture_lbf(RISING, (True, True)))
    evidences = [log_evidence(RISING, {"type": "centred", "concentration": a}).independence for a in (1, 8, 64)]
    assert independence == pytest.approx(exact.compute_log_mean(evidences))


@pytest.mark.parametrize("ordered", ["yes", (True,), (True, False, True), None, 1])
def test_ordered_must_be_boolean(ordered):
    with pytest.raises(PairbayesError, match="ordered must be"):
        log_bayes_factor(RISING, ordered=ordered)


@pytest.mark.parametrize("seed", range(5))
def test_spearman_matches_scipy(seed):
    table = draw_table(np.random.default_rng(seed), 200, (3, 4), associated=True)
    expected = stats.spearmanr(np.argwhere(table).repeat(table[table > 0], axis=0)).statistic
    assert compute_spearman(stack_strata([[table]], (True, True)))[0] == pytest.approx(expected)
    assert np.isnan(compute_spearman(stack_strata([[table]], (True, False)))[0])


def test_scan_uses_the_order_of_each_variable():
    rng = np.random.default_rng(6)
    score = rng.integers(5, size=300)
    frame = pd.DataFrame({"x": score, "y": (score + rng.integers(9, size=300)) // 3, "z": rng.choice(list("abc"), 300)})
    report = scan(frame).set_index(["variable_a", "variable_b"])
    for pair, ordered in ((("x", "y"), (True, True)), (("x", "z"), (True, False))):
        assert report.loc[pair, "lbf"] == pytest.approx(
            exact.compute_mixture_lbf(exact.compute_crosstab(frame, *pair), ordered)
        )
    assert report.loc[("x", "y"), "spearman"] == pytest.approx(stats.spearmanr(frame["x"], frame["y"]).statistic)
