"""Detection of columns to skip: numeric identifiers and timestamps."""

import re
from collections.abc import Sequence

import numpy as np

from pairbayes.ingest.inference.numbers import Floats

MAX_CATEGORY_LABELS = 20  # Numbers and dates with at most this many labels are categorical.

_ID_NAME = re.compile(
    r"(?i:(?:^|[\W_])(?:id|uuid|key|barcode|mrn)(?:$|[\W_]*\d*$)|^id[\W_]|^(?:unnamed: 0|index)$)|[a-z](?:ID|Id)$"
    r"|(?i:^(?:case|participant|patient|record|respondent|row|sample|serial|subject)[\W_]*(?:id|no|nr|num|number)\.?$)"
)
_SERIAL_NAME = re.compile(r"(?i:(?:^|[\W_])(?:no|nr|num|number|code)\.?|#)$")
_CODES_NAME = re.compile(
    r"(?:^|[\W_])(?:chr|chrom|chromosome|zip|zipcode|postcode|code)$|fips$|^(?:state|county|country|region|site)$",
    re.IGNORECASE,
)
_DATE_NAME = re.compile(r"(?i:(?:^|[\W_])(?:date|datetime|timestamp)(?:$|[\W_]))|[a-z]Date$")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d\d){1,2}"
    rf"|\d\d?[- ]?{_MONTH}[- ]?(?:\d\d){{1,2}}|{_MONTH} \d\d?,? \d{{4}}"
)
_TIME = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)? ?(?:[a-z]{1,4})?(?:[-+]\d\d?:?\d*)?"
_TIMESTAMP = re.compile(rf"(?:[a-z]+,? )?(?:{_DATE})(?:[T,: ]+{_TIME})?|{_TIME}", re.IGNORECASE)


class UnusableColumnError(Exception):
    """The column must be skipped. The message is the reason, and contains no cell values."""


class AmbiguousColumnError(UnusableColumnError):
    """The column is skipped until the config resolves an ambiguity."""


def screen_dates(labels: Sequence[str]) -> None:
    if sum(bool(_TIMESTAMP.fullmatch(label)) for label in labels) >= 0.9 * len(labels):
        raise UnusableColumnError("dates or times")


def screen_numbers(name: str, values: Floats, nonmissing_count: int) -> None:
    """Raise `UnusableColumnError` if `name` and the distinct `values` indicate dates or identifiers."""
    if _DATE_NAME.search(name) and values.min() > 10_000:  # Serial days, YYYYMMDD or Unix time.
        raise UnusableColumnError("dates or times")
    if (values != np.floor(values)).any() or values.min() < 0:
        return
    if has_id_name(name) and len(values) > nonmissing_count / 10:
        raise UnusableColumnError("identifier")
    if len(values) >= 0.98 * nonmissing_count:
        is_sequential = np.ptp(values) < 1.5 * len(values)
        is_long_code = values.min() >= 1e7 and values.max() < 2 * values.min()
        if is_sequential or is_long_code or _SERIAL_NAME.search(name):
            raise UnusableColumnError("identifier")


def has_nominal_name(name: str) -> bool:
    """Return whether the column `name` suggests codes or identifiers, whose numeric order is meaningless."""
    return bool(_CODES_NAME.search(name)) or has_id_name(name)


def has_id_name(name: str) -> bool:
    return bool(_ID_NAME.search(name))
