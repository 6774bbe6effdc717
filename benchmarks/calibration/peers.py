"""Classical tests of all pairs of a sample. Each returns p-values in the order of PAIRS, NaN where undefined."""

import numpy as np
from scipy.special import chdtrc, gammaln

from .data import PAIRS


def compute_pearson_p_values(sample):
    """Pearson's chi-square test, whatever the expected counts."""
    indicators = [codes == np.flatnonzero(np.bincount(codes))[:, None] for codes in sample.codes]
    level_counts = np.array(list(map(len, indicators)))
    design, starts = np.concatenate(indicators, dtype=np.float32), np.cumsum(level_counts) - level_counts
    counts = (design @ design.T).astype(float)
    expected = np.outer(counts.diagonal(), counts.diagonal()) / design.shape[1]
    statistics = np.add.reduceat(np.add.reduceat((counts - expected) ** 2 / expected, starts), starts, axis=1)
    return _compute_chi_square_tail(np.outer(level_counts - 1, level_counts - 1)[PAIRS], statistics[PAIRS])


def compute_cmh_p_values(sample):
    """The Cochran–Mantel–Haenszel test of general association, without continuity correction."""
    (first, second), size = PAIRS, sample.codes.max()
    indicators = sample.codes[:, None] == np.arange(1, size + 1)[:, None]
    residuals = indicators.reshape(len(indicators), size, sample.strata.max() + 1, -1).astype(float)
    residuals -= residuals.mean(axis=3, keepdims=True)
    excess = np.einsum("aisr,bjsr->abij", residuals, residuals, optimize=True)[first, second].reshape(len(first), -1)
    scatter = np.einsum("aisr,aksr->aiks", residuals, residuals)
    covariance = np.einsum("aiks,bjls->abijkl", scatter, scatter / (residuals.shape[3] - 1), optimize=True)
    variances, axes = np.linalg.eigh(covariance[first, second].reshape(len(first), size**2, size**2))
    is_positive = variances > 1e-9
    terms = np.einsum("pi,pij->pj", excess, axes) ** 2 / np.where(is_positive, variances, np.inf)
    return _compute_chi_square_tail(is_positive.sum(axis=1), terms.sum(axis=1))


def compute_fisher_p_values(sample):
    """Fisher's two-sided exact test, for binary variables."""
    codes, n = sample.codes.astype(float), sample.codes.shape[1]
    counts = (codes @ codes.T).astype(int)
    row, column = (counts.diagonal()[index, None] for index in PAIRS)
    y = np.arange(np.minimum(row, column).max() + 1)
    log_factorials = np.append(gammaln(np.arange(n + 1) + 1), np.inf)  # Index -1 makes a negative cell impossible.
    cells = (y, row - y, column - y, n - row - column + y)
    log_weights = -sum(log_factorials[np.clip(cell, -1, n)] for cell in cells)
    weights = np.exp(log_weights - log_weights.max(axis=1, keepdims=True))
    observed = np.take_along_axis(weights, counts[PAIRS][:, None], axis=1)
    p_values = (weights * (weights <= observed * (1 + 1e-7))).sum(axis=1) / weights.sum(axis=1)
    return np.where((row * column)[:, 0] > 0, p_values, np.nan)


def _compute_chi_square_tail(degrees_of_freedom, statistics):
    return np.where(degrees_of_freedom > 0, chdtrc(degrees_of_freedom, statistics), np.nan)
