"""Measure a process's wall time and peak memory, and the time of each pairbayes stage."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

type Config = dict[str, Any]

STAGES = ("ingest", "tabulate", "score", "report")
CACHE_DIRECTORY = ".pairbayes"
BENCHMARK_DIRECTORY = Path(__file__).parent


class Usage(NamedTuple):
    seconds: float
    gigabytes: float  # The peak resident memory of the largest process.


def measure_command(command: Sequence[str | Path], directory: Path) -> Usage:
    """Run `command` in `directory` and return its resource usage; exit if it fails."""
    directory.mkdir(exist_ok=True)
    start = time.perf_counter()
    with (directory / "output.txt").open("w") as output:
        process = subprocess.Popen(command, cwd=directory, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed: {(directory / 'output.txt').read_text()[-1000:]}")
    return Usage(time.perf_counter() - start, usage.ru_maxrss / 1e6)


def run_pairbayes(source: str | Path, directory: Path, *flags: str) -> Usage:
    return measure_command([sys.executable, "-m", "pairbayes", "run", source, *flags], directory)


def run_snakemake(config: Config, directory: Path) -> Usage:
    """Run the workflow on `config` through the `snakemake` command."""
    directory.mkdir(exist_ok=True)
    (directory / "config.json").write_text(json.dumps(config))
    flags = ["--snakefile", BENCHMARK_DIRECTORY.parent / "Snakefile", "--cores", "all", "--configfile", "config.json"]
    return measure_command([sys.executable, "-m", "snakemake", *flags], directory)


def run_config(config: Config, directory: Path) -> Usage:
    directory.mkdir(exist_ok=True)
    (directory / "config.json").write_text(json.dumps(config))
    return run_pairbayes("config.json", directory)


def read_stage_seconds(directory: Path) -> dict[str, float]:
    """Return each stage's seconds, summed over the shard logs ("finished in 1.23 s") of the run in `directory`."""
    return {
        stage: sum(float(path.read_text().split()[-2]) for path in directory.glob(f"{CACHE_DIRECTORY}/{stage}/*/*.log"))
        for stage in STAGES
    }


def measure_cache_gigabytes(directory: Path) -> float:
    return sum(path.stat().st_size for path in directory.glob(f"{CACHE_DIRECTORY}/*/*/*.bin")) / 1e9


def write_workload(name: str, directory: Path, seed: int) -> Path:
    """Generate the workload `name` in a subprocess, since a child inherits its parent's peak memory."""
    subprocess.run(
        [sys.executable, BENCHMARK_DIRECTORY / "workloads.py", name, directory / "data.csv", str(seed)], check=True
    )
    return directory / "data.csv"


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*names: str) -> None:
    print()
    print_row(*names)
    print("|" + "---|" * len(names))
