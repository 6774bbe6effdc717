"""Detection of the totals, statistics and notes that fill a row among or below the records."""

import re

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from pairbayes.core.arrow import to_numpy
from pairbayes.ingest.inference.counts import TOTAL_LABEL
from pairbayes.ingest.inference.numbers import parse_numbers
from pairbayes.ingest.inference.row_profile import SAMPLE_COLUMNS, is_number
from pairbayes.ingest.table import Column, Table

_MAX_TRAILING_ROWS = 10
_MAX_INTERIOR_FRACTION = 0.25
_STATISTIC_LABEL = re.compile(r"(mean|average|avg|median|count|sd|std\.? ?dev\w*|min(imum)?|max(imum)?)\W*", re.I)
_GROUP_TOTAL_PATTERN = r"^\s*(.+ |sub-?)?totals?\W*$"
_NOTE_PATTERN = r"^\s*((sources?|notes?):|[*#]+ ?\w+ )"


def detect_summary_rows(table: Table, include_interior: bool) -> NDArray[np.bool_]:
    """Return a mask of the summary rows that end `table` and, if `include_interior`, of those between its groups."""
    row_mask = np.arange(table.row_count) >= _find_trailing_start(table)
    if include_interior and len(table.columns) > 1:
        row_mask |= _detect_group_totals(table, row_mask) | _detect_notes(table)
    return row_mask


def _find_trailing_start(table: Table) -> int:
    """Return the index from which the rows of `table` hold totals or other statistics of the rows above."""
    start, columns = table.row_count, table.columns[:SAMPLE_COLUMNS]
    for row in reversed(range(max(2, table.row_count - _MAX_TRAILING_ROWS), table.row_count)):
        cells = [(column, cell) for column in columns if (cell := column.get_cells(slice(row, row + 1))[0])]
        if len(cells) < 2:
            break
        (label_column, label), *values = cells
        is_total = bool(TOTAL_LABEL.fullmatch(label))
        values = [(column, cell) for column, cell in values if cell != label]
        if not (is_total or _STATISTIC_LABEL.fullmatch(label)) or not all(is_number(cell) for _, cell in values):
            break
        is_unique = np.count_nonzero(label_column.codes == label_column.codes[row]) == 1
        may_be_name = label.casefold() in ("min", "max")  # These count only below another statistic.
        if is_unique and not may_be_name:
            above_mask = np.arange(table.row_count) < row
            if any(_match_statistics(column, [cell], above_mask, is_total)[0] for column, cell in values):
                start = row
    return start


def _detect_group_totals(table: Table, trailing_mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Return a mask of the rows labelled as totals, if they have only numbers and most exceed every record's."""
    row_mask = _match_pattern(table.columns[0], _GROUP_TOTAL_PATTERN)
    rows = np.flatnonzero(row_mask)
    if not 0 < len(rows) <= _MAX_INTERIOR_FRACTION * table.row_count:
        return np.zeros_like(row_mask)
    cells_by_column = [(column, column.get_cells(rows)) for column in table.columns[1:SAMPLE_COLUMNS]]
    if not all(is_number(cell) for _, cells in cells_by_column for cell in set(cells) if cell):
        return np.zeros_like(row_mask)
    record_mask = ~(row_mask | trailing_mask)
    is_total = np.any([_match_statistics(*pair, record_mask, True) for pair in cells_by_column], axis=0)
    return row_mask & (is_total.mean() > 0.5)


def _detect_notes(table: Table) -> NDArray[np.bool_]:
    """Return a mask of the rows whose only cell starts like a note, if no fuller row starts so."""
    row_mask = _match_pattern(table.columns[0], _NOTE_PATTERN)
    rows = np.flatnonzero(row_mask)
    return row_mask & (len(rows) > 0 and not any(any(column.get_cells(rows)) for column in table.columns[1:]))


def _match_statistics(column: Column, cells: list[str], record_mask: NDArray[np.bool_], is_total: bool) -> list[bool]:
    """Return whether each of `cells` is absent from the records of `column` and, if `is_total`, exceeds them."""
    labels = set(column._replace(codes=column.codes[record_mask]).compact_labels()[0])
    values, record_values = np.split(parse_numbers([*cells, *labels], None), [len(cells)])
    minimum = np.fmax.reduce(record_values, initial=-np.inf) if is_total else -np.inf
    return [cell not in labels and value > minimum for cell, value in zip(cells, values, strict=True)]


def _match_pattern(column: Column, pattern: str) -> NDArray[np.bool_]:
    return to_numpy(pc.match_substring_regex(column.labels, pattern, ignore_case=True))[column.codes]
