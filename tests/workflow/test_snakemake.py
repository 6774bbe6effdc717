"""The workflow under Snakemake itself, and the conventions of its catalog."""

import inspect
import shutil
import tomllib

import pytest
import yaml
from snakemake.api import Workflow
from snakemake.dag import DAG
from support.exact import compute_mixture_lbf, make_records
from support.project import ROOT, SNAKEMAKE
from support.workflow import RAW_SNAKEMAKE, count_jobs


@pytest.fixture
def checkout(project):
    shutil.copytree(ROOT / "config", project.directory / "config")
    return project


def test_the_example_passes_the_lint_and_has_a_complete_dry_run_that_writes_nothing(checkout):
    assert "good condition" in checkout.call_successfully("--lint", program=RAW_SNAKEMAKE)
    jobs = count_jobs(checkout.call_successfully("--dry-run", "--config", "shards=3", program=RAW_SNAKEMAKE))
    assert jobs == {"ingest": 1, "tabulate": 6, "score": 6, "report": 2, "publish": 2}
    assert not (checkout.directory / "results").exists()


def test_the_workflow_directory_alone_finds_the_example(checkout):
    plan = checkout.call_successfully("--snakefile", ROOT / "workflow/Snakefile", "--dry-run", program=SNAKEMAKE)
    assert count_jobs(plan)["publish"] == 2


def test_a_config_file_is_read_as_typed_and_without_the_example(checkout):
    table = [[12, 5], [4, 9]]
    checkout.write("d.csv", make_records(table).replace("r0", "NO").replace("r1", "010"))
    checkout.write("my.yaml", "datasets:\n  d: {path: d.csv, variables: {a: {levels: [NO, 010]}}}")
    checkout.call_successfully("--configfile", "my.yaml", "--config", "shards=2", program=RAW_SNAKEMAKE)
    assert {path.name for path in (checkout.directory / "results").iterdir()} == {"d"}
    assert checkout.read("ranked.tsv", "d")["lbf"][0] == pytest.approx(compute_mixture_lbf(table))
    for rule in ("ingest", "tabulate", "score", "report", "publish"):
        (directory,) = checkout.directory.glob(f".pairbayes/{rule}/*")
        assert "finished" in (directory / "0.log").read_text()
        assert "max_rss" in (directory / "0.benchmark.tsv").read_text()


@pytest.mark.parametrize(
    ("dataset", "message"),
    [({"pth": "d.csv"}, "Did you mean 'path'?"), ("e.csv", "e.csv: no such file"), ("d.csv", "line 3")],
)
def test_a_mistake_gives_one_line_and_no_traceback(project, dataset, message):
    project.write("d.csv", "a,b\nx,y\nx,y,z\n")
    assert message in project.get_refusal("--configfile", project.configure(dataset), program=RAW_SNAKEMAKE)


def test_a_deleted_input_does_not_pass_for_unchanged(finished):
    (finished.directory / "d.csv").unlink()
    assert "d.csv: no such file" in finished.get_refusal("--configfile", "my.yaml", program=RAW_SNAKEMAKE)


def test_summary_and_touch_show_no_missing_file(finished):
    flags = ["--configfile", "my.yaml"]
    rows = [
        line.split("\t") for line in finished.call_successfully(*flags, "--summary", program=RAW_SNAKEMAKE).splitlines()
    ]
    assert {tuple(row[-2:]) for row in rows if row[0].startswith((".pairbayes", "results"))} == {("ok", "no update")}
    assert "not touched" not in finished.call_successfully(*flags, "--touch", "--forceall", program=RAW_SNAKEMAKE)


def test_a_cluster_with_no_shared_file_system_is_refused(finished):
    flags = ["--configfile", "my.yaml", "--dry-run", "--shared-fs-usage", "persistence", "sources"]
    assert "shared file system" in finished.get_refusal(*flags, program=RAW_SNAKEMAKE)


def test_snakemake_still_has_what_the_adapter_uses():
    """If this fails, Snakemake has changed: update pipeline/snakemake_adapter.py."""
    assert "forcefiles" in inspect.signature(DAG).parameters
    assert "self.forcefiles" in inspect.getsource(DAG.update_needrun)
    for name in ("dag", "dryrun", "executor_plugin", "is_main_process", "modifier", "pathvars", "rules"):
        assert hasattr(Workflow, name), name


def test_the_environment_file_has_the_libraries_of_the_package():
    *from_conda, from_pip = yaml.safe_load((ROOT / "workflow/envs/pairbayes.yaml").read_text())["dependencies"]
    package = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert f"python{package['requires-python']}" in from_conda
    assert from_pip["pip"] == [name for name in package["dependencies"] if not name.startswith("snakemake")]


def test_the_catalog_finds_its_files():
    usage = yaml.safe_load((ROOT / ".snakemake-workflow-catalog.yml").read_text())["usage"]
    assert usage["report"]
    for name in ("workflow/Snakefile", "config/README.md", "workflow/schemas/config.schema.yaml"):
        assert (ROOT / name).is_file()
