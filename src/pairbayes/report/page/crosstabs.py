"""Contingency tables for display: levels arranged so that the pattern shows, and merged down to MAX_LEVELS."""

from collections.abc import Iterator
from functools import cache, cached_property
from typing import Any

import numpy as np

from pairbayes.core.text import sanitize_text
from pairbayes.findings.levels import Kind, get_kind
from pairbayes.report.page.measures import Record
from pairbayes.stats.effects import compute_pearson_residuals
from pairbayes.stats.tables import Floats, Integers, Mask, Tables
from pairbayes.tabulate.plan import TilePlan

MAX_LEVELS = 24
MAX_NAME_LENGTH = 240
_MAX_LABEL_LENGTH = 100
_MAX_STRATA = 20  # With more strata than this, only the largest _PREVIEW_STRATA are displayed.
_PREVIEW_STRATA = 8
_SCORING_ITERATIONS = 12
_PRESENCE_LABELS = {"0": "absent", "1": "present"}


class CrosstabBuilder:
    """Builds the displayed tables and captions of `plan`. If `is_matched`, its strata are too small to display."""

    def __init__(self, plan: TilePlan, is_matched: bool) -> None:
        self.plan, self._is_matched = plan, is_matched
        self._get_labels = cache(self._build_labels)

    @cached_property
    def stratum_indices(self) -> Integers:
        """The displayed strata, in ascending order."""
        stratum_count = len(self.plan.strata)
        if stratum_count == 1 or self._is_matched:
            return np.arange(0)
        sizes = self.plan.margins[: self.plan.code_offsets[1]].sum(axis=0)  # Equal for all variables.
        return np.sort(np.argsort(-sizes, kind="stable")[: _PREVIEW_STRATA if stratum_count > _MAX_STRATA else None])

    def build_stratum_captions(self) -> Record:
        names = [sanitize_text(self.plan.strata[index], _MAX_LABEL_LENGTH) for index in self.stratum_indices]
        return {"names": names, "count": len(self.plan.strata)}

    def build_variable_record(self, variable_index: int) -> Record:
        """Return the name and label of a variable, and its level labels unless there are over MAX_LEVELS."""
        name, level_count = self.plan.names[variable_index], len(self.plan.levels[variable_index])
        label = self.plan.get_label(variable_index)
        return {
            "name": sanitize_text(name, MAX_NAME_LENGTH),
            "label": sanitize_text(label, MAX_NAME_LENGTH) if label != name else "",
            "levels": self._get_labels(variable_index) if level_count <= MAX_LEVELS else [],
        }

    def build_crosstabs(self, tables: Tables, a: Integers, b: Integers, with_strata: bool) -> Iterator[Record]:
        """Yield the table of each pair (`a`, `b`).

        `observed`, `expected` and `residuals` are flattened from [layer, row, column]. Layer 0 is the sum over all
        strata; if `with_strata`, each displayed stratum follows. `levels` lists the rows and the columns, each as an
        index into its variable's `levels` or as a label.
        """
        counts = tables.display_counts
        # The test is of conditional independence, so expected counts are computed per stratum and then summed.
        cells = np.stack([self._stack_layers(array, with_strata) for array in (counts, Tables(counts).expected)], 1)
        pooled = cells[:, 0, 0]
        # Two levels keep their order too, since the sign of an association refers to it.
        has_fixed_order = [
            (size <= 2) | is_ordered | is_declared
            for size, is_ordered, is_declared in zip(
                tables.informative_size, tables.ordered, tables.declared, strict=True
            )
        ]
        row_orders, column_orders = _arrange_levels(pooled, *has_fixed_order)
        row_counts, column_counts = (np.count_nonzero(pooled.sum(axis=axis), axis=1).tolist() for axis in (2, 1))
        cells = np.take_along_axis(cells, row_orders[:, None, None, :, None], axis=3)
        cells = np.take_along_axis(cells, column_orders[:, None, None, None, :], axis=4)
        is_mergeable = max(pooled.shape[1:]) > MAX_LEVELS
        effects = np.nan_to_num(tables.design.effect, nan=1)[:, None, None, None] if tables.design else None
        arrays = None if is_mergeable else _round_cells(cells[:, 0], cells[:, 1], effects)
        for index, (row_count, column_count) in enumerate(zip(row_counts, column_counts, strict=True)):
            levels = [row_orders[index, :row_count].tolist(), column_orders[index, :column_count].tolist()]
            if arrays:
                pair_arrays = [array[index, :, :row_count, :column_count] for array in arrays]
            else:
                merged = cells[index, :, :, :row_count, :column_count]
                for side, variable_index in enumerate((a[index], b[index])):
                    merged, levels[side] = self._merge_levels(merged, side + 2, variable_index, levels[side])
                pair_arrays = _round_cells(merged[0], merged[1], None if effects is None else effects[index])
            observed, expected, residuals = (array.ravel().tolist() for array in pair_arrays)
            yield {
                "levels": levels,
                "full_shape": [row_count, column_count],
                "observed": observed,
                "expected": expected,
                "residuals": residuals,
            }

    def _build_labels(self, variable_index: int) -> list[str]:
        levels = self.plan.levels[variable_index]
        aliases = _PRESENCE_LABELS if get_kind(self.plan, variable_index) is Kind.PRESENCE else {}
        return [sanitize_text(aliases.get(level, level), _MAX_LABEL_LENGTH) for level in levels]

    def _stack_layers(self, cells: Floats, with_strata: bool) -> Floats:
        layers = [cells.sum(axis=2, keepdims=True), cells[:, :, self.stratum_indices[: None if with_strata else 0]]]
        return np.concatenate(layers, axis=2).transpose(3, 2, 0, 1)

    def _merge_levels(
        self, cells: Floats, axis: int, variable_index: int, codes: list[int]
    ) -> tuple[Floats, list[int] | list[str]]:
        """Merge adjacent `codes` on `axis` of `cells` into at most MAX_LEVELS groups, and return the groups' labels."""
        labels = self._get_labels(variable_index)
        if len(labels) <= MAX_LEVELS:
            return cells, codes
        if len(codes) <= MAX_LEVELS:
            return cells, [labels[code] for code in codes]
        totals = cells[0, 0].sum(axis=3 - axis)
        weights = (totals / totals.sum() + 1 / len(codes)) / 2  # A frequent level tends to stay unmerged.
        starts = np.unique(((np.cumsum(weights) - weights / 2) * MAX_LEVELS).astype(int), return_index=True)[1]
        groups = [[labels[code] for code in group] for group in np.split(codes, starts[1:])]
        is_ordered = self.plan.ordered[variable_index]
        return np.add.reduceat(cells, starts, axis), [_format_group(group, is_ordered) for group in groups]


def _format_group(labels: list[str], is_ordered: bool) -> str:
    if len(labels) <= 2:
        return ", ".join(labels)
    return f"{labels[0]} to {labels[-1]}" if is_ordered else f"{labels[0]} and {len(labels) - 1:,} others"


def _round_cells(observed: Floats, expected: Floats, design_effects: Floats | None) -> list[Any]:
    """Return the rounded counts, expected counts and residuals. Under a design, residuals are of effective counts."""
    residuals = compute_pearson_residuals(observed, expected)
    if design_effects is None:
        return [observed.astype(np.int64), expected.round(3), residuals.round(2)]
    return [observed.round(3), expected.round(3), (residuals / np.sqrt(design_effects)).round(2)]


def _arrange_levels(counts: Floats, has_fixed_rows: Mask, has_fixed_columns: Mask) -> tuple[Integers, Integers]:
    """Return the row order and the column order of each table in `counts` [pair, row, column], empty levels last.

    An axis without a fixed order is sorted by reciprocal averaging, which converges to the first axis of a
    correspondence analysis, so that levels with similar profiles are adjacent.
    """
    totals = counts.sum(axis=2), counts.sum(axis=1)
    divisors = [np.where(total > 0, total, 1) for total in totals]
    indices = [np.broadcast_to(np.arange(total.shape[1], dtype=float), total.shape) for total in totals]
    scores, fixed_masks, matrices = list(indices), (has_fixed_rows, has_fixed_columns), (counts, counts.mT)
    free_sides = [side for side in (0, 1) if not fixed_masks[side].all()]
    for side in free_sides * (_SCORING_ITERATIONS if len(free_sides) == 2 else 1):
        means = np.einsum("pij,pj->pi", matrices[side], scores[1 - side]) / divisors[side]
        means -= (means * totals[side]).sum(axis=1, keepdims=True) / divisors[side].sum(axis=1, keepdims=True)
        means /= np.maximum(np.abs(means).max(axis=1, keepdims=True), 1e-6)
        scores[side] = np.where(fixed_masks[side][:, None], indices[side], means)
    row_order, column_order = (
        np.argsort(np.where(total > 0, score.round(6), np.inf), axis=1, kind="stable")
        for total, score in zip(totals, scores, strict=True)
    )
    return row_order, column_order
