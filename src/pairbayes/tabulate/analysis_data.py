"""The input of one analysis: its records, its usable variables, and the reason for each skipped column."""

from dataclasses import dataclass, replace

import numpy as np

from pairbayes.config import Selection
from pairbayes.core.dataset import ITEM_COUNT, ColumnNote, Dataset, Variable
from pairbayes.core.errors import PairbayesError
from pairbayes.core.limits import MAX_PAIRS, MAX_TABLE_CELLS
from pairbayes.core.names import normalize_text
from pairbayes.stats.tables import Integers
from pairbayes.tabulate.design import AnalysisDesign
from pairbayes.tabulate.item_load import describe_item_load
from pairbayes.tabulate.pair_selection import ColumnLookup, PairSelection, select_pairs
from pairbayes.tabulate.row_selection import RowSelection, convert_missing_to_level, match_where, select_rows
from pairbayes.tabulate.strata import MATCHED_STRATUM_SIZE, count_groups
lazy from pairbayes.tabulate.branches import convert_to_branches


@dataclass(frozen=True)
class AnalysisData:
    records: RowSelection
    variables: list[Variable]
    margins: list[Integers]  # Each variable's counts by [code, stratum].
    pair_selection: PairSelection
    columns: list[ColumnNote]
    notes: list[str]
    design: AnalysisDesign | None = None


def apply_missing_policy(dataset: Dataset, selection: Selection) -> Dataset:
    if selection.missing != "level":
        return dataset
    return replace(dataset, variables=[convert_missing_to_level(variable) for variable in dataset.variables])


def select_analysis_data(source: Dataset, selection: Selection) -> AnalysisData:
    """Apply `selection` to `source`; raise if the result exceeds the limits on cells or pairs."""
    if selection.tree:
        return select_analysis_data(*convert_to_branches(source, selection))
    dataset = apply_missing_policy(source, selection)
    pair_selection = select_pairs(dataset, selection)
    reasons = ["in no selected pair"] * len(dataset.variables)
    candidates = np.flatnonzero(pair_selection.first | pair_selection.second).tolist()
    records = select_rows(dataset, selection)
    _check_cell_limit([dataset.variables[index] for index in candidates], records)
    restricted = {index: records.restrict_variable(dataset.variables[index]) for index in candidates}
    if selection.missing == "listwise":
        usable = [index for index in candidates if not _get_skip_reason(restricted[index][0], selection.min_count)]
        records = select_rows(dataset, selection, [dataset.variables[index] for index in usable])
        restricted |= {index: records.restrict_variable(dataset.variables[index]) for index in usable}

    columns = {note.variable: note for note in dataset.columns}
    for index, variable in enumerate(dataset.variables):
        note = columns[variable.name]
        if index in restricted:
            variable = restricted[index][0]
            reasons[index] = _get_skip_reason(variable, selection.min_count)
            if records.order is not None or dataset is not source:
                note = note.replace_counts(variable)
        if dataset is not source:
            note = note._replace(ordered=variable.ordered)
        columns[variable.name] = note._replace(reason=reasons[index]) if reasons[index] else note
    for name in dataset.design_roles.keys() & columns.keys():
        columns[name] = ColumnNote(name, dataset.design_roles[name], None, None, None, label=columns[name].label)
    strata, match_on = ColumnLookup(dataset).resolve_stratifiers(selection)
    if ITEM_COUNT in (*strata, match_on):
        columns.setdefault(ITEM_COUNT, ColumnNote(ITEM_COUNT, "", None, None, None))
    for name in strata:
        columns[name] = _describe_strata_column(columns[name], dataset)
    if match_on is not None:
        columns[match_on] = _describe_covariate(columns[match_on], dataset)
    variable_mask = np.array([not reason for reason in reasons], bool)
    pair_selection = pair_selection.select_variables(variable_mask)
    _check_pair_limit(pair_selection)
    selected = [restricted[index] for index in candidates if variable_mask[index]]
    variables, margins = [variable for variable, _ in selected], [margin for _, margin in selected]
    notes = [*dataset.notes, *describe_item_load(dataset, selection)]
    weighted_count = np.count_nonzero(dataset.design.weights > 0) if dataset.design else dataset.record_count
    if excluded_count := weighted_count - int(records.sizes.sum()):
        keys = "`where`, `strata`" if match_on is None else "`where`, `strata`, `match_on`"
        notes.append(f"{excluded_count:,} of {weighted_count:,} records were left out by {keys} or `missing`.")
    design = dataset.design and AnalysisDesign.from_survey(dataset.design, match_where(dataset, selection))
    design = design and design.select_rows(records.order)
    return AnalysisData(records, variables, margins, pair_selection, list(columns.values()), notes, design)


def select_pair_data(source: Dataset, selection: Selection, first: str, second: str) -> AnalysisData:
    """Return the variables `first` and `second` over the records of `selection`, in the report's orientation."""
    if selection.tree:
        return select_pair_data(*convert_to_branches(source, selection), first, second)
    dataset, data = apply_missing_policy(source, selection), select_analysis_data(source, selection)
    records = data.records
    a, b = sorted(ColumnLookup(dataset).get_index(normalize_text(name), "show") for name in (first, second))
    if a == b:
        raise PairbayesError(f"show: {first!r} and {second!r} are the same variable; give two different variables.")
    pair_selection = select_pairs(dataset, selection)
    if pair_selection.contains_pair(b, a) and not pair_selection.contains_pair(a, b):
        a, b = b, a
    variables, margins = zip(*(records.restrict_variable(dataset.variables[index]) for index in (a, b)), strict=True)
    for variable in variables:
        if reason := _get_skip_reason(variable, 0):
            raise PairbayesError(f"show: {variable.name!r} has no table in this analysis: {reason}.")
    _check_cell_limit(list(variables), records)
    only_pair = PairSelection(np.array([True, False]), np.array([False, True]), None)
    return AnalysisData(records, list(variables), list(margins), only_pair, data.columns, [], data.design)


def _get_skip_reason(variable: Variable, min_count: int) -> str:
    """Return the reason why `variable` cannot be tested, or "" if it can."""
    counts = variable.counts.tolist()[:-1]
    minor_count = sum(counts) - max(counts, default=0)
    if not minor_count:
        return "constant" if any(counts) else "no values"
    return f"fewer than {min_count} records outside its commonest level" if minor_count < min_count else ""


def _describe_strata_column(note: ColumnNote, dataset: Dataset) -> ColumnNote:
    if dataset.has_raw_groups(note.variable):
        group_count, record_count = count_groups(dataset, dataset.get_group_codes(note.variable))
        note = note._replace(n=record_count, n_missing=dataset.record_count - record_count, levels=group_count)
        note = note._replace(read_as="category", treatment="one stratum for each distinct value", ordered=None)
    return note._replace(reason="defines the strata", defines_strata=True)


def _describe_covariate(note: ColumnNote, dataset: Dataset) -> ColumnNote:
    if note.variable in dataset.raw_columns:
        note = note._replace(levels=None, read_as="number", treatment="", ordered=None)
    return note._replace(reason=f"`match_on`: defines strata of {MATCHED_STRATUM_SIZE} neighbours")


def _check_cell_limit(variables: list[Variable], records: RowSelection) -> None:
    largest = sorted(variables, key=lambda variable: -len(variable.levels))[:2]
    cell_count = len(records.strata) * int(np.prod([len(variable.levels) for variable in largest]))
    if cell_count > MAX_TABLE_CELLS:
        raise PairbayesError(
            f"the table of {' and '.join(repr(variable.name) for variable in largest)} would have "
            f"{cell_count:,} cells in {len(records.strata):,} strata; the limit is {MAX_TABLE_CELLS:,}. "
            "Merge levels with `recode`, `exclude` one of them, or use fewer `strata`."
        )


def _check_pair_limit(pair_selection: PairSelection) -> None:
    if pair_selection.pair_count > MAX_PAIRS:
        raise PairbayesError(
            f"{len(pair_selection.first):,} variables make {pair_selection.pair_count:,} pairs; "
            f"the limit is {MAX_PAIRS:,}. "
            "Choose pairs with `targets`, or drop rare variables with `min_count`."
        )
