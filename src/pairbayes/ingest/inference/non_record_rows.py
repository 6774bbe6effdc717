"""Removal of the rows that are not records: empty rows, repeated headers and summary rows."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import repeat

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pairbayes.config import DatasetConfig
from pairbayes.core.arrow import make_string_array, to_numpy
from pairbayes.core.errors import PairbayesError
from pairbayes.ingest.column_names import assign_column_names
from pairbayes.ingest.inference.frequency_tables import infer_count_name
from pairbayes.ingest.inference.header import Header
from pairbayes.ingest.inference.header_validation import MAX_REPEAT_FRACTION
from pairbayes.ingest.inference.row_profile import SAMPLE_COLUMNS, Row, format_row
from pairbayes.ingest.inference.summary_rows import detect_summary_rows
from pairbayes.ingest.table import Column, Indices, Table

_MAX_REPEATED_TITLE_ROWS = 10
_MAX_REORDERED_ROWS = 100
_MAX_EXPECTED_FULL_ROWS = 0.05  # Rows with every box ticked, if the boxes were independent.


def drop_empty_rows_and_columns(table: Table, config: DatasetConfig) -> Table:
    """Drop empty rows and empty unnamed columns from `table`, and assign unique column names."""
    columns = [column for column in table.columns if column.name.strip() or not _match_cells(column, "").all()]
    table = replace(table, columns=assign_column_names(columns))
    empty_mask = _match_rows(table, [""] * len(columns))
    if empty_mask.any() and not empty_mask.all() and _has_only_checkboxes(table, config):
        if table.needs_header_detection:
            _reject_trailing_empty_rows(empty_mask)
        return replace(table, notes=[*table.notes, f"Kept {empty_mask.sum():,} empty row(s) as records with no tick."])
    table = table.filter_rows(~empty_mask, f"Dropped {empty_mask.sum():,} row(s) with every cell empty.")
    if not table.row_count:
        hint = "Check `header`, `skip_rows` and `skip_footer`." if table.needs_header_detection else "Check the export."
        raise PairbayesError(f"there are no rows of data. {hint}")
    return table


def drop_repeated_headers(table: Table, header: Header, config: DatasetConfig) -> Table:
    """Drop the copies of `header` and its titles that concatenating files leaves among the data."""
    if not header.rows or len(table.columns) < 2:
        return table
    first_cells, *other_rows = (_pad_row(row, table) for row in header.rows)
    if config.header is None:
        _reject_reordered_header(table, first_cells)
    start_mask = _match_rows(table, first_cells)
    repeat_count = int(start_mask.sum())
    if not repeat_count or (config.header is None and repeat_count > max(1, MAX_REPEAT_FRACTION * table.row_count)):
        return table
    if not _are_repeats(table, first_cells, start_mask, config.exact):
        return table
    repeat_mask = start_mask.copy()
    for offset, cells in enumerate(other_rows, 1):
        repeat_mask[offset:] |= start_mask[:-offset] & _match_rows(table, cells)[offset:]
    for row in header.title_rows[:_MAX_REPEATED_TITLE_ROWS]:
        repeat_mask |= _match_rows(table, _pad_row(row, table))
    return table.filter_rows(~repeat_mask, f"Dropped {repeat_count} repeat(s) of the header among the data.")


def drop_summary_rows(table: Table, config: DatasetConfig) -> Table:
    """Drop totals, statistics and notes among the records. The layout of a table of counts verifies its totals."""
    if config.exact or config.skip_footer is not None or config.count or config.layout in ("crosstab", "baskets"):
        return table
    row_mask = detect_summary_rows(table, include_interior=config.layout == "records")
    if not row_mask.any() or (config.layout == "records" and infer_count_name(table, config)):
        return table
    first_row = format_row(_get_row(table.columns[:SAMPLE_COLUMNS], int(row_mask.argmax())))
    note = f"Dropped {row_mask.sum():,} row(s) of totals or notes, from {first_row}; `exact: true` keeps them."
    return table.filter_rows(~row_mask, note)


def _are_repeats(table: Table, cells: Row, row_mask: NDArray[np.bool_], exact: bool) -> bool:
    """Return whether the rows in `row_mask`, which equal the header's `cells`, cannot be records.

    A checkbox label may equal its name. The evidence is a column with other labels and no other match, or else that
    no record comes close to ticking every box.
    """
    tick_counts, log_probability = np.zeros(table.row_count - row_mask.sum(), np.int64), 0.0
    for column, cell in zip(table.columns, cells, strict=True):
        match_mask = _match_cells(column, cell)[~row_mask]
        if not match_mask.any() and not _match_cells(column, "")[~row_mask].all():
            return True
        tick_counts += match_mask
        log_probability += np.log((match_mask.sum() + 1) / (len(match_mask) + 2))
    is_improbable = log_probability + np.log(table.row_count) < np.log(_MAX_EXPECTED_FULL_ROWS)
    return not exact and bool(is_improbable and tick_counts.max(initial=0) <= len(cells) - 2)


def _reject_reordered_header(table: Table, names: Row) -> None:
    """Raise if a row has all `names` in another order, as when files with different columns are concatenated."""
    rows = _find_rows(table, repeat(make_string_array(list(names))))
    if not 0 < len(rows) <= MAX_REPEAT_FRACTION * table.row_count:
        return
    for row in rows[:_MAX_REORDERED_ROWS].tolist():
        cells = _get_row(table.columns, row)
        if sorted(cells) == sorted(names) and any(
            cell and name and cell != name and _match_cells(column, cell).sum() <= len(rows)
            for column, cell, name in zip(table.columns, cells, names, strict=True)
        ):
            raise PairbayesError(
                f"data row {row + 1:,} ({format_row(cells)}) is the header in another order. Give the concatenated "
                "files the same column order, or set `header: 1` if it is data."
            )


def _get_row(columns: Sequence[Column], row: int) -> list[str]:
    return [column.get_cells(slice(row, row + 1))[0] for column in columns]


def _pad_row(row: Row, table: Table) -> list[str]:
    """Return the stripped cells of `row`, one for each column of `table`."""
    return [*map(str.strip, row), *[""] * len(table.columns)][: len(table.columns)]


def _has_only_checkboxes(table: Table, config: DatasetConfig) -> bool:
    """Return whether all columns are checkboxes. Dropping empty rows would then bias associations negatively."""
    if config.layout != "records" or config.count or config.id or len(table.columns) < 2:
        return False
    labels = ({label.casefold() for label in column.compact_labels()[0]} - {""} for column in table.columns)
    return all(
        len(column_labels) <= 1 or (config.read_as == "presence" and "0" not in column_labels)
        for column_labels in labels
    )


def _reject_trailing_empty_rows(empty_mask: NDArray[np.bool_]) -> None:
    """Raise if `empty_mask` ends in a run too long for chance, which suggests spreadsheet padding."""
    trailing_count = int(empty_mask[::-1].argmin())
    empty_fraction = (empty_mask.sum() - trailing_count + 1) / (len(empty_mask) - trailing_count + 2)
    if empty_fraction**trailing_count < 1e-4:
        raise PairbayesError(
            f"the last {trailing_count:,} rows are empty, and may be padding or records with no checked box. "
            "Delete them, or add a column of ids."
        )


def _match_rows(table: Table, texts: Sequence[str]) -> NDArray[np.bool_]:
    """Return a mask of the rows whose cells equal `texts`, which has one entry per column."""
    rows = _find_rows(table, (make_string_array([text]) for text in texts))
    return np.isin(np.arange(table.row_count), rows, kind="table")


def _find_rows(table: Table, label_sets: Iterable[pa.LargeStringArray]) -> Indices:
    """Return the indices of the rows in which each cell is in its column's entry of `label_sets`."""
    rows = np.arange(table.row_count)
    for column, labels in zip(table.columns, label_sets, strict=False):
        rows = rows[_match_labels(column, labels)[column.codes[rows]]]
        if not len(rows):
            break
    return rows


def _match_cells(column: Column, text: str) -> NDArray[np.bool_]:
    return _match_labels(column, make_string_array([text]))[column.codes]


def _match_labels(column: Column, labels: pa.LargeStringArray) -> NDArray[np.bool_]:
    return to_numpy(pc.is_in(pc.utf8_trim_whitespace(column.labels), labels))
