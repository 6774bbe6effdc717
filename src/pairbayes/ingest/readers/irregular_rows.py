"""Delimited text that Arrow rejects or may misread: locating the line of an error, and normalizing valid text."""

import csv
import io
import re

from pairbayes.core.errors import PairbayesError
from pairbayes.ingest.inference.dialect import Dialect
from pairbayes.ingest.inference.row_profile import count_nonblank_cells


class UnclosedQuoteError(PairbayesError):
    def __init__(self, line_number: int) -> None:
        super().__init__(
            f'line {line_number} has an unclosed quote ("). Close it, or set `quotes: false` if quotes are literal.'
        )


class FieldCountError(PairbayesError):
    """A row has more or fewer fields than the header."""


class TruncatedCellError(UnclosedQuoteError):
    """The chunk ends inside a quoted cell, which may close in the next chunk."""


def validate_rows(text: str, first_line_number: int, dialect: Dialect, column_count: int) -> None:
    """Raise an error with the line number of the first row that has a stray quote or the wrong number of fields."""
    lines, start = io.StringIO(text).readlines(), 0
    try:
        # Only an unterminated quoted cell consumes the sentinel line.
        for row, end in dialect.iterate_rows([*lines, "\n"]):
            if start < len(lines) < end:
                raise TruncatedCellError(first_line_number + start)
            if end - start > 1 and _has_stray_quotes(lines[start:end], dialect, column_count):
                raise UnclosedQuoteError(first_line_number + start)
            if count_nonblank_cells(row if len(row) < column_count else row[column_count:]):
                raise FieldCountError(
                    f"line {first_line_number + start} has {len(row)} field(s); expected {column_count}. Correct the "
                    f"line and quote any cell that contains {dialect.delimiter!r}, or set `delimiter`. For notes above "
                    "or below the table, set `skip_rows` or `skip_footer`."
                )
            start = end
    except csv.Error:  # A cell exceeds `csv.field_size_limit()`.
        raise UnclosedQuoteError(first_line_number + start) from None


def validate_header_quotes(lines: list[str], first_line_number: int, dialect: Dialect) -> None:
    """Raise `UnclosedQuoteError` if a column name that spans several `lines` has no closing quote."""
    start = 0
    try:
        for _, end in dialect.iterate_rows(lines, strict=True):
            start = end
    except csv.Error:
        raise UnclosedQuoteError(first_line_number + start) from None


def normalize_rows(text: str, dialect: Dialect, column_count: int) -> str:
    """Remove leading spaces, excess fields and short rows from `text`, which must have passed `validate_rows`."""
    delimiter = re.escape(dialect.delimiter)
    quoted_prefix = r'(?:"(?:[^"]++|"")*+")?+' if dialect.quotes else ""
    field = rf"{quoted_prefix}[^{delimiter}\n]*+"
    if dialect.skips_initial_spaces and " " in text:
        text = "".join(re.findall(rf" *+({field}[{delimiter}\n])", text))
    full_row = rf"(?:{field}{delimiter}){{{column_count - 1}}}{field}"
    rows = re.findall(rf"(?:({full_row})|{field})(?:{delimiter}{field})*+\n", text)
    return "".join(f"{row}\n" for row in rows if row)


def _has_stray_quotes(lines: list[str], dialect: Dialect, column_count: int) -> bool:
    """Return whether `lines`, which parse as one row, are separate rows enclosed by two stray quotes."""
    try:
        ((row, _),) = dialect.iterate_rows(lines, strict=True)
    except csv.Error:
        return True
    has_isolated_quote = any(cell.startswith((dialect.delimiter, "\n")) for cell in row)
    are_full_rows = all(line.count(dialect.delimiter) == column_count - 1 for line in lines)
    return are_full_rows and (column_count > 2 or has_isolated_quote or dialect.delimiter == "\t")
