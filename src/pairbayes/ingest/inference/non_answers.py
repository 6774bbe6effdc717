"""Recognition of levels that record the absence of an answer: words such as "Refused", and codes such as -99."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from pairbayes.core.dataset import MISSING_LEVEL
from pairbayes.ingest.inference.missing_values import NONRESPONSE
from pairbayes.ingest.inference.numbers import Floats, parse_numbers

# 77, 88, 97, 98, 99, 777, ..., 9999999, and their negatives.
_LONG_CODES = [
    sign * float(text)
    for length in range(2, 8)
    for text in ("7" * length, "8" * length, *("9" * (length - 1) + digit for digit in "789"))
    for sign in (1, -1)
]
_NEGATIVE_CODES = [*range(-9, 0), *(code for code in _LONG_CODES if code < 0)]
_MIN_OUTLIER_RATIO = 1.5
_VALUE_LABEL_PREFIX = re.compile(r"^[(\[]?-?\d+[)\].:]? +(?:[-=] )?")  # As in "-9. Refused".


@lru_cache(maxsize=1024)
def find_non_answers(levels: tuple[str, ...]) -> tuple[bool, ...]:
    """Return whether each of a variable's `levels` is a non-answer. A code is judged against the other levels."""
    codes = find_code_levels(levels)
    return tuple(
        index in codes or level == MISSING_LEVEL or bool(NONRESPONSE.fullmatch(_VALUE_LABEL_PREFIX.sub("", level)))
        for index, level in enumerate(levels)
    )


@lru_cache(maxsize=1024)
def find_code_levels(levels: Sequence[str]) -> dict[int, float]:
    """Return the value of each of `levels` that is probably a non-answer code, by level index."""
    values = parse_numbers(levels, None)
    is_number = ~np.isnan(values)
    is_code = np.isin(values, [*_NEGATIVE_CODES, *_LONG_CODES])
    if is_number.all() or (is_number & ~is_code).any():  # Otherwise the only numbers are codes among text labels.
        is_code = np.isin(values, find_code_values(np.unique(values[is_number])))
    return {index: float(values[index]) for index in np.flatnonzero(is_code).tolist()}


def find_code_values(values: Floats) -> Floats:
    """Return the probable non-answer codes among the sorted, distinct `values`."""
    outlier_codes = _find_outlier_codes(values, _LONG_CODES)
    values = np.setdiff1d(values, outlier_codes, assume_unique=True)
    negatives, answers = values[values < 0], values[values >= 0]
    if len(answers) < 2 or not np.isin(negatives, _NEGATIVE_CODES).all():
        return outlier_codes
    is_contiguous_with_zero = answers[0] == 0 and (negatives == np.arange(-len(negatives), 0)).all()
    if is_contiguous_with_zero and (len(negatives) > 1 or answers[-1] < 2):  # A signed scale, such as -2 to 2.
        return outlier_codes
    digit_codes = _find_outlier_codes(answers, (7, 8, 9)) if answers[-1] == 9 else answers[:0]
    return np.sort(np.concatenate([negatives, digit_codes, outlier_codes]))


def _find_outlier_codes(values: Floats, codes: Sequence[float]) -> Floats:
    """Return the `values` in `codes` whose magnitude is far beyond that of every value not in `codes`."""
    is_code = np.isin(values, codes)
    if np.count_nonzero(~is_code) < 2:
        return values[:0]
    return values[is_code & (np.abs(values) > _MIN_OUTLIER_RATIO * np.abs(values[~is_code]).max())]
