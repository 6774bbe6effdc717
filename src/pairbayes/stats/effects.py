"""Effect sizes: Cramér's V and the cell with the largest residual."""

from typing import NamedTuple

import numpy as np

from pairbayes.stats.tables import Floats, Integers, Tables


class Effects(NamedTuple):
    """One value for each pair; NaN where a measure does not apply."""

    cramers_v: Floats
    top_row: Integers
    top_column: Integers
    top_departure: Integers  # The sign of the top cell's residual; 0 if all residuals are 0.


def compute_pearson_residuals(observed: Floats, expected: Floats) -> Floats:
    """Return (`observed` − `expected`)/√`expected`, or 0 in an empty row or column."""
    return (observed - expected) / np.sqrt(np.where(expected > 0, expected, 1))


def compute_effects(tables: Tables) -> Effects:
    residuals = compute_pearson_residuals(tables.pooled.counts[:, :, 0], tables.expected.sum(axis=2))
    if tables.stratified:
        return Effects(np.full(residuals.shape[2], np.nan), *_find_top_cell(residuals))
    k, l = tables.occupied
    chi_square = np.square(residuals).sum(axis=(0, 1))
    return Effects(_compute_cramers_v(chi_square, tables.n[0], k[0], l[0]), *_find_top_cell(residuals))


def _compute_cramers_v(chi_square: Floats, n: Floats, k: Integers, l: Integers) -> Floats:
    """Return Bergsma's (2013) bias-corrected V of `k` × `l` tables with `n` records."""
    with np.errstate(all="ignore"):
        phi_square = np.maximum(chi_square / n - (k - 1) * (l - 1) / (n - 1), 0)
        degrees = np.minimum(k - (k - 1) ** 2 / (n - 1), l - (l - 1) ** 2 / (n - 1)) - 1
        return np.where(degrees > 0, np.minimum(np.sqrt(phi_square / degrees), 1), np.nan)


def _find_top_cell(residuals: Floats) -> tuple[Integers, Integers, Integers]:
    """Return the row, column and sign of the largest absolute residual. Ties go to the first positive residual."""
    k, l, pair_count = residuals.shape
    cells = residuals.reshape(k * l, pair_count)
    magnitudes = np.abs(cells)
    is_largest = magnitudes >= magnitudes.max(axis=0) * (1 - 1e-9)
    top_index = np.argmax(is_largest * (np.uint8(1) + (cells > 0)), axis=0)
    return top_index // l, top_index % l, np.sign(cells[top_index, np.arange(pair_count)]).astype(np.int64)
