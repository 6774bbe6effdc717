import numpy as np
import pandas as pd
import pytest
from ingest.helpers import decode_variables, format_csv, get_column_notes

from pairbayes.core.names import match_names


@pytest.fixture
def read_column(read_content):
    """Return a function that reads `values` as a column. A second column keeps blank rows from being dropped."""

    def read_column(values, name="x", dataset=None, **settings):
        text = format_csv({"other": ["pq"[index % 2] for index in range(len(values))], name: values}, "\t")
        return read_content(
            text, variables={name: {key.rstrip("_"): value for key, value in settings.items()}}, **dataset or {}
        )

    return read_column


@pytest.mark.parametrize(
    ("labels", "settings", "expected"),
    [
        (["yes", "Yes", "YES", "yes", "No"], {}, ["yes"] * 4 + ["No"]),
        (["Y", "y", "Y", "N"], {}, list("YYYN")),
        (["caf\u00e9", "cafe\u0301", "tea"], {}, ["café", "café", "tea"]),
        (["1", "1.0", "2.50"], {}, ["1", "1", "2.5"]),
        (["a", "b", "", "NA", "n/a", "NaN", "NULL", "?", "na"], {}, ["a", "b"] + [None] * 7),
        (["AA", "AG", "GG", "NA"], {}, ["AA", "AG", "GG", None]),
        (["Pie", "", "pie", "Pie", "NA"], {}, ["Pie", "(blank)", "Pie", "Pie", None]),
        (["1", "2", ".", ".A", "-", "#NULL!"], {}, ["1", "2", None, None, None, None]),
        (["I", "II", ".", "[Not Available]", "#NV"], {}, ["I", "II", None, None, None]),
        (["0/0", "0/1", "./."], {}, ["0/0", "0/1", None]),
        (["AA", "AG", "--"], {}, ["AA", "AG", None]),
        (["1", ".", "NA"], {}, ["1", "(blank)", None]),
        (["99.8", ".", "-", "aac(3)", "no"], {"as_": "presence"}, list("10010")),
        (["1", ".", "0"], {"as_": "presence", "missing": ["."]}, ["1", None, "0"]),
        (["don't know", "Don’t  know", "don't know", "don't\u00a0know", "a"], {}, ["don't know"] * 4 + ["a"]),
        (["18–29", "30–44"], {"levels": ["18-29", "30-44"]}, ["18-29", "30-44"]),
        (["<0.5", "0.7", "10", ">10", "20+"], {"bins": [0.5, 10]}, ["≤ 0.5", *["(0.5, 10]"] * 2, "> 10", "> 10"]),
        (["Pie", ""], {"as_": "category"}, ["Pie", None]),
        (["(blank)", "", "a", "b"], {"missing": []}, ["(blank)", "(blank)", "a", "b"]),
        (["0", "", "0"], {}, ["0", None, "0"]),
        (["1", "-7.0", "NA", ""], {"missing": [-7]}, ["1", None, "NA", "(blank)"]),
        (["M", "m", "f", ""], {"recode": {"M": "male", "": "other"}}, ["male", "male", "f", "other"]),
        (["LOW", "high", "NA", ""], {"levels": ["low", "high", "NA"]}, ["low", "high", "NA", None]),
        (["tag_1", "", "0", "0.0", "2", "NA"], {"as_": "presence"}, ["1", "0", "0", "0", "1", None]),
        (["1", "18", "19", "70"], {"bins": [18, 65]}, ["≤ 18", "≤ 18", "(18, 65]", "> 65"]),
        (["1", "2", "3", "4", "-"], {"bins": 2}, ["≤ 2", "≤ 2", "> 2", "> 2", None]),
    ],
)
def test_equivalent_labels_are_merged(read_column, labels, settings, expected):
    assert decode_variables(read_column(labels, **settings))["x"] == expected


@pytest.mark.parametrize(
    ("labels", "settings"),
    [
        (["AA", "Aa", "aa"], {}),
        (["AaBb", "aabb", "A/a", "a/a", "A", "a"], {}),
        (["01", "1", "2"], {}),
        (["++", "+", "-", "--"], {}),
        (["A", "T", "-"], {}),
        (["1", "2", ".", "-"], {"missing": [""]}),
        (["<1", "1", "2", "3+"], {}),
        (["None", "Some", "Na", "null"], {}),
        (["250.0", "250.00", "250"], {"as_": "category"}),
        (["DE", "FR", "NA"], {"missing": [""]}),
        ([f"{code:05}" for code in range(30)] * 3, {}),
        ([*map(str, range(1, 23)), "X", "Y"] * 3, {}),
        ([str(code) for code in range(50)] * 3, {"as_": "category"}),
        ([f"town {code}" for code in range(1000)] * 3, {}),
        (["2026-01-01", "2026-06-01"] * 20, {}),
        (list("bcdefghijk"), {}),
    ],
)
def test_distinct_labels_are_preserved(read_column, labels, settings):
    assert decode_variables(read_column(labels, **settings))["x"] == labels


def test_levels_have_declared_or_natural_order(read_column):
    assert read_column(["10", "b", "9", "-1", "Cat", "ant"]).variables[1].levels == ("-1", "9", "10", "ant", "b", "Cat")
    assert read_column(["low", "high"], levels=["low", "mid", "high"]).variables[1].counts.tolist() == [1, 0, 1, 0]
    assert read_column(["!", ""]).variables[1].levels == ("(blank)", "!")


def test_ambiguous_missing_marker_is_kept_and_reported(read_column):
    note = get_column_notes(read_column(["yes", "no", "-"]))["x"]
    assert note.levels == 3 and "'-'" in note.treatment


def test_probable_config_error_adds_a_warning(read_column):
    assert "blank is a level" in read_column(["a", "b", "", "-9"], missing=[-9]).notes[0]
    assert "`recode` found no 'male'" in read_column(["M", "F"], recode={"male": "M"}).notes[0]
    assert not read_column(["a", "b", ""], missing=[]).notes


def test_missing_tokens_are_counted(read_column):
    note = get_column_notes(read_column(["a", "b", "NA", " NA", "", "?"]))["x"]
    assert (note.n, note.n_missing, note.missing_tokens) == (2, 4, "(blank): 1; ?: 1; NA: 2")


@pytest.mark.parametrize("seed", range(8))
def test_bins_are_the_quantiles_of_pandas(read_column, seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(50, 20, rng.integers(60, 400)).round(seed % 3)
    assert read_column(values).variables[1].codes.tolist() == pd.qcut(values, 5, labels=False).tolist()


def test_censored_numbers_fall_into_the_outer_bins(read_column):
    exact = np.random.default_rng(0).uniform(0, 100, 200).round(1)
    reported = ["<5" if value < 5 else "90+" if value >= 90 else value for value in exact]
    dataset = read_column([*reported, "Unknown", "[Not Available]"])
    assert dataset.variables[1].codes.tolist() == [*pd.qcut(exact, 5, labels=False), 5, 5]


def test_censored_value_uses_the_column_decimal_separator(read_column):
    assert read_column([*range(970, 1000), "1,000", ">1,000"], bins=2).variables[1].counts.tolist() == [16, 16, 0]


def test_no_censored_value_straddles_a_bin_edge(read_column):
    values = [*range(1, 101), "<50", ">75"]
    variable = read_column(values).variables[1]
    assert variable.levels == ("≤ 50", "(50, 60]", "(60, 75]", "> 75")
    assert variable.counts.tolist() == [51, 10, 15, 26, 0]


@pytest.mark.parametrize(("name", "read_as"), [("Chromosome", "category"), ("zip_code", "category"), ("age", "bins")])
def test_numeric_codes_are_not_binned(read_column, name, read_as):
    assert get_column_notes(read_column([*range(1, 24)] * 3, name))[name].read_as == read_as


def test_bin_labels_preserve_an_ambiguous_comma(read_column):
    variable = read_column([f"{value},330" for value in range(1, 31)], bins=2).variables[1]
    assert (variable.levels, variable.counts.tolist()) == (("≤ 15,330", "> 15,330"), [15, 15, 0])


def test_twenty_numbers_are_a_category_and_more_are_binned(read_column):
    assert get_column_notes(read_column([*range(20), "NA"] * 3))["x"].levels == 20
    assert get_column_notes(read_column([*range(21)] * 3))["x"].levels == 5


def test_dominant_value_gives_two_bins(read_column):
    assert read_column([0] * 900 + [*range(1, 31)]).variables[1].counts.tolist() == [900, 30, 0]
    assert read_column([99] * 900 + [*range(1, 31)]).variables[1].counts.tolist() == [30, 900, 0]


@pytest.mark.parametrize(
    "format_cell",
    [
        lambda value: f"{value:.2f}".replace(".", ","),
        lambda value: f"${value:,.2f}",
        lambda value: f"{value:,.2f} €".translate(str.maketrans(",.", ".,")),
        lambda value: f"{value:,.2f}".replace(",", "\u202f").replace("-", "−"),
        lambda value: f"{value:.7e}",
    ],
)
def test_number_format_does_not_change_bins(read_column, format_cell):
    values = np.random.default_rng(0).normal(500, 2000, 60).round(2)
    assert decode_variables(read_column([*map(format_cell, values), "#DIV/0!"])) == decode_variables(
        read_column([*values, ""])
    )


def test_thousands_separator_is_not_parsed_as_decimal(read_column):
    values = [*range(700, 2200, 50)]
    assert decode_variables(read_column([f"{value:,}" for value in values])) == decode_variables(read_column(values))
    dotted = [f"{value:,}".replace(",", ".") for value in values]
    assert "`decimal`" in read_column(dotted).notes[0]
    assert decode_variables(read_column(dotted, dataset={"decimal": ","})) == decode_variables(read_column(values))


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("x", range(1, 41), "identifier"),
        ("x", range(3_436_139_758, 3_436_199_758, 1500), "identifier"),
        ("patient_id", [*range(7, 700, 11)] * 2, "identifier"),
        ("id", "bcdefg", "identifier"),
        ("x", [f"R_{index}" for index in range(40)], "identifier"),
        ("x", [f"code {index}" for index in range(5001)] * 3, "limit of 5,000"),
        ("x", [f"{day}/3/2026 9:05 AM" for day in range(1, 29)] * 5, "dates or times"),
        ("visit date", [*range(45_000, 45_300, 7)] * 3, "dates or times"),
        ("x", [f"my own answer {index}" for index in range(10)] + [""] * 200, "free text"),
        ("x", [index / 7 for index in range(40)] + ["haemolysed"], "`missing`"),
        ("x", ["", "NA"], "every value is missing"),
    ],
)
def test_unusable_columns_are_skipped(read_column, name, values, reason):
    dataset = read_column(list(values), name)
    assert reason in get_column_notes(dataset)[name].reason and name not in decode_variables(dataset)


def test_unique_measurements_are_not_identifiers(read_column):
    assert get_column_notes(read_column([index**2 for index in range(30, 70)], "income"))["income"].read_as == "bins"


def test_multiple_choice_gives_a_variable_for_each_option(read_column):
    actual = decode_variables(read_column(["R; Python", "python;R;R", "", "Python", "R;C"], split=";"))
    assert list(actual)[1:] == ["x: C", "x: Python", "x: R"]
    assert (actual["x: Python"], actual["x: R"]) == (["1", "1", None, "1", "0"], ["1", "1", None, "0", "1"])


def test_exact_name_settings_override_patterns(read_content):
    variables = {"q2": {"missing": [8]}, "q*": {"missing": [9]}}
    dataset = read_content("q1,q2,note\n9,9,a\n8,8,b\n", variables=variables, exclude="n*")
    assert decode_variables(dataset) == {"q1": [None, "8"], "q2": ["9", None]}


@pytest.mark.parametrize(
    ("pattern", "expected_indices"),
    [("Rate [*]", [0, 1]), ("q[12]", [2, 3]), ("Q7", [4, 5]), ("What's your age?", [7]), ("Q7 | Dog", [4])],
)
def test_match_names_accepts_patterns_and_normalized_names(pattern, expected_indices):
    names = ["Rate [Food]", "Rate [Wine]", "q1", "q2", "Q7 | Dog", "Q7 | Cat", "Q70 | Dog", "What’s\u00a0your\nage?"]
    assert match_names([pattern], names, "key") == expected_indices


@pytest.mark.parametrize(
    ("values", "options", "expected_message"),
    [
        (["DE", "FR", "NA"], {}, "Namibia"),
        (["low", "hihg"], {"variables": {"x": {"levels": ["low", "high"]}}}, "'hihg'"),
        (["1", "many"], {"variables": {"x": {"as": "number"}}}, "'many'"),
        (["1,250", "2,500", "3,750"], {"variables": {"x": {"bins": [2]}}}, "`decimal`"),
        (["1.250", "2.500", "3.750"], {"variables": {"x": {"bins": [2000]}}}, "`decimal`"),
        (["<5", "7", "9"], {"variables": {"x": {"bins": [2, 8]}}}, "'<5' may lie on either side of the edge 2"),
        (range(5001), {"as_": "category"}, "limit of 5,000"),
        ("ab", {"variables": {"xx": {}}}, "Did you mean 'x'"),
        ("ab", {"exclude": ["z"]}, "`exclude`"),
        ("ab", {"id": "z"}, "`id`"),
    ],
)
def test_ambiguous_or_invalid_column_raises(get_error_message, values, options, expected_message):
    assert expected_message in get_error_message(format_csv({"x": values, "y": ["p"] * len(values)}, "\t"), **options)
