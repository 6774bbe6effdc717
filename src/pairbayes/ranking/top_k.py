"""Selection of the `top` pairs and totals over all pairs, without sorting the scores or loading them all."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pairbayes.ranking.scored_pairs import ScoredPairs
from pairbayes.stats.evidence import THRESHOLD
from pairbayes.stats.multiplicity import FALSE_DISCOVERY_RATE, Histogram, LocalFdr, compute_bin_indices
from pairbayes.stats.tables import Floats, Integers, Mask
from pairbayes.tabulate.tiles import Tile

_MAX_PAIR_KEY = np.iinfo(np.int64).max
_MAX_UNMERGED_TILES = 1000

type _ValueCounts = tuple[Floats, Integers]


@dataclass(frozen=True)
class Cutoff:
    """The boundary of the reported pairs, and counts over all scored pairs."""

    scored_count: int
    reported_count: int
    min_lbf: float  # The LBF of the last reported pair, or -inf if all pairs are reported.
    max_tied_key: int  # Pairs at `min_lbf` are reported up to this key.
    unreported_tie_count: int  # Pairs at `min_lbf` with a larger key.
    discovery_count: int  # Pairs with a q-value of at most FALSE_DISCOVERY_RATE.
    associated_count: int
    independent_count: int


def find_cutoff(scored_pairs: ScoredPairs, top: float, local_fdr: LocalFdr) -> Cutoff:
    """Locate the histogram bins that contain rank `top` or the last discovery, and read their scores in one pass."""
    histogram = scored_pairs.histogram
    scored_count, ranks = histogram.total, histogram.compute_ranks()
    reported_count = int(min(top, scored_count))
    is_truncated = reported_count < scored_count
    contains_cutoff = (ranks >= reported_count) & (ranks - histogram.counts < reported_count) & is_truncated
    is_discovered, is_undecided = _classify_bins(histogram, local_fdr)
    is_read = contains_cutoff | is_undecided
    scan = _scan_bins(scored_pairs, is_read, is_discovered & is_undecided.any(), local_fdr)

    bin_indices = compute_bin_indices(scan.values)
    # The last rank of each value counts all pairs in higher bins, and the pairs up to that value in its own bin.
    cumulative_read_counts = np.cumsum((histogram.counts * is_read)[::-1])[::-1]
    last_ranks = ranks[bin_indices] - cumulative_read_counts[bin_indices] + np.cumsum(scan.tie_counts)
    min_lbf, max_tied_key, unreported_tie_count = -math.inf, _MAX_PAIR_KEY, 0
    if is_truncated:
        index = np.searchsorted(last_ranks, reported_count)
        min_lbf, unreported_tie_count = float(scan.values[index]), int(last_ranks[index] - reported_count)
        if unreported_tie_count:
            reported_tie_count = scan.tie_counts[index] - unreported_tie_count
            max_tied_key = find_nth_pair_key(
                scored_pairs, lambda tile: scored_pairs.select_range(tile, min_lbf, min_lbf)[0], reported_tie_count
            )

    discovery_count = int(histogram.counts[is_discovered].sum())
    values, tie_counts = scan.values[is_undecided[bin_indices]], scan.tie_counts[is_undecided[bin_indices]]
    q_values = local_fdr.compute_q_values(values, tie_counts, discovery_count, scan.local_fdr_sum)
    return Cutoff(
        scored_count=scored_count,
        reported_count=reported_count,
        min_lbf=min_lbf,
        max_tied_key=max_tied_key,
        unreported_tie_count=unreported_tie_count,
        discovery_count=discovery_count + int(tie_counts[q_values <= FALSE_DISCOVERY_RATE].sum()),
        associated_count=int(histogram.totals[0]),
        independent_count=int(histogram.totals[1]),
    )


def find_nth_pair_key(scored_pairs: ScoredPairs, select_pairs: Callable[[Tile], Integers], n: int) -> int:
    """Return the `n`th smallest key, counting from 1, of the pairs that `select_pairs` finds in each tile."""

    def select_keys(tile: Tile) -> Integers:
        return scored_pairs.compute_pair_keys(tile, select_pairs(tile))

    upper_bound, candidates, candidate_count = _MAX_PAIR_KEY, [], 0
    for pair_keys in scored_pairs.map_tiles(select_keys, "ranking"):
        candidates.append(pair_keys[pair_keys < upper_bound])
        candidate_count += len(candidates[-1])
        if candidate_count > 2 * n:
            candidates, candidate_count = [np.partition(np.concatenate(candidates), n - 1)[:n]], n
            upper_bound = candidates[0][-1]
    return int(np.partition(np.concatenate(candidates), n - 1)[n - 1])


def _classify_bins(histogram: Histogram, local_fdr: LocalFdr) -> tuple[Mask, Mask]:
    """Return masks of the bins with only discoveries, and of those where q may cross FALSE_DISCOVERY_RATE."""
    bin_indices, edges = np.flatnonzero(histogram.counts)[::-1], histogram.compute_edges()
    counts = histogram.counts[bin_indices]
    is_discovered, is_undecided = np.zeros((2, len(histogram.counts)), bool)
    is_discovered[bin_indices] = local_fdr.compute_q_values(edges[bin_indices] - 1e-9, counts) <= FALSE_DISCOVERY_RATE
    upper_edges = edges[bin_indices + 1] + 1e-9
    # q is non-decreasing in rank, so the last pair of one bin gives a lower bound for every pair of the next.
    lower_bounds = np.append(0, local_fdr.compute_q_values(upper_edges, counts))[:-1]
    may_have_discoveries = (lower_bounds <= FALSE_DISCOVERY_RATE) & (upper_edges >= THRESHOLD)
    is_undecided[bin_indices] = may_have_discoveries & ~is_discovered[bin_indices]
    return is_discovered, is_undecided


class _BinScan(NamedTuple):
    values: Floats  # The distinct LBFs in the `is_read` bins, descending.
    tie_counts: Integers
    local_fdr_sum: float  # Over the pairs in the `is_summed` bins.


def _scan_bins(scored_pairs: ScoredPairs, is_read: Mask, is_summed: Mask, local_fdr: LocalFdr) -> _BinScan:
    value_counts: list[_ValueCounts] = [(np.empty(0), np.empty(0, np.int64))]
    local_fdr_sum = 0.0
    for lbf in filter(len, scored_pairs.iterate_bins(is_read | is_summed)):
        bin_indices = compute_bin_indices(lbf)
        local_fdr_sum += local_fdr.compute_rates(lbf[is_summed[bin_indices]]).sum()
        value_counts.append(np.unique(lbf[is_read[bin_indices]], return_counts=True))
        if len(value_counts) > _MAX_UNMERGED_TILES:
            value_counts = [_merge_value_counts(value_counts)]
    values, tie_counts = _merge_value_counts(value_counts)
    return _BinScan(values[::-1], tie_counts[::-1], local_fdr_sum)


def _merge_value_counts(value_counts: list[_ValueCounts]) -> _ValueCounts:
    values, counts = map(np.concatenate, zip(*value_counts, strict=True))
    distinct_values, inverse = np.unique(values, return_inverse=True)
    return distinct_values, np.bincount(inverse, counts).astype(np.int64)
