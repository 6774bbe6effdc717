"""The baskets layout: a row lists the items of one record, in separate cells or within one."""

import ast
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pairbayes.config import DatasetConfig, VariableConfig
from pairbayes.core.arrow import make_string_array
from pairbayes.core.errors import PairbayesError
from pairbayes.core.names import assign_settings, match_names
from pairbayes.ingest.blocks import Block, unify_labels
from pairbayes.ingest.column_names import assign_column_names
from pairbayes.ingest.layouts.items import build_item_records, encode_items, get_design_keys, make_presence_values
from pairbayes.ingest.layouts.row_filter import apply_filter
from pairbayes.ingest.table import Column, RecordTable, Table, factorize_values, make_skipped_note

_ID_HEADER = re.compile(
    r"(basket|transaction|order|invoice|receipt|customer|t)?[\W_]*(id|no|number)|basket|transaction"
)
_ITEM_HEADER = re.compile(r"(item|product)s?[\W_]*\d*")
_SEPARATORS = ";|,"  # In tie-break order: commas are common inside an item's name.
_MIN_ID_ROWS = 20


def convert_baskets(table: Table, config: DatasetConfig) -> RecordTable:
    """Apply `config.filter` too, since it names columns of a header that is detected here."""
    if table.needs_header_detection and config.header is None and config.item is None:
        table = _detect_header(table, config)
    table = apply_filter(table, config.filter or {}, config.exact)
    names = [column.name for column in table.columns]
    ids = _find_id_column(table, config)
    reasons = {ids.name: "the record id"} if ids else {}
    if config.item:
        item_indices = match_names(config.item, names, "`item`")
    else:
        keys = [*get_design_keys(config).items(), *(("filter", name) for name in config.filter or ())]
        other_names = {*reasons, *config.exclude, *(table.get_column(name, key).name for key, name in keys)}
        item_indices = [index for index, name in enumerate(names) if name not in other_names]
    if not item_indices:
        raise PairbayesError("no column is left to list items. Check `id`, `exclude` and `delimiter`.")
    item_columns = [table.columns[index] for index in item_indices]
    reasons |= {column.name: "lists the items of a basket" for column in item_columns}

    settings = assign_settings(config.variables, names, None).get(item_columns[0].name, VariableConfig())
    cells, rows = _stack_cells(item_columns)
    notes = [*table.notes]
    if ids and config.id is None:
        notes.append(f"Read {ids.name!r} as the record id, not as items; `id` and `item` override this.")
    if settings.split or np.bincount(rows, minlength=1).max() == 1:
        cells, rows = _split_cells(cells, rows, settings.split)
    items = encode_items(cells, config, settings.model_copy(update={"split": None}))
    cell_indices = np.unique((items.codes * table.row_count + rows)[items.codes >= 0])
    file_columns = [
        make_skipped_note(column.name, reasons[column.name]) if column.name in reasons else column
        for column in table.columns
    ]
    values = make_presence_values(len(cell_indices))
    records = build_item_records(file_columns, items.names, cell_indices, values, table.row_count, config)
    return replace(records, notes=notes + items.notes, ids=ids)


def _detect_header(table: Table, config: DatasetConfig) -> Table:
    """Use the first row as the header if it has a name such as `item1`, or a column name that `config` uses."""
    cells = [column.get_cells(slice(1))[0] for column in table.columns]
    config_names = {config.id, *(config.filter or ()), *get_design_keys(config).values()}
    names = {cell for cell in cells if _ITEM_HEADER.fullmatch(cell.casefold()) or _ID_HEADER.fullmatch(cell.casefold())}
    for column in table.columns if names and table.row_count > 1 else ():  # A label that recurs is an item.
        names.difference_update(column._replace(codes=column.codes[1:]).compact_labels()[0])
    if not names and config_names.isdisjoint(cells):
        return replace(table, notes=[*table.notes, "Read the first row as a basket; `header: 1` makes it a header."])
    if table.row_count == 1:
        raise PairbayesError("there is a header but no basket. Check the file, or set `header: 0`.")
    columns = [column._replace(name=cell) for column, cell in zip(table.columns, cells, strict=True)]
    return replace(table, columns=assign_column_names(columns)).filter_rows(
        np.arange(table.row_count) > 0, "Read the first row as a header; `header: 0` makes it a basket."
    )


def _find_id_column(table: Table, config: DatasetConfig) -> Column | None:
    """Return the column `config.id`, or else a first column of unique labels whose name or length suggests ids."""
    if config.id is not None:
        return table.get_column(config.id, "id")
    column = table.columns[0]
    if len(table.columns) < 2 or config.item or len(column.compact_labels()[0]) < table.row_count:
        return None
    is_named = not column.header_text or _ID_HEADER.fullmatch(column.name.casefold())
    return column if is_named or table.row_count >= _MIN_ID_ROWS else None


def _stack_cells(columns: Sequence[Column]) -> tuple[Column, NDArray[np.int64]]:
    """Return the non-blank cells of `columns` as one column, and the row of each."""
    blocks, rows = [], []
    for column in columns:
        texts, codes = column.compact_labels()
        rows.append(np.flatnonzero(np.array([bool(text) for text in texts])[codes]))
        blocks.append(Block(make_string_array(texts), codes[rows[-1]]))
    labels, block_codes = unify_labels(blocks)
    missing = frozenset().union(*(column.missing for column in columns))
    return Column(columns[0].name, labels, np.concatenate(list(block_codes)), missing=missing), np.concatenate(rows)


def _split_cells(cells: Column, rows: NDArray[np.int64], separator: str | None) -> tuple[Column, NDArray[np.int64]]:
    """Split each of `cells` at `separator`, by default the one that most labels contain, and repeat `rows` to match."""
    texts, codes = cells.compact_labels()
    separator = separator or max(_SEPARATORS, key=lambda candidate: sum(candidate in text for text in texts))
    parts = [_split_text(text, separator) for text in texts]
    labels, part_codes = factorize_values([*text_parts for text_parts in parts])
    text_lengths = np.array([len(text_parts) for text_parts in parts])
    lengths = text_lengths[codes]
    offsets = np.repeat(np.cumsum(text_lengths)[codes] - np.cumsum(lengths), lengths) + np.arange(lengths.sum())
    return cells._replace(labels=make_string_array(labels), codes=part_codes[offsets]), np.repeat(rows, lengths)


def _split_text(text: str, separator: str) -> list[str]:
    if text[0] + text[-1] in ("[]", "()", "{}"):  # A Python collection in a data frame, or a JSON array.
        with suppress(ValueError, SyntaxError, TypeError):
            if isinstance(collection := ast.literal_eval(text), list | tuple | set):
                return [*map(str, collection)]
        text = text[1:-1]
    return text.split(separator)
