"""Risks, ratios, gamma, tau-b and the tests of heterogeneity, against R."""

import numpy as np
import pytest
from support.r import format_r_array, run_r

from pairbayes.stats.concordance import compute_concordance
from pairbayes.stats.heterogeneity import compute_heterogeneity_p_values
from pairbayes.stats.risks import compute_risk_measures, compute_stratum_ratios
from pairbayes.stats.tables import Tables

# R's UCBAdmissions by [admitted or rejected, male or female, department].
ADMISSIONS = np.array(
    [
        [[512, 353, 120, 138, 53, 22], [89, 17, 202, 131, 94, 24]],
        [[313, 207, 205, 279, 138, 351], [19, 8, 391, 244, 299, 317]],
    ]
)


def make_tables(counts, **options):
    counts = np.asarray(counts, float)
    return Tables(counts.reshape(counts.shape + (1,) * (4 - counts.ndim)), **options)


def draw_counts(shape, low=8, high=60):
    return np.random.default_rng(0).integers(low, high, shape).astype(float)


def evaluate_in_r(body, counts):
    """Return the values of the R function `body` of a table `t`, by [value, pair]."""
    script = f"f <- function(t) {{ {body} }}\nx <- {format_r_array(counts)}\n"
    script += 'for (p in seq_len(dim(x)[4])) cat(sprintf("%.15g", f(array(x[, , , p], dim(x)[1:3]))), "\\n")'
    return np.loadtxt(run_r(script).splitlines(), ndmin=2).T


def test_unstratified_ratios_match_binomial_regression():
    counts = draw_counts((2, 2, 1, 8))
    body = """unlist(lapply(c("log", "logit"), function(link) {
        fit <- glm(cbind(t[2, , 1], t[1, , 1]) ~ c(0, 1), binomial(link), control = list(epsilon = 1e-14))
        exp(c(coef(fit)[2], confint.default(fit)[2, ]))
    }))"""
    measures = compute_risk_measures(Tables(counts))
    assert np.concatenate(measures[2:]) == pytest.approx(evaluate_in_r(body, counts), rel=1e-6)


@pytest.mark.parametrize(("low", "high", "stratum_count"), [(8, 60, 3), (1, 3, 40)])
def test_stratified_ratios_match_mantel_haenszel(low, high, stratum_count):
    counts = draw_counts((2, 2, stratum_count, 8), low, high)
    body = """test <- mantelhaen.test(t)
        a <- t[2, 2, ]; b <- t[2, 1, ]; n1 <- colSums(t[, 2, ]); n0 <- colSums(t[, 1, ]); w <- n1 * n0 / (n1 + n0)
        r <- sum(w * a / n1); s <- sum(w * b / n0)
        variance <- sum((a * (n0 - b) * n1 + b * (n1 - a) * n0) / (n1 + n0)^2) / (r * s)
        c(r / s * exp(c(0, -1, 1) * qnorm(0.975) * sqrt(variance)), test$estimate, test$conf.int)"""
    measures = compute_risk_measures(Tables(counts))
    assert np.concatenate(measures[2:]) == pytest.approx(evaluate_in_r(body, counts), rel=1e-9)


def test_stratified_risk_ratio_matches_a_published_example():
    """Rothman's Epidemiology: An Introduction gives 1.33 with a 90% interval of 0.87 to 2.0 for tolbutamide."""
    counts = [[[115, 69], [98, 76]], [[5, 16], [8, 22]]]
    estimate, _, high = compute_risk_measures(make_tables(counts)).risk_ratio[:, 0]
    assert estimate == pytest.approx(1.33, abs=0.005)
    assert (np.log(high / estimate) / 1.96) ** 2 == pytest.approx(0.0671, abs=1e-4)


def test_zero_cells_give_zero_infinity_or_no_interval():
    counts = np.stack([[[9, 4], [0, 6]], [[9, 4], [6, 0]], [[9, 0], [3, 6]]], axis=-1)[:, :, None]
    measures = compute_risk_measures(make_tables(counts))
    assert measures.risk_ratio[0].tolist() == [np.inf, 0, 4]
    assert measures.odds_ratio[0].tolist() == [np.inf, 0, np.inf]
    assert np.isnan(measures.odds_ratio[1:]).all()
    assert np.isnan(measures.risk_ratio[1:]).tolist() == [[True, True, False]] * 2


def test_only_pairs_with_two_occupied_levels_each_have_risks():
    counts = np.stack([[[1, 0, 2], [0, 0, 0], [3, 0, 4]], np.ones((3, 3))], axis=-1)[:, :, None]
    measures = compute_risk_measures(make_tables(counts))
    assert measures.counts[:, 0].tolist() == [4, 3, 2, 1]
    assert measures.risks[:, 0] == pytest.approx([4 / 6, 3 / 4])
    assert np.isnan(np.concatenate(measures)[:, 1]).all()


def test_stratum_ratios_equal_those_of_each_stratum_alone():
    counts = draw_counts((2, 2, 3, 4), 0, 6)
    actual = np.concatenate(compute_stratum_ratios(Tables(counts)))
    for index in range(3):
        expected = compute_risk_measures(Tables(counts[:, :, [index]], declared=(True, True)))
        np.testing.assert_allclose(actual[:, index], np.concatenate(expected))


@pytest.mark.parametrize("shape", [(2, 2, 1), (4, 3, 1), (3, 5, 3)])
def test_gamma_and_tau_b_match_comparisons_of_all_records(shape):
    counts = draw_counts((*shape, 6), 1, 7)
    body = """records <- arrayInd(rep(seq_along(t), t), dim(t))
        signs <- lapply(1:3, function(axis) sign(outer(records[, axis], records[, axis], "-")))
        a <- signs[[1]][signs[[3]] == 0]; b <- signs[[2]][signs[[3]] == 0]
        tau <- if (dim(t)[3] == 1) cor(records[, 1], records[, 2], method = "kendall") else cor(a, b)
        c(sum(a * b) / sum(a * b != 0), tau)"""
    actual = compute_concordance(Tables(counts, ordered=(True, True)))
    assert actual == pytest.approx(evaluate_in_r(body, counts), abs=1e-12)


def test_unordered_levels_have_no_concordance():
    assert np.isnan(compute_concordance(Tables(draw_counts((3, 3, 1, 2)), ordered=(True, False)))).all()


def test_breslow_day_matches_the_published_value_for_admissions():
    assert compute_heterogeneity_p_values(make_tables(ADMISSIONS)) == pytest.approx([0.002071], abs=1e-6)


def test_breslow_day_matches_fitted_counts_from_logistic_regression():
    counts = draw_counts((2, 2, 4, 8), 15)
    body = """s <- factor(rep(seq_len(dim(t)[3]), each = 2)); exposed <- rep(0:1, dim(t)[3])
        fit <- glm(cbind(c(t[2, , ]), c(t[1, , ])) ~ s, binomial, control = list(epsilon = 1e-14),
            offset = exposed * log(mantelhaen.test(t)$estimate))
        fitted <- array(rbind(1 - fitted(fit), fitted(fit)) * rep(colSums(t), each = 2), dim(t))
        tarone <- sum((t - fitted)[1, 1, ])^2 / sum(1 / apply(1 / fitted, 3, sum))
        pchisq(sum((t - fitted)^2 / fitted) - tarone, dim(t)[3] - 1, lower.tail = FALSE)"""
    assert compute_heterogeneity_p_values(Tables(counts)) == pytest.approx(evaluate_in_r(body, counts)[0], rel=1e-6)


def test_likelihood_ratio_test_matches_poisson_regression_with_empty_margins():
    counts = draw_counts((4, 4, 3, 6), 15)
    counts[0, :, 1, 1] = 0  # A level is absent from one stratum.
    counts[0, 3, :, 2] = 0  # A cell is empty in every stratum.
    counts[:2, 2:, :, 3] = counts[2:, :2, :, 3] = 0  # The table has two disconnected blocks.
    counts[0, :, 1:, 4] = counts[1, :, :2, 4] = 0  # Two levels occur in one stratum each.
    counts[1:, :, 0, 5] = 0  # A stratum is uninformative.
    body = """cells <- subset(as.data.frame(as.table(t)), Freq > 0)
        fit <- glm(Freq ~ (Var1 + Var2 + Var3)^2, poisson, cells)
        pchisq(deviance(fit), df.residual(fit), lower.tail = FALSE)"""
    assert compute_heterogeneity_p_values(Tables(counts)) == pytest.approx(evaluate_in_r(body, counts)[0], rel=1e-6)


@pytest.mark.parametrize("shape", [(2, 2, 1), (2, 2, 80), (3, 3, 80)])
def test_one_stratum_or_sparse_strata_have_no_heterogeneity_test(shape):
    assert np.isnan(compute_heterogeneity_p_values(Tables(draw_counts((*shape, 5), 0, 4)))).all()


@pytest.mark.parametrize(("stratum_count", "has_p_value"), [(50, True), (51, False)])
def test_likelihood_ratio_test_has_a_cell_limit(stratum_count, has_p_value):
    p_values = compute_heterogeneity_p_values(Tables(draw_counts((20, 20, stratum_count, 1))))
    assert np.isfinite(p_values).item() == has_p_value


@pytest.mark.parametrize("shape", [(2, 2, 2), (2, 2, 12), (3, 4, 2), (3, 3, 10)])
@pytest.mark.parametrize("mean_count", [8, 50])
def test_heterogeneity_tests_hold_their_level(shape, mean_count):
    rng = np.random.default_rng(1)
    row_count, column_count, stratum_count = shape
    terms = (row_count, column_count, 1), (row_count, 1, stratum_count), (1, column_count, stratum_count)
    means = np.exp(sum(rng.normal(0, 0.25, (*term, 2000)) for term in terms))
    p_values = compute_heterogeneity_p_values(Tables(rng.poisson(mean_count * means).astype(float)))
    p_values = p_values[~np.isnan(p_values)]
    assert len(p_values) > 400
    assert 0.025 < np.mean(p_values <= 0.05) < 0.085
