"""Classification of a discovery from its own table: recodes, skip logic and shared non-answers."""

import math
import re
from enum import IntEnum

import numpy as np

from pairbayes.findings.levels import Kind, build_non_answer_mask, get_kind
from pairbayes.ranking.ranked_rows import Ranking
from pairbayes.stats.evidence import THRESHOLD
from pairbayes.stats.tables import Floats, Integers, Mask, Tables

_MAX_ERROR_SHARE = 0.02  # The share of exceptions that a deterministic rule may have, such as typing errors.
_MIN_SUPPORT = 10  # The records that a rule must predict correctly. Fewer can fit it by chance.
_MIN_RECORDS_PER_LEVEL = 5  # A variable with more levels can determine another by chance.
_DECISIVE_LBF = math.log(100)
_MIN_RETAINED_SHARE = 0.1
_NAME_PREFIX_PATTERN = re.compile(r".+[_.:=]|.+ - ")


class Relation(IntEnum):
    """The values give the order of findings.tsv."""

    DIRECT = 0
    INDIRECT = 1
    RECODE = 2
    SKIP_LOGIC = 3  # One answer rules out the other question. findings.tsv lists it as a recode.
    NONRESPONSE = 4

    @property
    def label(self) -> str:
        return "recode" if self is Relation.SKIP_LOGIC else self.name.lower()


def classify_pairs(ranking: Ranking, a: Integers, b: Integers, tables: Tables, lbf: Floats) -> tuple[Integers, Floats]:
    """Return the relation of each pair (never INDIRECT), and its LBF without the cells that explain it, or NaN."""
    relations, lbf_adjusted = np.full(len(a), int(Relation.DIRECT)), np.full(len(a), np.nan)
    if ranking.analysis.tree:  # Changes that always coincide are the result that a tree analysis looks for.
        return relations, lbf_adjusted
    counts = tables.display_counts.sum(axis=2)
    skipped_rows, skipped_columns = _find_skipped_levels(ranking, a, b, counts)
    non_answer_rows = build_non_answer_mask(ranking.scored_pairs.plan, a, counts.shape[0])
    non_answer_columns = build_non_answer_mask(ranking.scored_pairs.plan, b, counts.shape[1])
    is_shared = (counts * (non_answer_rows[:, None] & non_answer_columns)).any(axis=(0, 1))
    relations[find_recodes(ranking, a, b, tables) | _find_exclusive_options(ranking, a, b, counts)] = Relation.RECODE
    for relation, cell_mask in (
        (Relation.SKIP_LOGIC, (skipped_rows[:, None] | skipped_columns) & (relations == Relation.DIRECT)),
        (Relation.NONRESPONSE, (non_answer_rows[:, None] | non_answer_columns) & is_shared),
    ):
        if len(indices := np.flatnonzero(cell_mask.any(axis=(0, 1)))):
            remaining_counts = tables.counts[..., indices] * ~cell_mask[:, :, None, indices]
            remaining_lbf = np.nan_to_num(ranking.test.compute_lbf(tables.replace_counts(remaining_counts)))
            explained_mask = is_explained(lbf[indices], remaining_lbf)
            relations[indices[explained_mask]] = relation
            lbf_adjusted[indices[explained_mask]] = remaining_lbf[explained_mask]
    return relations, lbf_adjusted


def is_explained(lbf: Floats, lbf_adjusted: Floats) -> Mask:
    """Return whether `lbf_adjusted` means BF < 3, or both BF < 100 and under a tenth of `lbf`.

    About one redundant link in 200 keeps BF ≥ 3 by chance, and a strong one would then lead the findings.
    """
    return lbf_adjusted < np.clip(_MIN_RETAINED_SHARE * lbf, THRESHOLD, _DECISIVE_LBF)


def find_recodes(ranking: Ranking, a: Integers, b: Integers, tables: Tables) -> Mask:
    """Return whether one variable of each pair determines the other, or both are bins of one quantity."""
    if ranking.analysis.tree:
        return np.zeros(len(a), bool)
    counts = tables.display_counts.sum(axis=2)
    is_recode = is_determined(counts) | is_determined(counts.swapaxes(0, 1))
    is_recode |= tables.has_direction & (_is_monotone(counts) | _is_monotone(counts[::-1]))
    return is_recode & ~_is_binary_target_pair(ranking, a, counts)


def _is_binary_target_pair(ranking: Ranking, a: Integers, counts: Floats) -> Mask:
    """Return whether each pair is a 2×2 table of a target. A perfect match of a binary trait is a result."""
    is_target = ranking.scored_pairs.plan.pair_selection.first[a] & bool(ranking.analysis.targets)
    return is_target & (_count_levels(counts, 0) == 2) & (_count_levels(counts, 1) == 2)


def _count_levels(counts: Floats, axis: int) -> Integers:
    return np.count_nonzero(counts.sum(axis=1 - axis), axis=0)


def _count_minority_records(counts: Floats, axis: int) -> Floats:
    """Return the number of records outside the commonest level along `axis`."""
    margins = counts.sum(axis=1 - axis)
    return margins.sum(axis=0) - margins.max(axis=0)


def is_determined(counts: Floats) -> Mask:
    """Return whether the row determines the column: Goodman and Kruskal's λ is at least 1 − _MAX_ERROR_SHARE."""
    n, minority_count = counts.sum(axis=(0, 1)), _count_minority_records(counts, 1)
    error_count = n - counts.max(axis=1).sum(axis=0)
    has_support = (minority_count >= _MIN_SUPPORT) & (n >= _MIN_RECORDS_PER_LEVEL * _count_levels(counts, 0))
    return has_support & (error_count <= _MAX_ERROR_SHARE * minority_count)


def _is_monotone(counts: Floats) -> Mask:
    """Return whether a table of at least 3×3 has no discordant pair of records, as two binnings of a number have."""
    above = np.cumsum(counts[:-1], axis=0)
    above_right = np.cumsum(above[:, :0:-1], axis=1)[:, ::-1]
    has_discordance = (counts[1:, :-1] * above_right).any(axis=(0, 1))
    level_count = np.minimum(_count_levels(counts, 0), _count_levels(counts, 1))
    minority_count = np.minimum(_count_minority_records(counts, 0), _count_minority_records(counts, 1))
    return ~has_discordance & (level_count > 2) & (minority_count >= 2 * _MIN_SUPPORT)


def _find_exclusive_options(ranking: Ranking, a: Integers, b: Integers, counts: Floats) -> Mask:
    """Return whether each pair is two options of one question, with a shared name prefix, that exclude each other."""
    is_exclusive = np.zeros(len(a), bool)
    if counts.shape[:2] == (2, 2):
        expected = counts[1].sum(axis=0) * counts[:, 1].sum(axis=0) / counts.sum(axis=(0, 1))
        for index in np.flatnonzero(counts[1, 1] <= _MAX_ERROR_SHARE * expected):
            variables = a[index], b[index]
            first, second = (_NAME_PREFIX_PATTERN.match(ranking.scored_pairs.plan.names[one]) for one in variables)
            is_presence = any(get_kind(ranking.scored_pairs.plan, one) is Kind.PRESENCE for one in variables)
            is_exclusive[index] = bool(first and second and first[0] == second[0]) and not is_presence
    return is_exclusive


def _find_skipped_levels(ranking: Ranking, a: Integers, b: Integers, counts: Floats) -> tuple[Mask, Mask]:
    """Return masks, by [level, pair], of the rows and columns that skip logic may have filled.

    These are a row and a column that hold the same records, and the answers after which an option is never selected.
    """
    rows, columns, n = counts.sum(axis=1), counts.sum(axis=0), counts.sum(axis=(0, 1))
    support = np.minimum(counts, n - counts)
    is_isolated = (support >= _MIN_SUPPORT) & (rows[:, None] + columns - 2 * counts <= _MAX_ERROR_SHARE * support)
    is_isolated &= ~_is_binary_target_pair(ranking, a, counts)
    is_option_a, is_option_b = (
        np.array([get_kind(ranking.scored_pairs.plan, one) is Kind.OPTION for one in side]) for side in (a, b)
    )
    is_empty = (counts == 0) & (rows[:, None] * columns >= _MIN_SUPPORT / 2 * n)
    return (
        is_isolated.any(axis=1) | (is_empty[:, -1] & is_option_b & ~is_option_a),
        is_isolated.any(axis=0) | (is_empty[-1] & is_option_a & ~is_option_b),
    )
