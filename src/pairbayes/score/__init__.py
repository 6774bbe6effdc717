"""The `score` stage: the LBF of every table in a shard.

A large analysis of small tables stores only each pair's coarse bin, in two bytes. The few pairs that a report needs
are scored again from their tables.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pairbayes.config import Scoring
from pairbayes.core.progress import track_progress
from pairbayes.core.threads import map_in_threads
from pairbayes.score.tile_scorer import TileScorer
from pairbayes.stats.bayes_factor import BayesTest
from pairbayes.stats.multiplicity import Histogram, compute_coarse_bins
from pairbayes.store.arrays import ArrayFile, Entry, write_arrays
from pairbayes.tabulate.plan import TilePlan
from pairbayes.tabulate.tiles import Tile


def create_test(scoring: Scoring) -> BayesTest:
    return BayesTest.from_parameters(scoring.prior.model_dump(), scoring.alternative)


def write_scores(tables_path: Path, path: Path, scoring: Scoring, threads: int) -> None:
    """Write the score of each pair in `tables_path`, and their histogram, to `path`."""
    file, scorer, histogram = ArrayFile(tables_path), TileScorer(create_test(scoring)), Histogram()
    plan = TilePlan.load(file)
    tiles = [tile for tile in plan.tiles if tile.key in file.directory]

    def build_entry(tile: Tile) -> Entry:
        scores = scorer.score_tile(tile, file[tile.key])
        histogram.add(scores.lbf, scores.multiplicities, scores.has_conditional_part)
        return tile.key, scores.expand(compute_coarse_bins(scores.lbf) if plan.has_coarse_scores(tile) else scores.lbf)

    def iterate_entries() -> Iterator[Entry]:
        yield from map_in_threads(build_entry, track_progress(tiles, "scoring"), threads)
        bins = np.flatnonzero(histogram.counts)
        yield "histogram", np.array([bins, histogram.counts[bins]])
        yield "totals", histogram.totals

    write_arrays(path, iterate_entries(), file.inputs)
