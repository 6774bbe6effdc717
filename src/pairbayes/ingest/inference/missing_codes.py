"""Advice on numeric codes for "no answer" that were read as values."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pairbayes.config.dataset import DEFAULT_MISSING
from pairbayes.core.dataset import RawColumn, Variable, format_number
from pairbayes.ingest.inference.guesses import format_column_names
from pairbayes.ingest.inference.non_answers import find_code_levels, find_code_values

_MAX_NOTES = 3
_MIN_SPIKE_RATIO = 2


class CodedColumn(NamedTuple):
    variable: Variable
    raw_column: RawColumn | None  # If the variable is binned.
    missing_tokens: Sequence[str]  # The labels that are missing already.
    has_own_tokens: bool  # The dataset's `missing` does not apply.

    def find_codes(self) -> tuple[float, ...]:
        """Return the probable non-answer codes. A single-digit one may be a real extreme, so it must be frequent."""
        if self.raw_column is None:
            codes = {} if self.variable.declared else find_code_levels(self.variable.levels)
            return tuple(
                sorted(code for index, code in codes.items() if abs(code) > 9 or self.variable.counts[index] > 1)
            )
        values = self.raw_column.values
        if not len(candidates := find_code_values(values)):
            return ()
        counts = np.bincount(self.raw_column.codes, minlength=len(values))[: len(values)]
        indices = np.searchsorted(values, candidates)
        # Next to 0, -1 may continue the distribution, so it must also exceed its neighbor.
        threshold = _MIN_SPIKE_RATIO * max(np.median(counts), counts[values == 0].sum() / _MIN_SPIKE_RATIO)
        return tuple(candidates[(np.abs(candidates) > 9) | (counts[indices] > threshold)].tolist())

    def has_any_value(self, values: Collection[float]) -> bool:
        if self.raw_column is not None:
            return bool(np.isin(list(values), self.raw_column.values).any())
        return any(format_number(value) in self.variable.levels for value in values)


def describe_missing_codes(columns: Sequence[CodedColumn]) -> list[str]:
    """Return notes with the `missing` setting that drops the non-answer codes of `columns`, and no real value."""
    codes_by_name = {column.variable.name: codes for column in columns if (codes := column.find_codes())}
    if not codes_by_name:
        return []
    coded_columns = [column for column in columns if column.variable.name in codes_by_name]
    all_codes = {code for codes in codes_by_name.values() for code in codes}
    if not _needs_column_settings(columns, codes_by_name, all_codes):
        return [_format_note(coded_columns, all_codes, columns, "for the dataset")]
    groups = defaultdict(list)
    for column in coded_columns:
        groups[codes_by_name[column.variable.name]].append(column)
    ranked_groups = sorted(groups.items(), key=lambda item: (-len(item[1]), item[0]))
    notes = [
        _format_note(group, codes, group, "for each such column under `variables`")
        for codes, group in ranked_groups[:_MAX_NOTES]
    ]
    if other_names := sorted(column.variable.name for _, group in ranked_groups[_MAX_NOTES:] for column in group):
        notes.append(f"Other such codes occur in {format_column_names(other_names)}.")
    return notes


def _needs_column_settings(
    columns: Sequence[CodedColumn], codes_by_name: Mapping[str, Sequence[float]], all_codes: set[float]
) -> bool:
    """Return whether `all_codes` in the dataset's `missing` would drop a real value, or not apply to a column."""
    return any(
        column.variable.name in codes_by_name
        if column.has_own_tokens
        else column.has_any_value(all_codes.difference(codes_by_name.get(column.variable.name, ())))
        for column in columns
    )


def _format_note(
    columns: Sequence[CodedColumn], codes: Iterable[float], affected_columns: Sequence[CodedColumn], location: str
) -> str:
    code_texts = [*map(format_number, sorted(codes))]
    tokens = {token for column in affected_columns for token in column.missing_tokens}.difference(code_texts)
    quoted_tokens = [json.dumps(token, ensure_ascii=False) for token in sorted(tokens, key=_get_token_rank)]
    names = format_column_names(sorted(column.variable.name for column in columns))
    return (
        f"In {names}, {', '.join(code_texts)} may mean no answer. "
        f"If so, set `missing: [{', '.join([*quoted_tokens, *code_texts])}]` {location}."
    )


def _get_token_rank(token: str) -> tuple[int, str]:
    return DEFAULT_MISSING.index(token) if token in DEFAULT_MISSING else len(DEFAULT_MISSING), token
