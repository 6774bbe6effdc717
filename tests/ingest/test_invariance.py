"""Property tests: the encoding of a column depends on the data alone."""

import time

import numpy as np
import pandas as pd
import pytest
from ingest.helpers import decode_variables, get_column_notes, make_config, read_path

from pairbayes.core.names import assign_settings
from pairbayes.ingest import encode_frame
from pairbayes.ingest.readers.columnar import read_frame


def generate_frame(rng, row_count):
    """Return columns that share labels but differ in name or counts, with ties between spellings."""
    codes, is_asked = rng.integers(1, 31, row_count), rng.random(row_count) < 0.7
    return pd.DataFrame(
        {
            **dict.fromkeys(("site", "day", "ward_id"), codes),
            "tie": np.resize(["yes", "YES", "no", "NO"], row_count),
            "lower": np.resize(["yes", "YES", "no", "NO", "yes"], row_count),
            "upper": np.resize(["yes", "YES", "no", "NO", "YES"], row_count),
            "zero": rng.choice([-0.0, 0.0, 1.0, -1.0], row_count),
            "change": np.round(rng.normal(0, 0.6, row_count), 1),
            "Q2_1": np.where(is_asked, 1, np.nan),
            "Q2_2": np.where(is_asked, rng.integers(2, size=row_count), np.nan),
            "tick": rng.choice(["X", "x", ""], row_count),
            "age": np.where(is_asked, rng.integers(18, 80, row_count), -99),
        }
    )


def describe_dataset(dataset, row_order):
    labels, inverse_order = decode_variables(dataset), np.argsort(row_order)
    notes = get_column_notes(dataset)
    return {
        variable.name: (
            variable.levels,
            notes[variable.name].read_as,
            variable.ordered,
            [labels[variable.name][row] for row in inverse_order],
        )
        for variable in dataset.variables
    }


@pytest.mark.parametrize(("seed", "row_count"), [(0, 400), (1, 400), (2, 600), (3, 10_000)])
def test_order_format_and_threads_change_nothing(tmp_path, seed, row_count):
    rng = np.random.default_rng(seed)
    frame = generate_frame(rng, row_count)
    expected = describe_dataset(encode_frame(frame, make_config("frame"), 1), np.arange(row_count))
    assert [len(expected[name][0]) for name in ("site", "day", "zero", "tie", "Q2_1")] == [30, 5, 3, 2, 1]
    for name, threads in (("d.csv", 1), ("d.csv", 3), ("d.parquet", 2)):
        row_order = rng.permutation(row_count)
        shuffled = frame.iloc[row_order, rng.permutation(frame.shape[1])]
        (shuffled.to_csv if name == "d.csv" else shuffled.to_parquet)(tmp_path / name, index=False)
        assert describe_dataset(read_path(tmp_path / name, threads), row_order) == expected


@pytest.mark.parametrize("pattern", ["Q{}", "Q{} | *", "Q{} | Why?"])
def test_settings_by_prefix_take_linear_time(pattern):
    names = [f"Q{index} | Why? | {option}" for index in range(3000) for option in "ab"]
    start = time.process_time()
    assigned = assign_settings({pattern.format(index): index for index in range(3000)}, names, "key")
    assert time.process_time() - start < 5  # A scan for each setting takes over 20 s.
    assert [assigned[name] for name in names] == [index // 2 for index in range(6000)]


@pytest.mark.parametrize("dtype", ["str", "string", "string[python]", object])
def test_every_text_dtype_of_a_frame_gives_its_cells(dtype):
    (column,) = read_frame(pd.DataFrame({"x": pd.Series(["ab", None, "", "cd", "ab"], dtype=dtype)})).columns
    assert column.get_cells() == ["ab", "", "", "cd", "ab"]
