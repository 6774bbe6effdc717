"""Rare 2×2 tables. Cells give: the default / its general part alone / Fisher's test with Benjamini–Hochberg."""

from .data import Scenario
from .discoveries import compare_methods, create_bh_method, create_scan_method
from .peers import compute_fisher_p_values

SCENARIOS = [Scenario("uncommon", 200), *(Scenario("rare", count) for count in (1_000, 5_000, 20_000))]


def run_study(options):
    general = create_scan_method(prior={"type": "centred", "concentration": [1, 8, 64]})
    methods = [create_scan_method(), general, create_bh_method(compute_fisher_p_values)]
    return compare_methods(SCENARIOS, methods, options)
