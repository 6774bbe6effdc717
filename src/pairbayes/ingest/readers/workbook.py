"""One sheet of a workbook."""

import re
import zipfile
from collections.abc import Sequence
from contextlib import closing
from typing import Any, NamedTuple

from python_calamine import CalamineWorkbook, CellError, CellErrorType, SheetTypeEnum, SheetVisibleEnum
lazy import openpyxl

from pairbayes.config import DatasetConfig
from pairbayes.core import limits
from pairbayes.core.errors import PairbayesError, format_suggestion
from pairbayes.core.names import normalize_text
from pairbayes.ingest.inference.footer import FOOTER_SAMPLE_ROWS, count_footer_rows, format_footer_note
from pairbayes.ingest.inference.header import HEADER_SAMPLE_ROWS, detect_header
from pairbayes.ingest.inference.non_record_rows import drop_repeated_headers
from pairbayes.ingest.inference.row_profile import format_row
from pairbayes.ingest.readers.columnar import format_cell
from pairbayes.ingest.table import Column, Table, check_decompressed_size, make_column

MAX_SPARSE_RANGE_CELLS = 2**22  # calamine allocates 32 bytes for each cell of the used range, even an empty one.
_MIN_STRAY_GAP_ROWS = 1_000
_MAX_STRAY_CELLS = 10
_DIMENSION = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')

type _Rows = list[list[Any]]


class _Sheet(NamedTuple):
    rows: _Rows  # Of equal length, from row 1. An empty cell is "".
    merged_ranges: list[tuple[int, int, int]]  # The top row, bottom row and first column of each.


def read_workbook(config: DatasetConfig, threads: int) -> Table:
    (rows, merged_ranges), notes = _read_selected_sheet(config)
    rows, stray_notes = _drop_stray_cells(rows) if config.skip_footer is None else (rows, [])
    del rows[_find_content_end(rows, len(rows)) :]
    first_column = _find_first_column(rows)
    first_row = config.skip_rows or next((index for index, row in enumerate(rows) if not _is_empty(row)), 0)
    sample_range = range(first_row, first_row + HEADER_SAMPLE_ROWS)
    header = detect_header(_format_rows(rows[first_row : sample_range.stop], first_column), sample_range, config)
    start = first_row + header.end
    footer_row_count = config.skip_footer
    if footer_row_count is None:
        last_rows = _format_rows(rows[max(start, len(rows) - FOOTER_SAMPLE_ROWS) :], first_column)
        footer_row_count = count_footer_rows(last_rows, header.names, config)
        notes += [format_footer_note(last_rows[-footer_row_count:])] if footer_row_count else []
    del rows[max(start, len(rows) - footer_row_count) :]
    for top, bottom, left in merged_ranges:
        for row in rows[top + 1 : bottom + 1] if top >= start else ():
            row[left : left + 1] = rows[top][left : left + 1]
    contents = zip(header.names, list(zip(*rows[start:], strict=True))[first_column:], strict=False)
    columns = [_make_column(name, cells) for name, cells in contents]
    table = Table(len(rows[start:]), columns, notes + stray_notes + header.notes, needs_header_detection=True)
    return drop_repeated_headers(table, header, config)


def _format_rows(rows: _Rows, first_column: int) -> list[list[str]]:
    return [list(map(_format_value, row[first_column:])) for row in rows]


def _format_value(value: Any) -> str:
    return value.value if type(value) is CellError else format_cell(value)


def _make_column(name: str, cells: Sequence[Any]) -> Column:
    """Return a column in which the error `cells`, such as #N/A, are missing and distinct from the empty ones."""
    if CellError not in set(map(type, cells)):
        return make_column(name, map(format_cell, cells))
    errors = frozenset(cell.value for cell in cells if type(cell) is CellError)
    return make_column(name, map(_format_value, cells))._replace(missing=errors)


def _is_empty(row: list[Any]) -> bool:
    return row.count("") == len(row)


def _find_first_column(rows: _Rows) -> int:
    """Return the index of the first nonempty column of `rows`."""
    return next((index for index in range(len(rows[0]) if rows else 0) if any(row[index] != "" for row in rows)), 0)


def _find_content_end(rows: _Rows, end: int) -> int:
    """Return the index after the last nonempty row of `rows[:end]`."""
    return next((index + 1 for index in reversed(range(end)) if not _is_empty(rows[index])), 0)


def _drop_stray_cells(rows: _Rows) -> tuple[_Rows, list[str]]:
    """Return `rows` without the few cells that lie far below all others, and a note."""
    end = table_end = _find_content_end(rows, len(rows))
    cells: list[str] = []
    notes = []
    while end:
        cells[:0] = (_format_value(cell) for cell in rows[end - 1] if cell != "")
        if len(cells) > _MAX_STRAY_CELLS:
            break
        previous_end = _find_content_end(rows, end - 1)
        if previous_end and end - previous_end > _MIN_STRAY_GAP_ROWS:
            table_end = previous_end
            notes = [f"Skipped {len(cells)} stray cell(s) below the table, from {format_row(cells)} in row {end:,}."]
        end = previous_end
    return rows[:table_end], notes


def _read_selected_sheet(config: DatasetConfig) -> tuple[_Sheet, list[str]]:
    """Return `config.sheet`, or else the first visible sheet with several rows and columns, and notes."""
    is_sparse = zipfile.is_zipfile(config.path) and _inspect_archive(config.path)
    with CalamineWorkbook.from_path(config.path) as workbook:
        names = _list_candidate_sheets(workbook, config.sheet)
        for name in names:
            sheet = _stream_sheet(config.path, name) if is_sparse else _load_sheet(workbook, config.path, name)
            if len(names) == 1:
                return sheet, []
            if sum(len(row) - row.count("") > 1 for row in sheet.rows) > 1:
                return sheet, [f"Read the sheet {name!r}, one of {len(names)}; `sheet` chooses another."]
    raise PairbayesError("no sheet has several rows and columns. Check `path`, or set `sheet`.")


def _list_candidate_sheets(workbook: CalamineWorkbook, sheet_name: str | None) -> list[str]:
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if sheet_name is None:
        return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    names = {normalize_text(sheet.name): sheet.name for sheet in sheets}
    if sheet_name not in names:
        raise PairbayesError(f"`sheet`: there is no sheet {sheet_name!r}. {format_suggestion(sheet_name, names)}")
    return [names[sheet_name]]


def _inspect_archive(path: str) -> bool:
    """Check the size limit, and return whether a sheet declares a large used range that is mostly empty."""
    with zipfile.ZipFile(path) as archive:
        check_decompressed_size(sum(member.file_size for member in archive.infolist()), limits.MAX_WORKBOOK_BYTES)
        for member in archive.infolist():
            with archive.open(member) as file:
                match = member.filename.startswith("xl/worksheets/") and _DIMENSION.search(file.read(4096))
            if match:
                width = sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(match[1])))
                if width * int(match[2]) > max(MAX_SPARSE_RANGE_CELLS, member.file_size):
                    return True
    return False


def _load_sheet(workbook: CalamineWorkbook, path: str, name: str) -> _Sheet:
    supports_merged_cells = not path.lower().endswith(".ods")  # calamine cannot list them for ODS.
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=supports_merged_cells)
    ranges = sheet.merged_cell_ranges if supports_merged_cells else []
    rows: _Rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    return _Sheet(rows, [(top, bottom, left) for (top, left), (bottom, _) in ranges])


def _stream_sheet(path: str, name: str) -> _Sheet:
    """Read a sheet without its empty columns. openpyxl is slower than calamine, but stores no empty cell."""
    with zipfile.ZipFile(path) as archive:
        members = (member for member in archive.namelist() if member.startswith("xl/worksheets/"))
        has_merged_cells = any(b"mergeCell " in archive.read(member) for member in members)
    # Only the mode that loads the whole workbook lists merged cells.
    ranges = (
        [area.bounds for area in openpyxl.load_workbook(path)[name].merged_cells.ranges] if has_merged_cells else []
    )
    with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as workbook:
        sheet = workbook[name]
        sheet.reset_dimensions()
        rows = [
            {index: _convert_cell(cell) for index, cell in enumerate(row) if cell.value is not None} if row else None
            for row in sheet.iter_rows()
        ]
    indices = sorted({index for row in rows if row for index in row})
    merged_rows = {row for _, top, _, bottom in ranges for row in range(top, bottom)}
    empty_row = [""] * len(indices)  # Shared, except by the rows that a merged cell fills.
    return _Sheet(
        [
            [(row or {}).get(index, "") for index in indices] if row or row_index in merged_rows else empty_row
            for row_index, row in enumerate(rows)
        ],
        [(top - 1, bottom - 1, indices.index(left - 1)) for left, top, _, bottom in ranges if left - 1 in indices],
    )


def _convert_cell(cell: Any) -> Any:
    """Return the value of an openpyxl `cell` as calamine would."""
    return CellError(CellErrorType.Other, cell.value) if cell.data_type == "e" else cell.value
