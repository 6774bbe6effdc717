"""Groups of variables that partition the records identically."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pairbayes.core.arrow import to_numpy
from pairbayes.core.dataset import Variable
from pairbayes.ranking import sorting
from pairbayes.ranking.ranked_rows import Ranking
from pairbayes.stats.priors import CentredPrior
from pairbayes.stats.tables import Integers, Tables

_PREFIX_ROW_COUNTS = (256, 4_096)  # Most variables differ within a short prefix, so few are hashed in full.
_MAX_BOUNDED_LEVELS = 8
_LBF_TOLERANCE = 1.0  # Averaging with a trend test lowers an LBF by at most ln 2.


def find_representatives(ranking: Ranking, scratch_directory: Path) -> Integers:
    """Return the index of the first variable that is identical to each variable, up to its labels.

    A variable that `targets` or `pairs` selects represents only itself. In a one-sided analysis, the levels of two
    copies must also have the same order, since a reversed copy has other discoveries.
    """
    plan, analysis = ranking.scored_pairs.plan, ranking.analysis
    representatives = np.arange(len(plan.names))
    is_selected = plan.pair_selection.first & bool(analysis.targets or analysis.pairs)
    totals, offsets = plan.margins.sum(axis=1).tolist(), plan.code_offsets.tolist()

    def make_key(sums: list[int]) -> Hashable:
        """Return a key for `sums`, which has one value per code. Empty levels are ignored."""
        level_sums = filter(None, sums[:-1])
        return sums[-1], *(sorted(level_sums) if analysis.alternative == "two-sided" else level_sums)

    def compute_hash_key(row_hashes: NDArray[np.uint64], total: np.uint64, index: int) -> Hashable:
        return make_key(_sum_hashes_by_code(ranking.data.variables[index], row_hashes, total).tolist())

    candidates = np.flatnonzero(~is_selected).tolist()
    groups = _split_groups([candidates], lambda index: make_key(totals[offsets[index] : offsets[index + 1]]))
    if groups and (groups := _filter_by_scores(ranking, groups, scratch_directory)):
        row_hashes = np.random.default_rng(0).integers(1 << 64, size=plan.row_count, dtype=np.uint64)
        if (weights := ranking.data.records.weights) is not None:
            row_hashes[weights == 0] = 0
        for row_count in (*(count for count in _PREFIX_ROW_COUNTS if count < plan.row_count), plan.row_count):
            prefix = row_hashes[:row_count]
            groups = _split_groups(groups, partial(compute_hash_key, prefix, np.uint64(prefix.sum())))
    for group in groups:
        representatives[group] = group[0]
    return representatives


def _filter_by_scores(ranking: Ranking, groups: list[list[int]], scratch_directory: Path) -> list[list[int]]:
    """Drop from `groups` each variable whose best LBF is below that of its table with a copy, which is diagonal.

    This usually avoids reading the records. It applies if all pairs are scored and the margins determine that LBF.
    """
    plan, analysis = ranking.scored_pairs.plan, ranking.analysis
    is_plain = len(plan.strata) == 1 and not (plan.design_columns or any(plan.declared))
    has_all_pairs = analysis.alternative == "two-sided" and not (analysis.targets or analysis.pairs)
    if not (is_plain and has_all_pairs and isinstance(ranking.test.prior, CentredPrior)):
        return groups
    if (top_pairs := ranking.read_top_pairs(sorting.BATCH_ROW_COUNT, scratch_directory)) is None:
        return groups
    lbf = to_numpy(top_pairs.rows["lbf"].chunk(0))
    best_lbf = np.full(len(plan.names), lbf[-1])  # An upper bound for the variables in no top pair.
    for variables in (top_pairs.a, top_pairs.b):
        np.maximum.at(best_lbf, variables, lbf)
    margins = np.zeros((_MAX_BOUNDED_LEVELS, len(groups)))
    for column, (index, *_) in enumerate(groups):
        if (level_count := len(plan.levels[index])) <= _MAX_BOUNDED_LEVELS:
            margins[:level_count, column] = plan.margins[plan.code_offsets[index] :][:level_count, 0]
    copy_lbf = ranking.test.compute_lbf(Tables(np.eye(_MAX_BOUNDED_LEVELS)[:, :, None, None] * margins[:, None, None]))
    min_lbf = np.nan_to_num(copy_lbf, nan=-np.inf) - _LBF_TOLERANCE
    filtered = (
        [index for index in group if best_lbf[index] >= low] for group, low in zip(groups, min_lbf, strict=True)
    )
    return [group for group in filtered if len(group) > 1]


def _split_groups(groups: Iterable[list[int]], compute_key: Callable[[int], Hashable]) -> list[list[int]]:
    """Split each of `groups` by `compute_key`, and drop the groups with one member."""
    members = defaultdict(list)
    for group_index, group in enumerate(groups):
        for index in group:
            members[group_index, compute_key(index)].append(index)
    return [group for group in members.values() if len(group) > 1]


def _sum_hashes_by_code(variable: Variable, row_hashes: NDArray[np.uint64], total: np.uint64) -> NDArray[np.uint64]:
    """Return the sum modulo 2⁶⁴ of `row_hashes` for each code, over the first `len(row_hashes)` rows.

    Two different sets of rows have the same sum with probability 2⁻⁶⁴. `total` is the sum of all `row_hashes`.
    """
    sums = np.zeros(len(variable.levels) + 1, np.uint64)
    if variable.rows is None:
        np.add.at(sums, variable.codes[: len(row_hashes)], row_hashes)
    else:
        stop = variable.rows.searchsorted(len(row_hashes))
        np.add.at(sums, variable.codes[:stop], row_hashes[variable.rows[:stop]])
        sums[[variable.fill]] += total - sums.sum(keepdims=True)
    return sums
