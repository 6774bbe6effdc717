"""Measure time, memory and disk use on large inputs: python benchmarks/scale.py"""

import random
import tempfile
from pathlib import Path

from measure import Config, measure_cache_gigabytes, print_header, print_row, run_config, write_workload


def write_binary_variables(directory: Path) -> Config:
    return {"datasets": {"data": {"path": str(write_workload("wide", directory, seed=0))}}}


def write_variants(directory: Path) -> Config:
    """Write 10,000 samples × 100,000 variants. Any bytes after the magic number are genotypes."""
    (directory / "study.fam").write_text(
        "".join(f"s{index} s{index} 0 0 0 {1 + index % 2}\n" for index in range(10_000))
    )
    (directory / "study.bim").write_text("".join(f"1 rs{index} 0 {index + 1} A G\n" for index in range(100_000)))
    (path := directory / "study.bed").write_bytes(b"\x6c\x1b\x01" + random.Random(0).randbytes(2_500 * 100_000))
    return {"datasets": {"data": {"path": str(path)}}, "analyses": {"main": {"targets": ["phenotype"]}}}


CASES = {
    "2,000 records × 20,000 binary variables: 200 million pairs": write_binary_variables,
    "A .bed file of 10,000 samples × 100,000 variants, against one trait": write_variants,
}

if __name__ == "__main__":
    print_header("Input", "Time", "Memory", "Intermediates")
    for name, write_input in CASES.items():
        with tempfile.TemporaryDirectory() as temporary_directory:
            directory = Path(temporary_directory)
            seconds, memory = run_config(write_input(directory), directory)
            print_row(name, f"{seconds:.0f} s", f"{memory:.1f} GB", f"{measure_cache_gigabytes(directory):.2f} GB")
