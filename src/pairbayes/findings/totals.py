"""Detection of total scores: variables that the sum of several items determines, such as a questionnaire's scale."""

from collections import defaultdict

import numpy as np

from pairbayes.findings.discoveries import Discoveries
from pairbayes.findings.relations import is_determined
from pairbayes.ranking.ranked_rows import Ranking
from pairbayes.stats.tables import Integers, Mask
from pairbayes.tabulate.analysis_data import AnalysisData

_MIN_TOTAL_LEVELS = 4
_MIN_ITEMS = 3
_MAX_ITEMS = 40
_MAX_SAMPLED_ROWS = 2_000
_MIN_R_SQUARED = 0.7  # Binning and missing items keep a total's R² below 1.


def find_total_links(ranking: Ranking, pairs: Discoveries, pair_mask: Mask) -> Mask:
    """Return whether each of `pairs` links a total with one of its items. Only those in `pair_mask` are considered."""
    plan = ranking.scored_pairs.plan
    pair_indices_by_total = defaultdict(list)
    for index in np.flatnonzero(pair_mask).tolist():
        a, b = int(pairs.a[index]), int(pairs.b[index])
        for total, item in ((a, b), (b, a)):
            # An item is also a signed sum, of the total and the other items, but it has fewer levels.
            if plan.ordered[total] and len(plan.levels[total]) >= max(len(plan.levels[item]), _MIN_TOTAL_LEVELS):
                pair_indices_by_total[total].append(index)
    is_total_link = np.zeros(len(pair_mask), bool)
    for total, index_list in pair_indices_by_total.items():
        if len(indices := np.array(index_list[:_MAX_ITEMS])) >= _MIN_ITEMS:
            neighbours = np.where(pairs.a[indices] == total, pairs.b[indices], pairs.a[indices])
            is_total_link[indices[_find_items(ranking.data, total, neighbours)]] = True
    return is_total_link


def _find_items(data: AnalysisData, total: int, candidates: Integers) -> Integers:
    """Return the indices into `candidates` of the items whose signed codes add up to `total`, if there are any.

    Least squares orders the candidates and gives their signs. The items are the first prefix that determines `total`.
    """
    variables, row_count = [data.variables[index] for index in (total, *candidates)], data.records.row_count
    step = -(-row_count // _MAX_SAMPLED_ROWS)
    codes = np.array([variable.get_dense_codes(row_count)[::step] for variable in variables], np.int64)
    is_present = codes < np.array([len(variable.levels) for variable in variables])[:, None]
    codes, is_present = codes[:, is_present[0]], is_present[:, is_present[0]]
    means = (codes * is_present).sum(axis=1) / np.maximum(is_present.sum(axis=1), 1)
    centred = (codes - means[:, None]) * is_present
    products = centred[1:] @ centred.T
    coefficients = np.linalg.lstsq(products[:, 1:], products[:, 0])[0].round(8)
    order = np.argsort(-np.abs(coefficients), kind="stable")
    if coefficients @ products[:, 0] < _MIN_R_SQUARED * (centred[0] @ centred[0]):
        return order[:0]
    sums = np.cumsum(np.sign(coefficients[order, None]).astype(np.int64) * codes[1:][order], axis=0)
    is_complete, level_count = np.logical_and.accumulate(is_present[1:][order]), len(variables[0].levels)
    for size in range(_MIN_ITEMS, len(order) + 1):
        if not (row_mask := is_complete[size - 1]).any():
            break
        offsets = sums[size - 1, row_mask] - sums[size - 1, row_mask].min()
        counts = np.bincount(offsets * level_count + codes[0, row_mask], minlength=(offsets.max() + 1) * level_count)
        if is_determined(counts.reshape(-1, level_count, 1).astype(float))[0]:
            return order[:size]
    return order[:0]
