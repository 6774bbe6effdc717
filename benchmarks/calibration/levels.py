"""Unstratified tables. Cells give: unordered levels / ordered levels / chi-square with Benjamini–Hochberg."""

from .data import WEAK_LOADINGS, Scenario
from .discoveries import compare_methods, create_bh_method, create_scan_method
from .peers import compute_pearson_p_values

SCENARIOS = [
    *(Scenario(margins, 1_000) for margins in ("flat", "skewed", "sparse", "mixed")),
    Scenario("mixed", 100),
    Scenario("flat", 1_000, loading_range=WEAK_LOADINGS),
    Scenario("flat", 10_000, loading_range=WEAK_LOADINGS),
]


def run_study(options):
    methods = [create_scan_method(), create_scan_method(ordered=True), create_bh_method(compute_pearson_p_values)]
    return compare_methods(SCENARIOS, methods, options)
