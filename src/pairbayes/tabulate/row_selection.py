"""The rows of an analysis: those that pass `where` and `missing`, sorted by stratum."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pairbayes.config import Selection
from pairbayes.core.dataset import MISSING_LEVEL, Dataset, Variable
from pairbayes.core.errors import PairbayesError, format_suggestion
from pairbayes.stats.tables import Floats, Integers, Mask
from pairbayes.tabulate.pair_selection import ColumnLookup
from pairbayes.tabulate.strata import get_stratum_codes, partition_rows
lazy from pairbayes.ingest.inference.spellings import match_labels


@dataclass(frozen=True)
class RowSelection:
    source_row_count: int
    order: Integers | None  # The selected row indices, sorted by stratum; None for all rows in file order.
    bounds: Integers  # Stratum s holds the rows from bounds[s] to bounds[s + 1].
    strata: list[str]
    weights: Integers | None

    @property
    def row_count(self) -> int:
        return int(self.bounds[-1])

    @cached_property
    def stratum_indices(self) -> Integers:
        return np.repeat(np.arange(len(self.strata)), np.diff(self.bounds))

    @cached_property
    def sizes(self) -> Integers:
        """The record count of each stratum."""
        return np.diff(self.bounds) if self.weights is None else np.add.reduceat(self.weights, self.bounds[:-1])

    @cached_property
    def _inverse_order(self) -> Integers:
        indices = np.full(self.source_row_count, -1)
        indices[self.order] = np.arange(self.row_count)
        return indices

    def restrict_variable(self, variable: Variable) -> tuple[Variable, Integers]:
        """Return `variable` over the selected rows, and its counts by [code, stratum]."""
        if self.order is None:
            return variable, variable.counts[:, None]
        if variable.rows is None:
            rows, codes = None, variable.codes.take(self.order)
        else:
            new_rows = self._inverse_order[variable.rows]
            sort_order = np.argsort(new_rows)[np.count_nonzero(new_rows < 0) :]
            rows, codes = new_rows[sort_order], variable.codes[sort_order]
        row_index = slice(None) if rows is None else rows
        shape = len(self.strata), len(variable.levels) + 1
        weights = None if self.weights is None else self.weights[row_index]
        cell_indices = self.stratum_indices[row_index] * shape[1] + codes
        margins = np.bincount(cell_indices, weights, shape[0] * shape[1]).astype(np.int64).reshape(shape).T
        margins[variable.fill] += self.sizes - margins.sum(axis=0)
        return variable._replace(counts=margins.sum(axis=1), codes=codes, rows=rows), margins


def convert_missing_to_level(variable: Variable) -> Variable:
    if not variable.counts[-1]:
        return variable
    codes = variable.codes.astype(np.uint16) if len(variable.levels) == 255 else variable.codes
    levels = (*variable.levels, MISSING_LEVEL)
    values = variable.level_values and (*variable.level_values, np.nan)
    counts = np.append(variable.counts, 0)
    return variable._replace(levels=levels, counts=counts, codes=codes, ordered=False, level_values=values)


def select_rows(dataset: Dataset, selection: Selection, required_variables: Iterable[Variable] = ()) -> RowSelection:
    """Return the rows that `selection` keeps and that have a value for all `required_variables`."""
    lookup, row_count = ColumnLookup(dataset), dataset.row_count
    strata, match_on = lookup.resolve_stratifiers(selection)
    group_codes = {name: get_stratum_codes(dataset, name) for name in strata}
    covariate = None if match_on is None else (match_on, _get_numeric_values(dataset, match_on, "match_on"))
    row_mask = match_where(dataset, selection)
    if dataset.design:
        _drop_missing_rows(row_mask, ~(dataset.design.weights > 0), dataset.design.column_names.get("weight", ""))
    for name, codes in group_codes.items():
        if selection.missing != "level":
            _drop_missing_rows(row_mask, codes < 0, name)
    if covariate:
        _drop_missing_rows(row_mask, np.isnan(covariate[1]), covariate[0])
    for variable in required_variables:
        if variable.counts[-1]:
            _drop_missing_rows(row_mask, variable.get_dense_codes(row_count) == len(variable.levels), variable.name)
    if row_mask.all() and not (strata or covariate):
        return RowSelection(row_count, None, np.array([0, row_count]), [""], dataset.weights)
    order = np.flatnonzero(row_mask)
    bounds, names = np.array([0, len(order)]), [""]
    if strata or covariate:
        order, bounds, names = partition_rows(dataset, order, group_codes, covariate)
    return RowSelection(row_count, order, bounds, names, None if dataset.weights is None else dataset.weights[order])


def match_where(dataset: Dataset, selection: Selection) -> Mask:
    """Return the mask of the rows that meet every condition of `selection.where`; raise if there are none."""
    lookup, row_mask, descriptions = ColumnLookup(dataset), np.ones(dataset.row_count, bool), []
    for name, condition in selection.where.items():
        if isinstance(condition, list):
            row_mask &= _match_levels(dataset.variables[lookup.get_index(name, "where")], condition, dataset.row_count)
            descriptions.append(f"{name}: [{', '.join(condition)}]")
            continue
        values = _get_numeric_values(dataset, lookup.resolve_column(name, "where"), "where")
        low, high = (
            -np.inf if condition.min is None else condition.min,
            np.inf if condition.max is None else condition.max,
        )
        row_mask &= (low <= values) & (values <= high)
        descriptions.append(f"{name}: {{min: {low:g}, max: {high:g}}}")
    if not row_mask.any():
        raise PairbayesError(f"where={{{', '.join(descriptions)}}} matches 0 of {dataset.record_count:,} records.")
    return row_mask


def _get_numeric_values(dataset: Dataset, name: str, key: str) -> Floats:
    values = dataset.get_numeric_values(name)
    if values is None:
        raise PairbayesError(
            f"{key}: {name!r} has non-numeric values. List them in `missing`, or "
            + ("use `strata` for categories." if key == "match_on" else "list the levels to keep.")
        )
    return values


def _drop_missing_rows(row_mask: Mask, is_missing: Mask, name: str) -> None:
    """Clear `row_mask` in place where column `name` is missing; raise if no row remains."""
    row_mask &= ~is_missing
    if not row_mask.any():
        raise PairbayesError(
            f"no record remains after dropping those with a missing {name!r}. "
            "Exclude that variable, or change the analysis's `missing`."
        )


def _match_levels(variable: Variable, labels: list[str], row_count: int) -> Mask:
    """Return the mask of the rows where `variable` has one of `labels`."""
    codes: list[int] = []
    for label in labels:
        matches = [label] if label in variable.levels else match_labels(variable.levels, [label])
        if not matches:
            raise PairbayesError(
                f"where: {variable.name!r} has no level {label!r}. {format_suggestion(label, variable.levels)}"
            )
        codes += map(variable.levels.index, matches)
    return np.isin(variable.get_dense_codes(row_count), codes)
