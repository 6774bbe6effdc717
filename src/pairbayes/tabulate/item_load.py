"""Whether records differ in their item counts by more than chance allows, and whether matching on them is safe."""

import math

import numpy as np

from pairbayes.config import Selection
from pairbayes.core.dataset import ITEM_COUNT, Dataset, Variable
from pairbayes.stats.tables import Floats
lazy from pairbayes.ingest.item_counts import is_presence

_MIN_ITEMS = 20  # With fewer, overdispersion is just the association between them.
_MIN_DISPERSION, _MIN_DISPERSION_Z = 2, 5
_MAX_EXCLUSION_Z = 1.5


def describe_item_load(dataset: Dataset, selection: Selection) -> list[str]:
    """Return a note if `selection` should adjust for the item counts of `dataset` and does not, or cannot safely."""
    is_matched = selection.match_on == ITEM_COUNT
    if not is_matched and (selection.match_on or selection.strata or selection.tree):
        return []
    if not dataset.has_item_counts:
        return []
    items = [variable for variable in dataset.variables if variable.rows is not None or is_presence(variable)]
    counts = dataset.get_numeric_values(ITEM_COUNT)
    if counts is None or len(items) < (2 if is_matched else _MIN_ITEMS):
        return []
    is_known = ~np.isnan(counts)
    weights = None if dataset.weights is None else dataset.weights[is_known]
    record_count = int(is_known.sum() if weights is None else weights.sum())
    absent_shares = np.array([item.counts[item.fill] for item in items]) / record_count
    variances = np.clip(absent_shares * (1 - absent_shares), 0, None)
    if np.count_nonzero(variances) < 2:
        return []

    if is_matched:
        return _describe_spurious_exclusion(items, variances, record_count)
    mean = np.average(counts[is_known], weights=weights)
    dispersion = np.average((counts[is_known] - mean) ** 2, weights=weights) / variances.sum()
    if dispersion < _MIN_DISPERSION or (dispersion - 1) * math.sqrt(record_count / 2) < _MIN_DISPERSION_Z:
        return []
    return [
        f"Records differ in their item counts, with {dispersion:,.1f} times the variance of chance, which makes "
        "unrelated items co-occur. To adjust for that, add `match_on: item_count` to the analysis."
    ]


def _describe_spurious_exclusion(items: list[Variable], variances: Floats, record_count: int) -> list[str]:
    """Return a note if matching on the sum of `items` would visibly bias a pair of them.

    Given that sum, two independent items have the correlation -sqrt(v_a v_b / ((V - v_a)(V - v_b))), where v is an
    item's variance and V the total.
    """
    indices = np.argsort(-variances, kind="stable")[:2]
    z_score = math.sqrt(record_count * np.prod(variances[indices] / (variances.sum() - variances[indices])))
    if z_score <= _MAX_EXCLUSION_Z:
        return []
    first, second = (items[index].name for index in indices)
    return [
        f"Common items such as {first!r} and {second!r} make up much of item_count, so matching on it can make them "
        "look exclusive. Trust co-occurrence, and confirm exclusion without `match_on`."
    ]
