"""The order of a categorical variable's levels, and whether that order is meaningful."""

import re
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from pairbayes.core.names import fold_text
from pairbayes.ingest.encoding.labels import LabelSet
from pairbayes.ingest.inference.numbers import are_padded_codes, parse_numbers
from pairbayes.ingest.inference.screening import has_nominal_name
from pairbayes.ingest.inference.spellings import sort_labels

_UNSELECTED = re.compile(r"|(un|not[ _-]?)(selected|checked|ticked|chosen|marked|mentioned|quoted)")
_ABSENCE = re.compile(
    r"no?|none|never|nil|absent|absence|neg(ative)?|false|off|undetected|not[ _-](detected|present|at all)|[-–−]"
)
_NEGATION_PREFIX = re.compile(r"(not?|non|un|never|without)[ _-]?")


def order_levels(labels: LabelSet) -> tuple[list[str], bool]:
    """Return the non-missing labels in level order, and whether the variable is ordered by default."""
    levels = sort_labels(labels.count_records(), labels.decimal)
    values = parse_level_values(levels, labels.decimal)
    # Numeric order overrides an unordered categorical, as in a CSV file, and any order that `recode` replaces.
    if values is not None and (not labels.source_ordered or labels.settings.recode):
        are_codes = len(set(values)) < len(values) or are_padded_codes(levels) or has_nominal_name(labels.name)
        return levels, not are_codes
    if labels.source_ranks:
        ranked = sorted(
            (rank, text)
            for rank, text in zip(labels.source_ranks, labels.texts, strict=True)
            if rank is not None and text
        )
        runs = [text for text, _ in groupby(text for _, text in ranked)]
        # False if `recode` merged non-adjacent levels, or if a level such as the blank has no rank.
        is_total_order = sorted(runs) == sorted(levels)
        levels = list(dict.fromkeys([*runs, *levels]))
        if labels.source_ordered and is_total_order:
            return levels, True
    if len(levels) == 2 and _score_absence(levels[1], levels[0]) > _score_absence(levels[0], levels[1]):
        levels.reverse()
    return levels, False


def parse_level_values(levels: Sequence[str], decimal: str | None) -> tuple[float, ...] | None:
    """Return the numeric value of each level, or None unless all `levels` are numbers."""
    values = parse_numbers(levels, decimal)
    return tuple(values.tolist()) if np.isfinite(values).all() else None


def _score_absence(label: str, other_label: str) -> int:
    """Return how clearly `label` denotes absence beside `other_label`, from 0 (not at all) to 3."""
    label, other_label = fold_text(label), fold_text(other_label)
    if _UNSELECTED.fullmatch(label):
        return 3
    if label.endswith(other_label) and _NEGATION_PREFIX.fullmatch(label.removesuffix(other_label)):
        return 2
    return int(bool(_ABSENCE.fullmatch(label)))
