"""Confounded strata. Cells give: unordered levels / ordered levels / Cochran–Mantel–Haenszel with BH."""

from .data import Scenario
from .discoveries import compare_methods, create_bh_method, create_scan_method
from .peers import compute_cmh_p_values

SCENARIOS = [
    *(Scenario(margins, 600, count) for margins in ("binary", "flat") for count in (300, 60, 6)),
    *(Scenario(margins, 600, 60) for margins in ("skewed", "uncommon")),
]


def run_study(options):
    methods = [create_scan_method(), create_scan_method(ordered=True), create_bh_method(compute_cmh_p_values)]
    return compare_methods(SCENARIOS, methods, options)
