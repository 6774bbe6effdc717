"""Encoding of a `RecordTable` as a `Dataset`."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pairbayes.config import DatasetConfig, VariableConfig
from pairbayes.core.arrow import make_numeric_array, take_strings
from pairbayes.core.dataset import ColumnNote, Dataset, RawColumn, Variable
from pairbayes.core.limits import MAX_LEVELS
from pairbayes.core.names import assign_settings, normalize_text
from pairbayes.core.threads import map_in_threads
from pairbayes.ingest.column_names import deduplicate_names
from pairbayes.ingest.encoding.labels import BLANK_LEVEL, LabelSet, LevelEncoding
from pairbayes.ingest.encoding.levels import encode_labels, encode_options
from pairbayes.ingest.encoding.raw_columns import RawEncoding, encode_skipped_labels, encode_values
from pairbayes.ingest.encoding.results import ColumnResult, get_dense_variables, iterate_notes
from pairbayes.ingest.inference.guesses import Guess, GuessKind
from pairbayes.ingest.inference.high_cardinality import NO_OVERFLOW, OverflowLabels, find_overflow_labels
from pairbayes.ingest.inference.identifiers import get_skip_reason
from pairbayes.ingest.inference.level_order import parse_level_values
from pairbayes.ingest.inference.screening import MAX_CATEGORY_LABELS, AmbiguousColumnError, has_nominal_name
from pairbayes.ingest.inference.tick_boxes import TICK_BOX, find_unasked_boxes
from pairbayes.ingest.table import (
    Column,
    Indices,
    RecordTable,
    compact_codes,
    count_codes,
    get_code_dtype,
    make_skipped_note,
    remap_codes,
)

type Counts = NDArray[np.int64]

_MIN_PARALLEL_ROWS = 10_000  # Shorter columns are bound by the GIL.
_MAX_CACHED_LABELS = 256


def encode_variables(records: RecordTable, config: DatasetConfig, threads: int) -> Dataset:
    encoder = _ColumnEncoder(records, config)
    threads = threads if records.row_count >= _MIN_PARALLEL_ROWS else 1
    results = [*column_results for column_results in map_in_threads(encoder.encode_column, records.columns, threads)]
    results = _reencode_unasked_boxes(results, records, encoder)
    if len(results) > len(records.columns):  # A split option's name may collide with a column's.
        names = deduplicate_names([result.note.variable for result in results])
        results = [*map(ColumnResult.rename, results, names, strict=True)]
    return Dataset(
        records.row_count,
        [result.variable for result in results if result.variable],
        [result.note for result in results],
        records.weights,
        [*records.notes, *iterate_notes(results, records, config)],
        {result.note.variable: result.raw_column for result in results if result.raw_column},
    )


def _reencode_unasked_boxes(
    results: list[ColumnResult], records: RecordTable, encoder: _ColumnEncoder
) -> list[ColumnResult]:
    """Return `results` with blank as missing in each tick box that belongs to a group of 0/1 columns."""
    sibling_names = find_unasked_boxes(*get_dense_variables(results))
    if not sibling_names:
        return results
    columns = {column.name: column for column in records.columns if isinstance(column, Column)}

    def reencode_box(result: ColumnResult) -> ColumnResult:
        if result.source_name not in sibling_names or result.settings.exact or "" not in result.get_missing_tokens():
            return result
        column = columns[result.source_name]
        guess = Guess(GuessKind.NOT_ASKED, (f"as in {sibling_names[column.name]!r}",))
        column = column._replace(treatment="; ".join(filter(None, (column.treatment, str(guess)))))
        result = encoder.encode_variable(column, result.settings.model_copy(update={"read_as": "category"}))
        return result._replace(guesses=(*result.guesses, guess))

    return [*map(reencode_box, results)]


class _EncodingPlan(NamedTuple):
    """A level encoding that applies to every column with the same labels."""

    encoding: LevelEncoding
    label_codes: Indices
    missing: list[tuple[str, int]]  # Each missing token and its label index.
    level_values: tuple[float, ...] | None

    @classmethod
    def from_encoding(cls, encoding: LevelEncoding, texts: Sequence[str], decimal: str | None) -> _EncodingPlan:
        codes = np.array(encoding.codes, get_code_dtype(len(encoding.levels) + 1))
        missing_indices = np.flatnonzero(codes == len(encoding.levels)).tolist()
        return cls(
            encoding,
            codes,
            sorted((texts[index], index) for index in missing_indices),
            parse_level_values(encoding.levels, decimal),
        )


class _ColumnEncoder:
    def __init__(self, records: RecordTable, config: DatasetConfig) -> None:
        self.row_count, self.weights, self.decimal = records.row_count, records.weights, config.decimal
        dataset_settings = VariableConfig.model_validate(
            {"as": config.read_as, "missing": config.missing, "exact": config.exact}
        )
        self.default_settings = _merge_settings(records.defaults or VariableConfig(), dataset_settings)
        settings = {
            key: _merge_settings(overrides, self.default_settings) for key, overrides in config.variables.items()
        }
        self.settings_by_name = assign_settings(settings, [column[0] for column in records.columns], "`variables`")
        if records.sample_columns:
            own_settings = {key: _merge_settings(value, dataset_settings) for key, value in config.variables.items()}
            assigned = assign_settings(own_settings, sorted(records.sample_columns), None)
            self.settings_by_name |= dict.fromkeys(records.sample_columns, dataset_settings) | assigned
        self.plan_cache: dict[tuple[object, ...], tuple[_EncodingPlan, LabelSet]] = {}

    def encode_column(self, column: Column | ColumnNote) -> list[ColumnResult]:
        if isinstance(column, ColumnNote):
            return [ColumnResult(column)]
        settings = self.settings_by_name.get(column.name, self.default_settings)
        if settings.split:
            return list(self._split_options(column, settings, settings.split))
        return [self.encode_variable(column, settings)]

    def encode_variable(self, column: Column, settings: VariableConfig) -> ColumnResult:
        column, used_codes, counts = self._count_labels(column)
        used_codes, counts, overflow = _partition_overflow_labels(column, used_codes, counts, settings)
        plan, labels = self._get_plan(column, used_codes, counts, overflow, settings)
        encoding = plan.encoding
        result = self._apply_plan(plan, column, used_codes, counts, settings)
        note, raw_encoding = result.note, None
        if not note.n:
            reason = "every value is missing"
        elif reason := str(encoding.error or self._screen_levels(column, settings, result)):
            overflow_labels = column.labels.take(make_numeric_array(used_codes[len(labels.texts) :]))
            raw_encoding = encode_skipped_labels(labels, encoding, overflow_labels, note.n)
            note = note._replace(missing_tokens="")
        elif encoding.label_values is not None:
            raw_encoding = encode_values(encoding.label_values)
        raw_column = raw_encoding and _build_raw_column(column, used_codes, raw_encoding, bool(settings.bins))
        if not reason:
            warning = encoding.warning and f"In {column.name!r}, {encoding.warning}."
            return result._replace(raw_column=raw_column, warning=warning) if raw_column or warning else result
        note = note._replace(reason=reason, levels=None, read_as="", treatment=column.treatment, ordered=None)
        warning = f"Skipped {column.name!r}: {reason}." if isinstance(encoding.error, AmbiguousColumnError) else ""
        return ColumnResult(note, raw_column=raw_column, warning=warning)

    def _screen_levels(self, column: Column, settings: VariableConfig, result: ColumnResult) -> str:
        """Return why the levels of `result` are identifiers, or "". The config or the layout can rule that out."""
        variable, read_as = result.variable, result.note.read_as
        if variable is None or settings.read_as or settings.levels or read_as not in ("category", TICK_BOX):
            return ""
        is_aggregated = column.rows is not None or self.weights is not None
        is_declared_scale = column.source_ordered and len(variable.levels) <= MAX_CATEGORY_LABELS
        if column.categorical and (is_aggregated or is_declared_scale):
            return ""
        start, counts = int(variable.levels[0] == BLANK_LEVEL), variable.counts.tolist()
        return get_skip_reason(column.name, variable.levels[start:], counts[start:-1], sum(counts))

    def _count_labels(self, column: Column) -> tuple[Column, Indices, Counts]:
        """Return `column` with a compacted dictionary if needed, the codes that occur, and their record counts."""
        if len(column.labels) > max(_MAX_CACHED_LABELS, 4 * len(column.codes)):  # Most shared labels are unused.
            # Retain label 0, which is the fill of a sparse column.
            retained_codes, codes = compact_codes(np.append(column.codes, 0), len(column.labels))
            column = column._replace(labels=column.labels.take(make_numeric_array(retained_codes)), codes=codes[:-1])
        counts = count_codes(column.codes, self.weights)
        if column.rows is not None:
            counts[0] += self.row_count - len(column.rows)
        used_codes = counts.nonzero()[0]
        return column, used_codes, counts[used_codes]

    def _get_plan(
        self, column: Column, used_codes: Indices, counts: Counts, overflow: OverflowLabels, settings: VariableConfig
    ) -> tuple[_EncodingPlan, LabelSet]:
        """Return the plan and the cleaned labels. Both are cached by label set, so `labels.counts` may be stale."""
        texts = tuple(take_strings(column.labels, used_codes[: len(used_codes) - len(overflow.counts)]))
        order = column.source_order, column.source_ordered, has_nominal_name(column.name)
        key = (texts, id(settings), column.categorical, column.missing, order)
        # The cached `labels` reference `settings`, so its id is never reused.
        if cached := self.plan_cache.get(key):
            return cached
        normalized_texts = list(map(normalize_text, texts))
        labels = LabelSet(
            column.name, [*normalized_texts], counts[: len(texts)].tolist(), settings, self.decimal, overflow
        )
        if ranks := {text: rank for rank, text in enumerate(column.source_order)}:
            labels.source_ranks, labels.source_ordered = [*map(ranks.get, normalized_texts)], column.source_ordered
        plan = _EncodingPlan.from_encoding(
            encode_labels(labels, column.missing, column.categorical), normalized_texts, self.decimal
        )
        if len(texts) <= _MAX_CACHED_LABELS and not plan.encoding.is_column_specific:
            self.plan_cache[key] = plan, labels
        return plan, labels

    def _split_options(self, column: Column, settings: VariableConfig, separator: str) -> Iterator[ColumnResult]:
        column, used_codes, counts = self._count_labels(column)
        texts = list(map(normalize_text, take_strings(column.labels, used_codes)))
        options = encode_options(
            LabelSet(column.name, [*texts], counts.tolist(), settings, None), column.missing, separator
        )
        note = make_skipped_note(column.name, "split into a variable for each option")
        yield ColumnResult(note._replace(label=_get_label(column, settings)))
        option_settings = settings.model_copy(update={"levels": None})  # These list the options.
        for option, encoding in options:
            plan = _EncodingPlan.from_encoding(encoding, texts, None)
            result = self._apply_plan(plan, column, used_codes, counts, option_settings)
            yield result.rename(f"{column.name}: {option}")

    def _apply_plan(
        self, plan: _EncodingPlan, column: Column, used_codes: Indices, counts: Counts, settings: VariableConfig
    ) -> ColumnResult:
        levels, _, read_as, treatment, *_ = plan.encoding
        level_counts = np.bincount(plan.label_codes, counts, len(levels) + 1).astype(np.int64)
        codes, fill = _map_codes(column, used_codes, plan.label_codes)
        ordered = plan.encoding.ordered if settings.ordered is None else settings.ordered
        variable = Variable(
            column.name,
            levels,
            level_counts,
            codes,
            column.rows,
            fill,
            bool(settings.levels),
            ordered,
            plan.level_values,
        )

        token_counts: dict[str, int] = {}
        for token, index in plan.missing:
            token_counts[token] = token_counts.get(token, 0) + int(counts[index])
        *nonmissing_counts, missing_count = level_counts.tolist()
        treatment = "; ".join(filter(None, (column.treatment, treatment)))
        token_summary = "; ".join(f"{token or BLANK_LEVEL}: {count}" for token, count in token_counts.items())
        note = ColumnNote(
            column.name,
            "",
            sum(nonmissing_counts),
            missing_count,
            len(levels),
            read_as,
            treatment,
            token_summary,
            ordered,
            has_bin_edges=isinstance(settings.bins, list),
            label=_get_label(column, settings),
        )
        return ColumnResult(note, variable, None, column.name, settings, plan.encoding.guesses)


def _get_label(column: Column, settings: VariableConfig) -> str:
    return column.label if settings.label is None else settings.label


def _map_codes(column: Column, used_codes: Indices, label_codes: Indices) -> tuple[NDArray[Any], int]:
    """Return the row codes and the fill code of `column`, given the code of each label in `used_codes`."""
    lookup = np.zeros(len(column.labels), label_codes.dtype)
    lookup[used_codes] = label_codes
    return remap_codes(lookup, column.codes), 0 if column.rows is None else int(lookup[0])


def _build_raw_column(column: Column, used_codes: Indices, encoding: RawEncoding, has_explicit_bins: bool) -> RawColumn:
    label_codes, values = encoding
    codes, fill = _map_codes(column, used_codes, label_codes)
    return RawColumn(values, codes, column.rows, fill, has_explicit_bins)


def _partition_overflow_labels(
    column: Column, used_codes: Indices, counts: Counts, settings: VariableConfig
) -> tuple[Indices, Counts, OverflowLabels]:
    if len(used_codes) <= MAX_LEVELS or settings.levels or settings.recode or settings.read_as == "presence":
        return used_codes, counts, NO_OVERFLOW
    overflow, values = find_overflow_labels(
        column.labels.take(make_numeric_array(used_codes)), {*(settings.missing or ()), *column.missing}
    )
    order = np.argsort(overflow, kind="stable")
    return used_codes[order], counts[order], OverflowLabels(values, counts[overflow])


def _merge_settings(overrides: VariableConfig, default_settings: VariableConfig) -> VariableConfig:
    read_as = overrides.read_as if overrides.read_as or overrides.bins or overrides.levels else default_settings.read_as
    missing = default_settings.missing if overrides.missing is None else overrides.missing
    exact = default_settings.exact if overrides.exact is None else overrides.exact
    return overrides.model_copy(update={"read_as": read_as, "missing": missing, "exact": exact})
