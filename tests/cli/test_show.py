"""`pairbayes show`."""

import io
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from support import exact
from support.frames import index_scores, make_mixed_frame
from support.project import Project

from pairbayes import PairbayesError
from pairbayes.cli.show import find_column

FRAME = make_mixed_frame(6, columns=5).assign(site=["north", "south"] * 150)


@pytest.fixture(scope="module")
def completed_project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("show"))
    analyses = {"main": {"targets": ["v3"], "top": 3}, "by_site": {"strata": ["site"], "prior": "uniform"}}
    analyses["centred"] = {"targets": ["v3"], "prior": "centred"}
    project.call_successfully("run", project.configure(project.write("d.csv", FRAME), analyses=analyses))
    return project


def parse_numbers(output, label):
    return [float(value) for value in re.findall(rf"{re.escape(label)}:? +(-?[\d.]+)", output)]


def test_argument_order_does_not_change_the_orientation(completed_project):
    output = completed_project.call_successfully("show", "results/main", "v0", "v3")
    assert output == completed_project.call_successfully("show", "results/main/", "v3", "v0")
    assert output.startswith("rows:    v3\ncolumns: v0")
    table = exact.compute_crosstab(FRAME, "v3", "v0")
    assert parse_numbers(output, "  lbf") == pytest.approx([exact.compute_mixture_lbf(table)], abs=1e-6)
    for a in (1, 8, 64):
        assert parse_numbers(output, f"concentration {a}") == pytest.approx(
            [exact.compute_centred_lbf(table, a)], abs=1e-6
        )


def test_the_centred_prior_prints_both_model_evidences(completed_project):
    output = completed_project.call_successfully("show", "results/centred", "v0", "v3")
    lbf = exact.compute_centred_lbf(exact.compute_crosstab(FRAME, "v3", "v0"))
    assert parse_numbers(output, "  lbf") == pytest.approx([lbf], abs=1e-6)
    assert parse_numbers(output, "association")[0] - parse_numbers(output, "independence")[0] == pytest.approx(
        lbf, abs=2e-6
    )


def test_tsv_flag_prints_a_pair_outside_the_analysis(completed_project):
    cells = pd.read_csv(
        io.StringIO(completed_project.call_successfully("show", "results/main", "--tsv", "v2", "v1")), sep="\t"
    )
    table = exact.compute_crosstab(FRAME, "v1", "v2")
    assert cells["count"].tolist() == table.ravel().tolist()
    assert cells["expected"].tolist() == pytest.approx(np.outer(table.sum(1), table.sum(0)).ravel() / table.sum())


def test_prints_the_lbf_of_each_stratum(completed_project):
    output = completed_project.call_successfully("show", "results/by_site", "v0", "v1")
    expected = [
        exact.compute_uniform_lbf(exact.compute_crosstab(stratum, "v0", "v1")) for _, stratum in FRAME.groupby("site")
    ]
    assert parse_numbers(output, "LBF of this table") == pytest.approx(expected, abs=1e-6)
    assert parse_numbers(output, "  lbf") == pytest.approx([sum(expected)], abs=1e-6)


def test_many_strata_print_the_pooled_table_a_preview_and_an_effect_bound(project):
    frame = pd.concat(exact.make_records([[2, 2], [2, 2]]).assign(site=f"s{index}") for index in range(83))
    project.run(project.write("d.csv", frame), {"strata": ["site"]})
    output = project.call_successfully("show", "results/main", "a", "b")
    assert output.count("\nCounts\n") == 4
    assert re.search(r"r0 +166 +166 +332", output)
    assert "80 more strata are omitted" in output
    assert "Strata not listed: 83 with under 20 records." in output
    assert "rule out an odds ratio common to all strata below 0.7" in output


def test_all_flag_prints_reported_tables_with_or_without_the_cache(completed_project, tmp_path):
    output = completed_project.call_successfully("show", "results/main", "--all")
    tables = pd.read_csv(io.StringIO(output), sep="\t").groupby(["variable_a", "variable_b"], sort=False)["count"]
    assert [pair for pair, _ in tables] == list(index_scores(completed_project.read("ranked.tsv")))
    assert all(counts.tolist() == exact.compute_crosstab(FRAME, *pair).ravel().tolist() for pair, counts in tables)

    project_copy = Project(
        shutil.copytree(completed_project.directory, tmp_path / "copy", ignore=shutil.ignore_patterns(".*"))
    )
    assert project_copy.call_successfully("show", "results/main", "--all") == output
    project_copy.write("d.csv", FRAME[1:])
    assert "d.csv has changed" in project_copy.get_refusal("show", "results/main", "v0", "v3")


def test_invalid_arguments_print_their_cause(completed_project):
    assert "Did you mean 'site'?" in completed_project.get_refusal("show", "results/main", "v0", "sight")
    assert "results/NAME" in completed_project.get_refusal("show", "results", "v0", "v1")
    assert "two variables" in completed_project.get_refusal("show", "results/main", "v0")


COLUMN_NAMES = ["a*", "ab", "-x", "Is it rude to recline?", "Is it rude to wake [someone]?", "two\nlines"]


@pytest.mark.parametrize(
    ("pattern", "expected_index"),
    [("a*", 0), ("'-x", 2), ("*recline*", 3), ("Is it…e [someone]?", 4), ("two lines", 5), (" ab ", 1)],
)
def test_find_column_matches_escaped_truncated_and_wildcard_names(pattern, expected_index):
    assert find_column(pattern, COLUMN_NAMES) == COLUMN_NAMES[expected_index]


@pytest.mark.parametrize(
    ("pattern", "expected_message"), [("*rude*", "matches 2 columns"), ("Recline", "'Is it rude to recline")]
)
def test_find_column_rejects_ambiguous_and_inexact_names(pattern, expected_message):
    with pytest.raises(PairbayesError, match=expected_message):
        find_column(pattern, COLUMN_NAMES)


def test_tsv_flag_prints_an_unscored_pair(completed_project):
    cells = pd.read_csv(
        io.StringIO(completed_project.call_successfully("show", "results/by_site", "v0", "site", "--tsv")), sep="\t"
    )
    assert cells["count"].sum() == exact.compute_crosstab(FRAME, "v0", "site").sum()
    assert (cells["residual"] == 0).all()
