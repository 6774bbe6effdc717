"""The size of association that the page and `show` report as ruled out."""

import re

import numpy as np
import pytest
from scipy import optimize, stats

from pairbayes.stats.effect_bounds import compute_cramers_v_bounds, format_effect_bounds
from pairbayes.stats.tables import Tables


def create_tables(table):
    return Tables(np.array(table, float)[:, :, None, None])


def test_the_bound_is_slightly_above_the_exact_noncentral_chi_square_bound():
    table = np.array([[60, 45, 50, 41], [48, 57, 44, 52], [50, 47, 62, 46]])
    result = stats.chi2_contingency(table)
    noncentrality = optimize.brentq(lambda value: stats.ncx2.cdf(result.statistic, result.dof, value) - 0.05, 0.01, 99)
    expected = np.sqrt(noncentrality / (2 * table.sum()))
    assert expected <= compute_cramers_v_bounds(create_tables(table))[0] <= 1.2 * expected


@pytest.mark.parametrize(("level_count", "stratum_count", "stratum_size"), [(3, 1, 500), (12, 1, 200), (3, 150, 2)])
@pytest.mark.parametrize("cramers_v", [0.1, 0.25])
def test_the_bound_covers_the_true_value(level_count, stratum_count, stratum_size, cramers_v):
    probabilities = (1 - cramers_v) / level_count**2 + cramers_v * np.eye(level_count) / level_count
    counts = np.random.default_rng(0).multinomial(stratum_size, probabilities.ravel(), (1000, stratum_count))
    tables = Tables(counts.T.reshape(level_count, level_count, stratum_count, -1).astype(float))
    assert np.mean(compute_cramers_v_bounds(tables) >= cramers_v) >= 0.93


def test_a_two_by_two_table_reports_the_odds_ratio_interval():
    (sentence,) = format_effect_bounds(create_tables([[500, 500], [500, 500]]))
    limits = re.search(r"odds ratio below (\S+) or above (\S+)\. ", sentence).groups()
    woolf_limits = np.exp(np.array([-1.96, 1.96]) * np.sqrt(4 / 500))
    assert list(map(float, limits)) == pytest.approx(woolf_limits, abs=0.006)


def test_a_tiny_table_excludes_no_effect_size():
    assert format_effect_bounds(create_tables([[1, 1, 0], [0, 1, 1]]))[0].startswith("No size of association")
