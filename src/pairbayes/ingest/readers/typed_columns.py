"""Conversion of a typed column, with its value labels, missing codes and date format, to a `Column`."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pairbayes.config import DatasetConfig, VariableConfig
from pairbayes.core.arrow import make_numeric_array, make_string_array, to_numpy
from pairbayes.core.names import assign_settings, normalize_text
from pairbayes.ingest.inference.missing_values import NONRESPONSE
from pairbayes.ingest.inference.screening import MAX_CATEGORY_LABELS
from pairbayes.ingest.readers.columnar import format_cell
from pairbayes.ingest.table import Column, Indices, Table, get_code_dtype

_DEFAULT_SETTINGS = VariableConfig()


class TypedColumn(NamedTuple):
    """Row `i` is `values[codes[i]]`. None and NaN are blank."""

    name: str
    values: list[Any]
    codes: Indices
    label: str = ""
    value_labels: Mapping[Any, str] = {}
    missing_ranges: Sequence[tuple[Any, Any]] = ()  # Both ends are included.
    missing_tags: Collection[str] = ()  # Stata's .a to .z and SAS's .A to .Z, without the dot.
    format_value: Callable[[Any], str] = format_cell  # Raises OverflowError for an impossible date.
    is_nominal: bool = False


class DateFormat(NamedTuple):
    epoch: datetime
    unit: timedelta
    is_duration: bool = False

    def format_value(self, value: Any) -> str:
        if isinstance(value, str) or value is None or value != value:
            return format_cell(value)
        if self.is_duration and 0 <= value * self.unit.total_seconds() < 86_400:
            return str((self.epoch + value * self.unit).time())
        return format_cell(value * self.unit if self.is_duration else self.epoch + value * self.unit)


def factorize_numbers(values: NDArray[np.float64]) -> tuple[list[float], Indices]:
    with np.errstate(invalid="ignore"):  # R's NA is a signaling NaN.
        values = values + 0.0  # -0.0 + 0.0 is 0.0.
    encoded = make_numeric_array(values, np.zeros(len(values), bool)).dictionary_encode()
    return encoded.dictionary.to_pylist(), to_numpy(encoded.indices).astype(get_code_dtype(len(encoded.dictionary)))


def build_table(typed_columns: Sequence[TypedColumn | Column], config: DatasetConfig) -> Table:
    """Convert each `TypedColumn`. The table's notes name the guesses that change a result."""
    settings = assign_settings(config.variables, [column.name for column in typed_columns], None)
    columns, notes, nominal_names = [], [], []
    for column in typed_columns:
        if isinstance(column, TypedColumn):
            column_settings = settings.get(column.name, _DEFAULT_SETTINGS)
            column, impossible_count = _convert_column(typed := column, column_settings, config)
            if impossible_count:
                notes.append(f"In {column.name!r}, {impossible_count:,} impossible date(s) were read as missing.")
            is_configured = column_settings.read_as or column_settings.bins or config.read_as
            if typed.is_nominal and column.categorical and not is_configured:
                unlabeled_count = sum(value == value and value not in typed.value_labels for value in typed.values)
                nominal_names += [column.name] if unlabeled_count > MAX_CATEGORY_LABELS else []
        columns.append(column)
    if nominal_names:
        notes.append(
            f"Did not bin {len(nominal_names):,} numeric column(s) that the file declares nominal, such as "
            f"{', '.join(map(repr, nominal_names[:3]))}. Give a measurement `as: number`."
        )
    return Table(len(columns[0].codes) if columns else 0, columns, notes)


def _convert_column(typed: TypedColumn, settings: VariableConfig, config: DatasetConfig) -> tuple[Column, int]:
    """Return the column, and the number of its rows that hold an impossible date."""
    value_labels = _deduplicate_value_labels(typed.value_labels)
    # The config may name a value by its code as well as by its label.
    missing_tokens = (config.missing if settings.missing is None else settings.missing) or []
    missing_codes = set(missing_tokens).difference(value_labels.values())
    named_codes = {*settings.recode, *(settings.levels or ())}.difference(value_labels.values())

    labels, missing, unlabeled_values, impossible_codes = {}, set(), [], []
    for index, value in enumerate(typed.values):
        is_missing = value in typed.missing_tags or _is_in_ranges(value, typed.missing_ranges)
        try:
            code = f".{value}" if value in typed.missing_tags else typed.format_value(value)
        except OverflowError:
            impossible_codes += [] if is_missing else [index]
            code, is_missing = format_cell(value), True
        labels[value] = code if code in named_codes else value_labels.get(value) or code
        if is_missing or (code and code in missing_codes):
            missing.add(normalize_text(labels[value]))
        elif code and value not in value_labels:
            unlabeled_values.append(value)
    # SPSS calls every string nominal, and many measurements by default, so the measure counts only for integers.
    has_nominal_codes = typed.is_nominal and all(
        isinstance(value, float) and value.is_integer() for value in unlabeled_values
    )
    keeps_labels = has_nominal_codes and not (settings.bins or (settings.read_as or config.read_as) == "number")
    if value_labels and not (settings.levels or settings.read_as == "category" or keeps_labels):
        reserved_labels = {*missing, *missing_tokens, *settings.recode}
        for value in _find_scale_anchors(value_labels, unlabeled_values).intersection(labels):
            if normalize_text(labels[value]) not in reserved_labels:
                labels[value] = format_cell(value)
    # Nominal codes keep their order: SPSS defaults to that measure, and a meaningless order costs at most ln 2.
    labeled_values = value_labels.keys() & labels.keys()
    has_order = any(normalize_text(labels[value]) not in missing for value in labeled_values)
    sorted_values, are_numbers = _sort_values(typed.values) if has_order else ([], False)
    column = Column(
        typed.name,
        make_string_array(labels.values()),
        typed.codes,
        treatment="value labels applied" if labeled_values else "",
        categorical=has_nominal_codes or not unlabeled_values,
        missing=frozenset(missing),
        source_order=tuple(normalize_text(labels[value]) for value in sorted_values),
        source_ordered=are_numbers,
        label=normalize_text(typed.label),
    )
    return column, int(np.isin(typed.codes, impossible_codes).sum()) if impossible_codes else 0


def _sort_values(values: Sequence[Any]) -> tuple[list[Any], bool]:
    """Return the sorted numbers in `values` and True, or else the sorted strings and False."""
    numbers = sorted(value for value in values if isinstance(value, int | float) and value == value)
    return numbers or sorted(value for value in values if isinstance(value, str) and value), bool(numbers)


def _find_scale_anchors(value_labels: Mapping[Any, str], unlabeled_values: Sequence[Any]) -> set[float]:
    """Return the labeled values within the range of a numeric scale, such as 0 for `Very cold` on 0 to 100."""
    are_numbers = all(isinstance(value, int | float) for value in unlabeled_values)
    if len(unlabeled_values) <= MAX_CATEGORY_LABELS or not are_numbers:
        return set()
    sorted_values = np.sort(unlabeled_values)
    step = np.median(np.diff(sorted_values))
    # Negative codes denote nonresponse, unless the scale itself has negative values.
    lower_bound = sorted_values[0] - step if sorted_values[0] < 0 else max(0, sorted_values[0] - step)
    return {
        value
        for value, label in value_labels.items()
        if not isinstance(value, str)
        and lower_bound <= value <= sorted_values[-1] + step
        and not NONRESPONSE.fullmatch(normalize_text(label))
    }


def _is_in_ranges(value: Any, ranges: Sequence[tuple[Any, Any]]) -> bool:
    value_type = str if isinstance(value, str) else int | float
    return value is not None and any(isinstance(low, value_type) and low <= value <= high for low, high in ranges)


def _deduplicate_value_labels(value_labels: Mapping[Any, str]) -> dict[Any, str]:
    """Append the code to each label that several codes share, so that they remain separate levels."""
    label_counts = Counter(normalize_text(label).casefold() for label in value_labels.values())
    return {
        value: label if label_counts[normalize_text(label).casefold()] == 1 else f"{label} ({format_cell(value)})"
        for value, label in value_labels.items()
    }
