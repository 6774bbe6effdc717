"""Selection of the strongest discoveries between the representatives of duplicate groups."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from pairbayes.core.arrow import to_numpy
from pairbayes.core.limits import MAX_FINDINGS
from pairbayes.ranking import sorting
from pairbayes.ranking.ranked_rows import Ranking
from pairbayes.ranking.scored_pairs import ScoredPairs
from pairbayes.stats.evidence import THRESHOLD
from pairbayes.stats.multiplicity import FALSE_DISCOVERY_RATE
from pairbayes.stats.tables import Floats, Integers, Mask


class Discoveries(NamedTuple):
    """Pairs in rank order."""

    a: Integers
    b: Integers
    lbf: Floats
    q_values: Floats


def select_discoveries(ranking: Ranking, variable_mask: Mask, scratch_directory: Path) -> tuple[Discoveries, bool]:
    """Return the first MAX_FINDINGS discoveries with both variables in `variable_mask`, and whether more exist.

    The stored scores are read only if the first batch of ranked.tsv does not hold these discoveries.
    """
    discovery_count, limit = ranking.cutoff.discovery_count, MAX_FINDINGS + 1
    top_pairs = ranking.read_top_pairs(min(discovery_count, sorting.BATCH_ROW_COUNT), scratch_directory)
    if top_pairs is None:
        return Discoveries(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0), np.empty(0)), False
    lbf, q_values = (to_numpy(top_pairs.rows[name].chunk(0)) for name in ("lbf", "q_value"))
    pairs = Discoveries(top_pairs.a, top_pairs.b, lbf, q_values)
    indices = np.flatnonzero(variable_mask[pairs.a] & variable_mask[pairs.b])
    if len(indices) < limit and len(lbf) < discovery_count:
        a, b, lbf = _find_top_pairs(ranking.scored_pairs, variable_mask, limit)
        pairs = Discoveries(a, b, lbf, _compute_q_values(ranking, lbf))
        indices = np.flatnonzero(pairs.q_values <= FALSE_DISCOVERY_RATE)
    return Discoveries._make(values[indices[:MAX_FINDINGS]] for values in pairs), len(indices) > MAX_FINDINGS


def _find_top_pairs(scored_pairs: ScoredPairs, variable_mask: Mask, count: int) -> tuple[Integers, Integers, Floats]:
    """Return `a`, `b` and the LBF of the first `count` pairs with BF ≥ 3 and both variables in `variable_mask`."""
    a, b, lbf = np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0)
    for tile_a, tile_b, tile_lbf in scored_pairs.iterate_pairs_above(THRESHOLD):
        is_kept = variable_mask[tile_a] & variable_mask[tile_b] & (tile_lbf >= (lbf[-1] if len(lbf) == count else 0))
        a, b, lbf = np.append(a, tile_a[is_kept]), np.append(b, tile_b[is_kept]), np.append(lbf, tile_lbf[is_kept])
        order = np.lexsort((b, a, -lbf))[:count]
        a, b, lbf = a[order], b[order], lbf[order]
    return a, b, lbf


def _compute_q_values(ranking: Ranking, lbf: Floats) -> Floats:
    """Return the q-value of each descending `lbf`: the mean local FDR of all pairs that score at least as high."""
    if not len(lbf):
        return lbf
    counts, sums = np.zeros((2, len(lbf)))
    for _, _, tile_lbf in ranking.scored_pairs.iterate_pairs_above(lbf[-1]):
        first_indices = np.searchsorted(-lbf, -tile_lbf)  # The first q-value that includes each pair.
        counts += np.bincount(first_indices, minlength=len(lbf))
        sums += np.bincount(first_indices, ranking.local_fdr.compute_rates(tile_lbf), len(lbf))
    return np.cumsum(sums) / np.cumsum(counts)
