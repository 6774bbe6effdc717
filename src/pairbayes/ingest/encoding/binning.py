"""Binning of numeric columns."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pairbayes.core.errors import PairbayesError
from pairbayes.core.text import format_truncated_list
from pairbayes.ingest.encoding.labels import LabelSet, LevelEncoding
from pairbayes.ingest.inference import numbers
from pairbayes.ingest.inference.missing_values import MISSING_MARKER, NONRESPONSE
from pairbayes.ingest.inference.numbers import CensoredValue, strip_censoring_sign
from pairbayes.ingest.inference.screening import (
    MAX_CATEGORY_LABELS,
    AmbiguousColumnError,
    has_nominal_name,
    screen_dates,
    screen_numbers,
)

DEFAULT_BINS = 5
_INFINITY = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE)


class _NumericLabels(NamedTuple):
    """The parsed labels of a column."""

    label_counts: dict[str, int]  # The record count of each numeric label.
    values: numbers.Floats  # The values of `label_counts`, then of the overflow labels.
    counts: NDArray[np.int64]
    censored: list[CensoredValue]
    non_numeric_labels: list[str]
    markers: list[str]  # Text labels that are guessed to mean missing.

    def may_group_thousands(self, separator: str) -> bool:
        return numbers.may_group_thousands(
            separator, [*map(strip_censoring_sign, self.label_counts)] if self.censored else [*self.label_counts]
        )


def bin_numeric_labels(labels: LabelSet) -> LevelEncoding:
    numeric = _parse_numeric_labels(labels)
    if numeric.non_numeric_labels:
        raise PairbayesError(
            f"column {labels.name!r} is read as numbers, but has {min(numeric.non_numeric_labels)!r}. "
            "Add it to `missing`, or `recode` it."
        )
    return _encode_bins(labels, numeric)


def try_bin_measurements(labels: LabelSet) -> LevelEncoding | None:
    """Return quantile bins if `labels` has over `MAX_CATEGORY_LABELS` distinct measurements, else None."""
    labels.is_column_specific = True  # Screening depends on the column's name and counts.
    texts = sorted(filter(None, labels.count_records()))  # Sorted, so that the sample does not depend on row order.
    if len(texts) <= MAX_CATEGORY_LABELS:
        return None
    sample = texts[:: 1 + len(texts) // 200]
    screen_dates(sample)
    if np.isnan(numbers.parse_numbers(sample, labels.decimal)).mean() > 0.5:
        return None
    label_counts, values, counts, _, non_numeric_labels, _ = numeric = _parse_numeric_labels(labels)
    distinct_values = np.unique(values)
    if len(distinct_values) <= MAX_CATEGORY_LABELS or numbers.are_padded_codes(list(label_counts)):
        return None
    are_integers = (distinct_values == np.floor(distinct_values)).all()
    if non_numeric_labels:
        # Chromosomes and ICD codes also mix numbers and text, but have few numbers or many text labels.
        has_few_integers = are_integers and len(distinct_values) <= 2 * MAX_CATEGORY_LABELS
        if has_few_integers or len(non_numeric_labels) > len(distinct_values) / 4:
            return None
        raise AmbiguousColumnError(
            f"numbers mixed with {len(non_numeric_labels)} text label(s): "
            "list those in `missing` or `recode`, or set `as: category`"
        )
    screen_numbers(labels.name, distinct_values, int(counts.sum()))
    if are_integers and has_nominal_name(labels.name):
        return None
    # If every label has a point, both interpretations give the same order.
    if labels.decimal is None and numeric.may_group_thousands(".") and not all("." in label for label in label_counts):
        raise AmbiguousColumnError("a point may mark decimals or thousands: set `decimal`")
    return _encode_bins(labels, numeric)


def _parse_numeric_labels(labels: LabelSet) -> _NumericLabels:
    all_counts = labels.count_records()
    texts = sorted(filter(None, all_counts))
    values = numbers.parse_numbers(texts, labels.decimal)
    unparsed_indices = np.flatnonzero(np.isnan(values)).tolist()
    if any(strip_censoring_sign(texts[index]) != texts[index] for index in unparsed_indices):
        values = numbers.parse_numbers([*map(strip_censoring_sign, texts)], labels.decimal)  # Infer one separator.
    censored, non_numeric_labels, markers = [], [], []
    for index in unparsed_indices:
        text = texts[index]
        if _INFINITY.fullmatch(text):
            values[index] = float(text)
        elif np.isnan(values[index]):
            if not labels.settings.exact and (MISSING_MARKER.fullmatch(text) or NONRESPONSE.fullmatch(text)):
                markers.append(text)
            else:
                non_numeric_labels.append(text)
        elif strip_censoring_sign(text) != text:
            censored.append(CensoredValue(text, values[index]))
            values[index] = censored[-1].value
    is_numeric = ~np.isnan(values)
    label_counts = {
        text: all_counts[text] for text, is_number in zip(texts, is_numeric.tolist(), strict=True) if is_number
    }
    overflow = labels.overflow
    has_value = ~np.isnan(overflow.values)
    counts = np.append(np.fromiter(label_counts.values(), np.int64), overflow.counts[has_value])
    return _NumericLabels(
        label_counts,
        np.append(values[is_numeric], overflow.values[has_value]),
        counts,
        censored,
        non_numeric_labels,
        markers,
    )


def _encode_bins(labels: LabelSet, numeric: _NumericLabels) -> LevelEncoding:
    labels.drop_missing_markers(numeric.markers)
    bins = labels.settings.bins or DEFAULT_BINS
    if isinstance(bins, list):
        _check_edges(labels, numeric, bins)
        edges, treatment = np.array(bins), "cut at the given edges"
    else:
        edges = _compute_bin_edges(numeric, bins)
        treatment = f"{len(np.unique(numeric.values)):,} distinct numbers in {len(edges) + 1} quantile bins"
    edge_texts = [repr(edge).removesuffix(".0") for edge in edges.tolist()]
    if (
        labels.decimal is None
        and all("," in text for text in numeric.label_counts)
        and numeric.may_group_thousands(",")
    ):
        # The original text is correct whether the comma separates decimals or thousands.
        text_by_value = dict(zip(numeric.values.tolist(), numeric.label_counts, strict=True))
        edge_texts = [strip_censoring_sign(text_by_value[edge]) for edge in edges.tolist()]
    occupied_bins, indices = np.unique(np.searchsorted(edges, numeric.values), return_inverse=True)
    bin_labels = numbers.format_bin_labels(edge_texts)
    levels = tuple(bin_labels[index] for index in occupied_bins)
    text_codes, overflow_codes = np.split(indices, [len(numeric.label_counts)])
    code_by_text: dict[str | None, int] = dict(zip(numeric.label_counts, text_codes.tolist(), strict=True))
    codes = np.append([code_by_text.get(text, len(levels)) for text in labels.texts], overflow_codes)
    text_values, overflow_values = np.split(numeric.values, [len(numeric.label_counts)])
    value_by_text: dict[str | None, float] = dict(zip(numeric.label_counts, text_values.tolist(), strict=True))
    label_values = np.append([value_by_text.get(text, np.nan) for text in labels.texts], overflow_values)
    treatment = "; ".join([*labels.treatments, f"{treatment}: {format_truncated_list(levels)}"])
    return LevelEncoding(
        levels,
        codes,
        "bins",
        treatment,
        is_column_specific=True,
        ordered=True,
        label_values=label_values,
        guesses=tuple(labels.guesses),
    )


def _compute_bin_edges(numeric: _NumericLabels, bins: int) -> numbers.Floats:
    """Return quantile edges, clipped so that no censored value straddles one."""
    if not numeric.label_counts:
        return np.empty(0)
    values = numeric.values
    edges = numbers.compute_quantile_edges(values, numeric.counts, bins)
    if not numeric.censored:
        return edges
    lower_bound = max((label.value for label in numeric.censored if label.is_left_censored), default=-np.inf)
    upper_bound = min((label.value for label in numeric.censored if not label.is_left_censored), default=values.max())
    candidates = values[(lower_bound <= values) & (values < upper_bound)]
    return np.unique(np.clip(edges, candidates.min(), candidates.max())) if len(candidates) else candidates


def _check_edges(labels: LabelSet, numeric: _NumericLabels, edges: list[float]) -> None:
    # With a decimal point, labels such as 1.250 are all below 1000.
    ambiguous_separators = ",." if edges[-1] >= 1000 else ","
    if labels.decimal is None and any(map(numeric.may_group_thousands, ambiguous_separators)):
        raise PairbayesError(
            f"column {labels.name!r}: the separator in {max(numeric.label_counts, key=len)!r} may denote decimals or "
            "thousands. Set `decimal`."
        )
    for censored in numeric.censored:
        for edge in filter(censored.straddles_edge, edges):
            raise PairbayesError(
                f"column {labels.name!r}: {censored.label!r} may lie on either side of the edge {edge:g} in `bins`. "
                "Remove the edge, or `recode` the label."
            )
