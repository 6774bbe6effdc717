"""Time a survey design against the unweighted run and against R's `svychisq`: python benchmarks/survey_design.py"""

import math
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from inputs import make_survey, write_text_dataset
from measure import print_header, print_row, run_config

RECORD_COUNT, VARIABLE_COUNT, SAMPLED_PAIRS = 100_000, 200, 5
R_LOOP = f"""
data <- read.csv(commandArgs(TRUE), na.strings = "", stringsAsFactors = TRUE)[, c(1:{SAMPLED_PAIRS + 1}, 201, 202)]
design <- survey::svydesign(~unit, weights = ~w, data = data)
test_pair <- function(index) survey::svychisq(reformulate(c("q0", paste0("q", index))), design)
cat(system.time(lapply(1:{SAMPLED_PAIRS}, test_pair))[["elapsed"]] / {SAMPLED_PAIRS})
"""


def main(directory: Path) -> None:
    frame, pair_count = make_survey(RECORD_COUNT, VARIABLE_COUNT), math.comb(VARIABLE_COUNT, 2)
    weights = np.random.default_rng(1).lognormal(size=RECORD_COUNT).round(3)
    dataset = write_text_dataset(frame.assign(w=weights, unit=np.arange(RECORD_COUNT) // 50), directory / "d.csv")
    print_header("Run", "Seconds", "GB", "Milliseconds a pair")
    for name, keys in {"unweighted": {"exclude": ["w", "unit"]}, "design": {"weight": "w", "cluster": "unit"}}.items():
        seconds, memory = run_config({"datasets": {"data": dataset | keys}}, directory / name)
        print_row(name, f"{seconds:.1f}", f"{memory:.1f}", f"{1000 * seconds / pair_count:.2f}")
    output = subprocess.check_output(["Rscript", "-e", R_LOOP, dataset["path"]], text=True)
    print_row("svychisq", "", "", f"{1000 * float(output):.0f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
