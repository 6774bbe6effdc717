"""Sentences, `analyze`, findings.tsv and the terminal summary."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from support.project import EXAMPLE

import pairbayes
from pairbayes.cli.run import run_source


def expand_counts(counts, names=("ill", "salad")):
    return pd.DataFrame([levels for levels, count in counts.items() for _ in range(count)], columns=names)


def describe_first(frame, **options):
    return tuple(pairbayes.analyze(frame, threads=1, **options).findings.loc[0, ["description", "direction"]])


def test_sentence_names_levels_and_labels():
    frame = expand_counts({("Y", "Y"): 43, ("N", "Y"): 11, ("Y", "N"): 3, ("N", "N"): 18})
    assert describe_first(frame) == ("salad = Y: 80% are ill = Y, against 14%", "positive")
    assert describe_first(frame, variables={"ill": {"label": "Fell {ill}"}})[0].count("ill (Fell {ill}) = Y") == 1


def test_sentence_tells_exclusion_from_co_occurrence():
    frame = expand_counts({(1, 1): 1, (0, 1): 399, (1, 0): 200, (0, 0): 200}, ("TP53", "FLT3"))
    expected = "FLT3 and TP53 tend to exclude each other: 0.2% with the first have the second, against 50% without it"
    assert describe_first(frame, as_="presence") == (expected, "negative")


def test_sentence_splits_ordered_levels():
    counts = {(ill, dose): 80 if (ill == "Y") == (dose > 2) else 20 for ill in "NY" for dose in range(1, 5)}
    assert describe_first(expand_counts(counts, ("ill", "dose")))[0] == "dose = 3 or 4: 80% are ill = Y, against 20%"


def test_sentence_has_no_simpson_reversal():
    # The risks with and without salad are 30% and 10% in x, and 90% and 70% in y; pooled, they are 42% and 58%.
    counts = {"YYx": 120, "NYx": 280, "YNx": 10, "NNx": 90, "YYy": 90, "NYy": 10, "YNy": 280, "NNy": 120}
    frame = expand_counts({tuple(key): count for key, count in counts.items()}, ("ill", "salad", "site"))
    assert describe_first(frame, strata="site") == (
        "salad = Y: 60% are ill = Y, against 40%, within strata",
        "positive",
    )


def test_sentence_names_stratum_if_effects_cancel():
    counts = {"YYx": 90, "NYx": 10, "YNx": 10, "NNx": 90, "YYy": 15, "NYy": 85, "YNy": 85, "NNy": 15}
    frame = expand_counts({tuple(key): count for key, count in counts.items()}, ("ill", "salad", "site"))
    assert describe_first(frame, strata="site")[0] == "salad = Y: 90% are ill = Y, against 10%, where site = x"


def test_sentence_uses_survey_weights():
    frame = expand_counts({("Y", "Y"): 300, ("N", "Y"): 100, ("Y", "N"): 100, ("N", "N"): 300})
    frame["w"] = np.where(frame["ill"] == "Y", 1.5, 4.5)
    assert describe_first(frame, weight="w")[0] == "salad = Y: 50% are ill = Y, against 10%"


def test_tree_and_samples_files_are_read(tmp_path):
    # The item and the trait arise together on one tip of each of 20 clades.
    clades = [f"((t{index}:1,t{index + 1}:1):1,t{index + 2}:1):1" for index in range(0, 60, 3)]
    (tree := tmp_path / "tree.nwk").write_text(f"({','.join(clades)});")
    (samples := tmp_path / "samples.txt").write_text("".join(f"t{index}\n" for index in range(60)))
    frame = pd.DataFrame(
        [(f"t{index}", item) for index in range(0, 60, 3) for item in ("trait", "gene")], columns=["id", "item"]
    )
    options = {"layout": "long", "id": "id", "item": "item", "samples": samples, "tree": tree, "targets": "trait"}
    assert describe_first(frame, **options) == ("Branches that gain gene: 100% gain trait, against 0%", "positive")
    assert len(pairbayes.scan(frame, **options)) == 1


def test_analyze_matches_published_files(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run_source(str(EXAMPLE), [], 1)
    report, directory = pairbayes.analyze(pd.read_csv(EXAMPLE), threads=1), tmp_path / "results" / EXAMPLE.stem
    for name in ("ranked", "details", "findings", "variables"):
        published, frame = pd.read_csv(directory / f"{name}.tsv", sep="\t"), getattr(report, name)
        assert (list(frame), len(frame)) == (list(published), len(published))
    published = pd.read_csv(directory / "findings.tsv", sep="\t")
    pd.testing.assert_frame_equal(report.findings, published, check_dtype=False)
    assert published[["Source", "Target"]].to_numpy().tolist() == published.iloc[:, :2].to_numpy().tolist()
    assert f"1. {published.loc[0, 'description']} [q < 0.001]" in " ".join(capsys.readouterr().out.split())
    assert (
        html.unescape(re.fullmatch(r'<iframe [^>]*srcdoc="([^"]*)"></iframe>', report._repr_html_())[1]) == report.html
    )


@pytest.mark.parametrize("values", ["xyxy", "xxxx"])
def test_analyze_without_discoveries(values):
    report = pairbayes.analyze(pd.DataFrame({"a": [*"ppqq"] * 5, "b": [*values] * 5}), threads=1)
    assert report.findings.empty
    assert "0 direct findings" in repr(report)


def test_terminal_falls_back_to_top_pairs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"a": [*"ppqq"] * 5, "b": [*"xyxy"] * 5}).to_csv("d.csv", index=False)
    run_source("d.csv", [], 1)
    assert re.search(r"No findings.*\n +rank .*\n +1 +a +b +20 ", capsys.readouterr().out)
