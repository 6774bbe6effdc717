"""Both counters match pandas."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from support.frames import make_mixed_frame

from pairbayes.config import DatasetConfig, Selection
from pairbayes.ingest import encode_frame
from pairbayes.tabulate import count, plan
from pairbayes.tabulate.analysis_data import select_analysis_data
from pairbayes.tabulate.histograms import HistogramCounter


@pytest.fixture(params=["bitsets", "histograms"])
def counter(request, monkeypatch):
    monkeypatch.setattr(count, "_prefers_bitsets", lambda *_: request.param == "bitsets")
    monkeypatch.setattr(plan, "_MAX_PANEL_WIDTH", 5)


def count_cells(frame, dataset=None, **selection):
    """Return {(a, b, stratum, level of a, level of b): count} for the non-zero cells of `frame`."""
    config = DatasetConfig.model_validate({"path": "frame", **(dataset or {})})
    data = select_analysis_data(encode_frame(frame, config, 1), Selection(**selection))
    tile_plan, cells = plan.TilePlan.from_data(data), {}
    assert sum(tile.size for tile in tile_plan.tiles) == data.pair_selection.pair_count
    for tile, stored in zip(tile_plan.tiles, count.count_tiles(data, tile_plan.tiles, 2), strict=True):
        assert stored.nbytes == tile.stored_bytes
        counts = np.concatenate([tables.counts for tables in tile.iterate_tables(stored)], axis=3)
        first, second = tile.get_pairs()
        for row, column, stratum, pair in zip(*np.nonzero(counts), strict=True):
            a, b = first[pair], second[pair]
            cell = tile_plan.strata[stratum], tile_plan.levels[a][row], tile_plan.levels[b][column]
            cells[tile_plan.names[a], tile_plan.names[b], *cell] = counts[row, column, stratum, pair]
    return cells


def count_with_pandas(frame, strata="", weights=1):
    names = list(frame.columns)
    frame = frame.assign(stratum=strata, weight=weights)
    return {
        (a, b, *cell): total
        for index, a in enumerate(names)
        for b in names[index + 1 :]
        for cell, total in frame.groupby(["stratum", a, b])["weight"].sum().items()
        if total
    }


@pytest.mark.parametrize("rows", [5, 64, 65, 700, 17_000])
def test_unweighted_counts_match_pandas(counter, rows):
    frame = make_mixed_frame(rows, rows)
    assert count_cells(frame, {"as": "category"}) == count_with_pandas(frame)


@pytest.mark.parametrize("seed", range(3))
def test_counts_in_uneven_strata_match_pandas(counter, seed):
    frame = make_mixed_frame(seed, 900, 6)
    site = pd.Series(np.random.default_rng(seed).choice(list("ABCD"), 900, p=[0.7, 0.2, 0.095, 0.005]))
    assert count_cells(frame.assign(site=site), strata=["site"]) == count_with_pandas(frame, "site = " + site)


@pytest.mark.parametrize("largest", [3, 70_000, 10**12])
def test_weighted_counts_match_pandas(largest):
    frame = make_mixed_frame(1, 200, 6)
    weights = np.random.default_rng(1).integers(largest, size=200)
    weights[:2] = 1
    assert count_cells(frame.assign(k=weights), {"count": "k"}) == count_with_pandas(frame, weights=weights)


def test_sparse_long_data_counts_match_pandas(counter):
    rng = np.random.default_rng(2)
    presence = pd.DataFrame(rng.random((500, 7)) < [0.95, 0.004, 0.01, 0.02, 0.05, 0.3, 0.6], columns=list("abcdefg"))
    presence.iloc[0] = True
    presence = presence[presence.any(axis=1)]
    long = presence.stack().loc[lambda cells: cells].index.to_frame(name=["id", "item"], index=False)
    wide = presence.astype(int).astype(str)
    dataset = {"layout": "long", "id": "id", "item": "item"}
    assert count_cells(long, dataset) == count_with_pandas(wide)
    assert count_cells(long, dataset, strata=["g"]) == count_with_pandas(wide.drop(columns="g"), "g = " + wide["g"])


@pytest.mark.parametrize("levels", [255, 256, 600])
def test_counts_at_the_uint8_boundary_match_pandas(levels):
    codes = np.arange(6000)
    frame = pd.DataFrame({"many": [f"L{code % levels}" for code in codes], "few": [f"M{code % 7}" for code in codes]})
    frame.loc[::11, "many"] = None
    assert count_cells(frame) == count_with_pandas(frame)
    assert count_cells(frame, missing="level") == count_with_pandas(frame.fillna("(missing)"))


def test_encode_panel_peak_memory_is_below_twice_its_result():
    codes = np.random.default_rng(3).integers(3, size=(20_000, 40))
    data = select_analysis_data(
        encode_frame(pd.DataFrame(codes).add_prefix("v"), DatasetConfig(path="frame"), 1), Selection()
    )
    (panel,), counter = plan.TilePlan.from_data(data).panels, HistogramCounter(data)
    counter.encode_panel(panel)  # Compile the kernel before tracing memory.
    tracemalloc.start()
    slot_lists = counter.encode_panel(panel)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(slot_lists.slots) == np.count_nonzero(codes)
    assert peak < 2 * slot_lists.slots.nbytes


@pytest.mark.parametrize("shards", [1, 3, 8])
def test_shards_partition_the_tiles_evenly(monkeypatch, shards):
    monkeypatch.setattr(plan, "_MAX_PANEL_WIDTH", 16)
    frame = make_mixed_frame(0, 100, 120)
    tile_plan = plan.TilePlan.from_data(
        select_analysis_data(encode_frame(frame, DatasetConfig(path="frame"), 1), Selection())
    )
    shard_tiles = [tile_plan.select_shard(index, shards) for index in range(shards)]
    assert [tile for part in shard_tiles for tile in part] == tile_plan.tiles
    assert max(map(len, shard_tiles)) < 1.3 * min(map(len, shard_tiles))
