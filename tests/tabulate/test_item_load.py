import numpy as np
import pandas as pd
from ingest.helpers import make_config

from pairbayes import scan
from pairbayes.config import Selection
from pairbayes.ingest import encode_frame, read_dataset
from pairbayes.tabulate.analysis_data import select_analysis_data
from pairbayes.tabulate.item_load import describe_item_load


def simulate_items(item_count, load_deviation, rate=0.05):
    rng = np.random.default_rng(0)
    loads = rng.lognormal(0, load_deviation, (600, 1))
    return pd.DataFrame((rng.random((600, item_count)) < 1 - np.exp(-rate * loads)).astype(int)).add_prefix("g")


def encode(frame):
    return encode_frame(frame, make_config("frame"), 1)


def test_item_count_is_the_row_sum():
    frame = simulate_items(600, 1, rate=1).astype(float)
    frame.iloc[::3, 5] = np.nan
    assert encode(frame).get_numeric_values("item_count").tolist() == frame.sum(axis=1).tolist()


def test_a_column_named_item_count_wins():
    dataset = encode(simulate_items(30, 1).assign(item_count=np.arange(600) % 3))
    assert dataset.get_numeric_values("item_count").tolist() == [0, 1, 2] * 200


def test_a_join_takes_the_counts_of_the_wider_dataset(tmp_path):
    genes = simulate_items(30, 1)
    genes[::-1].to_csv(tmp_path / "genes.csv")
    simulate_items(2, 0).add_prefix("trait_").to_csv(tmp_path / "traits.csv")
    sources = {
        "traits": make_config(tmp_path / "traits.csv", join="genes"),
        "genes": make_config(tmp_path / "genes.csv"),
    }
    assert read_dataset(sources, 1).get_numeric_values("item_count").tolist() == genes.sum(axis=1).tolist()


def test_note_needs_overdispersion_and_no_adjustment():
    dataset = encode(simulate_items(200, 1))
    assert "`match_on: item_count`" in describe_item_load(dataset, Selection())[0]
    assert not describe_item_load(dataset, Selection(match_on="item_count"))
    assert not describe_item_load(dataset, Selection(strata=["g0"]))
    assert not describe_item_load(encode(simulate_items(200, 0)), Selection())


def test_matching_on_few_items_is_flagged():
    assert (
        "exclusive" in describe_item_load(encode(simulate_items(6, 1, rate=0.3)), Selection(match_on="item_count"))[0]
    )


def test_item_count_is_listed_only_when_used():
    dataset = encode(simulate_items(30, 1))
    for match_on, expected_count in ((None, 30), ("item_count", 31)):
        assert len(select_analysis_data(dataset, Selection(match_on=match_on)).columns) == expected_count


def test_matching_removes_discoveries_due_to_load():
    frame = simulate_items(60, 1.2)
    assert (scan(frame)["q_value"] <= 0.05).sum() > 100
    assert (scan(frame, match_on="item_count", targets=["g1*"])["q_value"] <= 0.05).sum() <= 1
