import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pyreadstat
import pytest
from ingest.helpers import decode_variables, get_column_notes, make_config, read_path

from pairbayes.ingest import encode_frame


def make_random_frame(seed):
    rng, rows = np.random.default_rng(seed), 120
    frame = pd.DataFrame(
        {
            "answer": rng.choice(["yes", "no", "None", "é"], rows),
            "grade": rng.integers(1, 6, rows).astype(float),
            "dose": rng.choice([0.1, 2.5, 10], rows),
            "weight": rng.normal(70, 10, rows).round(2),
            "tick": "Pie",
        }
    )
    return frame.mask(rng.random(frame.shape) < 0.15).assign(full=rng.choice(["a", "b"], rows))


def save_transposed(frame, path):
    frame.rename(index="s{}".format).T.to_csv(path)


def save_long(frame, path):
    rows = frame.rename(index="s{:03}".format).astype(object).reset_index().melt("index")
    rows.to_csv(path, index=False)


WRITERS = {
    "d.tsv.gz": (lambda frame, path: frame.to_csv(path, sep="\t"), {}),
    "d.parquet": (pd.DataFrame.to_parquet, {}),
    "d.xlsx": (lambda frame, path: frame.to_excel(path, index=False), {}),
    "d.sav": (pyreadstat.write_sav, {}),
    "d.xpt": (pyreadstat.write_xport, {}),
    "d.dta": (pyreadstat.write_dta, {}),
    "transposed.csv": (save_transposed, {"layout": "transposed"}),
    "long.csv": (save_long, {"layout": "long", "id": "index", "item": "variable", "value": "value"}),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", WRITERS)
def test_all_formats_and_layouts_give_equal_datasets(tmp_path, read_content, name, seed):
    frame, (save, options) = make_random_frame(seed), WRITERS[name]
    save(frame, str(tmp_path / name))
    expected, actual = read_content(frame.to_csv(index=False)), read_path(tmp_path / name, **options)
    assert decode_variables(actual) == decode_variables(expected)
    assert {(variable.name, variable.levels) for variable in actual.variables} == {
        (variable.name, variable.levels) for variable in expected.variables
    }
    assert decode_variables(actual)["answer"] == [None if pd.isna(label) else label for label in frame["answer"]]


def make_typed_frame():
    return pd.DataFrame(
        {
            "category": pd.Categorical(["b", "a", None, "b"], ["unused", "b", "a"]),
            "flag": [True, False, True, True],
            "nullable": pd.array([1, None, 2, 2], "Int64"),
            "whole": [1.0, 2.0, np.nan, -3.0],
            "narrow": np.array([0.1, 0.2, 0.1, 0.2], np.float32),
            "day": pd.to_datetime(["2026-01-01", None, "2026-02-01", "2026-01-01"]),
            "nothing": [None] * 4,
        }
    )


def test_typed_values_equal_their_csv_export(tmp_path, read_content):
    frame = make_typed_frame()
    frame.to_parquet(tmp_path / "d.parquet", row_group_size=2)
    expected = read_content(frame.to_csv(index=False))
    for dataset in (encode_frame(frame, make_config("frame"), 2), read_path(tmp_path / "d.parquet")):
        assert decode_variables(dataset) == decode_variables(expected)
        assert dataset.columns == expected.columns


def test_frame_with_non_string_names_and_object_columns():
    frame = pd.DataFrame([[True, [1], "x"], [1, [2], "y"], [None, [1], "x"]], columns=[0, "a", "a"])
    expected = {"0": ["True", "1", None], "a": ["[1]", "[2]", "[1]"], "a (2)": list("xyx")}
    assert decode_variables(encode_frame(frame, make_config("frame"), 1)) == expected


def test_frame_index_supplies_layout_labels():
    frame = pd.DataFrame({"p": [1, 3], "q": [2, 4]}, index=["x", "y"])
    assert encode_frame(frame, make_config("frame", layout="crosstab"), 1).weights.tolist() == [1, 2, 3, 4]
    assert decode_variables(encode_frame(frame, make_config("frame", layout="transposed"), 1)) == {
        "x": ["1", "2"],
        "y": ["3", "4"],
    }
    assert list(decode_variables(encode_frame(frame, make_config("frame"), 1))) == ["p", "q"]


def test_parquet_with_lists_and_repeated_names(tmp_path):
    table = pa.table([pa.array([[1], [2]]), pa.array(["x", "y"]), pa.array(["p", "q"])], ["a", "b", "b"])
    pyarrow.parquet.write_table(table, tmp_path / "d.parquet")
    assert decode_variables(read_path(tmp_path / "d.parquet")) == {
        "a": ["[1]", "[2]"],
        "b": ["x", "y"],
        "b (2)": ["p", "q"],
    }


def test_a_workbook_with_a_title_and_several_sheets(tmp_path, get_error_message):
    workbook = openpyxl.Workbook()
    for line in ("About this file", "The waves follow."):
        workbook.active.append([line])
    for sheet, label in (("Wave 1", "x"), ("Wave 2", "z")):
        worksheet = workbook.create_sheet(sheet)
        for row in ([], [None, "Survey"], [], [None, "a", 2026], *[[None, label, 1], [None, "y", 2]] * 2):
            worksheet.append(row)
    workbook.save(path := tmp_path / "d.xlsx")
    assert decode_variables(read_path(path)) == {"a": list("xyxy"), "2026": list("1212")}
    assert decode_variables(read_path(path, sheet="Wave 2", skip_rows=3))["a"] == list("zyzy")
    assert "Did you mean 'Wave 2'" in get_error_message(path.read_bytes(), "d.xlsx", sheet="wave2")


def test_vertically_merged_cell_fills_every_row(tmp_path):
    index = pd.MultiIndex.from_product([["x", "y"], ["p", "q"]], names=["a", "b"])
    pd.DataFrame({"n": [1, 2, 3, 4]}, index).to_excel(tmp_path / "d.xlsx", startrow=1, startcol=2)
    assert decode_variables(read_path(tmp_path / "d.xlsx", count="n")) == {"a": list("xxyy"), "b": list("pqpq")}


def test_spss_labels_and_missing_codes(tmp_path):
    frame = pd.DataFrame({"sex": [1, 2, 9, 8] * 30, "state": [*range(30)] * 4}, dtype=float)
    labels = {
        "sex": {1: "male", 2: "female", 8: "unsure", 9: "refused"},
        "state": {index: f"s{index}" for index in range(30)},
    }
    pyreadstat.write_sav(frame, path := tmp_path / "d.sav", variable_value_labels=labels, missing_ranges={"sex": [9]})
    actual = get_column_notes(read_path(path))
    assert (actual["sex"].levels, actual["sex"].missing_tokens, actual["state"].levels) == (3, "refused: 30", 30)
    assert decode_variables(read_path(path, variables={"sex": {"missing": [8]}}))["sex"][:4] == [
        "male",
        "female",
        None,
        None,
    ]


def test_settings_match_a_labeled_value_by_code(tmp_path):
    frame = pd.DataFrame({"q1": [1, 2, 3, 8], "kids": [1, 2, 3, 1]}, dtype=float)
    labels = {"q1": {1: "never", 2: "rarely", 3: "often", 8: "unsure"}, "kids": {1: "0", 2: "1", 3: "2"}}
    pyreadstat.write_sav(frame, path := tmp_path / "d.sav", variable_value_labels=labels)
    settings = {"q*": {"missing": [8], "recode": {1: "low", 2: "low"}}, "kids": {"levels": [0, 1], "missing": [2]}}
    actual = decode_variables(read_path(path, variables=settings))
    assert actual == {"q1": ["low", "low", "often", None], "kids": ["0", "1", None, "0"]}


@pytest.mark.parametrize(("name", "hint"), [("d.7z", "Unpack"), ("d.feather", "Export"), ("d.RData", "Export")])
def test_unsupported_format_raises(get_error_message, name, hint):
    assert hint in get_error_message(b"\0", name)


def test_partly_labeled_scale_is_binned_by_value(tmp_path):
    frame = pd.DataFrame({"warmth": [*range(101), 998] * 2}, dtype=float)
    labels = {"warmth": {0: "Very cold", 50: "Neither", 100: "Very warm", 998: "Don't know"}}
    pyreadstat.write_sav(frame, path := tmp_path / "d.sav", variable_value_labels=labels)
    assert read_path(path).variables[0].codes.tolist() == [*pd.qcut(range(101), 5, labels=False), 5] * 2


def test_stata_float32_is_rounded_to_shortest_decimal(tmp_path):
    pd.DataFrame({"dose": np.array([0.1, 0.2, np.nan], np.float32)}).to_stata(path := tmp_path / "d.dta")
    assert decode_variables(read_path(path, variables={"dose": {"bins": [0.1]}}))["dose"] == ["≤ 0.1", "> 0.1", None]


def test_stata_labels_and_extended_missing_values(tmp_path):
    frame = pd.DataFrame({"vote": [1, 2, "a", 3], "other": [1, 2, 1, 2]})
    labels = {"vote": {1: "left", 2: "other", 3: "other"}}
    path = tmp_path / "d.dta"
    pyreadstat.write_dta(frame, path, variable_value_labels=labels, missing_user_values={"vote": ["a"]})
    dataset = read_path(path)
    assert decode_variables(dataset)["vote"] == ["left", "other (2)", None, "other (3)"]
    assert get_column_notes(dataset)["vote"].missing_tokens == ".a: 1"


@pytest.mark.parametrize("name", ["d.parquet", "d.xlsx", "d.sav", "d.dta", "d.xpt"])
def test_corrupt_file_raises(tmp_path, get_error_message, name):
    WRITERS[name][0](make_random_frame(0), str(tmp_path / name))
    file_bytes = (tmp_path / name).read_bytes()
    for content in (b"", b"a,b\n1,2\n", file_bytes[: len(file_bytes) // 2 + 1]):
        assert "cannot be read" in get_error_message(content, name)
