"""The long layout: one row per sample and item, such as a mutation or a purchase."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from pairbayes.config import DatasetConfig, VariableConfig
from pairbayes.core.arrow import make_string_array
from pairbayes.core.dataset import ColumnNote
from pairbayes.core.errors import PairbayesError
from pairbayes.core.names import assign_settings, normalize_text
from pairbayes.core.text import format_truncated_list
from pairbayes.ingest.column_names import deduplicate_names
from pairbayes.ingest.inference import tool_formats
from pairbayes.ingest.inference.screening import MAX_CATEGORY_LABELS
from pairbayes.ingest.inference.spellings import match_labels
from pairbayes.ingest.layouts.items import (
    build_item_records,
    encode_items,
    get_design_keys,
    make_presence_values,
)
from pairbayes.ingest.layouts.row_filter import RowMask, describe_filter, intersect_masks, match_filter
from pairbayes.ingest.layouts.sample_columns import NO_VALUE, SampleGrouping
from pairbayes.ingest.readers.text import open_text
from pairbayes.ingest.table import Column, RecordTable, Table, get_code_dtype, make_column, make_skipped_note

_ID_HEADERS = ("id", "ids", "sample", "samples", "sample_id", "x")  # R names an unnamed vector x.
_MAX_MISSING_FRACTION = 0.2  # If more (sample, item) pairs have no row, `absent` is required.


def convert_long(table: Table, config: DatasetConfig) -> RecordTable:
    """Apply `config.filter` too, since a sample can outlast its rows."""
    return _LongConverter(table, config).convert()


class _LongConverter:
    def __init__(self, table: Table, config: DatasetConfig) -> None:
        self.table, self.config, self.notes = table, config, [*table.notes]
        names = [column.name for column in table.columns]
        self.is_maf = tool_formats.is_maf(names)
        self.settings = assign_settings(config.variables, names, None)
        self.id_column = table.get_column(config.id or "", "id")
        self.item_columns = [table.get_column(name, "item") for name in config.item or ()]
        self.value_column = None if config.value is None else table.get_column(config.value, "value")
        keys = [(self.id_column, "id"), *((column, "item") for column in self.item_columns)]
        keys += [(self.value_column, "value")] if self.value_column else []
        self.key_by_name = {column.name: key for column, key in keys}
        if len(self.key_by_name) < len(keys):
            listed_names = [column.name for column, _ in keys]
            raise PairbayesError(f"`id`, `item` and `value` must be different columns; got {listed_names}.")
        self.design_keys = {table.get_column(name, key).name: key for key, name in get_design_keys(config).items()}
        self.ids, self.sample_codes = self._encode_samples()
        self.grouping = self._group_rows()

    def convert(self) -> RecordTable:
        row_mask, sample_mask = self._select_rows()
        ids = list(compress(self.ids, sample_mask))
        file_columns = [self._reduce_column(column, sample_mask) for column in self.table.columns]
        sample_codes = (np.cumsum(sample_mask) - 1)[self.sample_codes[row_mask]]
        items, item_codes = self._encode_items(row_mask)
        values = self._encode_values(row_mask)

        # Sorting by item, then sample, makes each item contiguous and duplicates adjacent.
        cell_indices = (item_codes * len(ids) + sample_codes).ravel()
        order = np.argsort(cell_indices)[np.count_nonzero(item_codes < 0) :]
        cell_indices, codes = cell_indices[order], values.codes[order % len(sample_codes)]
        duplicates = np.flatnonzero(cell_indices[1:] == cell_indices[:-1]) + 1
        if len(conflicts := duplicates[codes[duplicates] != codes[duplicates - 1]]):
            item, sample = divmod(int(cell_indices[conflicts[0]]), len(ids))
            raise PairbayesError(
                f"{ids[sample]!r} has two values for {items[item]!r} in column {self.config.value!r}. "
                "Keep one row, or remove `value` to read each item as present or absent."
            )
        if len(duplicates) and len(self.item_columns) == 1:
            self.notes.append(f"{len(duplicates):,} row(s) repeat a sample's item, which counts once.")
        values = values._replace(codes=np.delete(codes, duplicates))
        if self.value_column:
            values = self._resolve_absent_cells(values, self.value_column, len(ids) * len(items))
        records = build_item_records(
            file_columns, items, np.delete(cell_indices, duplicates), values, len(ids), self.config
        )
        defaults = self.settings.get(self.value_column.name) if self.value_column else records.defaults
        return replace(records, notes=self.notes, ids=make_column(self.id_column.name, ids), defaults=defaults)

    def _encode_samples(self) -> tuple[list[str], NDArray[np.int64]]:
        """Return the sorted sample ids, and each row's index into them."""
        column, config = self.id_column, self.config
        observed_ids, codes = column.compact_labels()
        if "" in observed_ids:
            row = int((codes == observed_ids.index("")).argmax()) + 1
            raise PairbayesError(
                f"column {column.name!r}, data row {row}: the id is blank. Fill it in, or remove the row."
            )
        if config.samples is not None:
            listed_ids, source = _read_ids(config.samples, config.encoding, column.name, observed_ids), "`samples`"
        else:
            is_sample_id = column.name == tool_formats.MAF_SAMPLE
            listed_ids = tool_formats.parse_sequenced_samples(self.table) if is_sample_id else []
            source = "the #sequenced_samples line"
        if listed_ids and set(listed_ids).isdisjoint(observed_ids):
            raise PairbayesError(
                f"{source} has ids such as {listed_ids[0]!r}, but {column.name!r} has {observed_ids[0]!r}. "
                "Correct the line, or set `samples`."
            )
        ids = sorted({*observed_ids, *listed_ids})
        self.notes.append(
            f"{len(ids) - len(observed_ids):,} of the {len(ids):,} samples have no row, and come from {source}."
            if listed_ids
            else f"The {len(ids):,} samples are those with a row; `samples` adds those with none."
        )
        code_by_id = {sample: index for index, sample in enumerate(ids)}
        return ids, np.array([code_by_id[sample] for sample in observed_ids])[codes]

    def _group_rows(self) -> SampleGrouping:
        repeated_mask = np.zeros(len(self.ids), bool)
        for column in self.item_columns:
            item_codes = np.zeros(len(self.ids), column.codes.dtype)
            item_codes[self.sample_codes] = column.codes
            repeated_mask[self.sample_codes[item_codes[self.sample_codes] != column.codes]] = True
        # With several item columns, one row can be a whole sample.
        has_typical_repeats = 2 * repeated_mask.sum() >= np.count_nonzero(np.bincount(self.sample_codes))
        has_one_row_each = len(self.item_columns) > 1 and not repeated_mask.any()
        trust_constants = has_one_row_each or (has_typical_repeats and not self.is_maf)
        return SampleGrouping(self.sample_codes, repeated_mask, bool(trust_constants))

    def _classify_column(self, column: Column) -> tuple[bool, str]:
        """Return whether `column` describes samples, and why it gives no variable, or "" if it gives one."""
        if key := self.key_by_name.get(column.name):
            return key == "id", f"the `{key}` of long data"
        if self.settings.get(column.name, VariableConfig()) != VariableConfig() or column.name in self.design_keys:
            return True, ""
        if self.is_maf and tool_formats.MAF_VARIANT_COLUMN.fullmatch(column.name):
            return False, "describes a variant"
        return self.grouping.classify_column(column)

    def _reduce_column(self, column: Column, sample_mask: RowMask) -> Column | ColumnNote:
        reason = self._classify_column(column)[1]
        design_key = self.design_keys.get(column.name)
        if reason and not design_key:
            return make_skipped_note(column.name, reason)
        column, conflicts = self.grouping.reduce_column(column)
        if len(conflicts := conflicts[sample_mask[conflicts]]):
            cause = f"{column.name!r} differs between the rows of {len(conflicts):,} sample(s)"
            if design_key:
                example = self.ids[conflicts[0]]
                raise PairbayesError(f"`{design_key}`: {cause}, such as {example!r}. Give each sample one value.")
            self.notes.append(f"{cause}, which are missing in it.")
        return column._replace(codes=column.codes[sample_mask])

    def _select_rows(self) -> tuple[RowMask, RowMask]:
        """Return the masks of the kept rows and samples. Only a filter on a sample-level column drops samples."""
        table, config = self.table, self.config
        masks = match_filter(table, config.filter or {}, config.exact)
        row_mask, sample_mask = intersect_masks(masks.values(), table.row_count), np.ones(len(self.ids), bool)
        has_rows = self._mark_samples(slice(None))
        for name, mask in masks.items():
            if self._classify_column(table.get_column(name, "filter"))[0]:
                sample_mask &= self._mark_samples(mask) | ~has_rows
        if masks:
            self.notes.append(describe_filter(row_mask))
        if dropped_count := np.count_nonzero(~sample_mask):
            self.notes.append(f"`filter` dropped {dropped_count:,} sample(s), as it names a column of samples.")
        if self.is_maf and any(column.name == tool_formats.MAF_CLASS for column in table.columns):
            row_mask &= self._select_variant_classes(masks.keys())
        if emptied_count := np.count_nonzero(sample_mask & has_rows & ~self._mark_samples(row_mask)):
            self.notes.append(f"{emptied_count:,} sample(s) have no row left, and stay in the denominator.")
        return row_mask, sample_mask

    def _mark_samples(self, rows: RowMask | slice) -> RowMask:
        return np.bincount(self.sample_codes[rows], minlength=len(self.ids)) > 0

    def _select_variant_classes(self, filtered_names: Collection[str]) -> RowMask:
        """Return the mask of a MAF's non-synonymous rows, or of all rows if the config selects rows itself."""
        texts, codes = self.table.get_column(tool_formats.MAF_CLASS, "filter").compact_labels()
        matches = match_labels(texts, tool_formats.NONSYNONYMOUS_CLASSES)
        row_mask = np.array([text in matches for text in texts])[codes]
        silent_count = np.count_nonzero(~row_mask)
        if self.config.filter is not None or self.key_by_name.get(tool_formats.MAF_CLASS) == "item":
            if silent_count and filtered_names and tool_formats.MAF_CLASS not in filtered_names:
                self.notes.append(f"Silent variants count, as `filter` does not name {tool_formats.MAF_CLASS}.")
            return np.ones_like(row_mask)
        if not matches:
            raise PairbayesError(
                f"{tool_formats.MAF_CLASS} has labels such as {texts[0]!r}, and no non-synonymous class such as "
                "'Missense_Mutation'. List the classes to keep in `filter`, or set `filter: {}` to keep all."
            )
        if silent_count:
            classes = format_truncated_list(sorted(text or "(blank)" for text in texts if text not in matches))
            self.notes.append(
                f"Left out {silent_count:,} silent or non-coding variant(s), as maftools does: {classes}. "
                "Their samples still count. `filter: {}` keeps every row."
            )
        return row_mask

    def _encode_items(self, row_mask: RowMask) -> tuple[list[str], NDArray[np.int64]]:
        """Return the item names, and their indices by [item column, kept row]; -1 is a missing item."""
        names: list[str] = []
        item_codes = []
        for column in self.item_columns:
            missing = column.missing | ({tool_formats.MAF_NO_GENE} if column.name == tool_formats.MAF_GENE else set())
            column = column._replace(codes=column.codes[row_mask], missing=missing)
            items = encode_items(column, self.config, self.settings.get(column.name, VariableConfig()))
            item_codes.append(np.where(items.codes < 0, -1, items.codes + len(names)))
            prefix = f"{column.name}: " if len(self.item_columns) > 1 else ""
            names += (prefix + name for name in items.names)
            self.notes += items.notes
            if missing_count := np.count_nonzero(items.codes < 0):
                self.notes.append(
                    f"{missing_count:,} row(s) have no item in {column.name!r}; their samples still count."
                )
        return deduplicate_names(names), np.array(item_codes)

    def _encode_values(self, row_mask: RowMask) -> Column:
        """Return each kept row's value. Label 0 is the value of a (sample, item) pair that has no row."""
        column, absent = self.value_column, self.config.absent
        if column is None:
            return make_presence_values(int(row_mask.sum()))
        texts, codes = column._replace(codes=column.codes[row_mask]).compact_labels()
        lookup = np.array([0 if text == absent else code + 1 for code, text in enumerate(texts)])
        return column._replace(
            labels=make_string_array([absent or "", *texts]),
            codes=lookup.astype(get_code_dtype(len(texts) + 1))[codes],
            treatment="",
            original_name=None,
            label="",
            # Decide from the whole column: a rare item has too few rows to distinguish free text.
            categorical=column.categorical or len(texts) <= MAX_CATEGORY_LABELS,
        )

    def _resolve_absent_cells(self, values: Column, column: Column, cell_count: int) -> Column:
        """Give a cell with no row the same meaning in every item, or raise if the config must say which."""
        absent, labels = self.config.absent, values.labels.to_pylist()
        settings = self.settings.get(column.name, VariableConfig())
        missing_tokens = self.config.missing if settings.missing is None else settings.missing
        is_blank_defined = (
            "" in settings.recode
            or (settings.read_as or self.config.read_as) == "presence"
            or (missing_tokens is not None and "" not in missing_tokens)
        )
        absent_count = cell_count - len(values.codes)
        if absent is None and not is_blank_defined and absent_count and len(set(labels) - {""}) > 1:
            cause = f"{absent_count:,} of {cell_count:,} sample and item pairs have no row"
            if absent_count > _MAX_MISSING_FRACTION * cell_count:
                raise PairbayesError(
                    f"{cause}, so their {column.name!r} is ambiguous. Set `absent: none` (or another level) if no row "
                    "means that the sample lacks the item, or `absent: NA` if it was not measured."
                )
            self.notes.append(f"{cause}, and are missing. `absent: none` makes that a level.")
        elif absent is None:
            return values
        if absent in ("", "NA"):
            labels[0] = NO_VALUE
        labels = [label if label or is_blank_defined else NO_VALUE for label in labels]
        return values._replace(labels=make_string_array(labels), missing=values.missing | {NO_VALUE})


def _read_ids(path: str, encoding: str | None, header_text: str, required_ids: Sequence[str]) -> list[str]:
    try:
        with open_text(path, encoding) as file:
            lines = [normalize_text(line.strip().rstrip(",;").strip('"')) for line in file]
    except PairbayesError as error:
        raise PairbayesError(f"`samples`: {path}: {error}") from None
    ids = list(dict.fromkeys(filter(None, lines)))
    if ids and ids[0] not in required_ids and ids[0].casefold() in (header_text.casefold(), *_ID_HEADERS):
        del ids[0]
    if unlisted_ids := sorted(set(required_ids).difference(ids)):
        raise PairbayesError(
            f"`samples`: {len(unlisted_ids):,} id(s), such as {unlisted_ids[0]!r}, are not in {path}. Add them."
        )
    return ids
