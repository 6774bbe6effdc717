"""`pairbayes check` and its shuffle."""

import re

import numpy as np
import pandas as pd
import pytest
from support.frames import make_binary_frame, make_mixed_frame

from pairbayes.cli.check import _format_verdict
from pairbayes.config import DatasetConfig, Selection
from pairbayes.ingest import encode_frame
from pairbayes.tabulate.analysis_data import select_analysis_data
from pairbayes.tabulate.shuffle import shuffle_columns

WIDE_FRAME = make_mixed_frame(7, 200, 4).assign(site=["north", "south", "south", "east"] * 50)
LONG_FRAME = pd.DataFrame(np.random.default_rng(0).integers([200, 5], size=(300, 2)), columns=["id", "item"])


@pytest.mark.parametrize(
    ("frame", "dataset_options", "strata"),
    [
        (WIDE_FRAME, {}, "site"),
        (WIDE_FRAME.assign(k=np.arange(200) % 4 + 1), {"count": "k"}, "site"),
        (LONG_FRAME, {"layout": "long", "id": "id", "item": "item"}, "0"),
    ],
)
def test_shuffle_preserves_stratum_margins_and_missing_values(frame, dataset_options, strata):
    dataset = encode_frame(frame, DatasetConfig(path="frame", **dataset_options), 1)
    original = select_analysis_data(dataset, Selection(strata=strata))
    shuffled = shuffle_columns(original, [0])
    repeats = 1 if original.records.weights is None else original.records.weights
    for before, after, margins in zip(original.variables, shuffled.variables, original.margins, strict=True):
        original_codes = before.get_dense_codes(original.records.row_count).repeat(repeats)
        shuffled_codes = after.get_dense_codes(shuffled.records.row_count)
        stratum_codes = np.split(shuffled_codes, shuffled.records.bounds[1:-1])
        assert [np.bincount(codes, minlength=len(margins)).tolist() for codes in stratum_codes] == margins.T.tolist()
        assert np.array_equal(original_codes == len(before.levels), shuffled_codes == len(before.levels))
        assert not np.array_equal(original_codes, shuffled_codes)


def parse_row(output, label):
    return [float(value) for value in re.search(rf"{label} +(.*)", output)[1].split()]


def test_shuffling_removes_associations_and_depends_only_on_the_seed(project):
    path = project.write("d.csv", make_binary_frame(0, 500, 12, copied=1.0))
    output = project.call_successfully("check", path)
    observed_count, mean_shuffled_count, _ = parse_row(output, "q ≤ 0.05")
    assert observed_count >= 8 and mean_shuffled_count < 0.2
    assert project.call_successfully("check", path, "--cores", 1) == output
    assert project.call_successfully("check", path, "--seed", 1) != output
    assert not (project.directory / "results").exists()


def test_warns_about_a_miscalibrated_prior(project):
    frame = pd.DataFrame(np.random.default_rng(0).integers(12, size=(100, 6))).add_prefix("v")
    config_path = project.configure(project.write("d.csv", frame), {"prior": "uniform"})
    assert "too often" in project.call_successfully("check", config_path)
    assert "too often" not in project.call_successfully("check", "d.csv")


def test_warns_if_many_shuffles_have_a_few_discoveries():
    without_discoveries, with_discoveries = [1000, 0, 0, 0, 0, -1], [1000, 5, 5, 5, 5, 20]
    assert "too often" not in _format_verdict(np.array([without_discoveries] * 19 + [with_discoveries]))
    assert "too often" in _format_verdict(np.array([without_discoveries] * 10 + [with_discoveries] * 10))
