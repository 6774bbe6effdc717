"""Inference across columns about tick boxes, whose blank may mean "not ticked", "not asked" or "broke off"."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from pairbayes.core.dataset import Variable
from pairbayes.core.names import fold_text

TICK_BOX = "tick box"

_UNTICKED_BY_TICKED = {"1": "0", "yes": "no", "y": "n", "true": "false", "checked": "unchecked"}
_OPTION_SUFFIX = re.compile(r"(?:[\W_]+[^\W_]*|\d+|(?<=\d)[a-z])$", re.IGNORECASE)
_COMPLETION_NAME = re.compile(r"(?:is_?|survey_?)?(?:finished|completed?)(?: \| .*)?", re.IGNORECASE)
_MIN_AGREEMENT = 0.9
_MIN_BREAK_OFFS = 5
_MAX_LISTED_LEVELS = 12


def find_unasked_boxes(variables: Sequence[Variable], box_indices: Sequence[int]) -> dict[str, str]:
    """Map the name of each tick box whose blanks are the missing rows of its 0/1 siblings to a sibling's name.

    Such a box is an option that everyone who was asked chose. Siblings share its name's stem, or else are at least
    two with exactly those rows missing: a single one may be a follow-up question.
    """
    by_stem, by_missing_rows = defaultdict(list), defaultdict(list)
    for variable in variables if box_indices else ():
        if variable.counts[-1] and (tick := _get_binary_tick(variable)):
            by_stem[tick, _get_stem(variable)].append(variable)
            by_missing_rows[tick, np.packbits(_find_missing_rows(variable)).tobytes()].append(variable)
    unasked_rows = {key: reduce(np.logical_and, map(_find_missing_rows, group)) for key, group in by_stem.items()}
    stem_names, row_names = (
        {key: min(variable.name for variable in group) for key, group in groups.items() if len(group) >= min_size}
        for groups, min_size in ((by_stem, 1), (by_missing_rows, 2))
    )
    sibling_names = {}
    for box in (variables[index] for index in box_indices if by_stem):
        tick, stem, is_blank = fold_text(box.levels[1]), _get_stem(box), box.codes == 0
        if stem and (tick, stem) in unasked_rows and _agree_mostly(is_blank, unasked_rows[tick, stem]):
            sibling_names[box.name] = stem_names[tick, stem]
        elif name := row_names.get((tick, np.packbits(is_blank).tobytes())):
            sibling_names[box.name] = name
    return sibling_names


def _get_binary_tick(variable: Variable) -> str | None:
    """Return the casefolded second level if the levels are a pair such as 0 and 1, else None."""
    if len(variable.levels) != 2:
        return None
    unticked, ticked = map(fold_text, variable.levels)
    return ticked if _UNTICKED_BY_TICKED.get(ticked) == unticked else None


def _get_stem(variable: Variable) -> str:
    return _OPTION_SUFFIX.sub("", variable.name)


def _agree_mostly(mask: NDArray[np.bool_], other_mask: NDArray[np.bool_]) -> bool:
    return bool(np.count_nonzero(mask & other_mask) > _MIN_AGREEMENT * np.count_nonzero(mask | other_mask))


def describe_break_offs(variables: Sequence[Variable], box_indices: Sequence[int]) -> list[str]:
    """Return a note if some records stop answering before the tick boxes, which then associate them."""
    if len(box_indices) < 2:
        return []
    boxes = set(box_indices)
    start = box_indices[-2]
    while start - 1 in boxes:
        start -= 1
    is_empty = np.ones(len(variables[start].codes), bool)  # No answer from `start` on.
    for index in range(start, len(variables)):
        is_empty &= variables[index].codes != 1 if index in boxes else _find_missing_rows(variables[index])
    candidates = [variable for index, variable in enumerate(variables) if index not in boxes]
    if not (
        selection := _select_by_flag(candidates, variables, box_indices) or _select_by_answer(candidates, is_empty)
    ):
        return []
    variable, levels, count = selection
    condition = json.dumps({variable.name: levels}, ensure_ascii=False)
    return [
        f"{count:,} records seem to have broken off, and their blanks count as not ticked. "
        f"To drop them, give the analysis `where: {condition}`."
    ]


def _select_by_flag(
    candidates: Sequence[Variable], variables: Sequence[Variable], box_indices: Sequence[int]
) -> tuple[Variable, Sequence[str], int] | None:
    """Return a variable such as `Finished`, its true level and its false count, if those rows lack the last ticks."""
    for variable in candidates:
        if not _COMPLETION_NAME.fullmatch(variable.name) or not _get_binary_tick(variable):
            continue
        is_unfinished = variable.codes == 0
        is_ticked = np.any([variables[index].codes == 1 for index in box_indices[-2:]], axis=0)
        if is_unfinished.any() and is_ticked[is_unfinished].mean() < is_ticked.mean():
            return variable, variable.levels[1:], int(variable.counts[0])
    return None


def _select_by_answer(
    candidates: Sequence[Variable], is_empty: NDArray[np.bool_]
) -> tuple[Variable, Sequence[str], int] | None:
    """Return the variable that best separates the `is_empty` rows by being missing there, its levels and that count."""
    selections = [
        (variable, variable.levels, int(variable.counts[-1]))
        for variable in candidates
        if len(variable.levels) <= _MAX_LISTED_LEVELS
        and variable.counts[-1] >= max(_MIN_BREAK_OFFS, len(is_empty) / 50)
        and is_empty[_find_missing_rows(variable)].mean() >= _MIN_AGREEMENT
        and variable.counts[-1] >= np.count_nonzero(is_empty) / 2
    ]
    return max(selections, key=lambda selection: (selection[2], selection[0].name), default=None)


def _find_missing_rows(variable: Variable) -> NDArray[np.bool_]:
    return np.asarray(variable.codes == len(variable.levels))
