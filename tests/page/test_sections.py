"""The text of the summary, columns and methods sections."""

import itertools

import numpy as np
import pandas as pd
import pytest
from page.pages import compute_election_lbf, extract_text, load_election, render_frame
from support.project import EXAMPLE


def test_summary_counts_all_pairs_and_reports_truncation():
    frame = load_election()
    lbf = np.array([compute_election_lbf(frame, *pair) for pair in itertools.combinations(frame, 2)])
    summary = extract_text(render_frame(frame.assign(country="US"), top=3), "summary")
    assert "28 pairs of 8 variables, in 944 records." in summary
    assert f"{(lbf >= np.log(3)).sum()} show an association" in summary
    assert f"{(lbf <= -np.log(3)).sum()} show independence" in summary
    assert f"{(abs(lbf) < np.log(3)).sum()} are undecided" in summary
    assert "the top 3 of 28 scored pairs" in summary
    assert "1 column skipped: constant (1)." in summary


@pytest.mark.parametrize(
    ("analysis", "expected_phrases", "unexpected_phrases"),
    [
        ({}, ["1, 8 or 64", "averaged with one for a trend", "pairwise deletion", "to be 0.5."], ["one-sided"]),
        ({}, ["empirical Bayes q-values", "Fisher’s exact test", "Monte Carlo", "Cramér"], ["strata"]),
        ({}, ["unweighted", "redundant associations, not causes"], ["Rao", "tree"]),
        ({"where": {"age": {"min": 20, "max": 90}}}, ["age was at least 20 and at most 90."], []),
        ({"prior": "centred"}, ["geometric mean of 1."], ["trend", "rare levels"]),
        ({"prior": {"trend": False}}, ["rare levels"], ["trend"]),
        ({"strata": ["vote"], "prior": "uniform"}, ["summed over 2 strata"], ["common to"]),
        ({"prior": {"concentration": [1, 8, 64]}}, ["1, 8 or 64; the Bayes factors of these scales were"], ["Gunel"]),
        (
            {"prior": {"type": "uniform", "concentration": 1.5, "sampling": "rows"}},
            ["concentration 1.5", "row totals fixed", "not assured"],
            ["empirical-Bayes"],
        ),
        ({"prior": {"type": "explicit", "alpha": 2, "beta": 3, "gamma": 0.5}}, ["α = 2", "β = 3", "γ = 0.5"], []),
        ({"strata": ["vote"]}, ["conditional on vote", "common to all strata", "Cochran–Mantel"], ["Cramér"]),
        ({"alternative": "negative"}, ["odds ratio below 1", "a decreasing trend", "39 pairs could not be tested"], []),
        ({"missing": "listwise", "min_count": 5}, ["listwise deletion", "fewer than 5 records"], ["pairwise"]),
        ({"prior_probability": "estimate"}, ["as estimated from"], ["be 0.5,"]),
        ({"targets": ["vote"], "where": {"income": ["Under $15k"]}}, ["target (vote)", "income was Under $15k"], []),
    ],
)
def test_methods_section_reflects_the_settings(analysis, expected_phrases, unexpected_phrases):
    page = render_frame(pd.read_csv(EXAMPLE), {"variables": {"age": {"bins": [30, 65]}}}, **analysis)
    methods = extract_text(page, "methods")
    expected_phrases = [
        *expected_phrases,
        "1 numeric variable at quantiles",
        "1 numeric variable at specified cut points",
    ]
    assert [phrase for phrase in expected_phrases if phrase not in methods] == []
    assert [phrase for phrase in unexpected_phrases if phrase in methods] == []


def test_the_summary_and_the_methods_name_match_on():
    page = render_frame(pd.read_csv(EXAMPLE), targets=["vote"], match_on="age")
    assert "944 records, matched on age." in extract_text(page, "summary")
    assert "matched on age" in extract_text(page, "methods")


def test_the_methods_name_the_survey_design():
    frame = load_election().assign(w=lambda frame: 1 + frame.index % 7 / 3, psu=lambda frame: frame.index % 40)
    design = {"weight": "w", "cluster": "psu", "design_strata": "region"}
    page = render_frame(frame.assign(region=frame["psu"] % 4), design)
    assert "944 records, weighted by w." in extract_text(page, "summary")
    for phrase in ("weighted by w,", "units were given by psu", "strata were given by region", "the Rao–Scott test"):
        assert phrase in extract_text(page, "methods")
    assert "unweighted" not in extract_text(page, "methods")


def test_the_methods_describe_the_tree(tmp_path):
    clades = [f"t{index}" for index in range(64)]
    while len(clades) > 1:
        clades = [f"({left},{right})" for left, right in itertools.batched(clades, 2, strict=True)]
    (tmp_path / "tree.nwk").write_text(f"{clades[0]};")
    frame = pd.DataFrame(np.random.default_rng(0).integers(2, size=(64, 2)), columns=["gene", "trait"])
    page = render_frame(
        frame.assign(tip=[f"t{index}" for index in range(64)]), {"id": "tip"}, tree=str(tmp_path / "tree.nwk")
    )
    assert "branches of a tree" in extract_text(page, "summary")
    assert "Fitch parsimony" in extract_text(page, "methods")


def test_the_footer_discloses_small_counts():
    assert "as small as 1" in extract_text(render_frame(load_election()), "footer")


def test_no_value_of_a_skipped_column_is_on_the_page():
    frame = load_election().assign(
        email=lambda frame: [f"person{i}@example.org" for i in frame.index], site="Hushville"
    )
    frame["salary"] = 7_654_321.5 + frame.index % 100 / 1000
    page = render_frame(frame, targets=["vote"], against=["party"])
    assert "email skipped" in extract_text(page, "columns")
    assert [value for value in ("@example.org", "Hushville", "7654321") if value in page] == []


def test_used_columns_are_listed_despite_many_skipped_columns():
    constants = pd.DataFrame("x", index=range(944), columns=[f"same{number}" for number in range(600)])
    assert "vote category" in extract_text(render_frame(constants.join(load_election())), "columns")


def test_config_keys_are_formatted_as_code():
    assert "left out by <code>where</code>" in render_frame(load_election(), where={"vote": ["Dole"]})
