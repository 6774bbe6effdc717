"""How often the 95% interval of `log_or` contains the population value, over associated binary variables."""

import numpy as np

import pairbayes

from .data import VARIABLE_COUNT, Scenario, compute_cell_probabilities, compute_odds_ratio, create_rng, draw_sample
from .discoveries import format_mean, get_variable_indices

SCENARIOS = [Scenario("binary", 100), Scenario("binary", 1_000), Scenario("rare", 1_000), Scenario("rare", 20_000)]


def run_study(options):
    for scenario in SCENARIOS:
        rng, shares = create_rng(scenario, options.seed), []
        for _ in range(max(options.repeats // 4, 2)):
            sample = draw_sample(scenario, VARIABLE_COUNT, rng)
            report = pairbayes.scan(sample.create_frame(ordered=True), threads=1).dropna(subset="log_or")
            tables = (
                compute_cell_probabilities([sample.cuts[a], sample.cuts[b]], sample.loadings[[a, b]])
                for a, b in get_variable_indices(report).T
            )
            log_or = np.log(list(map(compute_odds_ratio, tables)))
            shares.append(((report["log_or_low"] <= log_or) & (log_or <= report["log_or_high"])).mean())
        yield {"Scenario": scenario.format_label(), "Coverage": format_mean(shares)}
