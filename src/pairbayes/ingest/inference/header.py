"""Detection of the header among the first rows of a text file or a worksheet."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pairbayes.config import DatasetConfig
from pairbayes.core.errors import PairbayesError
from pairbayes.ingest.inference.header_validation import has_blank_id, remove_repeats, validate_header
from pairbayes.ingest.inference.row_profile import Row, RowProfile, count_nonblank_cells, format_row

HEADER_SAMPLE_ROWS = 200  # Rows sampled to distinguish titles, header and data.
_QUALTRICS_IMPORT_ID = re.compile(r"""\s*\{\s*["']ImportId["']""")


class Header(NamedTuple):
    names: list[str]  # One for each field of a data row.
    end: int  # The index of the first data row.
    notes: list[str]
    rows: Sequence[Row] = ()  # The header rows.
    title_rows: Sequence[Row] = ()


def find_modal_width(rows: Sequence[Row]) -> tuple[int, int]:
    """Return the most frequent field count and the number of `rows` with it, ignoring comments, notes and blanks."""
    rows = [row for row in rows if any(map(str.strip, row))]
    widths = [len(row) for row in rows if not row[0].startswith("#")] or list(map(len, rows))
    # Notes below a small table can outnumber its rows.
    first_width = next((width for width in widths if width > 1), 1)
    if first_width in widths[:10] and widths[widths.index(first_width) :][:4] == [first_width] * 4:
        widths = [width for width in widths if width > 1] or widths
    width_counts = Counter(widths)
    width = max(width_counts, key=lambda width: (width_counts[width], width), default=0)
    return width, sum(len(row) == width for row in rows)


def has_ragged_rows(config: DatasetConfig) -> bool:
    """Return whether a row lists items, so that its length and labels do not distinguish it from a note."""
    return config.layout == "baskets" and config.item is None


def detect_header(rows: Sequence[Row], line_offsets: Sequence[int], config: DatasetConfig) -> Header:
    """Return the header of `rows`, which start after `config.skip_rows`.

    `line_offsets` is the number of lines above each row, which an error suggests as `skip_rows`.
    """
    nonblank_indices = [index for index, row in enumerate(rows) if any(map(str.strip, row))]
    if not nonblank_indices:
        skip_context = f" after `skip_rows: {config.skip_rows}`" if config.skip_rows else ""
        raise PairbayesError(f"there is no data{skip_context}. Check `path`.")
    if has_ragged_rows(config):
        start, end = nonblank_indices[0], nonblank_indices[0] + (config.header or 0)
        names = _join_header_rows(rows[start:end]) if config.header else []
        return Header(names + [f"V{index + 1}" for index in range(len(names), max(map(len, rows)))], end, [])
    width, _ = find_modal_width(rows)
    start = nonblank_indices[0] if config.skip_rows is not None else _find_start(rows, nonblank_indices, width, config)
    title_rows, notes = [rows[index] for index in nonblank_indices if index < start], []
    if title_rows:
        notes.append(
            f"Skipped {len(title_rows)} title row(s) above the header, from {format_row(title_rows[0])}; "
            "`skip_rows` overrides this."
        )
    if config.header == 0:
        return Header([f"V{index + 1}" for index in range(width)], start, notes)
    end = names_end = start + (config.header or 1)
    import_index = _find_import_id_row(rows, start)
    if import_index is not None and import_index >= end - 1:
        end, names_end = import_index + 1, import_index if config.header is None else min(end, import_index)
        if config.header is None:
            notes.append(f"Read as a Qualtrics export, with `header: {end - start}`.")
    data_indices = [index for index in nonblank_indices if index >= end]
    names = _fit_names_to_width(_join_header_rows(rows[start:names_end]), [rows[index] for index in data_indices])
    if import_index is None:
        offset_rows = [(line_offsets[index], rows[index]) for index in data_indices]
        validate_header(names, rows[start], offset_rows, config)
    return Header(names, end, notes, rows[start:end], title_rows)


def _find_import_id_row(rows: Sequence[Row], start: int) -> int | None:
    """Return the index of the last header row of a Qualtrics export, if the header at `start` has one."""
    indices = range(start + 1, min(start + 3, len(rows)))
    return next((index for index in indices if any(map(_QUALTRICS_IMPORT_ID.match, rows[index][:20]))), None)


def _find_start(rows: Sequence[Row], nonblank_indices: list[int], width: int, config: DatasetConfig) -> int:
    """Return the index of the first row below the titles."""
    start = nonblank_indices[_count_title_rows(rows, nonblank_indices, width, config)]
    if not config.header or config.header == 1:
        return start
    # A sparse row of group headings resembles a title. It is a header row if the header would otherwise end in data.
    profile = RowProfile(rows[start + config.header :])
    while start - 1 in nonblank_indices and len(rows[start - 1]) > 1:
        last_row, *body = rows[start + config.header - 1 :] or [()]
        if not profile.is_record(last_row) or has_blank_id(last_row, body):
            break
        start -= 1
    return start


def _count_title_rows(rows: Sequence[Row], nonblank_indices: list[int], width: int, config: DatasetConfig) -> int:
    """Count the leading rows that differ in width from the table, are sparse, or precede a blank row."""
    comment_count = next((rank for rank, index in enumerate(nonblank_indices) if not rows[index][0].startswith("#")), 0)
    uncommented_rows = [rows[index] for index in nonblank_indices[comment_count:]]
    if comment_count > 1 and _is_header(uncommented_rows, require_all_text=True):
        return comment_count  # cBioPortal's comment rows have one cell per column.
    content_width = max(_get_content_width(row) for row in rows if len(row) == width)  # Ignores trailing delimiters.
    for rank, index in enumerate(nonblank_indices[:-1]):
        row, following_rows = rows[index], [rows[later_index] for later_index in nonblank_indices[rank + 1 :]]
        precedes_blank_row = nonblank_indices[rank + 1] > index + 1
        cell_count = count_nonblank_cells(row)
        if not content_width <= len(row) <= width and row[0].startswith("#"):
            is_title = True
        elif len(row) < content_width or count_nonblank_cells(row[width:]):
            is_title = (
                (len(row) == 1 and not _has_row_names(row, following_rows))
                or len(following_rows[0]) != width
                or _is_header(following_rows, require_all_text=not precedes_blank_row)
            )
        elif config.header == 0:
            is_title = False
        elif precedes_blank_row and (config.header or 1) > 1:
            is_title = True
        elif precedes_blank_row and _is_header(following_rows) and _is_data(following_rows[1:]):
            is_title = cell_count <= min(3, count_nonblank_cells(following_rows[0]))
        else:
            is_title = cell_count <= min(3, content_width // 2) and _is_padded_title(row, following_rows, config.exact)
        if not is_title:
            return rank
    return 0


def _is_padded_title(row: Row, following_rows: Sequence[Row], exact: bool) -> bool:
    """Return whether the sparse `row` is a title, and not a header with blank names such as `name,,`."""
    if count_nonblank_cells(row) >= max(map(count_nonblank_cells, following_rows[:10])):
        return False
    if _get_content_width(following_rows[0]) == 2 and not row[0].strip():  # The header above row names.
        return False
    next_row, *body = following_rows
    may_be_names = exact or not any(" " in cell.strip() for cell in row)
    if may_be_names and not _is_header(following_rows, require_all_text=True) and RowProfile(body).is_record(next_row):
        return False
    return _is_header(following_rows)


def _get_content_width(row: Row) -> int:
    return next((index for index in range(len(row), 0, -1) if row[index - 1].strip()), 0)


def _is_header(rows: Sequence[Row], require_all_text: bool = False) -> bool:
    """Return whether `rows[0]` looks like a header: it has text, and its values do not recur in later rows."""
    has_letters, recurring_count, body = [], 0, remove_repeats(rows[0], rows[1:])
    for index, cell in enumerate(rows[0][:100]):
        if cell.strip():
            column_values = {row[index] for row in body if index < len(row)} - {""}
            recurring_count += cell in column_values and len(column_values) > 1  # A checkbox label may equal its name.
            has_letters.append(any(map(str.isalpha, cell)))
    if require_all_text:
        return len(rows) > 1 and all(has_letters) and not recurring_count
    return len(rows) > 1 and any(has_letters) and recurring_count <= len(has_letters) // 4


def _is_data(rows: Sequence[Row]) -> bool:
    return len(rows) > 1 and not _is_header(rows)


def _has_row_names(header: Row, body: Sequence[Row]) -> bool:
    """Return whether `body` has an extra first column of unique values, as R writes row names."""
    return all(len(row) == len(header) + 1 for row in body[:3]) and len({row[0] for row in body}) == len(body)


def _join_header_rows(rows: Sequence[Row]) -> list[str]:
    """Join header `rows` into one name per column. A merged cell applies to the blank cells on its right."""
    width = max(map(len, rows))
    names, inherited_cells = [], [""] * len(rows)
    for cells in zip(*([*map(str.strip, row), *[""] * (width - len(row))] for row in rows), strict=True):
        first_level = next((level for level, cell in enumerate(cells) if cell), 0)
        inherited_cells = [*inherited_cells[:first_level], *cells[first_level:]]
        names.append(" | ".join(filter(None, inherited_cells)))
    return names


def _fit_names_to_width(names: list[str], body: Sequence[Row]) -> list[str]:
    """Adjust `names` to the width of `body`, allowing for trailing delimiters and row names."""
    width = find_modal_width(body)[0] or len(names)
    if width < len(names) and not any(names[width:]):
        return names[:width]
    if width > len(names) and not any(count_nonblank_cells(row[len(names) :]) for row in body if len(row) == width):
        return names + [""] * (width - len(names))
    if width == len(names) + 1 and _has_row_names(names, body):
        return ["", *names]
    return names
