import math

import mpmath
import numpy as np
import pytest
from stats.stacks import draw_table, make_uniform_prior
from support.r import run_r

from pairbayes import log_bayes_factor

NAVARRO, JASP = [[13, 30, 44], [15, 13, 65]], [[27, 23], [31, 19]]
R_SAMPLING_ARGUMENTS = {
    "joint": '"jointMulti"',
    "poisson": '"poisson"',
    "rows": '"indepMulti", fixedMargin = "rows"',
    "columns": '"indepMulti", fixedMargin = "cols"',
    "hypergeometric": '"hypergeom"',
}


@pytest.mark.parametrize(
    ("table", "concentration", "sampling", "published"),
    [
        (NAVARRO, 1, "joint", "15.92684"),
        (NAVARRO, 1, "poisson", "28.20757"),
        (NAVARRO, 1, "rows", "8.605897"),
        ([[8, 2], [2, 8]], 1, "hypergeometric", "8.294321"),
        (JASP, 1.5, "poisson", "0.523118844"),
        (JASP, 1.5, "joint", "0.440084107"),
        (JASP, 1.5, "rows", "0.355452548"),
        (JASP, 1.5, "columns", "0.364069579"),
        (JASP, 1.5, "hypergeometric", "0.269648117"),
    ],
)
def test_bayes_factor_matches_published_values(table, concentration, sampling, published):
    """From Navarro's Learning Statistics with R, §17.6, and JASP's test suite."""
    actual = math.exp(log_bayes_factor(table, make_uniform_prior(concentration, sampling)))
    assert f"{actual:.{len(published.partition('.')[2])}f}" == published


def test_every_sampling_plan_matches_r_bayesfactor():
    rng = np.random.default_rng(0)
    cases = [
        (draw_table(rng, n, (2, 2) if sampling == "hypergeometric" else None, associated=associated), a, sampling)
        for sampling in R_SAMPLING_ARGUMENTS
        for n in (8, 60, 500, 20_000)
        for a in (1, 1.5, 7)
        for associated in (False, True)
    ]
    calls = (
        f"y <- matrix(c({', '.join(map(str, table.ravel()))}), {len(table)}, byrow = TRUE)\n"
        f"test <- BayesFactor::contingencyTableBF(y, {R_SAMPLING_ARGUMENTS[sampling]}, priorConcentration = {a})\n"
        'cat(sprintf("%.17g\\n", test@bayesFactor$bf))\n'
        for table, a, sampling in cases
    )
    for (table, a, sampling), expected in zip(cases, run_r("".join(calls), ["BayesFactor"]).split(), strict=True):
        assert log_bayes_factor(table, make_uniform_prior(a, sampling)) == pytest.approx(float(expected), abs=1e-8), (
            table,
            a,
            sampling,
        )


@pytest.mark.parametrize("concentration", [1e-100, 0.01, 1, 3, 1e6])
@pytest.mark.parametrize("table", [[[1, 0], [0, 1]], [[0, 9], [4, 0]], [[300, 2], [1, 250]], [[10**7, 30], [20, 3]]])
def test_hypergeometric_plan_matches_enumeration(table, concentration):
    def compute_weight(cells):
        return mpmath.fprod(mpmath.rf(concentration, y) / mpmath.factorial(y) for y in cells)

    (a, b), (c, d) = table
    with mpmath.workdps(150):
        total = mpmath.fsum(compute_weight((a + t, b - t, c - t, d + t)) for t in range(-min(a, d), min(b, c) + 1))
        probability = mpmath.binomial(a + b, a) * mpmath.binomial(c + d, c) / mpmath.binomial(a + b + c + d, a + c)
        expected = float(mpmath.log(compute_weight((a, b, c, d)) / total / probability))
    assert log_bayes_factor(table, make_uniform_prior(concentration, "hypergeometric")) == pytest.approx(
        expected, abs=1e-6
    )


def test_fixed_columns_are_fixed_rows_transposed():
    by_columns = log_bayes_factor(np.transpose(NAVARRO), make_uniform_prior(1, "columns"))
    assert by_columns == pytest.approx(math.log(8.605897), abs=1e-6)
