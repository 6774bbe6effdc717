"""Table generators and prior configs for the tests of `pairbayes.stats`."""

import itertools

import numpy as np
from scipy.stats import hypergeom

from pairbayes.stats.tables import Tables


def stack_tables(counts):
    """Return `Tables` from `counts` by [pair, row, column] or [pair, stratum, row, column]."""
    counts = np.asarray(counts, float)
    counts = counts[:, None] if counts.ndim == 3 else counts
    return Tables(np.ascontiguousarray(counts.transpose(2, 3, 1, 0)))


def draw_table(rng, n, shape=None, evenness=1.0, associated=False):
    """Return a random table of about `n` records with no empty level. A small `evenness` skews the margins."""
    k, l = shape or rng.integers(2, 7, 2)
    cells = np.outer(rng.dirichlet([evenness] * k), rng.dirichlet([evenness] * l))
    if associated:
        cells *= rng.exponential(size=(k, l))
    table = rng.multinomial(n, cells.ravel() / cells.sum()).reshape(k, l)
    table[table.sum(axis=1) == 0, rng.integers(l)] = 1
    table[rng.integers(k), table.sum(axis=0) == 0] = 1
    return table


def enumerate_two_by_twos(values):
    """Return every 2×2 table with cells from `values` that has no empty row or column."""
    tables = np.array(list(itertools.product(values, repeat=4))).reshape(-1, 2, 2)
    return tables[tables.any(axis=1).all(axis=1) & tables.any(axis=2).all(axis=1)]


def enumerate_with_margins(n, row, column):
    """Return every 2×2 table with total `n` and first margins `row` and `column`, and its null probability."""
    first_cell = np.arange(max(0, row + column - n), min(row, column) + 1)
    tables = np.stack(
        [first_cell, row - first_cell, column - first_cell, n - row - column + first_cell], axis=1
    ).reshape(-1, 2, 2)
    return tables, hypergeom.pmf(first_cell, n, row, column)


def make_uniform_prior(concentration=1, sampling="joint"):
    return {"type": "uniform", "concentration": concentration, "sampling": sampling}


def make_explicit_prior(alpha, beta, gamma):
    hyperparameters = {"alpha": alpha, "beta": beta, "gamma": gamma}
    return {"type": "explicit", **{name: np.asarray(value, float).tolist() for name, value in hyperparameters.items()}}
