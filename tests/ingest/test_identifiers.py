"""Tests that identifying labels reach no output, and that control characters are escaped."""

import pandas as pd
import pyarrow as pa
import pytest
from ingest.helpers import decode_variables, format_csv, get_column_notes, make_config

from pairbayes.cli.init import format_starter_config
from pairbayes.core.arrow import make_string_array
from pairbayes.core.errors import PairbayesError, describe_failure
from pairbayes.ingest import encode_frame
from pairbayes.report.tsv import encode_rows, encode_table

NAMES = [f"Secret{letter}" for letter in "abcdefghijkl"]
COMMENTS = [f"{name} rang twice" for name in NAMES]


def format_column(name, labels):
    return format_csv({"arm": ["pq"[index % 2] for index in range(len(labels))], name: labels})


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("x", NAMES),
        ("x", NAMES[:4]),
        ("x", COMMENTS[:2]),
        ("x", [*NAMES, *NAMES[:3], NAMES[0].upper()]),
        ("name", NAMES[:3]),
        ("Last name", NAMES[:5] * 4),
        ("x", [f"{name}@example.org" for name in NAMES[:3]] * 5),
        ("x", COMMENTS[:6] + [""] * 1994),
        ("x", COMMENTS[:1] + [""] * 99),
        ("x", [*COMMENTS[:3], COMMENTS[0]] + [""] * 99),
        ("x", COMMENTS[:6] + ["None", "no comment"] * 100),
    ],
)
def test_identifying_labels_are_not_stored(read_content, name, labels):
    dataset = read_content(format_column(name, labels))
    assert "identifier" in get_column_notes(dataset)[name].reason
    assert "secret" not in repr(dataset).lower()
    assert name in decode_variables(read_content(format_column(name, labels), variables={name: {"as": "category"}}))


def test_missing_tokens_of_an_identifier_are_not_stored(read_content):
    assert "Secret" not in repr(read_content(format_column("x", NAMES), missing=NAMES[:1]))


def test_categorical_names_are_identifiers():
    frame = pd.DataFrame({"x": pd.Categorical(NAMES), "arm": [*"pq"] * 6})
    assert list(decode_variables(encode_frame(frame, make_config("frame"), 1))) == ["arm"]


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("x", ["Strongly agree", "Strongly agree", "Agree", "Agree", "Not sure", "Strongly disagree"]),
        ("x", ["No", "No", "No", "Yes a little", "Yes a lot"]),
        ("x", ["No"] * 99 + ["Yes"]),
        ("Pie - Key lime", ["Key lime"] + [""] * 99),
        ("name", ["aspirin", "warfarin", "heparin"] * 3),
        ("x", ["18-29", "30-44", "45-59", "60+"]),
    ],
)
def test_small_categories_are_kept(read_content, name, labels):
    assert name in decode_variables(read_content(format_column(name, labels)))


def test_aggregated_tables_keep_unique_labels(read_content):
    assert (
        len(read_content(format_csv({"x": COMMENTS, "a": [1] * 12, "b": [0] * 11 + [1]}), layout="crosstab").variables)
        == 2
    )
    assert len(read_content(format_csv({"x": COMMENTS, "y": "pq" * 6, "k": [9] * 12}), count="k").variables) == 2


@pytest.mark.parametrize("control", ["\x00", "\x07", "\r", "\x1b", "\x7f", "\x9b", "\u202e", "\u2066"])
def test_control_characters_are_escaped(control):
    text = f"a{control}b"
    expected = ascii(text)[1:-1]
    assert encode_rows([[text]]).decode() == f"{expected}\n"
    table = pa.table({"x": make_string_array([text]).dictionary_encode(), "y": [1]})
    assert encode_table(table).to_pybytes().decode() == f"{expected}\t1\n"
    assert control not in describe_failure(PairbayesError(text)) + describe_failure(OSError(2, "No such file", text))


def test_starter_config_has_labels_and_no_control_characters(tmp_path):
    frame = pd.DataFrame({"q1": pd.Categorical(["low", "high"] * 5, ["low", "high"], True), "q2": ["a\u202e", "b"] * 5})
    frame.to_stata(tmp_path / "d.dta", write_index=False, version=118, variable_labels={"q1": "Pain\x1b today"})
    text = format_starter_config(str(tmp_path / "d.dta"), 1)
    assert '"q1": {levels: ["low", "high"]}  # Pain  today: ' in text
    assert "\u202e" not in text
