"""The share of independent pairs with BF > 10, under the default prior and under `uniform`."""

import numpy as np

import pairbayes

from .data import Scenario, create_rng, draw_sample
from .discoveries import format_mean

SCENARIOS = [Scenario("flat", 100), Scenario("sparse", 100), Scenario("binary", 600, 60)]
LBF_COLUMNS = {"`mixture`": "lbf", "`uniform`": "lbf_uniform"}


def run_study(options):
    for scenario in SCENARIOS:
        rng, shares = create_rng(scenario, options.seed), []
        strata = ["stratum"] if scenario.stratum_count > 1 else []
        for _ in range(max(options.repeats // 10, 2)):
            frame = draw_sample(scenario, 0, rng).create_frame()
            report = pairbayes.scan(frame, as_="category", strata=strata, compare={"uniform": "uniform"}, threads=1)
            shares.append([(report[column] > np.log(10)).mean() for column in LBF_COLUMNS.values()])
        cells = zip(LBF_COLUMNS, map(format_mean, np.transpose(shares)), strict=True)
        yield {"Scenario": scenario.format_label(), **dict(cells)}
