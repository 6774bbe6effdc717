"""Count the tables of a shard's tiles, each with the cheaper counter, and write them with the plan."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from pairbayes.core.jit import get_cpu_features
from pairbayes.core.progress import track_progress
from pairbayes.core.threads import map_in_threads
from pairbayes.store.arrays import require_space, write_arrays
from pairbayes.store.digests import Digests
from pairbayes.tabulate.analysis_data import AnalysisData
from pairbayes.tabulate.bitsets import BitsetCounter
from pairbayes.tabulate.histograms import HistogramCounter
from pairbayes.tabulate.plan import TilePlan
from pairbayes.tabulate.tiles import SCALAR_POPCOUNT_COST, VECTOR_POPCOUNT_COST, Tile
lazy from pairbayes.tabulate.weighted import WeightedCounter


def write_tables(
    data: AnalysisData, path: Path, inputs: Digests, shard_index: int, shard_count: int, threads: int
) -> None:
    """Write the plan and the tables of shard `shard_index` of `shard_count` to `path`."""
    plan = TilePlan.from_data(data)
    _check_disk_space(plan, path)
    tiles = plan.select_shard(shard_index, shard_count)
    entries = zip((tile.key for tile in tiles), count_tiles(data, tiles, threads), strict=True)
    write_arrays(path, chain(plan.iterate_entries(), entries), inputs)


def _check_disk_space(plan: TilePlan, path: Path) -> None:
    """Raise unless the disk of `path` has space for the unwritten tables and scores of all shards."""
    required_bytes = sum(
        tile.stored_bytes + tile.size * (2 if plan.has_coarse_scores(tile) else 8) for tile in plan.tiles
    )
    written_bytes = sum(file.stat().st_size for file in path.parent.glob(f"*{path.suffix}"))
    purpose = f"the tables and scores of {plan.pair_selection.pair_count:,} pairs"
    require_space(
        path.parent, required_bytes - written_bytes, purpose, "choose fewer pairs with `targets` or `min_count`"
    )


def count_tiles(
    data: AnalysisData, tiles: Sequence[Tile], threads: int, shows_progress: bool = True
) -> Iterator[NDArray[Any]]:
    """Yield each tile's counted cells by [row slot, column slot, stratum, pair], in the narrowest dtype."""
    counters: dict[Tile, Any]
    if data.design:
        counters = dict.fromkeys(tiles, WeightedCounter(data, data.design))
    else:
        bitsets, histograms = BitsetCounter(data), HistogramCounter(data)
        counters = {tile: bitsets if _prefers_bitsets(tile, data) else histograms for tile in tiles}
    jobs = list(dict.fromkeys((counters[tile], panel) for tile in tiles for panel in (tile.rows, tile.columns)))
    encoded = dict(zip(jobs, map_in_threads(lambda job: job[0].encode_panel(job[1]), jobs, threads), strict=True))

    def count_tile(tile: Tile) -> NDArray[Any]:
        counter = counters[tile]
        counts = counter.count_tile(tile, encoded[counter, tile.rows], encoded[counter, tile.columns])
        return counts if tile.has_design else _arrange_by_pair(tile, counts)

    return map_in_threads(count_tile, track_progress(tiles, "counting") if shows_progress else tiles, threads)


def _prefers_bitsets(tile: Tile, data: AnalysisData) -> bool:
    word_cost = VECTOR_POPCOUNT_COST if "avx512vpopcntdq" in get_cpu_features() else SCALAR_POPCOUNT_COST
    row_count, weighted = data.records.row_count, data.records.weights is not None
    return tile.estimate_bitset_cost(row_count, weighted, word_cost) <= tile.estimate_histogram_cost(row_count)


def _arrange_by_pair(tile: Tile, cells: NDArray[Any]) -> NDArray[Any]:
    stored = cells.astype(tile.dtype, order="C").reshape(*cells.shape[:3], -1)
    pair_mask = tile.get_pair_mask()
    return stored if pair_mask is None else stored.compress(pair_mask.ravel(), axis=3)
