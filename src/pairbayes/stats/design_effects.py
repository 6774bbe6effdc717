"""Design effects and Rao and Scott's test, from weighted tables and the sandwich covariance of their cells.

Unlike the rest of `stats`, arrays here have the pair as their first axis, as batched matrix products require.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import chdtri, fdtrc

from pairbayes.stats.tables import Floats, Mask

_MIN_P_VALUE = 1e-300
_DIGITS = 10  # A design effect is rounded, since the last digits of a matrix product depend on the processor.


class CellCovariance(NamedTuple):
    """The covariance G of each pair's flattened cells: G itself, or a factor F with few rows and G = FᵀF."""

    values: Floats
    is_factor: bool

    @classmethod
    def from_deviations(cls, deviations: Floats) -> Self:
        """`deviations` are centred and scaled cluster totals, by [pair, cluster, cell]."""
        is_factor = deviations.shape[1] < deviations.shape[2]
        return cls(deviations if is_factor else deviations.mT @ deviations, is_factor)

    def multiply(self, vectors: Floats) -> Floats:
        return self.values.mT @ (self.values @ vectors) if self.is_factor else self.values @ vectors

    def convert_to_shares(self, shares: Floats) -> Self:
        """Return the covariance of the cells' departures from fixed `shares` of their total."""
        values = self.values - self.values.sum(axis=2, keepdims=True) * shares[:, None]
        if not self.is_factor:
            values -= shares[:, :, None] * values.sum(axis=1, keepdims=True)
        return self._replace(values=values)

    def compute_traces(self, scales: Floats) -> tuple[Floats, Floats]:
        """Return the traces of SG and of (SG)², where S is the diagonal matrix of `scales`."""
        if self.is_factor:
            gram = (self.values * scales[:, None]) @ self.values.mT
            return np.trace(gram, axis1=1, axis2=2), np.square(gram).sum(axis=(1, 2))
        trace = np.vecdot(np.diagonal(self.values, axis1=1, axis2=2), scales)
        return trace, np.vecdot(np.matvec(np.square(self.values), scales), scales)


class WeightedTables:
    """Tables by [pair, stratum, row, column] whose weights have mean 1, and what independence expects of them."""

    def __init__(self, counts: Floats, record_counts: Floats) -> None:
        self.counts = counts
        self.totals = counts.sum(axis=(2, 3))
        self.row_shares, self.column_shares = (counts.sum(axis) * _invert(self.totals)[..., None] for axis in (3, 2))
        self.expected = self.totals[..., None, None] * self.row_shares[..., None] * self.column_shares[:, :, None]
        # Estimating a stratum's margins costs it one record. A single stratum follows Rao and Scott, who ignore that.
        is_stratified = counts.shape[1] > 1
        self.inflation = (
            record_counts / np.maximum(record_counts - 1, 1) if is_stratified else np.ones_like(self.totals)
        )

    def compute_residuals(self, parts: Floats, strata: np.ndarray) -> Floats:
        """Return what each of `parts` [pair, part, row, column], in its one of `strata`, adds to O − E."""
        p, q = self.row_shares[:, strata, :, None], self.column_shares[:, strata, None]
        parts = parts - p * parts.sum(axis=2, keepdims=True)
        return (parts - parts.sum(axis=3, keepdims=True) * q) * np.sqrt(self.inflation)[:, strata, None, None]


def compute_design_effects(
    tables: WeightedTables, covariance: CellCovariance, kish_effect: Floats, design_degrees: int
) -> tuple[Floats, Floats, Floats]:
    """Return each pair's design effect for general association, that for a trend, and its p-value.

    With several strata, `covariance` is that of the residuals, summed over the strata.
    """
    pair_count, stratum_count = tables.totals.shape
    observed, expected = tables.counts.sum(axis=1), tables.expected.sum(axis=1)
    excess, scales = (observed - expected).reshape(pair_count, -1), _invert(expected.reshape(pair_count, -1))
    p, q = tables.row_shares, tables.column_shares
    is_present = np.concatenate([observed.any(axis=2), observed.any(axis=1)], axis=1)
    degrees = np.maximum(np.count_nonzero(scales, axis=1) - is_present.sum(axis=1) + 1, 1)
    chi_square = np.vecdot(excess * excess, scales)
    # What simple random sampling would give; with one stratum, the degrees of freedom.
    null_variances = np.einsum("ps,psi,psj->pij", tables.totals * tables.inflation, p * (1 - p), q * (1 - q))
    null_trace = np.vecdot(null_variances.reshape(pair_count, -1), scales)
    with np.errstate(all="ignore"):  # A table that carries no evidence has no variance either.
        traces = _compute_interaction_traces(covariance, expected, np.zeros(expected.shape, bool), is_present)
        effect = _match_effect(chi_square, traces, null_trace, degrees, design_degrees)
        trend_effect = _compute_trend_effect(tables, covariance, excess, design_degrees)
        if stratum_count == 1:  # R's svychisq scales by the observed cells.
            shares = observed.reshape(pair_count, -1) / tables.totals
            is_empty = (observed == 0) & (expected > 0)
            traces = _compute_interaction_traces(covariance.convert_to_shares(shares), observed, is_empty, is_present)
        p_values = _compute_rao_scott_p_values(chi_square, traces, design_degrees)
    return _round(np.fmax(kish_effect, effect)), _round(np.fmax(kish_effect, trend_effect)), _round(p_values)


def _compute_rao_scott_p_values(chi_square: Floats, traces: tuple[Floats, Floats], design_degrees: int) -> Floats:
    trace, square_trace = traces
    numerator_degrees = trace * trace / square_trace
    return np.where(
        trace > 1e-9, fdtrc(numerator_degrees, numerator_degrees * design_degrees, chi_square / trace), np.nan
    )


def _match_effect(
    chi_square: Floats, traces: tuple[Floats, Floats], null_trace: Floats, degrees: np.ndarray, design_degrees: int
) -> Floats:
    """Return the first-order effect or, if larger, that at which `chi_square` has the second-order p-value."""
    trace, square_trace = traces
    p_values = _compute_rao_scott_p_values(chi_square, traces, design_degrees)
    equivalent = chdtri(degrees, np.maximum(p_values, _MIN_P_VALUE))
    # Where the p-value underflows, the deviance of the F statistic keeps stronger pairs ahead.
    deviance = trace * trace / square_trace * design_degrees * np.log1p(chi_square / trace / design_degrees)
    equivalent = np.where(p_values > _MIN_P_VALUE, equivalent, np.maximum(equivalent, deviance))
    return np.fmax(trace, np.where(p_values < 0.5, chi_square * degrees / equivalent, 0)) * _invert(null_trace)


def _compute_trend_effect(
    tables: WeightedTables, covariance: CellCovariance, excess: Floats, design_degrees: int
) -> Floats:
    """Clusters can inflate the trend statistic far more than the average contrast, so it has its own effect."""
    scores, null_variance = [], tables.totals * tables.inflation
    for shares in (tables.row_shares, tables.column_shares):
        margin = np.vecmat(tables.totals, shares)
        margin *= _invert(margin.sum(axis=1, keepdims=True))
        scores.append(np.cumsum(margin, axis=1) - margin / 2 - 0.5)
        null_variance = null_variance * (np.matvec(shares, scores[-1] ** 2) - np.matvec(shares, scores[-1]) ** 2)
    contrast = (scores[0][:, :, None] * scores[1][:, None]).reshape(excess.shape)
    scale = _invert(null_variance.sum(axis=1))
    variance = np.vecdot(contrast, covariance.multiply(contrast[..., None])[..., 0]) * scale
    ones = np.ones(len(scale))
    return _match_effect(np.vecdot(contrast, excess) ** 2 * scale, (variance, variance**2), ones, ones, design_degrees)


def _compute_interaction_traces(
    covariance: CellCovariance, cells: Floats, is_empty: Mask, is_present: Mask
) -> tuple[Floats, Floats]:
    """Return the traces of PG and (PG)², the sums of the generalised design effects and of their squares.

    P = D⁻¹ − X(XᵀDX)⁻Xᵀ removes the main effects X, where D is the diagonal matrix of `cells`. This form needs no
    inverse of the size of the degrees of freedom.
    """
    weights, basis = cells.reshape(len(cells), -1), _build_main_effects(is_empty, is_present)
    scales, product = _invert(weights), covariance.multiply(basis)
    gram = basis.mT @ (basis * weights[..., None])
    # The basis vectors that are used add up to 0. Adding that null direction makes the matrix invertible.
    is_used = np.diagonal(gram, axis1=1, axis2=2) > 0
    gram += is_used[:, None] * is_used[..., None] + np.eye(gram.shape[1]) * ~is_used[:, None]
    inverse = np.linalg.inv(gram)
    projected = inverse @ (basis.mT @ product)
    cross_trace = (inverse * (product.mT @ (product * scales[..., None]))).sum(axis=(1, 2))
    trace, square_trace = covariance.compute_traces(scales)
    square_trace += (projected * projected.mT).sum(axis=(1, 2)) - 2 * cross_trace
    return trace - np.trace(projected, axis1=1, axis2=2), square_trace


def _build_main_effects(is_empty: Mask, is_present: Mask) -> Floats:
    """Return a basis [pair, cell, vector] of the functions uᵢ − vⱼ that are 0 in the cells of `is_empty`.

    An empty cell ties its row to its column, so there is one vector for each connected group of rows and columns.
    """
    pair_count, k, l = is_empty.shape
    rows, columns = np.tile(np.arange(k), (pair_count, 1)), np.tile(np.arange(k, k + l), (pair_count, 1))
    while (is_empty & (rows[:, :, None] != columns[:, None])).any():
        columns = np.minimum(columns, np.where(is_empty, rows[:, :, None], k + l).min(axis=1))
        rows = np.minimum(rows, np.where(is_empty, columns[:, None], k + l).min(axis=2))
    identity = np.eye(k + l)
    basis = identity[rows][:, :, None] - identity[columns][:, None]
    basis *= (is_present[:, :k, None] & is_present[:, None, k:])[..., None]
    return basis.reshape(pair_count, k * l, k + l)


def _invert(values: Floats) -> Floats:
    return np.divide(1, values, out=np.zeros(values.shape), where=values > 0)


def _round(values: Floats) -> Floats:
    mantissa, exponent = np.frexp(values)
    return np.ldexp(mantissa.round(_DIGITS), exponent)
