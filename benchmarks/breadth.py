"""Time the formats, layouts and options through the command, `snakemake` and `scan`, at two sizes.

python benchmarks/breadth.py [CASE...]
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from calibration.trees import draw_pangenome, draw_tree
from inputs import INPUTS, make_survey, write_text_dataset
from measure import Config, print_header, print_row, run_config, run_snakemake

import pairbayes

SCALES = (1, 10)
# These inputs use `targets`, so that the reader dominates the time.
TARGETS = {
    "many_columns": "rs0",
    "bed": "phenotype",
    "vcf": "rs0",
    "rtab": "group_0",
    "roary": "group_0",
    "long_rare_items": "g0",
}


def write_binary_pairs(directory: Path, scale: int) -> Config:
    """Write 5,000 records of binary variables that form 100,000 × `scale` pairs."""
    rng, columns = np.random.default_rng(0), round((200_000 * scale) ** 0.5)
    ones = rng.random((5_000, columns)) < rng.uniform(0.1, 0.9, columns)
    frame = pd.DataFrame(ones.astype(np.uint8)).add_prefix("v")
    frame.insert(0, "site", [f"site {index}" for index in rng.integers(100, size=len(frame))])
    frame.insert(0, "wave", pd.array(rng.choice([1, 2, 3, None], len(frame)), "Int8"))
    return write_text_dataset(frame, directory / "pairs.csv")


def write_scales(directory: Path, scale: int) -> Config:
    """Write 5,000 × `scale` records of an age and 100 ordered items in ten scales, which give many findings."""
    rng, record_count = np.random.default_rng(0), 5_000 * scale
    scores = rng.normal(size=(record_count, 10)).repeat(10, axis=1) + rng.normal(size=(record_count, 100))
    frame = pd.DataFrame(np.digitize(scores, [-1.5, -0.5, 0.5, 1.5])).add_prefix("q")
    return write_text_dataset(frame.assign(age=rng.uniform(18, 90, record_count).round(2)), directory / "scales.csv")


def write_design(directory: Path, scale: int) -> Config:
    """Write 10,000 × `scale` weighted records of 100 variables, in clusters of 50."""
    frame, rng = make_survey(10_000 * scale, 100), np.random.default_rng(1)
    frame = frame.assign(w=rng.lognormal(size=len(frame)).round(3), unit=np.arange(len(frame)) // 50)
    return write_text_dataset(frame, directory / "design.csv", weight="w", cluster="unit")


def write_tree(directory: Path, scale: int) -> Config:
    """Write 2,000 × `scale` genes of 1,000 isolates, and core.nwk."""
    tree = draw_tree(1_000, rng := np.random.default_rng(0))
    (directory / "core.nwk").write_text(tree.format_newick())
    frame = pd.DataFrame(draw_pangenome(tree, 2_000 * scale, 5, rng), tree.tip_names).add_prefix("g")
    return write_text_dataset(frame.reset_index(names="isolate"), directory / "genes.csv", id="isolate")


OPTIONS: dict[str, Config] = {
    "defaults": {},
    "100 strata": {"strata": ["site"]},
    "where, listwise": {"where": {"wave": [2, 3]}, "missing": "listwise"},
    "hypergeometric": {"prior": {"type": "uniform", "concentration": 1.5, "sampling": "hypergeometric"}},
    "one-sided": {"alternative": "positive"},
}
CASES: dict[str, tuple[Callable[[Path, int], Config], Config]] = {
    **{name: (writer, {"targets": TARGETS[name]} if name in TARGETS else {}) for name, writer in INPUTS.items()},
    "long_rare_items, all pairs": (INPUTS["long_rare_items"], {}),
    **{name: (write_binary_pairs, options) for name, options in OPTIONS.items()},
    "trend, details and findings": (write_scales, {}),
    "match_on": (write_scales, {"match_on": "age", "targets": "q0"}),
    "design": (write_design, {}),
    "tree": (write_tree, {"tree": "core.nwk", "targets": "g0"}),
}


def time_scan(dataset: Config, analysis: Config) -> float | None:
    """Return the seconds that `scan` takes on `dataset`, or None if it is not a rectangular text file."""
    path, keys = Path(dataset["path"]), {key: value for key, value in dataset.items() if key != "path"}
    if path.suffix not in (".csv", ".Rtab") or keys.get("layout") == "baskets":
        return None
    frame = pd.read_csv(path, sep="," if path.suffix == ".csv" else "\t", low_memory=False)
    start = time.perf_counter()
    pairbayes.scan(frame, **keys, **analysis)
    return time.perf_counter() - start


def time_case(name: str, scale: int, directory: Path) -> list[float | None]:
    """Return the seconds of the command, of `snakemake` and of `scan`."""
    writer, analysis = CASES[name]
    dataset = writer(directory, scale)
    if "tree" in analysis:
        analysis = analysis | {"tree": str(directory / analysis["tree"])}
    config = {"datasets": {"data": dataset}, "analyses": {"main": analysis}}
    usages = run_config(config, directory / "command"), run_snakemake(config, directory / "snakemake")
    return [*(usage.seconds for usage in usages), time_scan(dataset, analysis)]


def main(names: list[str]) -> None:
    pairbayes.scan(pd.DataFrame({"a": list("xxyy"), "b": list("xyxy")}))  # Loads the kernels.
    print_header("Case", "Command", "`snakemake`", "`scan`")
    for name in names:
        times = []
        for scale in SCALES:
            with tempfile.TemporaryDirectory() as directory:
                times.append(time_case(name, scale, Path(directory)))
        print_row(name, *(f"{small:.1f} / {large:.1f}" if small else "" for small, large in zip(*times, strict=True)))


if __name__ == "__main__":
    main(sys.argv[1:] or list(CASES))
