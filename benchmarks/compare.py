"""Time pairbayes and other tools, with an empty cache: python benchmarks/compare.py [WORKLOAD...]

R and plink1.9 are timed if they are installed.
"""

import argparse
import csv
import math
import os
import shutil
import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path
from unittest import mock

from inputs import write_genotype_bed
from measure import (
    BENCHMARK_DIRECTORY,
    STAGES,
    measure_command,
    print_header,
    print_row,
    read_stage_seconds,
    run_config,
    run_pairbayes,
    run_snakemake,
    write_workload,
)
from workloads import WORKLOADS

EXAMPLE = BENCHMARK_DIRECTORY.parent / "config" / "election-1996.csv"
SAMPLED_COLUMNS = 10
AVX2_ENVIRONMENT = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+popcnt,+bmi,+bmi2"}


def read_top_pairs(report: Path, count: int) -> set[tuple[str, str, str]]:
    with report.open() as file:
        return {
            (row["variable_a"], row["variable_b"], row["n"])
            for row in islice(csv.DictReader(file, delimiter="\t"), count)
        }


def extrapolate_loop_time(command: list[str | Path], data: Path, pair_count: int) -> str:
    if not shutil.which(command[0]):
        return "not installed"
    result = subprocess.run([*command, data, str(SAMPLED_COLUMNS)], capture_output=True, text=True, check=True)
    seconds = float(result.stdout) * pair_count
    return f"~{seconds / 3600:,.1f} h" if seconds > 3600 else f"~{seconds / 60:.0f} min"


def compare_workload(name: str, directory: Path, seed: int, run_count: int) -> list[str]:
    """Print the comparison row of the workload `name`, and return its row of stage times."""
    data = write_workload(name, directory, seed)
    pairbayes_runs, snakemake_runs, baseline_runs = [], [], []
    for run in range(run_count):
        run_directory = directory / str(run)
        pairbayes_runs.append((run_pairbayes(data, run_directory), read_stage_seconds(run_directory)))
        snakemake_runs.append(run_snakemake({"datasets": {"data": {"path": str(data)}}}, run_directory / "snakemake"))
        baseline_runs.append(
            measure_command([sys.executable, BENCHMARK_DIRECTORY / "baseline.py", data, "baseline.tsv"], run_directory)
        )
        if not read_top_pairs(run_directory / "baseline.tsv", 5) <= read_top_pairs(
            run_directory / "results/data/ranked.tsv", 10
        ):
            sys.exit(f"{name}: the strongest pairs differ from the baseline's")
        shutil.rmtree(run_directory)
    (pairbayes_usage, stages), baseline_usage = min(pairbayes_runs, key=lambda run: run[0]), min(baseline_runs)
    workload = WORKLOADS[name]
    pair_count = math.comb(workload.column_count, 2)
    print_row(
        name,
        f"{workload.row_count:,} × {workload.column_count:,}",
        f"{baseline_usage.seconds:.1f} s, {baseline_usage.gigabytes:.1f} GB",
        *(
            f"{usage.seconds:.1f} s, {usage.gigabytes:.1f} GB: {baseline_usage.seconds / usage.seconds:.1f}×"
            for usage in (pairbayes_usage, min(snakemake_runs))
        ),
        extrapolate_loop_time(["Rscript", BENCHMARK_DIRECTORY / "loop_bayesfactor.R"], data, pair_count),
        extrapolate_loop_time([sys.executable, BENCHMARK_DIRECTORY / "loop_pandas.py"], data, pair_count),
    )
    return [name, *(f"{seconds:.1f}" for seconds in (*stages.values(), pairbayes_usage.seconds - sum(stages.values())))]


def compare_with_plink(directory: Path, run_count: int) -> None:
    """Time all pairs of a .bed file with the shape of `genotype`, also with Numba held to AVX2."""
    shape = WORKLOADS["genotype"]
    dataset = write_genotype_bed(directory / "study.bed", shape.row_count, shape.column_count)
    config = {"datasets": {"data": dataset}, "analyses": {"main": {"top": 10_000}}}
    command = ["plink1.9", "--bfile", "study", "--fast-epistasis", "boost", "--allow-no-sex", "--threads"]
    seconds: dict[str, list[float]] = {"plink1.9": [], "pairbayes": [], "pairbayes, AVX2": []}
    for run in range(run_count + 1):  # The first run compiles for AVX2.
        seconds["plink1.9"].append(measure_command([*command, str(os.cpu_count())], directory).seconds)
        seconds["pairbayes"].append(run_config(config, directory / f"native{run}").seconds)
        with mock.patch.dict(os.environ, AVX2_ENVIRONMENT):
            seconds["pairbayes, AVX2"].append(run_config(config, directory / f"avx2{run}").seconds)
    print_header("All pairs of a .bed file", "Seconds")
    for name, durations in seconds.items():
        print_row(name, f"{min(durations):.1f}")


def time_example(directory: Path, run_count: int) -> None:
    (directory / "Snakefile").write_text('rule one:\n    output: "done"\n    shell: "touch {output}"\n')
    snakemake_command = [sys.executable, "-m", "snakemake", "--cores", "all", "--snakefile", directory / "Snakefile"]
    os.environ["NUMBA_CACHE_DIR"] = str(directory / "compiled")
    seconds = {
        "first run after an install": run_pairbayes(EXAMPLE, directory / "first").seconds,
        "later runs": min(run_pairbayes(EXAMPLE, directory / f"pairbayes{run}").seconds for run in range(run_count)),
        "nothing changed": run_pairbayes(EXAMPLE, directory / "first").seconds,
        "a Snakemake workflow of one `touch`": min(
            measure_command(snakemake_command, directory / f"snakemake{run}").seconds for run in range(run_count)
        ),
    }
    print_header("The example, 944 × 10", "Seconds")
    for case, duration in seconds.items():
        print_row(case, f"{duration:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=["survey", "tall", "binary", "genotype"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--runs", type=int, default=2, help="repetitions; the fastest is reported")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        time_example(directory, arguments.runs)
        loops = "R loop, extrapolated", "pandas loop, extrapolated"
        print_header("Workload", "Records × variables", "NumPy baseline", "`pairbayes run`", "`snakemake`", *loops)
        stage_rows = [compare_workload(name, directory, arguments.seed, arguments.runs) for name in arguments.workloads]
        print_header("Seconds", *STAGES, "Start-up and publishing")
        for row in stage_rows:
            print_row(*row)
        if "genotype" in arguments.workloads and shutil.which("plink1.9"):
            compare_with_plink(directory, arguments.runs)


if __name__ == "__main__":
    main()
