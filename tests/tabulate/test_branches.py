"""`tree` through `scan` and the command."""

import re

import numpy as np
import pandas as pd
import pytest
from support.project import ROOT

import pairbayes
from pairbayes.core.errors import PairbayesError

TIP_COUNT = 120


def draw_clade(rng, names, states, rate):
    """Return a random tree over `names` as nested (child, length) lists, and each tip's evolved 0/1 `states`."""
    if len(names) == 1:
        return names[0], {names[0]: states}
    children, tips = [], {}
    for part in np.split(names, np.unique(rng.integers(1, len(names), rng.choice([1, 1, 2])))):
        length = rng.exponential()
        child, child_tips = draw_clade(rng, part, states ^ (rng.random(len(states)) < rate * length), rate)
        children.append((child, length))
        tips |= child_tips
    return children, tips


def format_clade(clade, kept_names=None, step=1, template="{}:{}"):
    if isinstance(clade, str):
        return clade if kept_names is None or clade in kept_names else ""
    texts = ((format_clade(child, kept_names, step, template), length) for child, length in clade[::step])
    text = ",".join(template.format(text, length) for text, length in texts if text)
    return text and f"({text})"


@pytest.fixture(scope="module")
def simulation():
    """Return a tree and its tips. The column `copy` equals `trait`, and the 40 genes are independent."""
    names = np.array([f"s_{index}" for index in range(TIP_COUNT)])
    clade, tips = draw_clade(np.random.default_rng(1), names, np.arange(41) % 2, 0.07)
    frame = pd.DataFrame(tips.values(), columns=["trait", *(f"gene{index}" for index in range(40))])
    return clade, frame.assign(copy=frame["trait"], id=list(tips))


@pytest.fixture
def scan_tree(tmp_path):
    def scan_frame(frame, newick, **options):
        (path := tmp_path / "tree.nwk").write_text(newick)
        return pairbayes.scan(frame, tree=str(path), **{"id": "id", "targets": ["trait"], "threads": 1} | options)

    return scan_frame


def get_scores(report):
    return report.set_index("variable_b")["lbf"].to_dict()


@pytest.mark.parametrize("template", ["{}:{}", "{}"])
def test_the_tree_removes_associations_by_descent(simulation, scan_tree, template):
    clade, frame = simulation
    report = scan_tree(frame, format_clade(clade, template=template), targets=None, top=5)
    discoveries = report[report["q_value"] <= 0.05]
    assert discoveries[["variable_a", "variable_b"]].to_numpy().tolist() == [["trait", "copy"]]
    assert pairbayes.scan(frame, id="id", top=1).attrs["summary"]["discoveries"] > 50


def test_the_order_of_children_rows_and_levels_has_no_effect(simulation, scan_tree):
    clade, frame = simulation
    expected = scan_tree(frame, format_clade(clade))
    flipped = frame.assign(trait=1 - frame["trait"], id=frame["id"].str.replace("_", " "))
    report = scan_tree(flipped.sample(frac=1, random_state=0), format_clade(clade, step=-1))
    assert get_scores(report) == pytest.approx(get_scores(expected), abs=1e-9)
    assert report.loc[0, "spearman"] == pytest.approx(-expected.loc[0, "spearman"])


def test_every_way_to_drop_tips_equals_a_smaller_tree(simulation, scan_tree):
    clade, frame = simulation
    is_kept = np.arange(TIP_COUNT) % 3 > 0
    full, small = format_clade(clade), format_clade(clade, set(frame["id"][is_kept]))
    expected = get_scores(scan_tree(frame[is_kept], small))
    with_blanks = frame["trait"].astype("Int8").where(is_kept)
    reports = [
        scan_tree(frame, small),
        scan_tree(frame[is_kept], full),
        scan_tree(frame.assign(site=np.where(is_kept, "x", "y")), full, where={"site": "x"}),
        scan_tree(frame.assign(trait=with_blanks), full),
        scan_tree(frame.assign(copy=with_blanks), full, missing="listwise"),
    ]
    for report in reports:
        assert get_scores(report) == pytest.approx(expected, abs=1e-9)


def test_variables_with_three_levels_or_few_changes_are_skipped(simulation, scan_tree):
    clade, frame = simulation
    frame = frame.assign(host=np.arange(TIP_COUNT) % 3, singleton=(frame.index == 7).astype(int))
    reasons = scan_tree(frame, format_clade(clade), min_count=2).attrs["skipped_columns"]
    assert "more than two levels" in reasons["host"]
    assert "fewer than 2" in reasons["singleton"]
    report = scan_tree(frame, format_clade(clade), targets=["host"], where={"host": ["0", "2"]})
    assert len(report) > 30


def test_without_lengths_frequent_changes_are_compared_by_direction(scan_tree):
    names = np.array([f"s{index}" for index in range(1_500)])
    clade, tips = draw_clade(np.random.default_rng(2), names, np.arange(6) % 2, 0.15)
    frame = pd.DataFrame(tips.values(), columns=["trait", *"abcde"])
    report = scan_tree(frame.assign(copy=frame["trait"], id=list(tips)), format_clade(clade, template="{}"))
    assert report["variable_b"][report["q_value"] <= 0.05].tolist() == ["copy"]
    assert report["n"].max() < 500


@pytest.mark.parametrize(
    ("options", "newick", "message"),
    [
        ({"strata": ["host"]}, "(a,b,c,d)", "cannot be combined with `strata`"),
        ({"match_on": "host"}, "(a,b,c,d)", "cannot be combined with `match_on`"),
        ({"missing": "level"}, "(a,b,c,d)", "cannot be combined with `missing: level`"),
        ({"weight": "host"}, "(a,b,c,d)", "cannot be combined with a survey design"),
        ({"count": "host"}, "(a,b,c,d)", "cannot be combined with a table of counts"),
        ({"targets": ["host"]}, "(a,b,c,d)", "'host' has more than two levels"),
        ({"where": {"trait": "1"}}, "(a,b,c,d)", "leave 2 tips"),
        ({"id": "twin"}, "(a,b,c,d)", "'a'"),
        ({}, "(a,b,c,a)", "the tip 'a' occurs 2 times"),
        ({}, "(A1,B1,C1)", "0 of 3 tips match a record id.*'A1'.*'a'"),
    ],
)
def test_refusals(scan_tree, options, newick, message):
    columns = {"id": list("abcd"), "twin": list("aacd"), "trait": [0, 0, 1, 1], "gene": [0, 1, 1, 1]}
    with pytest.raises(PairbayesError, match=message):
        scan_tree(pd.DataFrame(columns | {"host": [1, 2, 3, 3]}), newick, **options)


def test_the_recipe_runs_with_show_and_check(project):
    page = (ROOT / "docs/trees.md").read_text(encoding="utf-8")
    for name, content in re.findall(r"(?ms)^`([\w.]+)`[^\n]*\n\n```text\n(.*?)```", page):
        project.write(name, content)
    output = project.call_successfully("run", project.write("my.yaml", re.search(r"(?s)```yaml\n(.*?)```", page)[1]))
    assert "21 branches above 12 tips" in " ".join(output.split())
    assert project.read("ranked.tsv", "resistance").loc[0, ["variable_b", "n"]].tolist() == ["tetA", 21]
    cells = project.call_successfully("show", "results/resistance", "resistant", "tetA", "--tsv").splitlines()
    assert sum(int(row[5]) for row in (line.split("\t") for line in cells) if row[3:5] == ["gain", "gain"]) == 4
    assert "shuffles of each column" in project.call_successfully("check", "my.yaml")
