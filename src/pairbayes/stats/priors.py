"""The priors. Each is a class whose `score_tables` weighs association (m1) against independence (m0)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

import numpy as np

from pairbayes.core.limits import MAX_HYPERGEOMETRIC_MARGIN
from pairbayes.stats.averaging import compute_log_mean
from pairbayes.stats.centred import compute_centred_lbfs, compute_mass_ratio, pool_strata
from pairbayes.stats.conditional import compute_conditional_lbf
from pairbayes.stats.dirichlet import Hyperparameters, compute_dirichlet_lbf
from pairbayes.stats.one_sided import Alternative, compute_dirichlet_side_adjustment, compute_normal_side_adjustment
from pairbayes.stats.sampling import compute_hypergeometric_lbf, compute_poisson_adjustment
from pairbayes.stats.tables import Floats, Mask, Tables
from pairbayes.stats.trend import compute_trend_lbf

CONDITIONAL_WEIGHT = 0.75
IMPROPER_REASON = "the uniform prior needs a concentration above 1 - 1/levels"


@dataclass(frozen=True)
class Scores:
    """One value for each pair, NaN where it does not apply."""

    lbf: Floats
    parts: dict[str, Floats] = field(default_factory=dict)  # The LBFs that `lbf` averages, by name.
    skipped: dict[str, Mask] = field(default_factory=dict)  # The pairs that the prior cannot score, by reason.

    @property
    def has_conditional_part(self) -> Mask:
        return ~np.isnan(self.parts["conditional"]) if "conditional" in self.parts else np.zeros(len(self.lbf), bool)

    def expand(self, pair_mask: Mask, reason: str) -> Scores:
        """Return these scores at the pairs of `pair_mask`, with the other pairs skipped for `reason`."""
        return Scores(
            _scatter(self.lbf, pair_mask, np.nan),
            {name: _scatter(lbf, pair_mask, np.nan) for name, lbf in self.parts.items()},
            {name: _scatter(mask, pair_mask, False) for name, mask in self.skipped.items()} | {reason: ~pair_mask},
        )


class Prior(Protocol):
    def score_tables(self, tables: Tables, alternative: Alternative) -> Scores:
        """Score each pair over all its strata. A pair with no informative stratum may get any value."""

    def compute_hyperparameters(self, tables: Tables) -> Iterator[Hyperparameters]:
        """Yield α, β and γ for each concentration. Only `log_evidence` and `show` need them."""


@dataclass(frozen=True)
class CentredPrior:
    """γᵢⱼ is proportional to the expected count, with the concentration as geometric mean; α and β are its margins."""

    concentration: Sequence[float]

    def score_tables(self, tables: Tables, alternative: Alternative) -> Scores:
        if alternative == "two-sided":
            return self._score_general(tables, alternative)
        pair_mask, tables = tables.select_shape(2, 2)
        scores = self._score_general(tables, alternative) if pair_mask.any() else Scores(np.empty(0))
        return scores.expand(pair_mask, _format_shape_reason(2, 2))

    def compute_hyperparameters(self, tables: Tables) -> Iterator[Hyperparameters]:
        for ratio in np.multiply.outer(self.concentration, compute_mass_ratio(tables)):
            yield Hyperparameters(ratio * tables.rows, ratio * tables.columns, ratio * tables.expected)

    def _score_general(self, tables: Tables, alternative: Alternative) -> Scores:
        """With S > 1 informative strata, BF = w·separate + (1 − w)·common, where w = exp(−S/2)."""
        lbfs = compute_centred_lbfs(tables, self.concentration)
        if alternative != "two-sided":
            for lbf, hyperparameters in zip(lbfs, self.compute_hyperparameters(tables), strict=True):
                gamma = np.where(tables.informative, hyperparameters.gamma, 1)
                lbf += tables.informative * compute_dirichlet_side_adjustment(tables.counts, gamma, alternative)
        if not tables.stratified:
            names = [f"concentration {value:g}" for value in self.concentration]
            return Scores(compute_log_mean(lbfs[:, 0]), dict(zip(names, lbfs[:, 0], strict=True)))
        separate = compute_log_mean(lbfs.sum(axis=1))
        stratum_count = tables.informative.sum(axis=0)
        common = np.where(stratum_count > 1, self._compute_common_lbf(tables, alternative), np.nan)
        log_weight = -np.maximum(stratum_count, 1) / 2
        combined = np.log(2) + compute_log_mean([log_weight + separate, np.log(-np.expm1(log_weight)) + common])
        parts = {"separate in each stratum": separate, "common to all strata": common}
        return Scores(np.where(stratum_count > 1, combined, separate), parts)

    def _compute_common_lbf(self, tables: Tables, alternative: Alternative) -> Floats:
        pooled, expected = pool_strata(tables)
        lbfs = compute_centred_lbfs(pooled, self.concentration, expected)[:, 0]
        if alternative != "two-sided":
            # With one degree of freedom and a normal posterior, LBF = z²/2 − ln(1 + 1/t)/2.
            ratios = np.multiply.outer(self.concentration, compute_mass_ratio(pooled)[0])
            z = np.sign(pooled.counts - expected)[0, 0] * np.sqrt(np.maximum(2 * lbfs + np.log1p(1 / ratios), 0))
            lbfs += compute_normal_side_adjustment(z, alternative)
        return compute_log_mean(lbfs)


@dataclass(frozen=True)
class MixturePrior(CentredPrior):
    """The centred prior, averaged with a trend for ordered tables and with a conditional test for rare 2×2 tables."""

    trend: bool

    def score_tables(self, tables: Tables, alternative: Alternative) -> Scores:
        is_square, squares = tables.select_two_by_two()
        has_trend = tables.has_direction & ~is_square & self.trend
        skipped = {}
        if alternative == "two-sided":
            general = self._score_general(tables, alternative)
        else:  # A larger table can depart from independence with neither sign, so only its trend is tested.
            general = self._score_general(squares, alternative) if is_square.any() else Scores(np.empty(0))
            general = general.expand(is_square, "")
            reason = "a one-sided test takes variables that are ordered or have two levels"
            skipped[reason if self.trend else _format_shape_reason(2, 2)] = ~(is_square | has_trend)
        parts, weights = {"general": general.lbf}, [1.0]
        if has_trend.any():
            parts["trend"] = np.where(has_trend, compute_trend_lbf(tables, alternative), np.nan)
            weights.append(1.0)
        if is_square.any():
            parts["conditional"] = _scatter(compute_conditional_lbf(squares, alternative), is_square, np.nan)
            weights.append(CONDITIONAL_WEIGHT / (1 - CONDITIONAL_WEIGHT))
        lbf = compute_log_mean(list(parts.values()), weights) if len(parts) > 1 else general.lbf
        return Scores(lbf, general.parts | parts, skipped)


@dataclass(frozen=True)
class UniformPrior:
    """Gunel and Dickey's test: γᵢⱼ = a, αᵢ = l(a − 1) + 1 and βⱼ = k(a − 1) + 1."""

    concentration: float
    sampling: Literal["joint", "rows", "columns", "poisson", "hypergeometric"]

    def score_tables(self, tables: Tables, alternative: Alternative) -> Scores:
        size = 2 if alternative != "two-sided" or self.sampling == "hypergeometric" else None
        pair_mask, tables = tables.select_shape(size, size)
        scores = self._score_supported_shape(tables, alternative) if pair_mask.any() else Scores(np.empty(0))
        return scores.expand(pair_mask, _format_shape_reason(size, size))

    def compute_hyperparameters(self, tables: Tables) -> Iterator[Hyperparameters]:
        """A margin that the design fixed is no evidence, so both models give it the same prior: that margin of γ."""
        a = self.concentration
        (rows, columns), (k, l) = tables.levels, tables.size
        alpha = l * a if self.sampling == "rows" else l * (a - 1) + 1
        beta = k * a if self.sampling == "columns" else k * (a - 1) + 1
        yield Hyperparameters(alpha * rows, beta * columns, np.where(rows[:, None] & columns, a, 0.0))

    def _score_supported_shape(self, tables: Tables, alternative: Alternative) -> Scores:
        skipped = {}
        if self.sampling == "hypergeometric":
            lbfs = compute_hypergeometric_lbf(tables, self.concentration)
            reason = f"hypergeometric sampling takes margins up to {MAX_HYPERGEOMETRIC_MARGIN:,}"
            skipped[reason] = (np.isnan(lbfs) & tables.informative).any(axis=0)
            return Scores(_sum_strata(lbfs, tables), skipped=skipped)
        lbfs = _compute_stratum_lbfs(tables, next(self.compute_hyperparameters(tables)), alternative)
        if self.sampling == "poisson":
            lbfs += compute_poisson_adjustment(tables, self.concentration)
        if self.concentration < 1:
            k, l = tables.size
            level_count = {"rows": k, "columns": l}.get(self.sampling, np.maximum(k, l))
            skipped[IMPROPER_REASON] = (tables.informative & (level_count * (1 - self.concentration) >= 1)).any(axis=0)
        return Scores(_sum_strata(lbfs, tables), skipped=skipped)


@dataclass(frozen=True)
class ExplicitPrior:
    """Every hyperparameter is given. A number stands for every entry, and a list fixes the table's shape."""

    alpha: float | list[float]
    beta: float | list[float]
    gamma: float | list[list[float]]

    def score_tables(self, tables: Tables, alternative: Alternative) -> Scores:
        shape = self.get_shape() if alternative == "two-sided" else (2, 2)
        pair_mask, tables = tables.select_shape(*shape)
        lbf = np.empty(0)
        if pair_mask.any():
            lbfs = _compute_stratum_lbfs(tables, next(self.compute_hyperparameters(tables)), alternative)
            lbf = _sum_strata(lbfs, tables)
        return Scores(lbf).expand(pair_mask, _format_shape_reason(*shape))

    def compute_hyperparameters(self, tables: Tables) -> Iterator[Hyperparameters]:
        rows, columns = tables.levels
        alpha, beta, gamma = (np.array(values)[..., None, None] for values in (self.alpha, self.beta, self.gamma))
        yield Hyperparameters(alpha * rows, beta * columns, gamma * (rows[:, None] & columns))

    def get_shape(self) -> tuple[int | None, int | None]:
        """Return the rows and columns that a table must have; None where any number fits."""
        rows, columns = np.shape(self.gamma) or (np.size(side) for side in (self.alpha, self.beta))
        return rows if rows > 1 else None, columns if columns > 1 else None


PRIOR_CLASSES: dict[str, type[Prior]] = {
    "mixture": MixturePrior,
    "centred": CentredPrior,
    "uniform": UniformPrior,
    "explicit": ExplicitPrior,
}


def _compute_stratum_lbfs(tables: Tables, hyperparameters: Hyperparameters, alternative: Alternative) -> Floats:
    lbfs = compute_dirichlet_lbf(tables, hyperparameters)
    if alternative != "two-sided":
        lbfs += compute_dirichlet_side_adjustment(tables.counts, hyperparameters.gamma, alternative)
    return lbfs


def _sum_strata(lbfs: Floats, tables: Tables) -> Floats:
    return np.where(tables.informative, lbfs, 0.0).sum(axis=0)


def _scatter[Values: (Floats, Mask)](values: Values, pair_mask: Mask, fill: float) -> Values:
    if len(values) == len(pair_mask):
        return values
    result = np.full(len(pair_mask), fill)
    result[pair_mask] = values
    return result


def _format_shape_reason(rows: int | None, columns: int | None) -> str:
    return f"the test takes {rows or 'any'} x {columns or 'any'} tables only"
