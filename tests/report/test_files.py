"""The TSV files of `write_reports`."""

import csv

import numpy as np
import pandas as pd
import pytest
from support import exact

from pairbayes import PairbayesError, scan
from pairbayes.core import arrow
from pairbayes.store.arrays import ArrayFile, write_arrays


def test_ranked_tsv_equals_the_result_of_scan(build_reports):
    frame = exact.make_records([[120, 5], [4, 90]]).assign(c=list("xyz") * 73)
    pd.testing.assert_frame_equal(build_reports(frame)["ranked"], scan(frame), check_dtype=False, check_exact=True)


@pytest.mark.parametrize("name", ["=1+1", "+x", "-x", "@x", 'say "hi"', "tab\there", "two\nlines", "año 年", "it's #1"])
def test_formulas_and_delimiters_are_escaped(build_reports, tmp_path, name):
    frame = exact.make_records([[30, 5], [4, 3]], (name, "b")).replace("r1", name)
    reports = build_reports(frame)
    escaped_name = "'" + name if name[0] in "=+-@" else name
    assert reports["ranked"].loc[0, "variable_a"] == reports["variables"].loc[0, "variable"] == escaped_name
    assert reports["ranked"].loc[0, "top_cell"] == f"{escaped_name} & c1 (more than expected)"
    with (tmp_path / "ranked.tsv").open(encoding="utf-8", newline="") as file:
        assert [len(row) for row in csv.reader(file, delimiter="\t")] == [18, 18]


def test_skipped_tsv_lists_reasons_for_up_to_top_pairs(build_reports):
    frame = pd.DataFrame(
        {
            "early": ["u", "v", None, None] * 6,
            "late": [None, None, "p", "q"] * 6,
            "half": ["x", "x", "y", "y"] * 6,
            "full": ["x", "y", "x", "y"] * 6,
        }
    )
    expected = [
        ["early", "late", "no record has both variables"],
        ["early", "half", "variable_b has one level where both are present"],
        ["late", "half", "variable_b has one level where both are present"],
    ]
    assert build_reports(frame)["skipped"].to_numpy().tolist() == expected
    reports = build_reports(frame, top=2)
    assert reports["skipped"].to_numpy().tolist() == expected[:2]
    summary = reports["summary"].set_index("key")["value"]
    assert summary[["pairs", "scored", "skipped", "reported", "cut_by_top"]].tolist() == [6, 3, 3, 2, 1]


def test_unsupported_table_shapes_are_skipped(build_reports):
    reports = build_reports(
        exact.make_records([[12, 5], [4, 9]]).assign(c=list("xyz") * 10), alternative="positive", prior="centred"
    )
    assert len(reports["ranked"]) == 1
    assert reports["skipped"]["reason"].tolist() == ["the test takes 2 x 2 tables only"] * 2


def test_insufficient_disk_space_raises_before_counting(build_reports, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: type("Usage", (), {"free": 3}))
    with pytest.raises(PairbayesError, match=r"tables and scores of 1 pairs need .* `cache_dir`"):
        build_reports(exact.make_records([[12, 5], [4, 9]]))


def test_rounding_keeps_twelve_digits():
    rng = np.random.default_rng(0)
    values = rng.uniform(-1, 1, 2000) * 10.0 ** rng.integers(-280, 6, 2000)
    assert arrow.make_rounded_array(values).to_pylist() == pytest.approx(values, rel=6e-12, abs=0)
    assert all(value == float(f"{value:.11e}") for value in arrow.make_rounded_array(values).to_pylist())
    assert arrow.make_rounded_array(np.array([np.nan, 0, 1e-310, 1])).to_pylist() == [None, 0, 0, 1]


@pytest.mark.parametrize("corrupt", [lambda data: data[:-1], lambda data: bytes(64) + data[64:], lambda _: b""])
def test_corrupt_intermediate_file_raises_and_is_deleted(tmp_path, corrupt):
    path = tmp_path / "0.bin"
    write_arrays(path, [("numbers", np.arange(100))], {})
    assert ArrayFile(path)["numbers"].tolist() == list(range(100))
    path.write_bytes(corrupt(path.read_bytes()))
    with pytest.raises(PairbayesError, match="damaged"):
        ArrayFile(path)["numbers"]
    assert not path.exists()
