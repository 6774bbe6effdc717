"""Vectorized handling of columns with too many labels to iterate in Python: ids, timestamps and measurements.

If more than `MAX_LEVELS` labels match one pattern, the column can only be binned or skipped. Further matches are
overflow labels: only their values and counts are kept.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pairbayes.core import limits
from pairbayes.core.arrow import make_numeric_array, make_string_array, to_numpy
from pairbayes.ingest.inference.numbers import Floats, parse_numbers

# Excludes exactly three digits after the separator, which may be a thousands separator.
_DECIMAL = r"-?(0|[1-9]\d*){}(\d\d?|\d{{4,}})([eE][-+]?\d\d?)?"
_NUMBER_PATTERNS = (r"-?[1-9]\d{3,17}", _DECIMAL.format(r"\."), _DECIMAL.format(","))
_TEXT_PATTERNS = (
    r"[A-Za-z][\w-]*\d[\w-]*|[[:xdigit:]]{8}(-[[:xdigit:]]+){4}",
    r"\d+[-/]\d+[-/]\d+([T ][\d:.+]+( ?[A-Z]+)?)?",
)


class OverflowLabels(NamedTuple):
    values: Floats  # NaN for text.
    counts: NDArray[np.int64]


NO_OVERFLOW = OverflowLabels(np.empty(0), np.empty(0, np.int64))


def find_overflow_labels(
    labels: pa.LargeStringArray, missing_tokens: Collection[str]
) -> tuple[NDArray[np.bool_], Floats]:
    """Return a mask of the overflow `labels`, and their values. Labels equal to `missing_tokens` are excluded."""
    overflow_mask, values = np.zeros(len(labels), bool), np.full(len(labels), np.nan)
    for pattern in (*_NUMBER_PATTERNS, *_TEXT_PATTERNS):
        if np.count_nonzero(~overflow_mask) <= 2 * limits.MAX_LEVELS:
            break
        indices = np.flatnonzero(to_numpy(pc.match_substring_regex(labels, f"^({pattern})$")))
        matching_labels = labels.take(make_numeric_array(indices))
        if pattern in _NUMBER_PATTERNS:
            values[indices] = to_numpy(pc.replace_substring(matching_labels, ",", ".").cast(pa.float64()))
            is_missing = np.isin(
                values[indices], parse_numbers([token.replace(",", ".") for token in missing_tokens], ".")
            )
        else:
            is_missing = to_numpy(
                pc.is_in(
                    pc.ascii_lower(matching_labels), make_string_array([token.lower() for token in missing_tokens])
                )
            )
        overflow_mask[indices[~is_missing][limits.MAX_LEVELS + 1 :]] = True
    return overflow_mask, values[overflow_mask] + 0.0  # Adding 0.0 normalizes -0.0.
