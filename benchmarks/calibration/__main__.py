"""Measure the error rates and the recall of pairbayes, and print one Markdown table for each study."""

import argparse
from pathlib import Path

from . import coverage, independence, levels, lineage, load, priors, rare, real, strata, surveys

STUDIES = {
    module.__name__.rpartition(".")[2]: module.run_study
    for module in (levels, strata, rare, surveys, load, lineage, real, priors, coverage, independence)
}
EXAMPLE_PATH = Path(__file__).parents[2] / "config" / "election-1996.csv"


def print_row(cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.calibration", description=__doc__)
    parser.add_argument("studies", nargs="*", choices=STUDIES, help="the studies to run (default: all)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--repeats", type=int, default=24, help="data sets for each false discovery rate")
    parser.add_argument("--csv", nargs="+", type=Path, default=[], help="more data sets for the study `real`")
    options = parser.parse_args()
    options.csv.insert(0, EXAMPLE_PATH)
    for name in options.studies or STUDIES:
        print(f"\n## {name}\n")
        for index, row in enumerate(STUDIES[name](options)):
            if index == 0:
                print_row(row)
                print_row(["---"] * len(row))
            print_row(row.values())


main()
