import numpy as np
import pytest
from scipy import optimize

from pairbayes import log_bayes_factor, posterior_probability
from pairbayes.stats.multiplicity import Histogram


def fit_share(lbf):
    histogram = Histogram()
    histogram.add(np.asarray(lbf, float))
    return histogram.fit_associated_share()


def draw_mixture_tables(share, size, n, pair_count=3000):
    rng = np.random.default_rng(0)
    cells = rng.dirichlet(np.ones(size * size), pair_count).reshape(-1, size, size)
    nulls = slice(round(share * pair_count), None)
    cells[nulls] = cells[nulls].sum(axis=2, keepdims=True) * cells[nulls].sum(axis=1, keepdims=True)
    return rng.multinomial(n, cells.reshape(pair_count, -1)).reshape(cells.shape)


def test_share_maximises_the_penalised_likelihood():
    lbf = log_bayes_factor(draw_mixture_tables(0.3, 2, 200))
    informative_lbf = lbf[np.abs(lbf) > 0.1] - 0.5

    def compute_loss(share):
        return -np.logaddexp(np.log1p(-share), np.log(share) + informative_lbf).sum() - np.log(share * (1 - share))

    assert fit_share(lbf) == pytest.approx(optimize.minimize_scalar(compute_loss, bounds=(1e-6, 1 - 1e-6)).x, rel=1e-3)


@pytest.mark.parametrize("share", [0.02, 0.2, 0.8])
def test_share_recovers_the_simulated_value(share):
    assert fit_share(log_bayes_factor(draw_mixture_tables(share, 3, 1000), "centred")) == pytest.approx(share, rel=0.05)


@pytest.mark.parametrize(("size", "n"), [(2, 6), (5, 20), (30, 60)])
def test_share_is_near_zero_for_sparse_null_tables(size, n):
    tables = np.random.default_rng(1).multinomial(n, np.full(size * size, size**-2), 3000).reshape(-1, size, size)
    assert fit_share(log_bayes_factor(tables)) < 0.02


@pytest.mark.parametrize("lbf", [[], [np.nan], [0] * 100_000, [-0.001] * 100_000, [0.004] * 100_000])
def test_share_is_one_half_for_uninformative_pairs(lbf):
    assert fit_share(lbf) == 0.5


@pytest.mark.parametrize(("associated", "independent"), [(1, 0), (0, 1), (3, 7), (10**6, 0), (0, 10**6)])
def test_extreme_lbfs_give_the_rule_of_succession(associated, independent):
    share = fit_share(np.repeat([1e12, -1e6], [associated, independent]))
    expected = np.array([associated + 1, independent + 1]) / (associated + independent + 2)
    assert [share, 1 - share] == pytest.approx(expected, rel=1e-3)


def test_batch_posteriors_use_the_estimated_share():
    tables = draw_mixture_tables(0.2, 2, 200)
    lbf = log_bayes_factor(tables)
    odds = np.exp(lbf) * fit_share(lbf) / (1 - fit_share(lbf))
    assert posterior_probability(tables, prior_probability="estimate") == pytest.approx(odds / (1 + odds))
