"""The survey design of an analysis: its weights, and the variance of totals over its sampling units."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from pairbayes.core.dataset import SurveyDesign
from pairbayes.core.errors import PairbayesError
from pairbayes.core.jit import kernel
from pairbayes.stats.tables import Floats, Integers, Mask

if TYPE_CHECKING:
    from pairbayes.tabulate.analysis_data import AnalysisData


@dataclass(frozen=True)
class AnalysisDesign:
    """The weight and sampling unit of each selected row. Units with no such row stay in the design."""

    weights: Floats
    units: Integers  # Numbered so that each design stratum is one run.
    unit_counts: Integers  # By design stratum.
    degrees_of_freedom: int
    column_names: dict[str, str]

    @classmethod
    def from_survey(cls, design: SurveyDesign, domain_mask: Mask) -> Self:
        """`domain_mask` marks the rows of the subpopulation, which sets the degrees of freedom, as in R's survey."""
        is_sampled = ~np.isnan(design.weights)
        unit_strata = np.zeros(design.clusters.max() + 1, np.int64)
        unit_strata[design.clusters[is_sampled]] = design.strata[is_sampled]
        in_domain = is_sampled & domain_mask
        unit_count, stratum_count = (len(np.unique(codes[in_domain])) for codes in (design.clusters, design.strata))
        if unit_count <= stratum_count:
            raise PairbayesError(
                f"the survey design needs more sampling units than design strata; got {unit_count:,} in "
                f"{stratum_count:,}. Check `cluster`, `design_strata` and `where`."
            )
        weights = design.weights / np.nanmax(design.weights)
        return cls(weights, design.clusters, np.bincount(unit_strata), unit_count - stratum_count, design.column_names)

    def select_rows(self, order: Integers | None) -> Self:
        return self if order is None else replace(self, weights=self.weights[order], units=self.units[order])

    @cached_property
    def unit_strata(self) -> Integers:
        return np.repeat(np.arange(len(self.unit_counts)), self.unit_counts)

    @cached_property
    def variance_factors(self) -> Floats:
        """n/(n − 1) for each design stratum of n units, and 1 for a stratum of one unit."""
        return self.unit_counts / np.maximum(self.unit_counts - 1, 1)

    @cached_property
    def mean_factors(self) -> Floats:
        """1/n for each design stratum of n units. A stratum of one unit is centred on the whole sample, so it has 0."""
        return (self.unit_counts > 1) / self.unit_counts

    def compute_deviations(self, totals: Floats) -> Floats:
        """Centre and scale `totals` [..., unit, value] in place, so that their cross products are a covariance."""
        means = np.add.reduceat(totals, np.cumsum(self.unit_counts) - self.unit_counts, axis=-2)
        means *= self.mean_factors[:, None]
        totals -= means if len(self.unit_counts) == 1 else means.take(self.unit_strata, axis=-2)
        totals *= np.sqrt(self.variance_factors)[self.unit_strata, None]
        return totals


def estimate_variances(data: AnalysisData, a: int, b: int, gradients: Floats) -> Floats:
    """Return the design-based variance of Σ gradient·count over the `display_counts` of the variables `a` and `b`.

    `gradients` is indexed by [measure, row, column, stratum], over all the levels of both variables.
    """
    design, records = data.design, data.records
    assert design is not None
    rows, columns = (data.variables[index].get_dense_codes(records.row_count).astype(np.uint16) for index in (a, b))
    totals = np.zeros((len(gradients), len(design.unit_strata)))
    values = np.ascontiguousarray(gradients, float)
    scale = _add_gradients(rows, columns, records.bounds, design.units, design.weights, values, totals)
    return np.square(design.compute_deviations(totals[..., None])).sum(axis=(1, 2)) * scale**2


@kernel("f8(u2[::1], u2[::1], i8[::1], i8[::1], f8[::1], f8[:, :, :, ::1], f8[:, ::1])")
def _add_gradients(
    a: np.ndarray, b: np.ndarray, bounds: Integers, units: Integers, weights: Floats, gradients: Floats, totals: Floats
) -> float:
    """Add each record's weighted gradients to its unit's `totals`. Return the factor that gives the weights mean 1."""
    record_count = weight_sum = 0.0
    for measure, stratum in np.ndindex(len(totals), len(bounds) - 1):
        for row in range(np.uint64(bounds[stratum]), np.uint64(bounds[stratum + 1])):
            if a[row] < gradients.shape[1] and b[row] < gradients.shape[2]:
                record_count, weight_sum = record_count + 1, weight_sum + weights[row]
                totals[measure, np.uint64(units[row])] += weights[row] * gradients[measure, a[row], b[row], stratum]
    return record_count / weight_sum
