"""Simulated trees, and binary variables that evolve on them."""

from typing import NamedTuple

import numpy as np


class SimulatedTree(NamedTuple):
    """Tips come first and the root last; a parent follows its children."""

    parents: np.ndarray  # Without the root.
    lengths: np.ndarray

    @property
    def tip_names(self):
        return [f"s{tip}" for tip in range(self.parents.min())]

    def format_newick(self, with_lengths=True):
        texts = [[] for _ in range(len(self.parents) + 1)]
        for node, (parent, length) in enumerate(zip(self.parents, self.lengths, strict=True)):
            text = f"({','.join(texts[node])})" if texts[node] else f"s{node}"
            texts[parent].append(text + f":{length:.6g}" * with_lengths)
        return f"({','.join(texts[-1])});\n"


def draw_tree(tip_count, rng):
    """Return a coalescent tree of a growing population: k lineages merge after a mean time of k^-1.5."""
    lineages, heights, parents = list(range(tip_count)), [0.0] * tip_count, np.zeros(2 * tip_count - 2, int)
    while len(lineages) > 1:
        heights.append(heights[-1] + rng.exponential(len(lineages) ** -1.5))
        parents[[lineages.pop(rng.integers(len(lineages))) for _ in range(2)]] = len(heights) - 1
        lineages.append(len(heights) - 1)
    return SimulatedTree(parents, np.take(heights, parents) - heights[:-1])


def evolve_states(tree, change_counts, rng):
    """Return independent 0/1 states [tip, variable], each with its expected number of changes over the tree."""
    rates = np.asarray(change_counts) / tree.lengths.sum()
    states = np.zeros((len(tree.parents) + 1, len(rates)), np.uint8)
    states[-1] = rng.integers(2, size=len(rates))
    for node in reversed(range(len(tree.parents))):
        is_changed = rng.random(len(rates)) < -np.expm1(-2 * rates * tree.lengths[node]) / 2
        states[node] = states[tree.parents[node]] ^ is_changed
    return states[: tree.parents.min()]


def draw_pangenome(tree, gene_count, causal_count, rng):
    """Return the states [tip, variable] of a trait, `causal_count` genes that follow it, and neutral genes.

    For 300 tips the trait changes 60 times, a causal gene departs from it 15 times, and a neutral gene changes 3 to 80
    times. The counts are proportional to the number of tips.
    """
    scale = tree.parents.min() / 300
    neutral_counts = np.exp(rng.uniform(np.log(3), np.log(80), gene_count - causal_count))
    states = evolve_states(tree, scale * np.concatenate([[60], [15] * causal_count, neutral_counts]), rng)
    states[:, 1 : causal_count + 1] ^= states[:, :1]
    return states
