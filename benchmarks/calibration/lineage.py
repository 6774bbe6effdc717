"""Related isolates, analysed with `tree` and without it."""

import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import pairbayes

from .data import create_rng
from .discoveries import format_mean, get_variable_indices, scan_discoveries
from .trees import draw_pangenome, draw_tree

CAUSAL_COUNT = 5


class Pangenome(NamedTuple):
    tip_count: int
    gene_count: int
    all_pairs: bool
    with_lengths: bool = True

    def format_label(self):
        pairs = "all pairs" if self.all_pairs else "one trait"
        return f"{self.tip_count:,} × {self.gene_count}, {pairs}" + ", no lengths" * (not self.with_lengths)


PANGENOMES = [
    *(Pangenome(300, 250, all_pairs, lengths) for lengths in (True, False) for all_pairs in (False, True)),
    Pangenome(3_000, 250, all_pairs=False),
    Pangenome(3_000, 60, all_pairs=True),
    Pangenome(3_000, 60, all_pairs=True, with_lengths=False),
]


def draw_frame(pangenome, causal_count, rng, tree_path):
    """Write a tree to `tree_path`, and return the states of its tips. Column 0 is the trait."""
    tree = draw_tree(pangenome.tip_count, rng)
    tree_path.write_text(tree.format_newick(pangenome.with_lengths))
    return pd.DataFrame(draw_pangenome(tree, pangenome.gene_count, causal_count, rng)).assign(id=tree.tip_names)


def measure_pangenome(pangenome, options, tree_path):
    rng, row = create_rng(pangenome, options.seed), {"Tips × genes": pangenome.format_label()}
    selection = {"id": "id", "targets": None if pangenome.all_pairs else "0"}
    for causal_count in (0, CAUSAL_COUNT):
        pair_count = causal_count * (causal_count + 1) // 2 if pangenome.all_pairs else causal_count
        true_counts, proportions = [], []
        for _ in range(options.repeats):
            frame = draw_frame(pangenome, causal_count, rng, tree_path)
            report = scan_discoveries(frame, pair_count + 4, tree=str(tree_path), **selection)
            true_counts.append((get_variable_indices(report)[1] <= causal_count).sum())
            proportions.append((len(report) - true_counts[-1]) / max(len(report), 1))
        row[f"FDR, {causal_count} causal"] = format_mean(proportions)
    summary = pairbayes.scan(frame, top=1, compare={}, threads=1, **selection).attrs["summary"]
    return row | {
        "Recall": f"{100 * np.mean(true_counts) / pair_count:.0f}",
        "True pairs": str(pair_count),
        "Discoveries without `tree`": f"{summary['discoveries']:,}",
    }


def run_study(options):
    with tempfile.TemporaryDirectory() as directory:
        for pangenome in PANGENOMES:
            yield measure_pangenome(pangenome, options, Path(directory, "tree.nwk"))
