"""A prior and an alternative together: the LBF of each pair, or the reason why it has none."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pairbayes.core.limits import MAX_DESIGN_TABLE_CELLS
from pairbayes.stats.one_sided import Alternative
from pairbayes.stats.priors import PRIOR_CLASSES, Prior, Scores
from pairbayes.stats.tables import Floats, Tables

# Later digits are rounding noise, which would separate tables that tie.
_DECIMALS = 11


@dataclass(frozen=True)
class BayesTest:
    prior: Prior
    alternative: Alternative = "two-sided"

    @classmethod
    def from_parameters(cls, prior: Mapping[str, Any], alternative: Alternative = "two-sided") -> Self:
        """`prior` holds the key `type` and the fields of that type's class."""
        parameters = dict(prior)
        return cls(PRIOR_CLASSES[parameters.pop("type")](**parameters), alternative)

    def score_tables(self, tables: Tables) -> Scores:
        """Return the scores of each pair. `lbf` is NaN for a pair that `find_skip_reasons` explains."""
        with np.errstate(all="ignore"):  # Skipped tables pass through the formulas too.
            scores = self.prior.score_tables(tables, self.alternative)
            lbf = np.round(scores.lbf, _DECIMALS) + 0.0
        skipped = {"no stratum has two levels of both variables": ~tables.informative.any(axis=0), **scores.skipped}
        if tables.design:
            reason = f"a survey design takes tables of up to {MAX_DESIGN_TABLE_CELLS:,} cells"
            skipped[reason] = np.isnan(tables.design.effect)
        for pair_mask in skipped.values():
            lbf[pair_mask] = np.nan
        return Scores(lbf, scores.parts, skipped)

    def compute_lbf(self, tables: Tables) -> Floats:
        return self.score_tables(tables).lbf

    def find_skip_reasons(self, tables: Tables) -> NDArray[np.object_]:
        """Return the reason why each pair has no score, or "" for a pair that has one."""
        row_count, column_count = tables.pooled.occupied
        causes = {
            "no record has both variables": tables.pooled.n[0] == 0,
            "variable_a has one level where both are present": row_count[0] < 2,
            "variable_b has one level where both are present": column_count[0] < 2,
            **self.score_tables(tables).skipped,
            "": np.ones(tables.pair_count, bool),
        }
        return np.array(list(causes), object)[np.argmax(list(causes.values()), axis=0)]


def compute_posterior(lbf: ArrayLike, prior_probability: float) -> Floats:
    """Return P(m1 | y) = 1 / (1 + exp(−LBF)·(1 − π)/π)."""
    log_odds = np.asarray(lbf) + (np.log(prior_probability) - np.log1p(-prior_probability))
    return np.exp(-np.logaddexp(0, -log_odds))
