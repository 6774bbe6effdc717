from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from pairbayes.config import DatasetConfig, Selection, validate_model
from pairbayes.core.errors import PairbayesError
from pairbayes.ingest import encode_frame, read_dataset
from pairbayes.store.arrays import ArrayFile
from pairbayes.store.codes import load_dataset, write_dataset
from pairbayes.tabulate.analysis_data import select_analysis_data


def build_dataset(columns, **keys):
    frame = pd.DataFrame(columns)
    frame = frame.assign(a=frame.index % 2, b=frame.index % 3)
    return encode_frame(frame, validate_model(DatasetConfig, {"path": "frame", **keys}), 1)


def select_data(dataset, **keys):
    return select_analysis_data(dataset, validate_model(Selection, keys))


def get_strata_sizes(dataset, **keys):
    records = select_data(dataset, **keys).records
    return dict(zip(records.strata, records.sizes.tolist(), strict=True))


@pytest.mark.parametrize("set_count", [83, 12_000])
@pytest.mark.parametrize(
    ("name", "template"), [("stratum", "{}"), ("pair_id", "{}"), ("pair_id", "P{:03}"), ("twins", "{:06}")]
)
def test_each_matched_set_is_a_stratum(set_count, name, template):
    sets = np.random.default_rng(0).permutation(np.arange(set_count).repeat(2))
    data = select_data(build_dataset({name: [*map(template.format, sets + 1), "NA", ""]}), strata=[name])
    members = sets[data.records.order].reshape(set_count, 2)
    assert data.records.sizes.tolist() == [2] * set_count and (members[:, 0] == members[:, 1]).all()
    note = data.columns[0]
    assert (note.reason, note.read_as, note.levels, note.n_missing) == ("defines the strata", "category", set_count, 2)
    assert [variable.name for variable in data.variables] == ["a", "b"]


def test_explicit_bins_apply_to_strata_but_not_to_match_on():
    dataset = build_dataset({"age": [*range(32)] * 2}, variables={"age": {"bins": [9]}})
    assert get_strata_sizes(dataset, strata=["age"]) == {"age = ≤ 9": 20, "age = > 9": 44}
    assert get_strata_sizes(dataset, match_on="age") == {f"age {low} to {low + 3}": 8 for low in range(0, 32, 4)}
    note = select_data(dataset, match_on="age").columns[0]
    assert note.read_as == "number" and "match_on" in note.reason


@pytest.mark.parametrize("values", [np.arange(300) % 150 / 7, np.arange(300) ** 2, np.arange(300)])
def test_continuous_strata_raise(values):
    with pytest.raises(PairbayesError, match="match_on"):
        select_data(build_dataset({"x": values}), strata=["x"])


def test_invalid_match_on_raises():
    dataset = build_dataset({"site": list("pqr") * 10})
    with pytest.raises(PairbayesError, match="non-numeric"):
        select_data(dataset, match_on="site")
    with pytest.raises(PairbayesError, match="targets"):
        select_data(dataset, match_on="a", targets=["a"])


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([*range(19)], {"x 0 to 7": 8, "x 8 to 18": 11}),
        ([*range(20)], {"x 0 to 7": 8, "x 8 to 15": 8, "x 16 to 19": 4}),
        ([1, 2, *[5] * 50, 90, 99], {"x 1 to 2": 2, "x = 5": 50, "x 90 to 99": 2}),
        ([*[1] * 5, *[2] * 5, *[3] * 6, None], {"x 1 to 2": 10, "x = 3": 6}),
    ],
)
@pytest.mark.parametrize("missing", ["pairwise", "level"])
def test_match_on_ties_and_remainders(values, expected, missing):
    assert get_strata_sizes(build_dataset({"x": values}), match_on="x", missing=missing) == expected


@pytest.mark.parametrize("seed", range(5))
def test_match_on_is_invariant_to_record_order_and_counts(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": rng.geometric(0.03, 200), "site": rng.choice(list("pq"), 200)})
    counts = rng.integers(1, 4, 200)
    expanded = frame.loc[rng.permutation(frame.index.repeat(counts))].reset_index(drop=True)
    keys = {"match_on": "x", "strata": ["site"]}
    weighted = build_dataset(frame.assign(records=counts), count="records")
    assert get_strata_sizes(weighted, **keys) == get_strata_sizes(build_dataset(expanded), **keys)
    records = select_data(build_dataset(expanded), **keys).records
    strata = [expanded.loc[records.order[start:stop]] for start, stop in pairwise(records.bounds)]
    assert all(stratum["site"].nunique() == 1 for stratum in strata)
    assert sum(stratum["x"].nunique() for stratum in strata) == len(expanded.drop_duplicates())


def test_missing_as_a_level_is_a_stratum_and_has_no_order():
    dataset = build_dataset({"lineage": [*range(30), None] * 4, "dose": [1, 2, 3, None] * 31})
    assert get_strata_sizes(dataset, strata=["lineage"], missing="level")["lineage = (missing)"] == 4
    data = select_data(dataset, missing="level")
    assert [variable.ordered for variable in data.variables] == [False, False, True, True]
    assert [note.ordered for note in data.columns] == [False, False, True, True]


def test_order_and_raw_columns_round_trip_through_join_and_storage(tmp_path):
    keys = [f"k{index}" for index in range(60)]
    pd.DataFrame({"key": [*keys[::-1], "unmatched"], "a": 1}).to_csv(tmp_path / "main.csv", index=False)
    other = {"key": keys, "mass": np.arange(60) / 4, "pair_id": [f"P{index // 2:03}" for index in range(60)]}
    pd.DataFrame(other | {"dose": [1, 5, 9] * 20}).to_csv(tmp_path / "other.csv", index=False)
    sources = {
        name: validate_model(DatasetConfig, {"path": tmp_path / f"{name}.csv", "id": "key", "join": joined})
        for name, joined in (("main", ["other"]), ("other", []))
    }
    write_dataset(read_dataset(sources, 1), tmp_path / "codes", {})
    dataset = load_dataset(ArrayFile(tmp_path / "codes"))
    assert all(variable.ordered for variable in dataset.variables)
    np.testing.assert_array_equal(dataset.get_numeric_values("mass"), [*np.arange(60)[::-1] / 4, np.nan])
    np.testing.assert_array_equal(dataset.get_numeric_values("dose"), [*[9, 5, 1] * 20, np.nan])
    assert dataset.get_group_codes("pair_id").tolist() == [*np.arange(60)[::-1] // 2, -1]
    assert dataset.get_numeric_values("pair_id") is None
    assert b"P001" not in (tmp_path / "codes").read_bytes()
