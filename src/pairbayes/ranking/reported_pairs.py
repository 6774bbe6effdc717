"""The tables of the reported pairs, in batches."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from pairbayes.ranking.scored_pairs import Batch, ScoredPairs, merge_batches
from pairbayes.ranking.top_k import Cutoff
from pairbayes.stats.effects import Effects, compute_effects
from pairbayes.stats.odds_ratio import compute_log_odds_ratios
from pairbayes.stats.tables import Floats, Integers, Tables
from pairbayes.tabulate.tiles import Tile


@dataclass
class PairBatch:
    """Unsorted pairs whose tables have one shape. Statistics that several columns share are cached."""

    tables: Tables
    lbf: Floats
    pair_keys: Integers

    @cached_property
    def effects(self) -> Effects:
        return compute_effects(self.tables)

    @cached_property
    def log_odds_ratios(self) -> tuple[Floats, ...]:
        """The estimates, lower limits and upper limits."""
        return tuple(compute_log_odds_ratios(self.tables))


def iterate_reported_pairs(scored_pairs: ScoredPairs, cutoff: Cutoff, progress_label: str) -> Iterator[PairBatch]:
    """Yield the pairs within `cutoff`, in batches that span tiles."""

    def read_tile(tile: Tile) -> list[Batch]:
        pair_indices, lbf = scored_pairs.select_range(tile, cutoff.min_lbf)
        values = np.empty(len(lbf), [("lbf", float), ("key", np.int64)])
        values["lbf"], values["key"] = lbf, scored_pairs.compute_pair_keys(tile, pair_indices)
        is_reported = (lbf > cutoff.min_lbf) | (values["key"] <= cutoff.max_tied_key)
        return [*scored_pairs.read_batches(tile, values[is_reported], pair_indices[is_reported])] if len(lbf) else []

    for values, tables in merge_batches(chain.from_iterable(scored_pairs.map_tiles(read_tile, progress_label))):
        yield PairBatch(tables, values["lbf"], values["key"])
