"""Tests of the guesses about labels, their notes, and the advice in those notes."""

import re

import numpy as np
import pandas as pd
import pytest
import yaml
from ingest.helpers import decode_variables, format_csv, get_column_notes

import pairbayes
from pairbayes.ingest.inference.non_answers import find_non_answers


def format_column(labels, repeat_count=6):
    return format_csv({"x": labels * repeat_count, "arm": "pq" * (len(labels) * repeat_count // 2)}, "\t")


def parse_setting(notes, key):
    (setting,) = re.findall(f"`({key}: .*?)`", " ".join(notes))
    return yaml.safe_load(setting)


@pytest.mark.parametrize(
    ("labels", "level_count", "expected_text"),
    [
        (["Yes", "yes", "YES", "No", "no"], 2, "YES → Yes"),
        (["USA", "usa", "Red", "red", "NY", "ny"], 3, "red → Red"),
        (["1", "1.0", "2.5", "2.50"], 2, "2.50 → 2.5"),
        (["-0.0", "0.0", "1.0"], 2, "-0.0 → 0"),
        (["X", "x", ""], 2, "x → X"),
        (["-", "1", "2"], 2, "missing: '-'"),
        (["a", "b", "[Pending]", "[Discrepancy]", "[Completed]", "[Null]"], 2, "'[Pending]'"),
        (["DCe", "DcE", "dce"], 3, "DCe ≠ DcE ≠ dce"),
        (["dl", "Dl", "wg"], 3, "Dl ≠ dl"),
        (["3.1", "3.10", "3.2"], 3, "3.1 ≠ 3.10"),
        (["Na", "K", "NA"], 2, "kept as answers: 'Na'"),
        (["-", "+", "++"], 3, "kept as answers: '-'"),
    ],
)
def test_guess_is_reported_and_exact_disables_it(read_content, labels, level_count, expected_text):
    dataset = read_content(format_column(labels))
    assert len(dataset.variables[0].levels) == level_count
    assert expected_text in " ".join(dataset.notes)
    for options in ({"exact": True}, {"variables": {"x": {"exact": True}}}):
        dataset = read_content(format_column(labels), **options)
        assert sorted(dataset.variables[0].levels) == sorted(set(labels) - {"", "NA"})
        assert not dataset.notes


def test_variable_overrides_exact(read_content):
    dataset = read_content(format_column(["Yes", "yes", "No"]), exact=True, variables={"x": {"exact": False}})
    assert dataset.variables[0].levels == ("No", "Yes")


def test_text_in_a_binned_column_is_reported(read_content):
    text = format_column([*range(50), "Refused"])
    assert "missing: 'Refused'" in read_content(text).notes[0]
    assert "mixed with 1 text label" in read_content(text, exact=True).notes[0]


def test_settings_do_not_match_a_distinct_spelling(read_content):
    dataset = read_content(format_column(["DCe", "DcE", "dce"]), variables={"x": {"recode": {"dce": "r"}}})
    assert dataset.variables[0].levels == ("DCe", "DcE", "r")
    dataset = read_content(format_column(["3.1", "3.10", "3.2"]), missing=["3.10"])
    assert dataset.variables[0].levels == ("3.1", "3.2")


def test_items_of_long_data_keep_significant_case(read_content):
    text = "fly,marker\n1,dl\n2,Dl\n3,Notch\n4,notch\n5,Notch\n"
    assert set(decode_variables(read_content(text, layout="long", id="fly", item="marker"))) == {"dl", "Dl", "Notch"}


def test_many_columns_give_one_note(read_content):
    (note,) = read_content(format_csv({f"q{index}": ["Yes", "yes", "No"] * 2 for index in range(500)})).notes
    assert "500 columns" in note and len(note) < 200


@pytest.mark.parametrize(
    ("names", "expected_level"),
    [(["Q2_1", "Q2_2"], None), (["bus", "car", "bike"], None), (["smoker", "quitting"], "(blank)")],
)
def test_blank_beside_binary_siblings_is_not_asked(read_content, names, expected_level):
    columns = {names[0]: ["1", "1", ""] * 4, **dict.fromkeys(names[1:], ["0", "1", ""] * 4), "arm": "pq" * 6}
    for ordered_columns in (columns, dict(reversed(columns.items()))):
        dataset = read_content(format_csv(ordered_columns))
        assert decode_variables(dataset)[names[0]] == ["1", "1", expected_level] * 4
        assert ("not asked" in " ".join(dataset.notes)) == (expected_level is None)


@pytest.mark.parametrize(
    ("answers", "codes"),
    [
        ([1, 2, 3], [-1]),
        ([0, 1, 2, 3], [-9, -8]),
        ([1, 2, 3, 4, 5], [8, 9]),
        (["yes", "no"], [-99]),
        ([1, 2, "-"], [99]),
        (list(range(18, 90)), [9999]),
        (list(range(-20, 30)), [-999]),
        (list(range(18, 90)), [-1] * 8),
    ],
)
def test_suggested_missing_setting_drops_the_codes(read_content, answers, codes):
    text = format_column([*answers, "", *codes])
    dataset = read_content(text, **parse_setting(read_content(text).notes, "missing"))
    expected = read_content(format_column([*answers, "", *[""] * len(codes)]))
    assert decode_variables(dataset) == decode_variables(expected)
    assert "no answer" not in " ".join(dataset.notes)


@pytest.mark.parametrize(
    "labels", [[-1, 0, 1], [-1, 1], [-2, -1, 0, 1, 2], [*range(10)], [*range(100)], [*range(-1, 40)], [*range(-9, 40)]]
)
def test_ordinary_numbers_are_not_codes(read_content, labels):
    assert not read_content(format_column(labels)).notes


def test_code_that_is_real_in_another_column_gets_a_column_setting(read_content):
    (note,) = read_content(format_csv({"score": [1, 2, 99] * 30, "age": [*range(70, 100)] * 3})).notes
    assert "'score'" in note and "under `variables`" in note


def test_find_non_answers():
    assert find_non_answers(("Yes", "None", "Don't know", "(missing)", "-9. Refused")) == (False, False, *[True] * 3)
    assert find_non_answers(("-1", "1", "2", "99")) == (True, False, False, True)


@pytest.mark.parametrize("has_flag", [True, False])
def test_suggested_where_drops_respondents_who_broke_off(read_content, has_flag):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"region": rng.choice(["north", "south"], 200)})
    frame = frame.assign(**{option: rng.choice([option, ""], 200) for option in ("Bus", "Car", "Bike")})
    frame.iloc[:40] = ""
    frame.insert(0, "Finished" if has_flag else "wave", ["False"] * 40 + ["True"] * 160)
    (note,) = read_content(frame.to_csv(index=False)).notes
    assert note.startswith("40 records")
    assert set(pairbayes.scan(frame, **parse_setting([note], "where"))["n"]) == {160}
    assert not read_content(frame[40:].to_csv(index=False)).notes


@pytest.mark.parametrize("visit_count", [2, 30])
def test_repeated_ids_are_reported_and_skipped(read_content, visit_count):
    columns = {"Patient ID": [*range(40)] * visit_count, "sex": "FM" * 20 * visit_count}
    text = format_csv(columns | {"site_id": [*range(5)] * 8 * visit_count})
    dataset = read_content(text)
    setting = parse_setting(dataset.notes, "cluster")
    assert setting == {"cluster": "Patient ID"} and list(decode_variables(dataset)) == ["sex", "site_id"]
    assert "not independent" not in " ".join(read_content(text, **setting).notes)


def test_accounting_negatives_are_numbers(read_content):
    values = [*np.random.default_rng(0).normal(0, 3000, 59).round(2), 0]
    cells = [f"$({-value:,.2f})" if value < 0 else f"${value:,.2f}" if value else "$ -" for value in values]
    assert decode_variables(read_content(format_column(cells))) == decode_variables(read_content(format_column(values)))


@pytest.mark.parametrize("is_declared", [True, False])
def test_options_may_contain_the_separator(read_content, is_declared):
    options = ["Bus", "Car (own, shared or hired)", "Rail, tram or metro", "Walking"]
    rng = np.random.default_rng(0)
    choices = [rng.permutation(options)[: rng.integers(1, 4)].tolist() for _ in range(20)]
    settings = {"split": ",", "label": "Travel", "levels": options if is_declared else None}
    dataset = read_content(format_column([*map(", ".join, choices)], 1), variables={"x": settings})
    actual = decode_variables(dataset)
    del actual["arm"]
    assert actual == {f"x: {option}": [str(int(option in chosen)) for chosen in choices] for option in options}
    assert get_column_notes(dataset)["x: Bus"].label == "Travel"
