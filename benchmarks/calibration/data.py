"""Simulated data sets whose associated pairs are known.

Each variable is a normal score cut into levels. The first `linked_count` scores share one factor.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

VARIABLE_COUNT = 40
PAIRS = np.triu_indices(VARIABLE_COUNT, 1)
LINKED_COUNTS = {"0%": 0, "2%": 6, "20%": 18}  # 0, 15 and 153 of the 780 pairs are associated.
WEAK_LOADINGS = (0.1, 0.4)

# Each draws the relative frequencies of one variable's levels.
MARGINS = {
    "binary": lambda _: np.ones(2),
    "flat": lambda rng: np.ones(rng.integers(2, 6)),
    "skewed": lambda rng: np.arange(1.0, rng.integers(2, 9) + 1) ** -2,
    "rare": lambda rng: np.array([1, 0.005 * 10 ** rng.random()]),
    "uncommon": lambda rng: np.array([1, 0.03 * 10 ** rng.random()]),
    "sparse": lambda rng: np.arange(1.0, rng.integers(10, 31) + 1) ** -rng.random(),
    "survey": lambda rng: MARGINS[rng.choice(["flat", "skewed", "rare"])](rng),
    "mixed": lambda rng: MARGINS[rng.choice(["flat", "skewed", "rare", "sparse"])](rng),
}


class Scenario(NamedTuple):
    margins: str
    record_count: int
    stratum_count: int = 1
    loading_range: tuple[float, float] = (0.2, 0.8)

    def format_label(self):
        size = f"{self.record_count:,}"
        if self.stratum_count > 1:
            size = f"{self.stratum_count} × {self.record_count // self.stratum_count}"
        return f"{self.margins}, {size}" + ", weak" * (self.loading_range == WEAK_LOADINGS)


class Sample(NamedTuple):
    codes: np.ndarray  # [variable, record]
    strata: np.ndarray  # [record]; equal strata of consecutive records.
    loadings: np.ndarray
    cuts: list[np.ndarray]
    extra_columns: dict[str, np.ndarray] | None = None  # Such as weights or a covariate.

    def get_associated_mask(self):
        return np.outer(self.loadings, self.loadings)[PAIRS] > 0

    def create_frame(self, ordered=False):
        """Name each column by its index. Unless `ordered`, shuffle the levels of each variable."""
        rng, columns = np.random.default_rng(0), {}
        for index, (codes, cuts) in enumerate(zip(self.codes, self.cuts, strict=True)):
            codes = codes if ordered else rng.permutation(len(cuts) + 1)[codes]
            labels = [f"L{code:02}" for code in range(len(cuts) + 1)]
            columns[str(index)] = pd.Categorical.from_codes(codes, labels, ordered)
        columns |= {"stratum": self.strata} if self.strata.any() else {}
        return pd.DataFrame(columns | (self.extra_columns or {}))


def create_rng(scenario, seed):
    return np.random.default_rng([seed, *scenario.format_label().encode()])


def draw_sample(scenario, linked_count, rng, draw_noise=None):
    """With strata, every score also has a loading of 0.3 to 0.85 on its stratum, which confounds every pair.

    `draw_noise(shape)` returns standard normal values [..., record]; by default they are independent.
    """
    record_count, stratum_count = scenario.record_count, scenario.stratum_count
    draw_noise = draw_noise or rng.standard_normal
    loadings = rng.uniform(*scenario.loading_range, VARIABLE_COUNT) * (np.arange(VARIABLE_COUNT) < linked_count)
    scores = _add_factor(draw_noise((VARIABLE_COUNT, record_count)), loadings, draw_noise((record_count,)))
    strata = np.arange(record_count) * stratum_count // record_count
    if stratum_count > 1:
        scores = _add_factor(scores, rng.uniform(0.3, 0.85, VARIABLE_COUNT), ndtri((strata + 0.5) / stratum_count))
    cuts = [compute_cuts(MARGINS[scenario.margins](rng)) for _ in range(VARIABLE_COUNT)]
    return Sample(np.array(list(map(np.searchsorted, cuts, scores, strict=True))), strata, loadings, cuts)


def compute_cuts(frequencies):
    return ndtri(np.cumsum(frequencies)[:-1] / np.sum(frequencies))


def compute_cell_probabilities(cuts, loadings):
    """Return the population table of two variables. They are independent given the factor, which is integrated out."""
    factor, weights = np.polynomial.hermite_e.hermegauss(60)
    rows, columns = (
        np.diff(ndtr((edges[:, None] - loading * factor) / np.sqrt(1 - loading**2)), axis=0, prepend=0, append=1)
        for edges, loading in zip(cuts, loadings, strict=True)
    )
    return (rows * weights) @ columns.T / weights.sum()


def compute_odds_ratio(table):
    return table[0, 0] * table[1, 1] / (table[0, 1] * table[1, 0])


def _add_factor(scores, loadings, factor):
    return np.sqrt(1 - loadings**2)[:, None] * scores + np.outer(loadings, factor)
