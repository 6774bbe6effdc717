"""A change reruns what depends on it, and nothing else."""

import hashlib
import os
import shutil
import time
from pathlib import Path

import pytest
import yaml
from support.exact import compute_mixture_lbf, compute_uniform_lbf, make_records
from support.workflow import EVERY_RULE, count_jobs, count_local_jobs, read_files

from pairbayes.store import digests

FIRST, SECOND = [[12, 5], [4, 9]], [[5, 12], [4, 9]]


def plan_jobs(project, *flags):
    return count_jobs(project.call_successfully("run", "my.yaml", "--dry-run", *flags))


def run_snakemake_jobs(project, *flags):
    return count_jobs(project.call_successfully("run", "my.yaml", "--verbose", *flags))


def read_lbf(project, analysis="main"):
    return pytest.approx(project.read("ranked.tsv", analysis)["lbf"][0])


def test_no_change_means_no_work_even_with_a_touched_input_and_lost_metadata(finished):
    (finished.directory / "d.csv").touch()
    assert count_local_jobs(finished) == run_snakemake_jobs(finished) == {}


@pytest.mark.parametrize(
    ("analysis", "rules"),
    [
        ({"top": 5, "prior_probability": 0.1}, {"report", "publish"}),
        ({"prior": "uniform"}, {"score", "report", "publish"}),
        ({"targets": ["b"]}, {"tabulate", "score", "report", "publish"}),
    ],
)
def test_a_setting_reruns_from_its_own_stage(finished, analysis, rules):
    finished.configure("d.csv", analysis)
    assert set(plan_jobs(finished)) == set(count_local_jobs(finished)) == rules
    assert plan_jobs(finished) == {}


def test_new_analyses_share_the_tables_and_leave_the_old_one_alone(finished):
    mtime = finished.get_output_path("ranked.tsv").stat().st_mtime_ns
    analyses = {"main": {}, "flat": {"prior": "uniform"}, "flat and short": {"prior": "uniform", "top": 1}}
    finished.configure("d.csv", analyses=analyses)
    assert count_local_jobs(finished) == {"score": 1, "report": 2, "publish": 2}
    assert finished.get_output_path("ranked.tsv").stat().st_mtime_ns == mtime
    assert read_lbf(finished, "flat and short") == compute_uniform_lbf(FIRST)


def test_new_content_under_the_old_date_and_size_survives_a_dry_run_and_a_touch(finished):
    data = finished.directory / "d.csv"
    before, files = data.stat(), read_files(finished.directory / "results")
    finished.write("d.csv", make_records(SECOND))
    os.utime(data, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert data.stat().st_size == before.st_size

    assert plan_jobs(finished) == EVERY_RULE
    assert read_files(finished.directory / "results").keys() == files.keys()
    assert "Reports:" not in finished.call_successfully("run", "my.yaml", "--touch")
    assert run_snakemake_jobs(finished) == EVERY_RULE
    assert read_lbf(finished) == compute_mixture_lbf(SECOND)


def test_a_return_to_earlier_settings_with_only_the_report_as_target(finished):
    first = read_files(finished.directory / "results" / "main")
    for analysis, expected in (({"prior": "uniform"}, compute_uniform_lbf(FIRST)), ({}, compute_mixture_lbf(FIRST))):
        shutil.rmtree(finished.directory / ".snakemake", ignore_errors=True)
        finished.configure("d.csv", analysis)
        assert set(run_snakemake_jobs(finished, "results/main/ranked.tsv")) == {"score", "report", "publish"}
        assert read_lbf(finished) == expected
        assert len(list(finished.directory.glob(".pairbayes/score/*"))) == 1
    assert read_files(finished.directory / "results" / "main") == first


def test_dates_in_the_future_hide_nothing_and_stop_nothing(finished):
    finished.write("d.csv", make_records(SECOND))
    for path in (finished.directory / "d.csv", *finished.get_output_path("").iterdir()):
        os.utime(path, (time.time() + 86_400,) * 2)
    run_snakemake_jobs(finished)
    assert read_lbf(finished) == compute_mixture_lbf(SECOND)


def test_an_edited_report_is_written_again(finished):
    path = finished.get_output_path("ranked.tsv")
    path.write_text(path.read_text().replace("30", "31"))
    assert plan_jobs(finished) == {"report": 1, "publish": 1}


def test_an_unchanged_input_is_not_read_again(tmp_path, monkeypatch):
    path, expected = tmp_path / "d.csv", hashlib.sha256(b"a,b\n").hexdigest()
    path.write_text("a,b\n")
    (tmp_path / "digests").mkdir()
    assert digests.compute_digest(str(path), tmp_path) == expected
    monkeypatch.setattr(digests, "_known_digests", {})
    monkeypatch.setattr(hashlib, "file_digest", lambda *_: pytest.fail("read again"))
    assert digests.compute_digest(str(path), tmp_path) == expected


def test_provenance_from_other_versions_says_so(finished):
    path = finished.get_output_path("provenance.yaml")
    assert "other versions" not in finished.call_successfully("run", path)
    content = yaml.safe_load(path.read_text())
    content["versions"]["numpy"] = "1.26.4"
    assert "other versions (numpy 1.26.4)" in finished.call_successfully("run", finished.write("old.yaml", content))


def test_provenance_repeats_the_run_and_refuses_other_data(finished):
    report = read_files(finished.get_output_path(""))
    provenance, content = yaml.safe_load(report["provenance.yaml"]), (finished.directory / "d.csv").read_bytes()
    assert provenance["inputs"] == {"d.csv": {"sha256": hashlib.sha256(content).hexdigest()}}
    assert provenance["config"]["analyses"]["main"]["top"] == 1_000_000
    assert {"pairbayes", "source_sha256", "numpy", "snakemake"} <= provenance["versions"].keys()

    data = Path(finished.write("elsewhere/d.csv", make_records(FIRST)))
    finished.call_successfully("run", "results/main/provenance.yaml", "--directory", data.parent)
    assert read_files(finished.directory / "elsewhere/results/main") == report
    finished.write("d.csv", make_records(SECOND))
    assert "d.csv has changed since" in finished.get_refusal("run", "results/main/provenance.yaml")


def test_a_report_that_would_be_made_from_itself_is_refused(finished):
    finished.configure("results/main/variables.tsv")
    assert "would replace its own input" in finished.get_refusal("run", "my.yaml")


def test_an_edited_provenance_is_explained(finished):
    path = finished.get_output_path("provenance.yaml")
    path.write_text(path.read_text().replace(" sha256:", " sha:"))
    for command in (["run", path], ["show", path.parent, "a", "b"]):
        assert "inputs.d.csv: unknown key 'sha'" in finished.get_refusal(*command)


def test_two_configs_share_an_output_dir_and_a_changing_file(finished):
    other = finished.write("other.yaml", {"datasets": {"data": {"path": "d.csv"}}, "analyses": {"other": {"top": 1}}})
    assert count_local_jobs(finished, other) == {"report": 1, "publish": 1}
    finished.write("d.csv", make_records(SECOND))
    finished.call_successfully("run", other)
    assert run_snakemake_jobs(finished) == {"report": 1, "publish": 1}
    assert [read_lbf(finished), read_lbf(finished, "other")] == [compute_mixture_lbf(SECOND)] * 2


def test_provenance_of_the_first_release_keeps_every_row_of_a_maf(project):
    rows = [f"{'AB'[index % 2]}\tSilent\ts{index}" for index in range(12)]
    project.write("d.maf", "\n".join(["Hugo_Symbol\tVariant_Classification\tTumor_Sample_Barcode", *rows]))
    dataset = {"path": "d.maf", "layout": "long", "id": "Tumor_Sample_Barcode", "item": "Hugo_Symbol"}
    config = {"datasets": {"d": dataset}, "analyses": {"main": {"prior": "uniform"}}}
    project.write("old.yaml", {"config": config, "inputs": {}, "versions": {"pairbayes": "0.1.0"}})
    project.call_successfully("run", "old.yaml")
    assert read_lbf(project) == compute_uniform_lbf([[0, 6], [6, 0]])
