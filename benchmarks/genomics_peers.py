"""Run Scoary and plink 1.9 beside pairbayes on the same files, and print their top hits' agreement and their times.

python benchmarks/genomics_peers.py [--scale 1] [--seed 0]

It needs Debian's scoary, python3-ete3 (with which Scoary reads a tree) and plink1.9. Every program gets one core.
"""

import argparse
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import yaml
from bed_reader import to_bed
from calibration.trees import draw_pangenome, draw_tree
from measure import measure_command, print_header, print_row, run_pairbayes

CAUSAL_COUNT = 5
SCOARY_EXAMPLE_DIRECTORY = Path("/usr/lib/python3/dist-packages/scoary/exampledata")
ROARY_COLUMNS = [
    "Non-unique Gene name",
    "Annotation",
    "No. isolates",
    "No. sequences",
    "Avg sequences per isolate",
    "Genome Fragment",
    "Order within Fragment",
    "Accessory Fragment",
    "Accessory Order with Fragment",
    "QC",
    "Min group size nuc",
    "Max group size nuc",
    "Avg group size nuc",
]


class Pangenome(NamedTuple):
    label: str
    genes: Path
    traits: Path
    tree: Path
    trait: str
    causal_names: set[str]


class Result(NamedTuple):
    ranking: list[str]  # The strongest association first.
    seconds: float


def write_pangenome(directory: Path, tip_count: int, gene_count: int, rng: np.random.Generator) -> Pangenome:
    """Write genes in Roary's format, a trait and their tree."""
    tree = draw_tree(tip_count, rng)
    states = draw_pangenome(tree, gene_count, CAUSAL_COUNT, rng)
    names = [f"group_{index}" for index in range(gene_count)]
    cells = pd.DataFrame(np.where(states[:, 1:].T, "locus", ""), pd.Index(names, name="Gene"), tree.tip_names)
    paths = [directory / name for name in ("gene_presence_absence.csv", "traits.csv", "core.nwk")]
    pd.DataFrame("", cells.index, ROARY_COLUMNS).join(cells).sample(frac=1, random_state=rng).to_csv(paths[0])
    pd.DataFrame({"resistant": states[:, 0]}, tree.tip_names).to_csv(paths[1])
    paths[2].write_text(tree.format_newick())
    return Pangenome(f"{tip_count:,} isolates × {gene_count:,} genes", *paths, "resistant", set(names[:CAUSAL_COUNT]))


def write_genotypes(path: Path, sample_count: int, variant_count: int, rng: np.random.Generator) -> set[str]:
    """Write a case-control study to the .bed file `path`, and return the names of its causal variants."""
    frequencies = rng.uniform(0.05, 0.5, (variant_count, 1))
    thresholds = (256 * frequencies).astype(np.uint8)
    genotypes = sum(
        (rng.integers(256, size=(variant_count, sample_count), dtype=np.uint8) < thresholds).view(np.int8)
        for _ in range(2)
    )
    causal = rng.choice(variant_count, CAUSAL_COUNT, replace=False)
    liability = 0.4 * genotypes[causal].sum(axis=0) + rng.standard_normal(sample_count)
    names = np.array([f"rs{index}" for index in range(variant_count)])
    properties = {
        "iid": [f"s{index}" for index in range(sample_count)],
        "pheno": 1 + (liability > np.median(liability)),
        "sid": names,
        "chromosome": ["1"] * variant_count,
        "bp_position": np.arange(1, variant_count + 1),
    }
    to_bed(path, genotypes.T, properties)
    return set(names[causal])


def rank_with_pairbayes(datasets: dict, analysis: dict, directory: Path) -> Result:
    """Run `analysis` on the dataset named `main` in the new `directory`."""
    directory.mkdir()
    config = {"datasets": datasets, "analyses": {"main": {"dataset": "main", **analysis}}}
    (directory / "config.yaml").write_text(yaml.safe_dump(config))
    usage = run_pairbayes("config.yaml", directory, "--cores", "1")
    report = pd.read_csv(directory / "results/main/ranked.tsv", sep="\t", usecols=["variable_b"])
    return Result(report["variable_b"].tolist(), usage.seconds)


def rank_with_scoary(pangenome: Pangenome, use_tree: bool, directory: Path) -> Result:
    """With the tree, rank by the worst pairwise p-value, then the best. Scoary keeps Fisher's p ≤ 0.05."""
    flags = ["-n", pangenome.tree] if use_tree else ["--no_pairwise"]
    usage = measure_command(["scoary", "-g", pangenome.genes, "-t", pangenome.traits, "--no-time", *flags], directory)
    report = pd.read_csv(directory / f"{pangenome.trait}.results.csv")
    keys = ["Worst_pairwise_comp_p", "Best_pairwise_comp_p", "Naive_p"] if use_tree else ["Naive_p"]
    return Result(report.sort_values(keys)["Gene"].tolist(), usage.seconds)


def rank_with_plink(path: Path, directory: Path) -> Result:
    """Rank by the Cochran–Armitage trend statistic of `--model`."""
    command = ["plink1.9", "--bfile", path.with_suffix(""), "--model", "--allow-no-sex", "--threads", "1"]
    usage = measure_command([*command, "--memory", "1000"], directory)
    report = pd.read_csv(directory / "plink.model", sep=r"\s+").query("TEST == 'TREND'")
    return Result(report.sort_values("CHISQ", ascending=False)["SNP"].tolist(), usage.seconds)


def print_comparison(label: str, peer_name: str, own: Result, peer: Result, causal_names: set[str]) -> None:
    own_top, peer_top = (set(result.ranking[:CAUSAL_COUNT]) for result in (own, peer))
    print_row(
        label,
        peer_name,
        f"{own.ranking[0]} / {peer.ranking[0]}",
        len(own_top & peer_top),
        f"{len(own_top & causal_names)} / {len(peer_top & causal_names)}" if causal_names else "–",
        f"{own.seconds:.1f} / {peer.seconds:.1f}",
    )


def compare_with_scoary(pangenome: Pangenome, directory: Path) -> None:
    directory.mkdir()
    datasets = {"main": {"path": str(pangenome.genes), "join": ["traits"]}, "traits": {"path": str(pangenome.traits)}}
    trait_names = set(pd.read_csv(pangenome.traits, nrows=0))
    for use_tree in (False, True):
        analysis = {"targets": [pangenome.trait], "tree": str(pangenome.tree) if use_tree else None}
        own = rank_with_pairbayes(datasets, analysis, directory / f"pairbayes-{use_tree}")
        own = own._replace(ranking=[name for name in own.ranking if name not in trait_names])
        peer = rank_with_scoary(pangenome, use_tree, directory / f"scoary-{use_tree}")
        print_comparison(pangenome.label + ", tree" * use_tree, "Scoary", own, peer, pangenome.causal_names)


def compare_with_plink(sample_count: int, variant_count: int, rng: np.random.Generator, directory: Path) -> None:
    causal_names = write_genotypes(path := directory / "study.bed", sample_count, variant_count, rng)
    own = rank_with_pairbayes({"main": {"path": str(path)}}, {"targets": ["phenotype"]}, directory / "pairbayes")
    peer = rank_with_plink(path, directory / "plink")
    print_comparison(f"{sample_count:,} samples × {variant_count:,} variants", "plink", own, peer, causal_names)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--scale", type=float, default=1, help="a factor on the numbers of genes and variants")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    example_names = ("Gene_presence_absence.csv", "Tetracycline_resistance.csv", "ExampleTree.nwk")
    example_paths = (SCOARY_EXAMPLE_DIRECTORY / name for name in example_names)
    print("Cells give pairbayes / the peer.")
    print_header("Input", "Peer", "Top hit", f"Shared of the top {CAUSAL_COUNT}", "Causal among them", "Seconds")
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        example = Pangenome("Scoary's example", *example_paths, "Tetracycline_resistance", set())
        compare_with_scoary(example, directory / "example")
        compare_with_scoary(write_pangenome(directory, 500, round(4_000 * options.scale), rng), directory / "simulated")
        compare_with_plink(10_000, round(20_000 * options.scale), rng, directory)


if __name__ == "__main__":
    main()
