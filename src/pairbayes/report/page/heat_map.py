"""The LBF matrix of the leading variables, ordered by hierarchical clustering."""

from dataclasses import dataclass
from typing import Any

import numpy as np
lazy from scipy.cluster.hierarchy import leaves_list, linkage

from pairbayes.ranking.scored_pairs import ScoredPairs
from pairbayes.report.page.measures import serialize_array
from pairbayes.stats.tables import Floats, Integers

_MAX_VARIABLES_PER_AXIS = 30


@dataclass(frozen=True)
class HeatMap:
    is_symmetric: bool
    rows: Integers  # Variable indices.
    columns: Integers
    lbf: Floats  # By [row, column]; NaN for a skipped or untested pair.
    pairs: list[tuple[int, int]]  # The scored pairs, oriented as in ranked.tsv, by descending LBF.
    pair_lbfs: Floats

    def serialize(self) -> dict[str, Any]:
        axes = {"rows": self.rows.tolist(), "columns": self.columns.tolist()}
        return {"symmetric": self.is_symmetric, **axes, "lbf": serialize_array(self.lbf)}


def build_heat_map(scored_pairs: ScoredPairs, leading_pairs: Integers) -> HeatMap:
    """Return the heat map of the first variables in `leading_pairs`, an array of (a, b) rows."""
    selection = scored_pairs.plan.pair_selection
    is_symmetric = np.array_equal(selection.first, selection.second)
    if is_symmetric:
        rows = columns = _select_variables(leading_pairs.ravel())
    else:  # Row labels are easier to read, so the side with more variables becomes the rows.
        columns, rows = sorted(map(_select_variables, leading_pairs.T), key=len)
    variables = np.union1d(rows, columns)
    a, b = np.meshgrid(variables, variables, indexing="ij")
    oriented_lbf = scored_pairs.read_pair_scores(a.ravel(), b.ravel()).reshape(a.shape)
    cell_indices = np.ix_(np.searchsorted(variables, rows), np.searchsorted(variables, columns))
    lbf = np.fmax(oriented_lbf, oriented_lbf.T)[cell_indices]
    is_displayed = np.zeros(oriented_lbf.shape, bool)
    is_displayed[cell_indices] = True
    pair_mask = (is_displayed | is_displayed.T) & ~np.isnan(oriented_lbf)
    pair_order = np.argsort(-oriented_lbf[pair_mask], kind="stable")
    pairs = [(a, b) for a, b in variables[np.argwhere(pair_mask)[pair_order]].tolist()]

    strengths = np.arcsinh(np.nan_to_num(lbf))  # arcsinh keeps a few large LBFs from dominating the order.
    if is_symmetric:
        row_order = column_order = _compute_leaf_order(-strengths)
    else:
        row_order, column_order = (
            _compute_leaf_order(np.linalg.norm(profiles[:, None] - profiles, axis=2))
            for profiles in (strengths, strengths.T)
        )
    ordered_lbf, pair_lbfs = lbf[np.ix_(row_order, column_order)], oriented_lbf[pair_mask][pair_order]
    return HeatMap(is_symmetric, rows[row_order], columns[column_order], ordered_lbf, pairs, pair_lbfs)


def _compute_leaf_order(distances: Floats) -> list[int]:
    """Return the optimal leaf order of an average-linkage clustering. Only differences of `distances` matter."""
    if len(distances) < 3:
        return list(range(len(distances)))
    condensed = distances[np.triu_indices(len(distances), 1)]
    return leaves_list(linkage(condensed - condensed.min(), "average", optimal_ordering=True)).tolist()


def _select_variables(variable_indices: Integers) -> Integers:
    """Return the first _MAX_VARIABLES_PER_AXIS distinct values of `variable_indices`."""
    return np.array(list(dict.fromkeys(variable_indices.tolist()))[:_MAX_VARIABLES_PER_AXIS])
