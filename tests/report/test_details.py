"""details.tsv, and the same measures in `show`."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from support import exact
from support.project import Project
from support.r import run_r

from pairbayes.cli.show import show_report
from pairbayes.ranking import columns
from pairbayes.report import details

RATIO_COLUMNS = [ratio + suffix for ratio in ("risk_ratio", "odds_ratio") for suffix in ("", "_low", "_high")]
DESIGN = {"weight": "w", "cluster": "unit", "design_strata": "region"}
R_DESIGN = """options(survey.lonely.psu = "adjust")
design <- survey::svydesign(~unit, strata = ~region, weights = ~w, data = read.csv("{path}"))
design <- subset(design, !is.na(ill))
"""


def make_survey(record_count=900):
    rng = np.random.default_rng(0)
    units = rng.integers(0, 24, record_count)
    ate = rng.random(record_count) < rng.uniform(0.2, 0.7, 24)[units]
    ill = rng.random(record_count) < 0.1 + 0.25 * ate + rng.uniform(0, 0.3, 24)[units]
    frame = pd.DataFrame({"ill": ill, "ate": ate, "wave": rng.random(record_count) < 0.5}).astype(int)
    frame["ill"] = frame["ill"].astype("Int64").mask(rng.random(record_count) < 0.05)
    return frame.assign(w=rng.lognormal(3, 0.5, record_count), unit=units, region=units // 6)


@pytest.fixture(scope="module")
def survey_project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("details"))
    variables = {"ill": {"label": "Fell ill\x1b[2J"}}
    dataset = {"path": project.write("d.csv", make_survey()), "variables": variables, **DESIGN}
    analyses = {"main": {"pairs": [["ill", "ate"]]}, "by_wave": {"strata": ["wave"]}}
    project.call_successfully("run", project.configure(dataset, analyses=analyses))
    return project


def run_survey_script(project, script):
    output = run_r(R_DESIGN.format(path=project.directory / "d.csv") + script, ["survey"])
    return [float(word) for word in output.split()]


def capture_show(capfd, project, analysis, *names, as_tsv=False):
    show_report(str(project.directory / "results" / analysis), list(names), as_tsv, not names)
    return capfd.readouterr().out


def test_counts_take_variable_a_as_the_outcome_and_the_second_level_as_one(build_reports):
    reports = build_reports(exact.make_records([[18, 11], [0, 43]]), variables={"a": {"label": "=Ill?"}})
    row = reports["details"].iloc[0]
    assert row[["n11", "n10", "n01", "n00"]].tolist() == [43, 0, 11, 18]
    assert row[["risk_exposed", "risk_unexposed", "gamma"]].tolist() == pytest.approx([43 / 54, 0, 1])
    assert row[["risk_ratio", "odds_ratio"]].tolist() == [np.inf, np.inf]
    assert row[["label_b", "design_effect", "p_heterogeneity", "risk_ratio_low"]].isna().all()
    assert row["label_a"] == reports["variables"].loc[0, "label"] == "'=Ill?"
    assert reports["variables"].columns[-3:].tolist() == ["label", "ordered", "duplicate_of"]


@pytest.mark.parametrize(
    ("table", "max_slow_test_rank", "expected_method"),
    [
        ([[30, 20], [20, 30]], 1, "Pearson"),
        ([[8, 1], [1, 8]], 1, "Fisher"),
        ([[8, 1, 2], [1, 8, 2]], 1, "Monte Carlo"),
        ([[8, 1, 2], [1, 8, 2]], 0, "nan"),
    ],
)
def test_p_method_names_the_test_of_ranked_tsv(build_reports, monkeypatch, table, max_slow_test_rank, expected_method):
    monkeypatch.setattr(columns, "MAX_SLOW_TEST_RANK", max_slow_test_rank)
    reports = build_reports(exact.make_records(table))
    assert str(reports["details"]["p_method"].item()) == expected_method
    assert reports["ranked"]["p_value"].isna().item() == (expected_method == "nan")


def test_rows_are_the_first_of_ranked_tsv(build_reports, monkeypatch):
    monkeypatch.setattr(details, "MAX_DETAILS_ROWS", 7)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({f"v{index}": rng.integers(0, 2 + index % 3, 80) for index in range(6)})
    reports = build_reports(frame)
    names = ["rank", "variable_a", "variable_b"]
    pd.testing.assert_frame_equal(reports["details"][names], reports["ranked"][names][:7])
    for row in reports["details"].itertuples():
        assert row.tau_b == pytest.approx(frame[row.variable_a].corr(frame[row.variable_b], "kendall"), abs=1e-11)


def test_a_report_with_no_scored_pair_has_only_the_header(build_reports):
    frame = pd.DataFrame({"early": ["u", "v", None, None] * 6, "late": [None, None, "p", "q"] * 6})
    table = build_reports(frame)["details"]
    assert (len(table), tuple(table.columns)) == (0, details.DETAILS_COLUMNS)


def test_design_based_ratios_match_svyglm(survey_project):
    script = """for (link in c("log", "logit")) {
        fit <- survey::svyglm(ill ~ ate, design, family = quasibinomial(link), epsilon = 1e-14)
        cat(sprintf("%.15g ", exp(c(coef(fit)[2], confint(fit, ddf = survey::degf(design))[2, ]))))
    }"""
    row = survey_project.read("details.tsv").iloc[0]
    assert row[RATIO_COLUMNS].tolist() == pytest.approx(run_survey_script(survey_project, script), rel=1e-6)
    assert row[["n11", "n10", "n01", "n00"]].sum() == pytest.approx(make_survey()["ill"].count())
    assert row["design_effect"] > 1
    summary = survey_project.read("summary.tsv").set_index("key")["value"]
    assert summary[["weighted", *DESIGN]].tolist() == ["1", *DESIGN.values()]


def test_design_based_mantel_haenszel_ratios_match_svycontrast(survey_project):
    script = """design <- update(design, cell = factor(paste0(c("d", "c", "b", "a")[1 + ate + 2 * ill], wave)))
    totals <- survey::svytotal(~cell, design, na.rm = TRUE)
    sum_waves <- function(term) {
        term <- paste0(term, " / (cella# + cellb# + cellc# + celld#)")
        paste0("log(", gsub("#", 0, term), " + ", gsub("#", 1, term), ")")
    }
    for (terms in list(c("cella# * (cellb# + celld#)", "cellb# * (cella# + cellc#)"),
                       c("cella# * celld#", "cellb# * cellc#"))) {
        ratio <- survey::svycontrast(totals, str2lang(paste(sum_waves(terms[1]), "-", sum_waves(terms[2]))))
        bounds <- c(0, -1, 1) * qt(0.975, survey::degf(design)) * c(survey::SE(ratio))
        cat(sprintf("%.15g ", exp(c(coef(ratio)) + bounds)))
    }"""
    row = survey_project.read("details.tsv", "by_wave").iloc[0]
    assert row[RATIO_COLUMNS].tolist() == pytest.approx(run_survey_script(survey_project, script), rel=1e-8)


def test_show_prints_labels_measures_and_weighted_percentages(survey_project, capfd):
    output = capture_show(capfd, survey_project, "main", "ill", "ate")
    assert re.match(r"rows:    ill \(Fell ill ?\[2J\)\ncolumns: ate\n", output)
    row = survey_project.read("details.tsv").iloc[0]
    for name in ("risk_ratio", "odds_ratio"):
        printed = re.search(rf"{name} +(\S+) +95% interval (\S+) to (\S+), design-based", output).groups()
        assert [*map(float, printed)] == pytest.approx(row[[name, f"{name}_low", f"{name}_high"]].tolist(), rel=5e-3)
    frame = make_survey()
    for title, axis in (("Row", "index"), ("Column", "columns")):
        expected = 100 * pd.crosstab(frame["ill"], frame["ate"], frame["w"], aggfunc="sum", normalize=axis).to_numpy()
        lines = output.partition(f"{title} percentages\n")[2].splitlines()[1:3]
        assert np.loadtxt(lines)[:, 1:3] == pytest.approx(expected, abs=0.051)


def test_show_prints_design_based_ratios_for_each_stratum(survey_project, capfd):
    script = """for (index in 0:1) {
        fit <- survey::svyglm(ill ~ ate, subset(design, wave == index), family = quasibinomial)
        cat(exp(c(coef(fit)[2], confint(fit, ddf = survey::degf(design))[2, ])), "")
    }"""
    output = capture_show(capfd, survey_project, "by_wave", "ill", "ate")
    printed = np.array(re.findall(r"(?m)^  wave = .* (\S+) \((\S+) to (\S+)\)$", output), float)
    assert printed.ravel() == pytest.approx(run_survey_script(survey_project, script), rel=5e-3)
    expected_p_value = survey_project.read("details.tsv", "by_wave").loc[0, "p_heterogeneity"]
    assert float(re.search(r"p_heterogeneity +(\S+) +Breslow", output)[1]) == pytest.approx(expected_p_value, rel=5e-3)


@pytest.mark.parametrize("names", [("ill", "ate"), ()])
def test_show_exports_weighted_cells(survey_project, capfd, names):
    cells = pd.read_csv(io.StringIO(capture_show(capfd, survey_project, "main", *names, as_tsv=True)), sep="\t")
    frame = make_survey().dropna()
    counts = pd.crosstab(frame["ill"], frame["ate"], frame["w"] / frame["w"].mean(), aggfunc="sum").to_numpy()
    expected = np.outer(counts.sum(1), counts.sum(0)) / len(frame)
    residuals = (counts - expected) / np.sqrt(expected * survey_project.read("details.tsv").loc[0, "design_effect"])
    for name, values in {"count": counts, "expected": expected, "residual": residuals}.items():
        assert cells[name].tolist() == pytest.approx(values.ravel())
