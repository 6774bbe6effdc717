import struct
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pyreadstat
import pytest
from ingest.helpers import decode_variables, get_column_notes, make_config, read_path
from support.r import run_r

from pairbayes.core import limits
from pairbayes.core.errors import PairbayesError
from pairbayes.ingest import encode_frame
from pairbayes.ingest.readers import read_table
from pairbayes.ingest.readers.readstat import _read_spss_weight_index

WRITERS = {"d.sav": pyreadstat.write_sav, "d.dta": pyreadstat.write_dta, "d.xpt": pyreadstat.write_xport}


@pytest.mark.parametrize("name", WRITERS)
def test_variable_labels(tmp_path, name):
    frame = pd.DataFrame({"q1": [1.0, 2.0], "q2": ["x", "y"]})
    WRITERS[name](frame, tmp_path / name, column_labels={"q1": "Do you cope?"})
    assert [column.label for column in read_table(make_config(tmp_path / name), 1).columns] == ["Do you cope?", ""]


def test_spss_weight_after_long_strings(tmp_path):
    frame = pd.DataFrame({"a": [1.0], "short": ["x" * 20], "long": ["x" * 600], "w": [2.0], "z": [3.0]})
    path = tmp_path / "d.sav"
    pyreadstat.write_sav(frame, path, column_labels={"a": "Label"}, missing_ranges={"a": [{"lo": 7, "hi": 9}]})
    assert read_table(make_config(path), 1).weight_name is None
    content = bytearray(path.read_bytes())
    struct.pack_into("<i", content, 76, struct.unpack_from("<i", content, 68)[0] - 1)  # The last record but one.
    path.write_bytes(content)
    assert read_table(make_config(path), 1).weight_name == "w"


def test_spss_weight_in_big_endian_header(write_file):
    header = struct.pack(">64x4i96x", 2, 4, 0, 4)
    records = b"".join(struct.pack(">4i16x", 2, width, 0, 0) for width in (0, 12, -1, 0))
    assert _read_spss_weight_index(write_file(header + records)) == 1


def test_spss_nominal_measure(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"job": np.arange(760.0) % 38, "mass": rng.normal(70, 9, 760).round(1)})
    frame = frame.assign(who=rng.permutation(99_999)[:760], age=frame["job"])
    measures = dict.fromkeys(["job", "mass", "who"], "nominal")
    pyreadstat.write_sav(frame, path := tmp_path / "d.sav", variable_measure=measures)
    dataset = read_path(path)
    assert [note.levels for note in dataset.columns] == [38, 5, None, 5]
    assert any("'job'" in note and "as: number" in note for note in dataset.notes)
    assert get_column_notes(read_path(path, variables={"job": {"as": "number"}}))["job"].levels == 5


def test_categoricals_are_not_binned_but_identifiers_are_skipped(tmp_path):
    frame = pd.DataFrame({"job": np.arange(760) % 38, "who": [f"Person {index}" for index in range(760)]})
    frame = frame.astype("category")
    frame.to_parquet(path := tmp_path / "d.parquet")
    for dataset in (encode_frame(frame, make_config("frame"), 1), read_path(path)):
        assert [note.levels for note in dataset.columns] == [38, None]


def test_zero_has_one_label(tmp_path):
    decimals = pa.array(map(Decimal, ["0", "10", "0.5", "0"]), pa.decimal128(20, 10))
    table = pa.table({"decimal": decimals, "float": [-0.0, 10, 0.5, 0.0]})
    pyarrow.parquet.write_table(table, path := tmp_path / "d.parquet")
    assert [*decode_variables(read_path(path, exact=True)).values()] == [["0", "10", "0.5", "0"]] * 2


@pytest.mark.parametrize(
    ("name", "display_format", "value", "expected"),
    [
        ("d.sav", "DATE11", 13_797_216_000, "2020-01-01"),
        ("d.sav", "TIME8", 3_660, "01:01:00"),
        ("d.dta", "%tdDD/NN/CCYY", 21_915, "2020-01-01"),
        ("d.dta", "%tc", 1_893_459_600_000, "2020-01-01 01:00:00"),
        ("d.xpt", "DATE9.", 21_915, "2020-01-01"),
    ],
)
def test_impossible_date_is_missing(tmp_path, name, display_format, value, expected):
    frame = pd.DataFrame({"visit": [value, 1e18, np.nan], "arm": list("aba")})
    WRITERS[name](frame, tmp_path / name, variable_format={"visit": display_format})
    dataset = read_path(tmp_path / name, as_="category")
    assert decode_variables(dataset)["visit"] == [expected, None, None]
    assert any("1 impossible date" in note for note in dataset.notes)


def test_stata_date_stored_as_float(tmp_path):
    pd.DataFrame({"visit": np.float32([21_915, 21_916])}).to_stata(path := tmp_path / "d.dta", write_index=False)
    path.write_bytes(path.read_bytes().replace(b"%9.0g", b"%td\0\0"))
    assert decode_variables(read_path(path))["visit"] == ["2020-01-01", "2020-01-02"]


@pytest.mark.parametrize("options", [{"skip_rows": 0}, {"skip_footer": 1}, {"quotes": False}, {"sheet": "a"}])
def test_keys_without_effect_raise(get_error_message, options):
    expected = f"`{next(iter(options))}` does not apply"
    assert expected in get_error_message(b"", "d.sas7bdat", **options)
    with pytest.raises(PairbayesError, match=expected):
        encode_frame(pd.DataFrame({"a": [1]}), make_config("frame", **options), 1)


R_SCRIPT = """
frame <- data.frame(
  dose = factor(c("low", "high", NA, "low"), c("low", "unused", "high"), ordered = TRUE),
  hue = factor(c("red", "blue", "red", "red"), c("red", "blue")),
  flag = c(TRUE, FALSE, NA, TRUE), visits = c(1L, NA, 2L, 2L), step = 1:4, text = c("\\u00e9", NA, "b", "b"),
  day = as.Date(c("2020-01-01", NA, "2020-01-02", "2020-01-01")), row.names = c("p", "q", "r", "s")
)
frame$vote <- structure(
  c(2, 1, 9, 1), label = "Party", labels = c(right = 1, left = 2, refused = 9), na_values = 9, class = "haven_labelled"
)
frame$nested <- list(1, 2, 3, 1:2)
for (method in c("gzip", "bzip2", "xz")) saveRDS(frame, paste0(method, ".rds"), compress = method)
saveRDS(frame, "plain.rds", compress = FALSE, version = 2)
saveRDS(Titanic, "table.rds")
"""


def test_rds(tmp_path, monkeypatch, get_error_message):
    run_r(f'setwd("{tmp_path}"){R_SCRIPT}')
    for name in ("gzip", "bzip2", "xz", "plain"):
        dataset = read_path(tmp_path / f"{name}.rds", as_="category")
        assert decode_variables(dataset) == {
            "dose": ["low", "high", None, "low"],
            "hue": ["red", "blue", "red", "red"],
            "flag": ["TRUE", "FALSE", None, "TRUE"],
            "visits": ["1", None, "2", "2"],
            "step": list("1234"),
            "text": ["é", None, "b", "b"],
            "day": ["2020-01-01", None, "2020-01-02", "2020-01-01"],
            "vote": ["left", "right", None, "right"],
        }
    dose, hue, *_, vote = dataset.variables
    assert (dose.levels, dose.ordered) == (("low", "high"), True)
    assert (hue.levels, vote.levels) == (("red", "blue"), ("right", "left"))
    assert dataset.record_ids == list("pqrs")
    assert get_column_notes(dataset)["vote"].label == "Party"
    assert any("'nested'" in note for note in dataset.notes)
    assert "as.data.frame" in get_error_message((tmp_path / "table.rds").read_bytes(), "d.rds")
    content = (tmp_path / "gzip.rds").read_bytes()
    assert "cannot be read" in get_error_message(content[:-30], "d.rds")
    monkeypatch.setattr(limits, "MAX_WORKBOOK_BYTES", len(content))
    assert "over the limit" in get_error_message(content, "d.rds")
