"""What the levels of a variable mean: presence, a selected option, a change on a branch, or a non-answer."""

from enum import Enum, auto

import numpy as np

from pairbayes.ingest.inference.non_answers import find_non_answers
from pairbayes.stats.tables import Integers, Mask
from pairbayes.tabulate.plan import TilePlan


class Kind(Enum):
    CATEGORY = auto()
    PRESENCE = auto()  # Absent or present.
    OPTION = auto()  # Not selected or selected, in a multiple-choice question.
    CHANGE = auto()  # A loss, no change or a gain, on a branch of a tree.


_BINARY_KINDS = {"presence": Kind.PRESENCE, "tick box": Kind.OPTION, "option": Kind.OPTION}
_YES_LEVELS = frozenset({"1", "y", "yes", "true"})


def get_kind(plan: TilePlan, index: int) -> Kind:
    """Return the kind of the variable at `index`."""
    levels, note = plan.levels[index], plan.notes_by_name.get(plan.names[index])
    if note and note.read_as == "changes":
        return Kind.CHANGE
    return _BINARY_KINDS.get(note.read_as, Kind.CATEGORY) if note and len(levels) == 2 else Kind.CATEGORY


def is_yes_no(plan: TilePlan, index: int) -> bool:
    """Return whether the variable at `index` has two levels, of which the second means yes."""
    levels = plan.levels[index]
    return len(levels) == 2 and (levels[1].casefold() in _YES_LEVELS or get_kind(plan, index) is Kind.OPTION)


def build_non_answer_mask(plan: TilePlan, indices: Integers, level_count: int) -> Mask:
    """Return the non-answers by [level, variable]. A variable with fewer than two other levels has none."""
    mask = np.zeros((level_count, len(indices)), bool)
    for column, index in enumerate(indices.tolist()):
        if len(plan.levels[index]) > 2 and (flags := find_non_answers(tuple(plan.levels[index]))).count(False) > 1:
            mask[: len(flags), column] = flags
    return mask
