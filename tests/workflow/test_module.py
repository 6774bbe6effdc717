"""pairbayes inside another workflow."""

import os

import pandas as pd
import pytest
from support.exact import compute_mixture_lbf, compute_uniform_lbf, make_records
from support.project import EXAMPLE, SNAKEMAKE
from support.workflow import count_jobs, read_doc_blocks, run_shell

import pairbayes

CALLER = [*SNAKEMAKE, "--cores", "2", "--max-jobs-per-timespan", "100/0s"]
TWO_IMPORTS = """
import pairbayes

configfile: "config.yaml"

rule all:
    input: "results/one/ranked.tsv", "results/two/ranked.tsv"

rule copy:
    input: "source.csv"
    output: temp("made.csv")
    shell: "cp {input} {output}"

module first:
    snakefile: pairbayes.SNAKEFILE
    config: config["first"]

module second:
    snakefile: pairbayes.SNAKEFILE
    config: config["second"]

use rule * from first as first_*
use rule * from second as second_*
use rule score from second as second_score with:
    threads: 1
"""
UNZIPPING = """
import pairbayes

configfile: "my.yaml"

rule consume:
    input: "results/main/ranked.tsv"
    output: touch("done")

rule unzip:
    input: "{name}.zip"
    output: "{name}.csv"
    shell: "unzip {input}"

module pairs:
    snakefile: pairbayes.SNAKEFILE
    config: config

use rule * from pairs as pairs_*
"""
CONFIG = """
first:
  datasets: &data
    d: {path: ./made.csv, variables: {a: {recode: {r0: yes, r1: 010}, levels: [yes, 010]}}}
  analyses: {one: {}}
second:
  datasets: *data
  analyses: {two: {prior: uniform}}
"""


def test_the_documented_example(project):
    project.write("Snakefile", *read_doc_blocks("module.md", "python"))
    project.write("config.yaml", *read_doc_blocks("module.md", "yaml"))
    project.write("survey.csv", EXAMPLE.read_bytes())
    run_shell(project, *read_doc_blocks("module.md", "sh"))
    best_pairs = pd.read_csv(project.directory / "best_pairs.tsv", sep="\t")
    halves = pd.read_csv(EXAMPLE, dtype=str, keep_default_na=False).groupby("vote")
    assert list(best_pairs["lbf"]) == pytest.approx([pairbayes.scan(half)["lbf"][0] for _, half in halves])


def test_two_imports_share_an_output_dir_and_follow_a_temporary_input(project):
    project.write("Snakefile", TWO_IMPORTS)
    project.write("config.yaml", CONFIG)
    for table in ([[12, 5], [4, 9]], [[1, 8], [14, 2]]):
        project.write("source.csv", make_records(table))
        jobs = count_jobs(project.call_successfully(program=CALLER))
        assert (jobs["copy"], jobs["first_tabulate"], jobs["second_tabulate"], jobs["second_score"]) == (1, 1, 0, 1)
        assert project.read("ranked.tsv", "one")["lbf"][0] == pytest.approx(compute_mixture_lbf(table))
        assert project.read("ranked.tsv", "two")["lbf"][0] == pytest.approx(compute_uniform_lbf(table))
    assert count_jobs(project.call_successfully("--dry-run", program=CALLER)) == {}
    assert "14" in project.call_successfully("show", "results/one", "a", "b")

    project.write("config.yaml", CONFIG.replace("prior: uniform", "top: 3"))
    assert count_jobs(project.call_successfully("--dry-run", program=CALLER)) == {
        "second_report": 1,
        "second_publish": 1,
    }


@pytest.mark.parametrize(
    ("change", "message"),
    [('config: config["first"]', "two imports"), ('config: config["second"]\n    prefix: "sub"', "`prefix`")],
)
def test_imports_that_cannot_work_are_refused(project, change, message):
    project.write("Snakefile", TWO_IMPORTS.replace('config: config["second"]', change))
    project.write("config.yaml", CONFIG)
    assert message in project.get_refusal(program=CALLER)


def test_a_report_whose_input_no_rule_can_make_does_not_pass_for_current(finished):
    finished.write("Snakefile", UNZIPPING)
    assert count_jobs(finished.call_successfully(program=CALLER))["consume"] == 1
    finished.configure("mistyped.csv")
    assert "mistyped.csv: no such file" in finished.get_refusal(program=CALLER)


def test_an_edit_of_an_input_that_a_rule_could_make_counts_under_an_old_date(finished):
    finished.write("Snakefile", UNZIPPING)
    finished.call_successfully(program=CALLER)
    path = finished.directory / finished.write("d.csv", make_records([[1, 8], [14, 2]]))
    os.utime(path, (0, 0))
    finished.call_successfully(program=CALLER)
    assert finished.read("ranked.tsv")["lbf"][0] == pytest.approx(compute_mixture_lbf([[1, 8], [14, 2]]))


@pytest.mark.parametrize("section", ["config", 'config["pairbayes"]'])
def test_pathvars_move_the_results_of_a_config_section(project, section):
    project.write("d.csv", make_records([[12, 5], [4, 9]]))
    project.write("my.yaml", {"samples": ["x"], "pairbayes": {"datasets": {"main": {"path": "d.csv"}}}})
    snakefile = UNZIPPING.replace("config: config", f'config: {section}\n    pathvars: results="moved"')
    project.write("Snakefile", snakefile.replace("results/main", "moved/main").replace('configfile: "my.yaml"', ""))
    project.call_successfully("--configfile", "my.yaml", program=CALLER)
    assert (project.directory / "moved/main/ranked.tsv").exists() and not (project.directory / "results").exists()
