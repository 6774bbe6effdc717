"""What a job requests from a cluster, and many jobs at once."""

import os
import shutil

import numpy as np
import pandas as pd
import pytest
from support.frames import make_binary_frame, make_mixed_frame
from support.project import ROOT
from support.workflow import EVERY_RULE, count_jobs, read_files

from pairbayes.config.loading import parse_config
from pairbayes.pipeline.project import Project
from pairbayes.pipeline.resources import MAX_THREADS, estimate_memory_mb, estimate_runtime_minutes, estimate_threads
from pairbayes.pipeline.runner import build_outputs


def make_job(path, stage):
    """Return the job of `stage` for the data file `path`, with its inputs built."""
    config = parse_config({"cache_dir": path.with_suffix(".cache"), "datasets": {"d": {"path": path}}})
    project = Project(config, {})
    job = project.get_job("d", stage)
    build_outputs(project, [output for outputs in job.inputs.values() for output in outputs], 1)
    return job


def test_requests_grow_with_the_input_its_packing_and_each_retry(tmp_path):
    jobs = []
    for name, size in (("small.csv", 10), ("d.csv", 10**8), ("d.sav", 10**8), ("d.zsav", 10**8)):
        (tmp_path / name).touch()
        os.truncate(tmp_path / name, size)
        jobs.append(make_job(tmp_path / name, "ingest"))
    for estimate in (lambda job, attempt: estimate_memory_mb(job, 2, attempt), estimate_runtime_minutes):
        assert (np.diff([estimate(job, 1) for job in jobs]) > 0).all()
        assert estimate(jobs[1], 2) == pytest.approx(2 * estimate(jobs[1], 1), abs=1)


def test_a_small_file_with_many_pairs_gets_every_thread(project):
    wide, tiny = (project.write(f"{count}.csv", make_binary_frame(0, 20, count)) for count in (3000, 3))
    assert estimate_threads(make_job(project.directory / wide, "tabulate")) == MAX_THREADS
    assert estimate_threads(make_job(project.directory / tiny, "tabulate")) == 2


def test_scoring_requests_memory_for_a_large_table_in_every_thread(project):
    codes = np.random.default_rng(0).integers(1000, size=(20_000, 2))
    path = project.directory / project.write("d.csv", pd.DataFrame(codes, columns=["a", "b"]).map("L{}".format))
    job = make_job(path, "score")
    table_megabytes = 8 * 1000 * 1000 / 1e6
    assert estimate_memory_mb(job, 9, 1) - estimate_memory_mb(job, 1, 1) > 8 * 10 * table_megabytes


def test_snakemake_from_a_read_only_install_with_no_home_gives_the_local_bytes(project, tmp_path_factory):
    project.run(project.write("d.csv", make_mixed_frame(1)))
    expected = project.read_tsv_bytes()
    shutil.rmtree(project.directory / "results")

    # Laid out as the wheel is. Root may write anywhere, so the test looks for writes.
    site = tmp_path_factory.mktemp("site")
    for source, target in (("src/pairbayes", ""), ("workflow", "bundle/workflow"), ("scripts", "bundle/scripts")):
        shutil.copytree(ROOT / source, site / "pairbayes" / target, ignore=shutil.ignore_patterns("__pycache__"))
    installed = read_files(site)
    env = {name: value for name, value in os.environ.items() if name not in ("XDG_CACHE_HOME", "NUMBA_CACHE_DIR")}
    env |= {"PYTHONPATH": str(site), "PYTHONDONTWRITEBYTECODE": "1", "HOME": os.devnull}

    config = project.configure("d.csv", shards=3)
    project.call_successfully("run", config, "--cores", "3", "--max-threads", "1", env=env)
    assert project.read_tsv_bytes() == expected
    assert read_files(site) == installed
    assert any(project.directory.glob(".snakemake/cache/pairbayes/**/*.nbi"))

    with (site / "pairbayes/stats/dirichlet.py").open("a") as file:
        file.write("# edited\n")
    log = project.call_successfully("run", config, "-n", "--profile", "slurm", env=env)
    assert count_jobs(log).keys() == EVERY_RULE.keys()
