"""The size of association that evidence for independence rules out: 5% of its samples still have BF ≤ 1/3.

A cell has a dash if even independent variables get that verdict in under 10% of samples.
"""

import numpy as np
from scipy.optimize import bisect

import pairbayes

from .data import compute_cell_probabilities, compute_cuts, compute_odds_ratio

# The level frequencies of both variables, and whether the levels are ordered.
DESIGNS = {
    "2×2, equal levels": ([1, 1], False),
    "2×2, both at 5%": ([19, 1], False),
    "5×5, unordered": ([1] * 5, False),
    "5×5, ordered": ([1] * 5, True),
}
RECORD_COUNTS = (100, 1_000, 100_000)
TABLE_COUNT = 4_000


def run_study(options):
    for label, design in DESIGNS.items():
        yield {"Table": label} | {f"n = {n:,}": _format_limit(*design, n, options.seed) for n in RECORD_COUNTS}


def _format_limit(frequencies, ordered, record_count, seed):
    def compute_population(correlation):
        return compute_cell_probabilities([compute_cuts(frequencies)] * 2, [np.sqrt(correlation)] * 2)

    def compute_verdict_share(correlation):
        population = compute_population(correlation)
        tables = np.random.default_rng(seed).multinomial(record_count, population.ravel(), TABLE_COUNT)
        return np.mean(pairbayes.log_bayes_factor(tables.reshape(-1, *population.shape), ordered=ordered) <= -np.log(3))

    if (null_share := compute_verdict_share(0)) < 0.1:
        return "–"
    correlation = bisect(lambda value: compute_verdict_share(value) - 0.05, 0, 0.9, xtol=1e-4)
    population = compute_population(correlation)
    expected = np.outer(population.sum(axis=1), population.sum(axis=0))
    cramers_v = np.sqrt(((population - expected) ** 2 / expected).sum() / (len(population) - 1))
    effect = f"OR {compute_odds_ratio(population):.2f}" if len(population) == 2 else f"ρ {correlation:.2g}"
    return f"V {cramers_v:.2g}, {effect} ({null_share:.0%})"
