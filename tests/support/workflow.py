"""Observing and disturbing a run of the workflow."""

import os
import re
import signal
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from support.project import PAIRBAYES, ROOT, SNAKEMAKE

RAW_SNAKEMAKE = [*SNAKEMAKE, "--snakefile", ROOT / "Snakefile", "--cores", "2", "--max-jobs-per-timespan", "100/0s"]
EVERY_RULE = {"ingest": 1, "tabulate": 1, "score": 1, "report": 1, "publish": 1}


def count_jobs(log):
    """Return how many jobs of each rule with an action Snakemake's `log` shows."""
    rules = re.findall(r"^(?:local)?rule (\w+):$", log, re.MULTILINE)
    return Counter(rule for rule in rules if not rule.endswith(("all", "default", "outputs")))


def count_local_jobs(project, config="my.yaml"):
    """Run `config` in one process, and return how many jobs of each stage wrote their log."""

    def read_log_times():
        return {(path, path.stat().st_mtime_ns) for path in project.directory.glob(".pairbayes/*/*/*.log")}

    before = read_log_times()
    project.call_successfully("run", config)
    return Counter(path.parts[-3] for path, _ in read_log_times() - before)


def read_files(directory):
    paths = filter(Path.is_file, directory.rglob("*"))
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


def read_doc_blocks(page, language):
    text = (ROOT / "docs" / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)


def run_shell(project, commands, **options):
    """Run `commands` with this interpreter's programs on the path."""
    path = f"{Path(PAIRBAYES[0]).parent}{os.pathsep}{os.environ['PATH']}"
    return project.call_successfully(commands, program=["bash", "-euc"], env=os.environ | {"PATH": path}, **options)


def make_hook_environment(**variables):
    """Return an environment in which every Python process loads tests/workflow/hook/sitecustomize.py."""
    paths = filter(None, [str(ROOT / "tests" / "workflow" / "hook"), os.environ.get("PYTHONPATH")])
    return os.environ | {"PYTHONPATH": os.pathsep.join(paths), **variables}


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class PausedRun:
    def __init__(self, process, directory):
        self.process, self._directory = process, directory
        wait_until(lambda: (directory / "reached").exists() or process.poll() is not None)
        assert process.poll() is None, self.read_output()
        self._descendants = psutil.Process(process.pid).children(recursive=True)

    def read_output(self):
        return (self._directory / "output").read_text()

    def resume(self):
        (self._directory / "resume").touch()
        return self.process.wait(120)

    def kill_all(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        wait_until(self.has_no_process)

    def has_no_process(self):
        return not any(map(_is_alive, self._descendants))


def _is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@contextmanager
def pause_run(project, path_pattern, *flags, **variables):
    """Start `pairbayes run my.yaml`, and hold it just before it makes a file that matches `path_pattern`."""
    with tempfile.TemporaryDirectory() as directory, Path(directory, "output").open("w") as output:
        process = subprocess.Popen(
            [*PAIRBAYES, "run", "my.yaml", *flags],
            cwd=project.directory,
            env=make_hook_environment(HOOK_DIRECTORY=directory, HOOK_PATH_PATTERN=path_pattern, **variables),
            stdout=output,
            stderr=output,
            start_new_session=True,
            # A background job of a shell inherits an ignored SIGINT.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        try:
            yield PausedRun(process, Path(directory))
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
