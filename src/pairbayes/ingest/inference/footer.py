"""Detection of the notes and legends below a table."""

import re
from collections.abc import Sequence
from itertools import count

from pairbayes.config import DatasetConfig
from pairbayes.ingest.inference.counts import TOTAL_LABEL
from pairbayes.ingest.inference.header import has_ragged_rows
from pairbayes.ingest.inference.row_profile import (
    Row,
    RowProfile,
    count_nonblank_cells,
    format_row,
    is_number,
)

FOOTER_SAMPLE_ROWS = 500
_SEPARATOR_LINE = re.compile(r"[-=_*`]{3,}")
_NOTE_PREFIX = re.compile(
    r"(sources?|(foot)?notes?|legend|key|codes|abbreviations|exported|generated)(:|$| )|[*#†‡©]+ *\w+ |\(\d+ rows?\b",
    re.IGNORECASE,
)
_PROSE = re.compile(r"\S+ +\S+ +\S|\w ?= ?\w|\w:( |$)")


def count_footer_rows(rows: Sequence[Row], names: Row, config: DatasetConfig) -> int:
    """Return how many of `rows`, the last ones of a table with the column `names`, are its footer.

    A footer starts with a note and contains no record. With `config.exact`, only a ragged row can start it.
    """
    if len(names) < 2 or has_ragged_rows(config):
        return 0
    profile = RowProfile([row for row in rows if len(row) >= len(names)])
    blank_indices = [index for index, row in enumerate(rows) if not count_nonblank_cells(row)]
    start, gap_end = len(rows), _find_gap_end(rows, blank_indices, profile)
    for index in reversed(range(len(rows))):
        row = rows[index]
        if index in blank_indices:
            continue
        is_ragged = len(row) < len(names) or count_nonblank_cells(row[len(names) :]) > 0
        is_total = TOTAL_LABEL.fullmatch(row[0].strip()) and any(is_number(cell.strip()) for cell in row[1:])
        if is_total or ((len(row) > 1 or not _PROSE.search(row[0])) and profile.is_record(row)):
            break
        follows_gap = index == gap_end
        is_legend = follows_gap and all(count_nonblank_cells(entry) > 1 for entry in [*rows[index:], ()][:2])
        if (is_ragged or not config.exact) and (is_legend or _is_note(row, names, follows_gap)):
            start = index
    while start < len(rows) and start - 1 in blank_indices:
        start -= 1
    return len(rows) - start


def format_footer_note(rows: Sequence[Row]) -> str:
    first_row = next(filter(count_nonblank_cells, rows), ())
    return f"Skipped {len(rows):,} row(s) below the table, from {format_row(first_row)}; `skip_footer` overrides this."


def _find_gap_end(rows: Sequence[Row], blank_indices: list[int], profile: RowProfile) -> int | None:
    """Return the index after the first run of empty `rows`, if the rows above it are recognizable as records."""
    if not blank_indices:
        return None
    start = blank_indices[0]
    is_record = [profile.is_record(row) for row in rows[max(0, start - 10) : start]]
    if sum(is_record) <= 0.6 * len(is_record):
        return None
    return next(index for index in count(start) if index not in blank_indices)


def _is_note(row: Row, names: Row, follows_gap: bool) -> bool:
    """Return whether `row`, which is unlike the records, is a note and not a record with rare labels."""
    cells = {index: cell.strip() for index, cell in enumerate(row) if cell.strip()}
    first_index, first_cell = next(iter(cells.items()))
    name = names[first_index] if first_index < len(names) else ""
    if first_cell == name:  # A checkbox label may equal its name.
        return False
    is_sparse = len(cells) == 1 or len(cells) <= len(names) / 2 or len(row) != len(names)
    if _SEPARATOR_LINE.fullmatch(first_cell) or _NOTE_PREFIX.match(first_cell):
        return is_sparse or follows_gap or ":" in first_cell
    if _PROSE.search(first_cell):
        return follows_gap or (is_sparse and first_index == 0)
    is_outside_table = first_index > 0 and not name
    return follows_gap and is_sparse and (is_outside_table or (len(cells) == 1 and len(first_cell) > 3))
