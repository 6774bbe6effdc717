"""On real SLURM. Run with: .ci/with-slurm pytest tests/workflow/test_slurm.py"""

import os
import re
import shutil
import signal
import subprocess

import pytest
from support.frames import make_mixed_frame
from support.project import ROOT
from support.workflow import pause_run, read_doc_blocks, read_files, run_shell, wait_until

pytestmark = pytest.mark.skipif("PAIRBAYES_TEST_SLURM" not in os.environ, reason="needs .ci/with-slurm")

# That cluster has no accounting, and no other user to spare.
POLLING = "--slurm-status-command squeue --slurm-init-seconds-before-status-checks 4 --seconds-between-status-checks 4"
ON_SLURM = ["--profile", "slurm", *POLLING.split()]


def list_slurm_jobs(project):
    """Return the state, threads and memory of each job that was submitted from the project."""
    queue = subprocess.check_output(["squeue", "--noheader", "--states=all", "--format=%Z|%T|%C|%m"], text=True)
    rows = (line.split("|") for line in queue.splitlines())
    return [row[1:] for row in rows if row[0] == str(project.directory)]


def test_the_documented_run_gives_the_bytes_of_a_local_one(project):
    project.write("survey.csv", make_mixed_frame(2, columns=30))
    project.write("my.yaml", *read_doc_blocks("cluster.md", "yaml"))
    project.call_successfully("run", "my.yaml", "--config", "shards=1", "--cores", "1")
    local = project.read_tsv_bytes("survey")
    for name in ("results", ".pairbayes"):
        shutil.rmtree(project.directory / name)

    (command,) = read_doc_blocks("cluster.md", "sh")
    settings = re.findall(
        r"\| `(--(?:jobs|max-threads|set-resources|latency-wait) .*?)` \|", (ROOT / "docs/cluster.md").read_text()
    )
    run_shell(project, " ".join([command.strip(), *settings, POLLING]))
    assert project.read_tsv_bytes("survey") == local
    jobs = list_slurm_jobs(project)
    assert [job[:2] for job in jobs] == [["COMPLETED", "2"]] * 8
    assert "6000M" in [memory for *_, memory in jobs]


def test_a_mistake_is_retried_with_more_memory_and_reaches_the_terminal(finished):
    before = read_files(finished.get_output_path(""))
    finished.write("d.csv", "a,b\nx,y\nx,y,z\n")
    done = finished.call("run", "my.yaml", *ON_SLURM, "--retries", "1")
    messages = [line for line in done.stdout.splitlines() if line.startswith("pairbayes: error: ")]
    assert done.returncode and "Traceback" not in done.stdout
    assert {"line 3" in message for message in messages} == {True}  # Each log of each attempt has it.
    assert read_files(finished.get_output_path("")) == before
    assert sorted(memory for *_, memory in list_slurm_jobs(finished)) == ["1000M", "2000M"]


def test_an_interrupt_cancels_the_jobs(finished):
    with pause_run(finished, r"\.bin$", *ON_SLURM, "--forceall") as run:
        run.process.send_signal(signal.SIGINT)
        run.process.wait(120)
        assert [state for state, *_ in list_slurm_jobs(finished)] in (["COMPLETING"], ["CANCELLED"])


def test_the_same_command_finishes_after_a_kill_that_leaves_a_job_on_the_cluster(finished):
    before, flags = read_files(finished.get_output_path("")), [*ON_SLURM, "--forcerun", "report"]
    with pause_run(finished, r"\.bin$", *flags) as run:
        run.kill_all()
        finished.call_successfully("run", "my.yaml", *flags)
        assert sorted(state for state, *_ in list_slurm_jobs(finished)) == ["COMPLETED", "RUNNING"]
        run.resume()
        wait_until(lambda: "RUNNING" not in [state for state, *_ in list_slurm_jobs(finished)])
    assert read_files(finished.get_output_path("")) == before
