"""Read access to the tables and scores of one analysis, across its shards."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pairbayes.core.arrow import make_string_array
from pairbayes.core.errors import PairbayesError
from pairbayes.core.progress import track_progress
from pairbayes.core.threads import map_in_threads
from pairbayes.ranking.sorting import batch_by_size
from pairbayes.score.tile_scorer import TileScorer
from pairbayes.stats.bayes_factor import BayesTest
from pairbayes.stats.multiplicity import BINS_PER_COARSE_BIN, Histogram, compute_bin_indices, compute_coarse_bins
from pairbayes.stats.tables import Floats, Integers, Mask, Tables
from pairbayes.store.arrays import ArrayFile
from pairbayes.tabulate.plan import TilePlan
from pairbayes.tabulate.tiles import Tile

type Batch = tuple[NDArray[Any], Tables]  # A value for each pair, and their tables.

MIN_BATCH_CELLS = 100_000  # Threads give no speedup on smaller arrays.
_MAX_LBF = 1e18


class ScoredPairs:
    """The outputs of `tabulate` and `score`.

    A pair is identified by its index in a tile, by its variable indices `a` and `b`, or by its key: one integer
    that sorts by `a` and then by `b`.
    """

    def __init__(self, table_paths: Sequence[Path], score_paths: Sequence[Path], test: BayesTest, threads: int) -> None:
        table_files, score_files = ([ArrayFile(path) for path in paths] for paths in (table_paths, score_paths))
        self.inputs = table_files[0].inputs
        for path, file in zip((*table_paths, *score_paths), (*table_files, *score_files), strict=True):
            if file.inputs != self.inputs:
                raise PairbayesError(
                    f"the input changed during the run: {path} and {table_paths[0]} have different input digests. "
                    "Run again."
                )
        self.plan = TilePlan.load(table_files[0])
        self.test, self.threads, self._scorer = test, threads, TileScorer(test)
        self._table_files, self._score_files = (
            {key: file for file in files for key in file.directory} for files in (table_files, score_files)
        )
        self.histogram = Histogram()
        for file in score_files:
            bin_indices, counts = file["histogram"]
            self.histogram.counts[bin_indices] += counts
            self.histogram.totals += file["totals"]

    @cached_property
    def variable_names(self) -> pa.Array:
        return make_string_array(self.plan.names)

    @cached_property
    def level_labels(self) -> pa.Array:
        """The label of each level, at index `plan.code_offsets[variable] + code`."""
        return make_string_array(label for levels in self.plan.levels for label in (*levels, ""))

    def read_scores(self, tile: Tile, pair_indices: Integers) -> Floats:
        """Return the LBF of the pairs of `tile` at `pair_indices`, or NaN for a skipped pair."""
        if not self.plan.has_coarse_scores(tile):
            return self._score_files[tile.key].take(tile.key, pair_indices)
        if not len(pair_indices):
            return np.empty(0)
        scores = self._scorer.score_tile(tile, self._table_files[tile.key].take(tile.key, pair_indices), pair_indices)
        return scores.expand(scores.lbf)

    def select_range(self, tile: Tile, min_lbf: float, max_lbf: float = np.inf) -> tuple[Integers, Floats]:
        """Return the indices and the LBFs of the pairs of `tile` with an LBF from `min_lbf` to `max_lbf`."""
        scores = self._score_files[tile.key][tile.key]
        if not self.plan.has_coarse_scores(tile):
            pair_indices = np.flatnonzero((scores >= min_lbf) & (scores <= max_lbf))
            return pair_indices, scores[pair_indices]
        low, high = compute_coarse_bins(np.clip([min_lbf, max_lbf], -_MAX_LBF, _MAX_LBF))
        lbf = self.read_scores(tile, pair_indices := np.flatnonzero((scores >= low) & (scores <= high)))
        is_selected = (lbf >= min_lbf) & (lbf <= max_lbf)
        return pair_indices[is_selected], lbf[is_selected]

    def iterate_bins(self, bin_mask: Mask) -> Iterator[Floats]:
        """Yield, for each tile, the LBFs that lie in the histogram bins of `bin_mask`."""
        coarse_mask = bin_mask.reshape(-1, BINS_PER_COARSE_BIN).any(axis=1)

        def select_scores(tile: Tile) -> Floats:
            scores = self._score_files[tile.key][tile.key]
            if self.plan.has_coarse_scores(tile):
                scores = self.read_scores(tile, np.flatnonzero(coarse_mask.take(scores)))
            return scores[bin_mask[compute_bin_indices(scores)]]

        return self.map_tiles(select_scores, "ranking") if bin_mask.any() else iter(())

    def find_skipped_pairs(self, tile: Tile) -> Integers:
        """Return the indices of the pairs of `tile` that have no score."""
        scores = self._score_files[tile.key][tile.key]
        return np.flatnonzero(scores == 0 if self.plan.has_coarse_scores(tile) else np.isnan(scores))

    def read_tables(self, tile: Tile, pair_indices: Integers) -> Iterator[Tables]:
        return tile.iterate_tables(self._table_files[tile.key].take(tile.key, pair_indices), pair_indices)

    def map_tiles[Result](self, function: Callable[[Tile], Result], progress_label: str) -> Iterator[Result]:
        """Yield `function(tile)` for each tile in order, computed in threads."""
        return map_in_threads(function, track_progress(self.plan.tiles, progress_label), self.threads)

    def iterate_pairs_above(self, min_lbf: float) -> Iterator[tuple[Integers, Integers, Floats]]:
        """Yield, for each tile, the variable indices `a` and `b` and the LBF of its pairs with LBF ≥ `min_lbf`."""

        def select_pairs(tile: Tile) -> tuple[Integers, Integers, Floats]:
            pair_indices, lbf = self.select_range(tile, min_lbf)
            return *tile.get_pairs(pair_indices), lbf

        return self.map_tiles(select_pairs, "selecting")

    def compute_pair_keys(self, tile: Tile, pair_indices: Integers) -> Integers:
        return self._encode_pair_keys(*tile.get_pairs(pair_indices))

    def decode_pair_keys(self, pair_keys: Integers) -> tuple[Integers, Integers]:
        """Return the variable indices `a` and `b` of `pair_keys`."""
        return np.divmod(pair_keys, max(len(self.plan.names), 1))

    def read_pair_scores(self, a: Integers, b: Integers) -> Floats:
        """Return the LBF of each pair (`a`, `b`), or NaN if it has none in that orientation."""
        lbf = np.full(len(a), np.nan)
        for tile, indices, pair_indices in self.plan.locate_pairs(a, b):
            lbf[indices] = self.read_scores(tile, pair_indices)
        return lbf

    def read_pair_tables(self, a: Integers, b: Integers) -> Iterator[tuple[Integers, Tables]]:
        """Yield the tables of the pairs (`a`, `b`) in batches, each with its pairs' indices into `a` and `b`."""
        locations = sorted(self.plan.locate_pairs(a, b), key=lambda location: location[0].table_kind)
        return merge_batches(batch for location in locations for batch in self.read_batches(*location))

    def read_batches(self, tile: Tile, values: NDArray[Any], pair_indices: Integers) -> Iterator[Batch]:
        """Yield the tables of `tile` at `pair_indices` in batches, each with its part of `values`."""
        for tables in self.read_tables(tile, pair_indices):
            yield values[: tables.pair_count], tables
            values = values[tables.pair_count :]

    def _encode_pair_keys(self, a: Integers, b: Integers) -> Integers:
        return a * len(self.plan.names) + b


def merge_batches(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Yield `batches`, with consecutive ones of one kind of table merged up to MIN_BATCH_CELLS."""
    for _, run in groupby(batches, lambda batch: (batch[1].counts.shape[:2], batch[1].declared, batch[1].ordered)):
        for group in batch_by_size(run, lambda batch: batch[1].counts.size, MIN_BATCH_CELLS):
            values, tables = zip(*group, strict=True)
            yield group[0] if len(group) == 1 else (np.concatenate(values), Tables.concatenate(tables))
