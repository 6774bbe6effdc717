"""Goodman and Kruskal's gamma and Kendall's tau-b, in time linear in the cells."""

import numpy as np

from pairbayes.stats.tables import Floats, Tables


def compute_concordance(tables: Tables) -> Floats:
    """Return [gamma, tau-b] by pair; NaN for a pair whose association has no direction.

    With strata, only records of the same stratum are compared, which gives Davis's (1967) partial gamma.
    """
    result = np.full((2, tables.pair_count), np.nan)
    if not (pair_mask := tables.has_direction).any():
        return result
    selected = tables.select_pairs(pair_mask)
    counts = selected.counts
    above = counts[:-1].cumsum(axis=0)
    concordant = (counts[1:, 1:] * above[:, :-1].cumsum(axis=1)).sum(axis=(0, 1, 2))
    discordant = (counts[1:, -2::-1] * above[:, :0:-1].cumsum(axis=1)).sum(axis=(0, 1, 2))
    row_pairs, column_pairs = map(_count_untied_pairs, (selected.rows, selected.columns))
    divisors = np.stack([concordant + discordant, np.sqrt(row_pairs * column_pairs)])
    result[:, pair_mask] = ((concordant - discordant) / divisors).round(14) + 0.0  # Adding 0.0 normalises -0.0.
    return result


def _count_untied_pairs(margins: Floats) -> Floats:
    """Return the number of pairs of records that share a stratum and differ in level."""
    return (margins[1:] * margins[:-1].cumsum(axis=0)).sum(axis=(0, 1))
