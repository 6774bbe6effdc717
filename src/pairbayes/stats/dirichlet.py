"""The Dirichlet-multinomial evidence."""

from typing import NamedTuple

import numpy as np

from pairbayes.core.jit import kernel
from pairbayes.stats.log_gamma import compute_log_rising
from pairbayes.stats.tables import Floats, Tables


class Hyperparameters(NamedTuple):
    """α, β and γ, shaped as the rows, columns and cells of the tables; 0 for an excluded level."""

    alpha: Floats
    beta: Floats
    gamma: Floats


def compute_log_evidences(tables: Tables, hyperparameters: Hyperparameters) -> tuple[Floats, Floats]:
    """Return LME(m0) = M + D(r; α) + D(c; β) and LME(m1) = M + D(y; γ), by [stratum, pair]."""
    coefficient = _compute_log_multinomial_coefficient(tables.counts)
    independence, association = _compute_sequence_evidences(tables, hyperparameters)
    return coefficient + independence, coefficient + association


def compute_dirichlet_lbf(tables: Tables, hyperparameters: Hyperparameters) -> Floats:
    """Return LME(m1) − LME(m0), by [stratum, pair]."""
    independence, association = _compute_sequence_evidences(tables, hyperparameters)
    return association - independence


def _compute_sequence_evidences(tables: Tables, hyperparameters: Hyperparameters) -> tuple[Floats, Floats]:
    """Return the evidences without M, which cancels in their ratio."""
    alpha, beta, gamma = hyperparameters
    independence = _compute_log_ratio(tables.rows, alpha) + _compute_log_ratio(tables.columns, beta)
    return independence, _compute_log_ratio(tables.counts, gamma)


def _compute_log_ratio(counts: Floats, prior: Floats) -> Floats:
    """Return D(x; a) = ln Z(a + x) − ln Z(a) for x = `counts` and a = `prior`; ln Z(a) = Σ lnΓ(aᵢ) − lnΓ(Σ aᵢ).

    The last two axes are stratum and pair; the sums run over the others. A category with aᵢ = 0 is left out.
    """
    batch_shape = counts.shape[-2:]
    x, a = (values.reshape(-1, batch_shape[0] * batch_shape[1]) for values in (counts, prior))
    return (_sum_rows(compute_log_rising(a, x)) - compute_log_rising(_sum_rows(a), x.sum(axis=0))).reshape(batch_shape)


def _compute_log_multinomial_coefficient(counts: Floats) -> Floats:
    """Return M = lnΓ(n + 1) − Σ lnΓ(yᵢⱼ + 1) for y = `counts`."""
    return compute_log_rising(1, counts.sum(axis=(0, 1))) - compute_log_rising(1, counts).sum(axis=(0, 1))


@kernel("f8[::1](f8[:, ::1])")
def _sum_rows(terms: Floats) -> Floats:
    """Sum `terms` over axis 0 with compensated summation, so that level order does not break a tie."""
    total, compensation = np.zeros(terms.shape[1]), np.zeros(terms.shape[1])
    for row in range(terms.shape[0]):
        for column in range(terms.shape[1]):
            before, term = total[column], terms[row, column]
            after = before + term
            added = after - before
            compensation[column] += (before - (after - added)) + (term - added)
            total[column] = after
    for column in range(terms.shape[1]):
        total[column] += compensation[column]
    return total
