"""No fault leaves a partial or mixed report, and the same command then finishes."""

import errno
import os
import resource
import shutil
import signal
import subprocess

import psutil
import pytest
from support.exact import compute_mixture_lbf, make_records
from support.project import PAIRBAYES
from support.workflow import RAW_SNAKEMAKE, make_hook_environment, pause_run, read_files, wait_until

from pairbayes.report import REPORT_FILES

CHANGED_TABLE = [[30, 2], [7, 9]]
INGEST, TABULATE, SCORE, REPORT = (rf"/{stage}/\w+/0\.bin$" for stage in ("ingest", "tabulate", "score", "report"))
FIRST_RENAME, MIDDLE_RENAME = r"/earlier\.ranked\.tsv$", r"main/summary\.tsv$"
IN_BOTH_RUNNERS = pytest.mark.parametrize("flags", [[], ["--verbose"]], ids=["local", "snakemake"])


@pytest.fixture
def earlier_report(finished):
    """The files of a report whose data has changed since."""
    finished.write("d.csv", make_records(CHANGED_TABLE))
    return read_report(finished)


def read_report(project):
    return read_files(project.get_output_path(""))


def assert_current(project):
    assert project.read("ranked.tsv")["lbf"][0] == pytest.approx(compute_mixture_lbf(CHANGED_TABLE))
    assert read_report(project).keys() == set(REPORT_FILES)
    assert not list(project.directory.rglob("*.part"))


def assert_rerun_finishes(project, *flags):
    project.call_successfully("run", "my.yaml", *flags)
    assert_current(project)


@pytest.mark.parametrize(
    ("flags", "moments"),
    [([], (INGEST, TABULATE, SCORE, REPORT, FIRST_RENAME)), (["--verbose"], (SCORE, FIRST_RENAME))],
)
def test_a_kill_at_any_stage_keeps_the_earlier_report(finished, earlier_report, flags, moments):
    for moment in moments:
        with pause_run(finished, moment, *flags) as run:
            run.kill_all()
        assert read_report(finished) == earlier_report
    assert_rerun_finishes(finished, *flags)


def test_a_kill_amid_the_renames_mixes_no_reports(finished, earlier_report):
    with pause_run(finished, MIDDLE_RENAME) as run:
        run.kill_all()
    partial_report = read_report(finished)
    assert_rerun_finishes(finished)
    assert "ranked.tsv" not in partial_report
    assert partial_report.items() < read_report(finished).items()


def test_a_signal_stops_the_run_in_silence(finished, earlier_report):
    for number in (signal.SIGTERM, signal.SIGINT):
        with pause_run(finished, INGEST) as run:
            run.process.send_signal(number)
            assert run.process.wait(120) in (-number, 128 + number)
            assert run.read_output() == ""
    assert read_report(finished) == earlier_report
    assert_rerun_finishes(finished)


@IN_BOTH_RUNNERS
def test_an_interrupt_amid_the_renames_lets_them_finish(finished, earlier_report, flags):
    with pause_run(finished, MIDDLE_RENAME, *flags) as run:
        os.killpg(run.process.pid, signal.SIGINT)
        assert run.resume() != 0
        wait_until(run.has_no_process)
    assert finished.read("ranked.tsv")["lbf"][0] == pytest.approx(compute_mixture_lbf(CHANGED_TABLE))
    assert read_report(finished).keys() == set(REPORT_FILES)


def test_a_job_that_outlives_its_run_spoils_nothing(finished):
    with pause_run(finished, REPORT, "--forcerun", "report") as run:
        run.process.kill()
        finished.write("d.csv", make_records(CHANGED_TABLE))
        assert_rerun_finishes(finished)
        run.resume()
        wait_until(run.has_no_process)
    assert_current(finished)


def test_a_job_that_the_system_kills_keeps_the_earlier_report(finished):
    before = read_report(finished)
    with pause_run(finished, REPORT, "--forcerun", "report") as run:
        psutil.Process(run.process.pid).children(recursive=True)[-1].kill()
        assert run.process.wait(120) == 1
    assert read_report(finished) == before


def test_a_second_run_is_refused_and_a_dry_run_is_harmless(finished, earlier_report):
    with pause_run(finished, SCORE) as run:
        assert "another run is in progress" in finished.get_refusal("run", "my.yaml")
        assert "another run" in finished.get_refusal("--configfile", "my.yaml", program=RAW_SNAKEMAKE)
        finished.call_successfully("run", "my.yaml", "--dry-run")
        assert run.resume() == 0, run.read_output()
    assert_current(finished)


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK])
def test_a_file_system_without_locks_refuses_a_second_run_and_recovers_from_a_kill(finished, earlier_report, code):
    shutil.rmtree(finished.directory / ".pairbayes/locks")
    environment = make_hook_environment(HOOK_LOCK_ERRNO=str(code))
    with pause_run(finished, SCORE, HOOK_LOCK_ERRNO=str(code)) as run:
        assert "another run is in progress" in finished.get_refusal("run", "my.yaml", env=environment)
        run.kill_all()
    finished.call_successfully("run", "my.yaml", env=environment)
    assert_current(finished)


def test_a_run_with_another_output_dir_leaves_the_intermediates_of_a_live_run(finished, earlier_report):
    finished.write("e.csv", make_records([[1, 8], [9, 2]]))
    other = finished.write("other.yaml", {"output_dir": "elsewhere", "datasets": {"e": {"path": "e.csv"}}})
    with pause_run(finished, SCORE) as run:
        finished.call_successfully("run", other)
        assert run.resume() == 0, run.read_output()
    assert_current(finished)


@IN_BOTH_RUNNERS
def test_an_edit_of_the_input_during_the_run_is_named(finished, flags):
    before = read_report(finished)
    finished.write("d.csv", make_records([[3, 3], [4, 9]]))
    with pause_run(finished, SCORE, *flags) as run:
        finished.write("d.csv", make_records(CHANGED_TABLE))
        assert run.resume() != 0
        assert "pairbayes: error: d.csv changed during the run. Run again once it is saved.\n" in run.read_output()
    assert read_report(finished) == before
    assert_rerun_finishes(finished)


@IN_BOTH_RUNNERS
def test_a_mistake_in_the_data_keeps_the_earlier_report(finished, flags):
    before = read_report(finished)
    finished.write("d.csv", "a,b\nx,y\nx,y,z\n")
    assert "line 3" in finished.get_refusal("run", "my.yaml", *flags)
    assert read_report(finished) == before


def test_truncated_and_zeroed_intermediates_are_rebuilt_by_one_command(finished):
    before = read_report(finished)
    finished.get_output_path("ranked.tsv").unlink()
    (tables,), (codes,) = (finished.directory.glob(f".pairbayes/{stage}/*/0.bin") for stage in ("tabulate", "ingest"))
    os.truncate(tables, tables.stat().st_size // 2)
    with codes.open("r+b") as file:  # Only reading the whole array shows this.
        file.write(bytes(16))
    finished.call_successfully("run", "my.yaml")
    assert read_report(finished) == before


def test_a_staged_report_that_was_truncated_is_not_published(finished, earlier_report):
    with pause_run(finished, REPORT) as run:
        (staged,) = finished.directory.glob(".pairbayes/report/*/*/ranked.tsv")
        os.truncate(staged, 20)
        assert run.resume() == 0, run.read_output()
    assert_current(finished)


def test_a_write_that_fails_for_lack_of_space_keeps_the_earlier_report(finished, earlier_report):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(earlier_report["report.html"]) // 2,) * 2)

    assert "Free some disk space" in finished.get_refusal("run", "my.yaml", preexec_fn=limit_file_size)
    assert read_report(finished) == earlier_report
    assert_rerun_finishes(finished)


# The directory $MOUNTED moves to a small disk. Each attempt has $FREE_BYTES; the last has enough.
FILL_AND_RUN = """
cp -a . "$COPY" && cd "$COPY" && mount -t tmpfs -o size=64m tmpfs "$MOUNTED" || exit
cp -a "$ORIGINAL/$MOUNTED/." "$MOUNTED"
for free in $FREE_BYTES; do
    head -c "$free" /dev/zero > "$MOUNTED/reserve"
    cat /dev/zero > "$MOUNTED/filler" 2> /dev/null
    rm "$MOUNTED/reserve"
    "$@" 2>&1
    rm "$MOUNTED/filler"
    diff -r results "$ORIGINAL/results" || exit
done
"$@" > /dev/null && rm -r "$ORIGINAL/results" && cp -a results "$ORIGINAL"
"""


@pytest.mark.parametrize("mounted", [".pairbayes", "results"])
def test_a_full_disk_keeps_the_earlier_report(finished, earlier_report, tmp_path_factory, mounted):
    copy, unshare = tmp_path_factory.mktemp("copy"), ["env", "unshare", "--mount"]
    if subprocess.run([*unshare, "mount", "-t", "tmpfs", "tmpfs", copy], capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root")
    variables = {"COPY": str(copy), "ORIGINAL": str(finished.directory), "MOUNTED": mounted}
    environment = os.environ | variables | {"FREE_BYTES": f"0 {len(earlier_report['report.html']) // 2}"}
    program = [*unshare, "bash", "-c", FILL_AND_RUN, "bash", *PAIRBAYES]
    lines = finished.call_successfully("run", "my.yaml", program=program, env=environment).splitlines()
    assert len(lines) == 2
    assert all(line.startswith("pairbayes: error: ") and "disk space" in line for line in lines), lines
    assert_current(finished)
