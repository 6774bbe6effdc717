"""The flags and paths that `pairbayes run` takes."""

import re

import numpy as np
import pytest
from support.exact import compute_mixture_lbf, make_records
from support.project import Project
from support.workflow import read_doc_blocks, read_files, run_shell

TABLE = [[12, 5], [4, 9]]


def test_the_documented_commands(finished):
    before, mtime = read_files(finished.get_output_path("")), finished.get_output_path("ranked.tsv").stat().st_mtime_ns
    run_shell(finished, "".join(read_doc_blocks("reproducibility.md", "sh")))
    assert finished.get_output_path("ranked.tsv").stat().st_mtime_ns != mtime
    assert read_files(finished.get_output_path("")) == before
    assert '"name": "report.html"' in (finished.directory / "run.html").read_text()


def test_odd_paths_and_labels(project):
    name = "résumé 🎲 (a+b), it's $HOME"
    data = project.write("in put/{x} <y> é.csv", make_records(TABLE).replace("r0", "<5 {n}"))
    config = {
        "output_dir": "../out put",
        "datasets": {name: {"path": f"../{data}", "variables": {"a": {"levels": ["<5 {n}", "r1", "<results>"]}}}},
    }
    project.write("my.yaml", config)
    (project.directory / "work dir").mkdir()
    for flags in ([], ["--forcerun", "report"]):
        assert "Reports: " in project.call_successfully("run", "my.yaml", "--directory", "work dir", *flags)
    assert project.read("ranked.tsv", project.directory / "out put" / name)["n"][0] == 30


def test_a_data_file_with_overrides_and_another_directory(project):
    project.write("d.csv", make_records(TABLE))
    overrides = [f"output_dir={project.directory}/results", "analyses={010: {targets: [b]}}"]
    project.call_successfully("run", "--cores", "1", "d.csv", "-d", "new/directory", "--config", *overrides)
    best = project.read("ranked.tsv", "010").iloc[0]
    assert (best["variable_a"], best["lbf"]) == ("b", pytest.approx(compute_mixture_lbf(TABLE)))


def test_another_directory_is_reported_and_cleaned_in_place_of_this_one(finished, tmp_path_factory):
    elsewhere = Project(tmp_path_factory.mktemp("elsewhere"))
    intermediate = elsewhere.write(f".pairbayes/ingest/{'0' * 16}/0.bin", "")
    config = finished.directory / finished.configure("d.csv", {"top": 1})
    assert "Reports: " in elsewhere.call_successfully("run", config, "--directory", finished.directory)
    assert (elsewhere.directory / intermediate).exists()
    assert len(list(finished.directory.glob(".pairbayes/report/*"))) == 1


@pytest.mark.parametrize("name", ["summary.tsv", "provenance.yaml"])
def test_a_file_of_the_user_is_never_replaced_by_a_report(project, name):
    path = project.write(f"results/d/{name}", "mine")
    assert f"{path} would be replaced" in project.get_refusal("run", project.write("d.csv", make_records(TABLE)))
    assert read_files(project.directory / "results") == {f"d/{name}": b"mine"}


@pytest.mark.parametrize("lost", [".pairbayes/publish/*/0.bin", "results/main/provenance.yaml"])
def test_an_earlier_report_is_recognised_by_its_manifest_or_its_provenance(finished, lost):
    next(finished.directory.glob(lost)).unlink()
    assert "Reports: " in finished.call_successfully("run", "my.yaml")


def test_a_file_of_the_user_in_the_directory_of_a_renamed_report_stays(finished):
    finished.get_output_path("").rename(finished.directory / "results/earlier")
    finished.write("results/main/summary.tsv", "my notes")
    assert "summary.tsv would be replaced" in finished.get_refusal("run", "my.yaml")
    assert finished.get_output_path("summary.tsv").read_text() == "my notes"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--profile", "slurm", "d.csv"], "Put FILE before"),
        (["d.csv", "--cores", "0"], "1 or more"),
        (["my.yaml", "--bogus"], "--bogus"),
    ],
)
def test_a_mistaken_command_line(project, arguments, message):
    project.configure("d.csv")
    done = project.call("run", *arguments)
    assert done.returncode == 2 and message in done.stdout


@pytest.mark.parametrize("flags", [["--cores", "1"], ["-j1"]])
def test_flags_limit_the_threads(project, flags):
    plan = project.call_successfully("run", project.write("d.csv", make_records(TABLE)), "-n", *flags)
    assert "rule score:" in plan
    assert not re.search(r"threads: \d", plan)  # Snakemake prints only more than one.


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--configfile", "other.yaml"], "would replace d.csv"),
        (["--config", "shard=2"], "Did you mean 'shards'?"),
        (["--config", "analyses={a"], "is not YAML"),
        (["--config", "output_dir=.", "analyses={d.csv: {}}"], "d.csv would be replaced"),
    ],
)
def test_a_mistaken_flag(project, flags, message):
    assert message in project.get_refusal("run", project.write("d.csv", make_records(TABLE)), *flags)


def test_a_second_input_of_the_same_name_gets_a_report_of_its_own(project):
    paths = [project.write(f"{wave}/d.csv", make_records(np.multiply(TABLE, wave))) for wave in (1, 2)]
    for path in (*paths, paths[1], f"./{paths[0]}"):
        project.call_successfully("run", path)
    reports = sorted(path.name for path in (project.directory / "results").iterdir())
    assert {name: project.read("ranked.tsv", name)["n"][0] for name in reports} == {"d": 30, "d_2": 60}
    config = project.write("my.yaml", {"datasets": {"d": {"path": paths[1]}}})
    assert "held the report of ./1/d.csv" in project.call_successfully("run", config)
