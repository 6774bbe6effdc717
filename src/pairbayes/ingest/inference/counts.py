"""Parsing of cells that contain record counts."""

import re
from decimal import Decimal, InvalidOperation

import numpy as np
from numpy.typing import NDArray

from pairbayes.core import limits
from pairbayes.core.errors import PairbayesError
from pairbayes.ingest.table import Column

TOTAL_LABEL = re.compile(r"(grand |row |column )?(totals?|sum)\W*|gesamt|summe", re.IGNORECASE)
_GROUPED_DIGITS = re.compile(r"[1-9]\d{0,2}(?:[,. '’\u00a0\u202f]\d{3})+")


def parse_counts(column: Column, decimal: str | None, blank_is_zero: bool = False) -> NDArray[np.int64]:
    labels, codes = column.compact_labels()
    values = [0 if blank_is_zero and label in ("", "-") else _parse_count(label, decimal) for label in labels]
    if None in values:
        row = int(np.isin(codes, [code for code, value in enumerate(values) if value is None]).argmax())
        label = labels[codes[row]]
        hint = "Counts are non-negative whole numbers, not percentages. For survey weights, set `weight`."
        if _GROUPED_DIGITS.fullmatch(label) and decimal is None:
            hint = "If it has a thousands separator, set `decimal`. For survey weights, set `weight`."
        elif not any(map(str.isdigit, "".join(labels))):
            hint = "The column has no numbers. Check `count` or, in a crosstab, list it in `exclude`."
        elif row == 0 and label[:1].isalpha():
            hint = "Correct it or, if the row is part of the header, set `skip_rows` or `header`."
        raise PairbayesError(f"column {column.name!r}, data row {row + 1}: {label!r} is not a count. {hint}")
    counts = np.array(values, np.float64)[codes]
    check_record_count(counts.sum())
    return counts.astype(np.int64)


def check_record_count(record_count: float) -> None:
    if record_count >= limits.MAX_RECORDS:
        raise PairbayesError(f"the counts sum to {record_count:,.0f}; the limit is {limits.MAX_RECORDS - 1:,}.")


def _parse_count(label: str, decimal: str | None) -> float | None:
    if _GROUPED_DIGITS.fullmatch(label):
        separators = re.sub(r"\d", "", label)
        if len(separators) > 1 or separators not in (decimal or ".,"):
            label = re.sub(r"\D", "", label)
        elif decimal is None:  # 1,250 and 1.000 may be thousands or weights.
            return None
    try:
        value = Decimal(label.replace(",", "."))
    except InvalidOperation:
        return None
    return float(value) if value.is_finite() and value >= 0 and value == value.to_integral_value() else None
