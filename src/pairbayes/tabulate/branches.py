"""The branches of a tree as records, since changes on different branches are nearly independent and tips are not."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from pairbayes.config import Selection
from pairbayes.core.dataset import ColumnNote, Dataset, Variable
from pairbayes.core.errors import PairbayesError
from pairbayes.core.limits import MAX_TREE_TIPS
from pairbayes.core.text import format_count
from pairbayes.stats.tables import Floats, Integers, Mask
from pairbayes.tabulate.pair_selection import ColumnLookup, select_pairs
from pairbayes.tabulate.parsimony import CHANGE_LEVELS, NO_CHANGE, UNKNOWN_CHANGE, reconstruct_changes
from pairbayes.tabulate.phylogeny import Tree, match_tips, prune_tree, read_newick
from pairbayes.tabulate.row_selection import match_where
from pairbayes.tabulate.strata import MATCHED_STRATUM_SIZE

MAX_LENGTH_STRATA = 16
_MIN_TIPS = 3
_MIN_VARIABLES_FOR_LENGTHS = 20  # In units of the variables with the most changes.
_MAX_MATCHED_BIAS, _MAX_UNMATCHED_BIAS = 1, 2  # Of a z statistic.
_SPARSE_ENTRY_BYTES = 9
_NON_BINARY_REASON = "more than two levels; `tree` tests binary variables"


def convert_to_branches(dataset: Dataset, selection: Selection) -> tuple[Dataset, Selection]:
    """Return a dataset with one record for each branch of `selection.tree`, and the selection to apply to it."""
    _check_options(dataset, selection)
    tree, tip_rows, notes = _load_tree(dataset, selection)
    variables = [
        _encode_changes(variable.name, reconstruct_changes(tree, states))
        for variable in dataset.variables
        if (states := _get_tip_states(variable, tip_rows, dataset.row_count)) is not None
    ]
    if skipped_count := len(dataset.variables) - len(variables):
        notes.append(f"`tree`: {format_count(skipped_count, 'variable')} with more than two levels skipped.")
    variables, stratifier, method = _adjust_for_lengths(tree, variables)
    branch_count, columns = len(tree.parents) - 1, _describe_columns(dataset, selection, variables)
    summary = (
        f"`tree`: a record is one of the {branch_count:,} branches above {len(tip_rows):,} tips, so `n` counts "
        f"branches. A gain is a change from a variable's first level to its second. {method}"
    )
    strata = []
    if stratifier:
        name = stratifier.name
        while any(note.variable == name for note in columns):
            name += " (tree)"
        variables.append(stratifier._replace(name=name))
        columns.append(ColumnNote(name, "", branch_count, 0, len(stratifier.levels), "bins", "from `tree`"))
        strata = [name]
    branch_selection = selection.model_copy(update={"tree": None, "where": {}, "strata": strata, "missing": "pairwise"})
    return Dataset(branch_count, variables, columns, notes=[*dataset.notes, summary, *notes]), branch_selection


def _check_options(dataset: Dataset, selection: Selection) -> None:
    conflicts = {
        "`strata`": selection.strata,
        "`match_on`": selection.match_on,
        "`missing: level`": selection.missing == "level",
        "a table of counts": dataset.weights is not None,
        "a survey design": dataset.design is not None,
    }
    for option, is_set in conflicts.items():
        if is_set:
            raise PairbayesError(f"tree: cannot be combined with {option}, which applies to tips, not to branches.")
    if dataset.row_count > MAX_TREE_TIPS:
        raise PairbayesError(f"tree: the dataset has {dataset.row_count:,} records; the limit is {MAX_TREE_TIPS:,}.")


def _load_tree(dataset: Dataset, selection: Selection) -> tuple[Tree, Integers, list[str]]:
    """Return the tree over the selected records, the row of each tip, and notes on what was dropped."""
    if (ids := dataset.record_ids) is None:
        raise PairbayesError("tree: the dataset has no record ids. Set its `id` to the column that names the tips.")
    try:
        tree, tip_names = read_newick(str(selection.tree))
        rows = match_tips(tip_names, ids)
    except PairbayesError as error:
        raise PairbayesError(f"tree: {selection.tree}: {error}") from None
    except OSError as error:
        raise PairbayesError(f"tree: {selection.tree}: {error.strerror or error}. Check the path.") from None
    is_matched = rows >= 0
    if (match_count := int(is_matched.sum())) < _MIN_TIPS:
        raise PairbayesError(
            f"tree: {selection.tree}: {match_count} of {len(rows):,} tips match a record id; at least {_MIN_TIPS} "
            f"must. Tips are named like {min(tip_names)!r:.40} and records like {ids[0]!r:.40}. Check `id`."
        )
    is_kept = is_matched & _select_records(dataset, selection, rows[is_matched])[rows]
    if (tip_count := int(is_kept.sum())) < _MIN_TIPS:
        raise PairbayesError(
            f"tree: `where` and missing values leave {tip_count} tips; at least {_MIN_TIPS} must stay."
        )
    dropped_names = {
        "tip{} with no record pruned": [tip_names[tip] for tip in np.flatnonzero(~is_matched)],
        "record{} with no tip left out": [ids[row] or "" for row in np.setdiff1d(np.arange(len(ids)), rows)],
    }
    notes = [
        f"`tree`: {len(names):,} {text.format('s' * (len(names) > 1))}, such as {min(names)!r:.40}."
        for text, names in dropped_names.items()
        if names
    ]
    if tip_count < match_count:
        notes.append(f"`tree`: {format_count(match_count - tip_count, 'tip')} pruned by `where` or for missing values.")
    if np.ptp(tree.lengths[1:]) == 0:  # Some tools write a cladogram with a placeholder length.
        tree = tree._replace(lengths=np.full_like(tree.lengths, np.nan))
    return prune_tree(tree, tree.tips[is_kept]), rows[is_kept], notes


def _select_records(dataset: Dataset, selection: Selection, tip_rows: Integers) -> Mask:
    """Return the mask of the rows that pass `where` and `missing`, and have a value on both sides of some pair.

    A tip that lacks the only target is pruned, so that the target's changes and the others' fall on the same branches.
    """
    row_count, pairs = dataset.row_count, select_pairs(dataset, selection)
    row_mask = match_where(dataset, selection)
    tip_rows = tip_rows[row_mask[tip_rows]]
    is_listwise = selection.missing == "listwise"
    for side in [pairs.first | pairs.second] if is_listwise else [pairs.first, pairs.second]:
        variables = [dataset.variables[index] for index in np.flatnonzero(side)]
        if is_listwise:
            variables = [one for one in variables if one.counts[-1] and _is_polymorphic(one, tip_rows, row_count)]
        if variables and all(variable.counts[-1] for variable in variables):
            missing_counts = _count_missing_values(variables, row_count)
            row_mask &= missing_counts < (1 if is_listwise else len(variables))
    return row_mask


def _is_polymorphic(variable: Variable, tip_rows: Integers, row_count: int) -> bool:
    """Return whether exactly two levels of `variable` occur in `tip_rows`."""
    states = _get_tip_states(variable, tip_rows, row_count)
    return states is not None and -1 in states and 1 in states


def _count_missing_values(variables: Iterable[Variable], row_count: int) -> Integers:
    masks = (variable.get_dense_codes(row_count) == len(variable.levels) for variable in variables)
    return sum(masks, np.zeros(row_count, np.int64))


def _get_tip_states(variable: Variable, tip_rows: Integers, row_count: int) -> NDArray[np.int8] | None:
    """Return -1 or 1 for each tip's level and 0 if it is missing, or None if the tips have more than two levels."""
    codes, level_count = variable.get_dense_codes(row_count).take(tip_rows), len(variable.levels)
    levels = np.arange(level_count) if level_count <= 2 else np.flatnonzero(np.bincount(codes)[:level_count])
    if len(levels) > 2:
        return None
    states = np.zeros(level_count + 1, np.int8)
    states[levels] = (-1, 1)[: len(levels)]
    return states.take(codes)


def _encode_changes(name: str, codes: NDArray[np.uint8]) -> Variable:
    rows = np.flatnonzero(codes != NO_CHANGE)
    counts = np.bincount(entries := codes[rows], minlength=UNKNOWN_CHANGE + 1)
    counts[NO_CHANGE] = len(codes) - len(rows)
    if len(rows) * _SPARSE_ENTRY_BYTES > len(codes):
        return Variable(name, CHANGE_LEVELS, counts, codes, ordered=True)
    return Variable(name, CHANGE_LEVELS, counts, entries, rows, NO_CHANGE, ordered=True)


def _describe_columns(dataset: Dataset, selection: Selection, variables: list[Variable]) -> list[ColumnNote]:
    """Return the notes of `dataset` for the branch `variables`; raise if `selection` names a non-binary variable."""
    sources, changes = ({one.name: one for one in group} for group in (dataset.variables, variables))
    named = [*(selection.targets or ()), *(selection.against or ()), *(*pair for pair in selection.pairs or ())]
    lookup = ColumnLookup(dataset)
    for pattern in named if len(changes) < len(sources) else ():
        matches = [dataset.variables[index].name for index in np.flatnonzero(lookup.match_variables([pattern], "tree"))]
        if changes.keys().isdisjoint(matches):
            raise PairbayesError(f"{matches[0]!r} has {_NON_BINARY_REASON}. Merge its levels with `recode` or `bins`.")
    columns = []
    for note in dataset.columns:
        if variable := changes.get(note.variable):
            treatment = "; ".join(filter(None, (note.treatment, "changes on branches")))
            note = note.replace_counts(variable)._replace(read_as="changes", treatment=treatment, ordered=True)
        elif note.variable in sources:
            note = note._replace(reason=_NON_BINARY_REASON)
        columns.append(note)
    return columns


def _adjust_for_lengths(tree: Tree, variables: list[Variable]) -> tuple[list[Variable], Variable | None, str]:
    """Return the variables to test, the variable that stratifies the branches, and a sentence on the method.

    Any two variables tend to change together on long branches. If the tree has no lengths, the changes of all
    `variables` on a branch estimate its length. That count includes a pair's own m changes each, which lowers the
    pair's z statistic by about m / √(Σ count²); no matching raises it by about m / √(number of branches). If both
    biases are large, only the directions of simultaneous changes are tested, which do not depend on length.
    """
    if not np.isnan(lengths := tree.lengths[1:]).any():
        return variables, _stratify_lengths("branch length", lengths), "Branches are matched on their length."
    change_counts, totals = np.zeros(len(lengths)), [0, 0]
    for variable in variables:
        is_change = (variable.codes != NO_CHANGE) & (variable.codes != UNKNOWN_CHANGE)
        change_counts[is_change if variable.rows is None else variable.rows[is_change]] += 1
        totals.append(int(is_change.sum()))
    largest_total = math.sqrt(math.prod(sorted(totals)[-2:]))
    if 0 < largest_total <= _MAX_MATCHED_BIAS * np.linalg.norm(change_counts) and (
        change_counts.sum() >= _MIN_VARIABLES_FOR_LENGTHS * largest_total
    ):
        stratifier = _stratify_lengths("changes on the branch", change_counts)
        return variables, stratifier, "With no lengths, branches are matched on their number of changes."
    if largest_total <= _MAX_UNMATCHED_BIAS * math.sqrt(len(lengths)):
        return variables, None, "With no lengths, branches are not matched."
    sentence = "With no lengths and few variables, only branches on which both variables change are counted."
    return [_keep_directions(variable, len(lengths)) for variable in variables], None, sentence


def _keep_directions(variable: Variable, branch_count: int) -> Variable:
    """Return `variable` with the levels loss and gain, and missing on the branches without a change."""
    codes = np.array([0, 2, 1, 2], np.uint8).take(variable.get_dense_codes(branch_count))
    return Variable(variable.name, CHANGE_LEVELS[::2], np.bincount(codes, minlength=3), codes, ordered=True)


def _stratify_lengths(name: str, lengths: Floats) -> Variable:
    """Return the variable `name`, whose levels are ranges of `lengths`. Equal lengths share a level.

    The range with the largest sum of squares is split at its mean, repeatedly. Quantiles would leave the few long
    branches, which have most of the changes, in one range. Square roots keep outliers from taking every split.
    """
    groups = [np.sort(lengths)]
    while len(groups) < min(MAX_LENGTH_STRATA, len(lengths) // MATCHED_STRATUM_SIZE):
        index = int(np.argmax([np.sqrt(group).var() * len(group) * (group[0] < group[-1]) for group in groups]))
        roots = np.sqrt(groups[index])
        if not 0 < (lower_count := np.count_nonzero(roots <= roots.mean())) < len(roots):
            break
        groups[index : index + 1] = np.split(groups[index], [lower_count])
    codes = np.searchsorted([group[-1] for group in groups], lengths).astype(np.uint8)
    levels = tuple(f"{group[0]:.6g}" + f" to {group[-1]:.6g}" * bool(group[0] < group[-1]) for group in groups)
    return Variable(name, levels, np.bincount(codes, minlength=len(levels) + 1), codes, ordered=True)
