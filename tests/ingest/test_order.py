import re

import pandas as pd
import pyreadstat
import pytest
from ingest.helpers import format_csv, get_column_notes, make_config, read_path
from support.stages import load_config

from pairbayes.cli.init import format_starter_config
from pairbayes.ingest import encode_frame, read_dataset

SCALE = ("low", "mid", "high")


def get_orders(dataset):
    assert all(get_column_notes(dataset)[variable.name].ordered is variable.ordered for variable in dataset.variables)
    return {variable.name: (variable.levels, variable.ordered) for variable in dataset.variables}


@pytest.mark.parametrize(
    ("name", "labels", "settings", "expected"),
    [
        ("x", [10, 2, 1], {}, True),
        ("x", [10, 2, 1], {"as": "category"}, True),
        ("x", [10, 2, 1], {"ordered": False}, False),
        ("x", [index / 2 for index in range(30)], {}, True),
        ("x", ["01", "02", "10"], {}, False),
        ("region", [1, 2, 3], {}, False),
        ("site_id", [1, 2, 3], {}, False),
        ("x", [1, 2, "other"], {}, False),
        ("x", SCALE, {}, False),
        ("x", SCALE, {"ordered": True}, True),
        ("x", SCALE, {"levels": list(SCALE)}, True),
        ("x", SCALE, {"levels": list(SCALE), "ordered": False}, False),
    ],
)
def test_ordered_default_and_override(read_content, name, labels, settings, expected):
    assert (
        get_orders(read_content(format_csv({name: list(labels) * 5}), variables={name: settings}))[name][1] is expected
    )


@pytest.mark.parametrize(
    "expected",
    [
        ("Not selected", "Apples"),
        ("Not selected", "None"),
        ("Unchecked", "Checked"),
        ("None", "Any"),
        ("No", "Diabetes"),
        ("not married", "married"),
        ("Non-Hispanic", "Hispanic"),
        ("negative", "detected"),
        ("female", "male"),
        ("Alabama", "Nevada"),
    ],
)
def test_absence_is_the_reference_level(read_content, expected):
    text = format_csv({"x": expected * 3})
    assert read_content(text).variables[0].levels == expected
    assert read_content(text, variables={"x": {"levels": list(expected[::-1])}}).variables[0].levels == expected[::-1]


@pytest.mark.parametrize(("suffix", "writer"), [("sav", pyreadstat.write_sav), ("dta", pyreadstat.write_dta)])
def test_value_codes_set_the_order(tmp_path, suffix, writer):
    frame = pd.DataFrame({"rising": [3, 1, 2] * 4, "falling": [1, 3, 2] * 4, "answer": [2, 1] * 6})
    value_labels = {
        "rising": dict(enumerate(SCALE, 1)),
        "falling": dict(enumerate(SCALE[::-1], 1)),
        "answer": {1: "Yes", 2: "No"},
    }
    writer(frame, path := tmp_path / f"data.{suffix}", variable_value_labels=value_labels)
    expected = {"rising": (SCALE, True), "falling": (SCALE[::-1], True), "answer": (("Yes", "No"), True)}
    assert get_orders(read_path(path)) == expected
    merged = read_path(path, variables={"rising": {"recode": {"mid": "high"}}, "falling": {"recode": {"low": "high"}}})
    assert get_orders(merged)["rising"] == (("low", "high"), True)
    assert get_orders(merged)["falling"] == (("high", "mid"), False)


def test_categoricals_keep_their_order(tmp_path):
    labels = ["high", "low", None, "mid"] * 3
    frame = pd.DataFrame(
        {
            "rising": pd.Categorical(labels, ["unused", *SCALE], ordered=True),
            "falling": pd.Categorical(labels, SCALE[::-1], ordered=True),
            "nominal": pd.Categorical(labels, SCALE),
            "text": labels,
            "numbers": pd.Categorical([3, 1, 2] * 4, [3, 1, 2]),
        }
    )
    expected = {
        "rising": (SCALE, True),
        "falling": (SCALE[::-1], True),
        "nominal": (SCALE, False),
        "text": (("high", "low", "mid"), False),
        "numbers": (("1", "2", "3"), True),
    }
    frame.to_parquet(tmp_path / "data.parquet", row_group_size=2)
    assert get_orders(encode_frame(frame, make_config("frame"), 1)) == expected
    assert get_orders(read_path(tmp_path / "data.parquet")) == expected


def test_cached_plans_do_not_depend_on_the_column_name(read_content):
    dataset = read_content(
        format_csv({"region": "123" * 20, "dose": "123" * 20, "zip": [*range(30)] * 2, "age": [*range(30)] * 2})
    )
    assert [(note.read_as, note.ordered) for note in dataset.columns] == [
        ("category", False),
        ("category", True),
        ("category", False),
        ("bins", True),
    ]


def test_uncommented_init_lines_keep_order_and_strata(write_file):
    path = write_file(
        format_csv({"text": SCALE * 20, "dose": "123" * 20, "region": "123" * 20, "age": [*range(30)] * 2})
    )
    uncommented = load_config(
        write_file(re.sub(r"(?m)^      # ", "      ", format_starter_config(str(path), 1)), "my.yaml")
    )
    dataset = read_dataset(uncommented.get_sources("data"), 1)
    assert get_orders(dataset) == get_orders(read_path(path))
    assert dataset.get_group_codes("age").tolist() == [*range(30)] * 2
