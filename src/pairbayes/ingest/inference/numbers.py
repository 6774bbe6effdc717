"""Parsing of localized and censored numbers, and computation of quantile bins."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]

_SYMBOL_TRANSLATION = str.maketrans({"−": "-"} | dict.fromkeys("$€£¥%"))
_GROUP_SEPARATORS = " '’"
_PLAIN_NUMBERS = re.compile(r"[-+.\deE\n]*", re.ASCII)
_ZERO_PADDED = re.compile(r"^0\d+$", re.MULTILINE)
_TRAILING_ZEROS = re.compile(r"(-?\d+)(?:\.0+|(\.\d*[1-9])0+)")
_NEGATIVE_ZERO = re.compile(r"-0+")
_DOTTED_CODE = re.compile(r"\d+(?:\.(0|[1-9]\d?))?")
_ACCOUNTING_NEGATIVE = re.compile(r"\( *([\d.,][^()]*?) *\)")
_ACCOUNTING_ZERO = re.compile(r"[$€£¥] *-|- *[$€£¥]")
_ENUMERATOR = re.compile(r"\(\d\d?\)")


def _compile_number_pattern(decimal: str, group: str) -> re.Pattern[str]:
    integer_part = rf"[1-9]\d{{0,2}}(?:[{group}{_GROUP_SEPARATORS}]\d{{3}})+|\d+"
    return re.compile(rf"[-+]?(?:(?:{integer_part})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?", re.ASCII)


_NUMBER_PATTERNS = {".": _compile_number_pattern(".", ","), ",": _compile_number_pattern(",", ".")}
_SEPARATOR_TRANSLATIONS = {
    ".": str.maketrans(dict.fromkeys("," + _GROUP_SEPARATORS)),
    ",": str.maketrans({",": "."} | dict.fromkeys("." + _GROUP_SEPARATORS)),
}


def parse_numbers(labels: Sequence[str], decimal: str | None) -> Floats:
    """Return each label's value, or NaN. If `decimal` is None, use the separator that parses the most `labels`."""
    if decimal != "," and _PLAIN_NUMBERS.fullmatch("\n".join(labels)):
        try:
            return np.array(labels, np.float64) + 0.0  # Adding 0.0 normalizes -0.0.
        except ValueError:
            pass  # Such as 1.234.567, or a date.
    stripped_labels = _strip_formatting(labels)
    if decimal:
        return _parse_with_separator(stripped_labels, decimal)
    point_values, comma_values = (
        _parse_with_separator(stripped_labels, "."),
        _parse_with_separator(stripped_labels, ","),
    )
    comma_advantage = np.isnan(point_values).sum() - np.isnan(comma_values).sum()
    # 1,234 parses either way. A decimal comma occurs in every label; a thousands separator does not.
    return (
        comma_values
        if comma_advantage > 0 or (comma_advantage == 0 and all("," in label for label in stripped_labels))
        else point_values
    )


def _strip_formatting(labels: Sequence[str]) -> list[str]:
    """Remove currency and percent signs, and rewrite the accounting forms `(5.00)` and `$ -` as -5.00 and 0."""
    stripped_labels = [
        "0" if _ACCOUNTING_ZERO.fullmatch(label) else label.translate(_SYMBOL_TRANSLATION).strip()
        for label in (unicodedata.normalize("NFKC", label) for label in labels)
    ]
    if all(map(_ENUMERATOR.fullmatch, labels)):
        return stripped_labels
    return [f"-{match[1]}" if (match := _ACCOUNTING_NEGATIVE.fullmatch(label)) else label for label in stripped_labels]


def _parse_with_separator(labels: Sequence[str], decimal: str) -> Floats:
    is_number, translation = _NUMBER_PATTERNS[decimal].fullmatch, _SEPARATOR_TRANSLATIONS[decimal]
    return np.array([float(label.translate(translation)) if is_number(label) else np.nan for label in labels]) + 0.0


def are_all_numbers(labels: Sequence[str]) -> bool:
    return not np.isnan(parse_numbers(labels, None)).any()


def may_group_thousands(separator: str, labels: Sequence[str]) -> bool:
    """Return whether at least 3 `labels` look like 1.250 and none proves that `separator` is a decimal one."""
    grouped_pattern = re.compile(rf"-?[1-9]\d{{0,2}}([{separator}]\d{{3}})?|0")
    return all(map(grouped_pattern.fullmatch, labels)) and sum(separator in label for label in labels) >= 3


def are_padded_codes(labels: Sequence[str]) -> bool:
    """Return whether any label has a leading zero, which indicates a code such as a postcode."""
    return bool(_ZERO_PADDED.search("\n".join(labels)))


def are_dotted_codes(labels: Iterable[str]) -> bool:
    """Return whether `labels` may be version or section numbers, in which 3.10 follows 3.9 and differs from 3.1."""
    matches = [*map(_DOTTED_CODE.fullmatch, labels)]
    suffixes = {match[1] for match in matches if match}
    return all(matches) and not suffixes.isdisjoint(("10", "20", "30")) and not suffixes.isdisjoint("123456789")


def normalize_number(label: str) -> str:
    """Return `label` without trailing decimal zeros, and without the sign of a negative zero."""
    if match := _TRAILING_ZEROS.fullmatch(label):
        label = match[1] + (match[2] or "")
    return label[1:] if _NEGATIVE_ZERO.fullmatch(label) else label


def compute_quantile_edges(values: Floats, counts: NDArray[np.int64], bin_count: int) -> Floats:
    """Return the upper edge of each bin but the last, matching R's and pandas' default. Ties merge bins."""
    order = np.argsort(values)
    values, cumulative_counts = values[order], np.cumsum(counts[order])
    ranks = [(int(cumulative_counts[-1]) - 1) * edge_number // bin_count for edge_number in range(1, bin_count)]
    edges = np.unique(values[np.searchsorted(cumulative_counts, ranks, side="right")])
    interior_edges = edges[edges < values[-1]]
    # If every quantile equals the maximum, the maximum gets its own bin.
    return interior_edges if len(interior_edges) else values[values < values[-1]][-1:]


def format_bin_labels(edges: Sequence[str]) -> list[str]:
    """Return the labels of the right-closed intervals that `edges` define."""
    if not edges:
        return ["all"]
    return [f"≤ {edges[0]}", *(f"({low}, {high}]" for low, high in pairwise(edges)), f"> {edges[-1]}"]


_CENSORED = re.compile(r"(?:[<>]=?|[≤≥]) ?(.+)|(.+?) ?(?:\+|or (?:more|older|over))", re.IGNORECASE)


def strip_censoring_sign(label: str) -> str:
    """Return the limit in a censored `label` such as `<0.5` or `90+`, or `label` if it is not censored."""
    match = _CENSORED.fullmatch(label)
    return match[1] or match[2] if match else label


class CensoredValue(NamedTuple):
    label: str
    limit: float

    @property
    def is_left_censored(self) -> bool:
        return self.label.startswith(("<", "≤"))

    @property
    def value(self) -> float:
        """The value used for binning. Bins are right-closed, so `>5` maps to the next float after 5."""
        is_above = self.label.startswith(">") and not self.label.startswith(">=")
        return math.nextafter(self.limit, math.inf) if is_above else self.limit

    def straddles_edge(self, edge: float) -> bool:
        """Return whether the true value could be on either side of `edge`."""
        return edge < self.value if self.is_left_censored else edge >= self.value
