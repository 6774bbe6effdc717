"""The comparison that best shows each table's departure from independence, and the table's direction."""

from typing import NamedTuple

import numpy as np

from pairbayes.findings.levels import Kind, build_non_answer_mask, get_kind, is_yes_no
from pairbayes.findings.sentences import Condition, format_sentence
from pairbayes.stats.tables import Floats, Integers, Mask, Tables
from pairbayes.stats.trend import compute_spearman
from pairbayes.tabulate.parsimony import NO_CHANGE
from pairbayes.tabulate.plan import TilePlan

# A single stratum is described if its largest residual is this multiple of both the common one and the minimum.
_MIN_STRATUM_RATIO = 1.25
_MIN_STRATUM_RESIDUAL = 3.0
_MIN_STRATUM_RECORDS = 30
_MIN_TREND_SHARE = 0.5  # A table has a direction if the z of its trend is this share of its largest residual.
_MIN_SPLIT_RATIO = 1.05  # Ranges of levels are described if their residual is this multiple of the best cell's.
_TIE_DECIMALS = 8


class Description(NamedTuple):
    text: str
    direction: int  # 1 for a rising trend or co-occurrence, -1 for a falling trend or exclusion, 0 for neither.


class _Peaks(NamedTuple):
    """The largest residual of each pair."""

    coordinates: tuple[Integers, ...]
    sizes: Floats


def describe_pairs(plan: TilePlan, a: Integers, b: Integers, tables: Tables) -> list[Description]:
    """Return the description of each of `tables`, whose variables have the indices `a` and `b`.

    It compares one cell with the rest or, if that shows a trend better, the upper levels with the lower ones.
    """
    row_mask, are_rows_splittable = _select_levels(plan, a, tables.informative_levels[0])
    column_mask, are_columns_splittable = _select_levels(plan, b, tables.informative_levels[1])
    cell_mask = row_mask[:, None] & column_mask
    # With two levels the second is always described, so its largest residual may be a deficit.
    is_signed = (row_mask.sum(axis=0) > 1) & (column_mask.sum(axis=0) > 1)
    excess, variances = _compute_moments(tables, tables.counts, tables.rows, tables.columns)
    cells = _find_peaks(excess.sum(axis=2), variances.sum(axis=2), cell_mask, is_signed)
    local_mask = cell_mask[:, :, None] & (tables.record_counts >= _MIN_STRATUM_RECORDS) & tables.stratified
    local_cells = _find_peaks(excess, variances, local_mask, is_signed)
    is_local = local_cells.sizes > _MIN_STRATUM_RATIO * np.maximum(cells.sizes, _MIN_STRATUM_RESIDUAL)

    spearman, informative_n = np.nan_to_num(compute_spearman(tables)), (tables.n * tables.informative).sum(axis=0)
    has_trend = ~is_local & (np.abs(spearman) * np.sqrt(informative_n) >= _MIN_TREND_SHARE * cells.sizes)
    directions = (np.sign(spearman) * has_trend).astype(int)
    is_split = (directions != 0) & are_rows_splittable & are_columns_splittable
    splits = _find_splits(tables, directions) if is_split.any() else cells
    is_split &= splits.sizes > _MIN_SPLIT_RATIO * cells.sizes

    counts, descriptions = tables.display_counts, []
    for index, variables in enumerate(zip(a.tolist(), b.tolist(), strict=True)):
        peaks = local_cells if is_local[index] else splits if is_split[index] else cells
        row, column, *stratum = (int(coordinates[index]) for coordinates in peaks.coordinates)
        table = counts[:, :, stratum or slice(None), index]
        conditions = [
            Condition(variable, range(code, len(plan.levels[variable]) if is_split[index] else code + 1))
            for variable, code in zip(variables, (row, column), strict=True)
        ]
        if _is_outcome_second(plan, *variables):
            conditions, table = conditions[::-1], table.swapaxes(0, 1)
        outcome, exposure = conditions
        text = format_sentence(plan, outcome, exposure, _compute_shares(table, outcome.codes, exposure.codes))
        suffix = f", where {plan.strata[stratum[0]]}" if stratum else ", within strata" * tables.stratified
        descriptions.append(Description(text + suffix, int(directions[index])))
    return descriptions


def _select_levels(plan: TilePlan, variables: Integers, level_mask: Mask) -> tuple[Mask, Mask]:
    """Return the levels in `level_mask` that a sentence may name, and whether it may name a range of each variable."""
    is_change = np.array([get_kind(plan, variable) is Kind.CHANGE for variable in variables])
    excluded_mask = build_non_answer_mask(plan, variables, len(level_mask)) & level_mask
    excluded_mask[NO_CHANGE : NO_CHANGE + 1] |= is_change
    answer_mask, is_splittable = level_mask & ~excluded_mask, ~excluded_mask.any(axis=0)
    is_binary = (level_mask.sum(axis=0) == 2) & is_splittable
    return np.where(is_binary, _drop_first_level(level_mask), answer_mask), is_splittable


def _drop_first_level(level_mask: Mask) -> Mask:
    return level_mask & (np.cumsum(level_mask, axis=0) > 1)


def _compute_moments(tables: Tables, counts: Floats, rows: Floats, columns: Floats) -> tuple[Floats, Floats]:
    """Return the excess of `counts` over their expectation given `rows` and `columns`, and its variance."""
    n = np.where(tables.n > 0, tables.n, 1)
    expected = rows[:, None] * (columns / n)
    correction = n / np.where(tables.free_counts > 0, tables.free_counts, np.inf)
    return counts - expected, expected * (1 - rows / n)[:, None] * ((1 - columns / n) * correction)


def _find_peaks(excess: Floats, variances: Floats, cell_mask: Mask, is_signed: Mask) -> _Peaks:
    """Return each pair's largest residual in `cell_mask`: the most positive if `is_signed`. Ties go to the last."""
    residuals = excess / np.sqrt(np.where(variances > 1e-9, variances, np.inf))
    sizes = np.where(is_signed, residuals, np.abs(residuals)).round(_TIE_DECIMALS)
    sizes = np.where(cell_mask, sizes, -np.inf).reshape(-1, len(is_signed))
    return _Peaks(np.unravel_index(len(sizes) - 1 - sizes[::-1].argmax(axis=0), excess.shape[:-1]), sizes.max(axis=0))


def _find_splits(tables: Tables, directions: Integers) -> _Peaks:
    """Return the first row and column of the upper ranges with the largest residual in each pair's direction."""

    def sum_upper_levels(counts: Floats, axis: int = 0) -> Floats:
        return np.flip(np.flip(counts, axis).cumsum(axis), axis)

    counts = sum_upper_levels(sum_upper_levels(tables.counts), 1)
    excess, variances = _compute_moments(tables, counts, *map(sum_upper_levels, (tables.rows, tables.columns)))
    row_mask, column_mask = map(_drop_first_level, tables.informative_levels)
    cell_mask, is_signed = row_mask[:, None] & column_mask, np.ones(len(directions), bool)
    return _find_peaks(excess.sum(axis=2) * directions, variances.sum(axis=2), cell_mask, is_signed)


def _is_outcome_second(plan: TilePlan, a: int, b: int) -> bool:
    """Return whether `b` reads better as the outcome. A target is the outcome; then a yes/no or binary variable."""
    rank_a, rank_b = ((is_yes_no(plan, variable), len(plan.levels[variable]) == 2) for variable in (a, b))
    return rank_b > rank_a and bool(plan.pair_selection.first[b])


def _compute_shares(table: Floats, outcome_codes: range, exposure_codes: range) -> tuple[float, float] | None:
    """Return the share of the outcome with and without the exposure, or None if the exposure is constant.

    `table` is indexed by [outcome, exposure, stratum]. Both shares give the strata the same Mantel–Haenszel weights,
    so their difference cannot reverse one that all strata show.
    """
    rows, columns = slice(outcome_codes.start, outcome_codes.stop), slice(exposure_codes.start, exposure_codes.stop)
    n, exposed = table.sum(axis=(0, 1)), table[:, columns].sum(axis=(0, 1))
    cases, exposed_cases = table[rows].sum(axis=(0, 1)), table[rows, columns].sum(axis=(0, 1))
    exposed_shares = exposed / np.where(n > 0, n, 1)
    if (weight := exposed @ (1 - exposed_shares)) < 1e-9:
        return None
    unexposed_cases = cases - exposed_cases
    return float(exposed_cases @ (1 - exposed_shares) / weight), float(unexposed_cases @ exposed_shares / weight)
