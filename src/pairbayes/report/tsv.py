"""TSV encoding that pandas, R and spreadsheets read with default options, with formulas and controls escaped."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairbayes.core.arrow import make_string_array, make_string_scalar
from pairbayes.core.text import CONTROL_PATTERN, escape_controls

_FORMULA_PATTERN = r"^([=+\-@\t])"
_QUOTING_PATTERN = r'["\t\n]'
_SPECIAL_TEXT = re.compile(f"{_FORMULA_PATTERN}|{_QUOTING_PATTERN}|{CONTROL_PATTERN}")


def encode_rows(rows: Iterable[Sequence[Any]]) -> bytes:
    """Encode `rows` of Python values, with None and "" as NA. For large data, use `encode_table`."""
    lines = ("\t".join(map(_format_value, row)) + "\n" for row in rows)
    return "".join(lines).encode(errors="replace")


def encode_table(table: pa.Table) -> pa.Buffer:
    """Encode the rows of `table`, which must have one chunk and dictionary-encoded text columns."""
    *columns, last_column = (_format_column(column.chunk(0)) for column in table.columns)
    options = pc.JoinOptions("replace", "NA")
    empty, newline, tab = map(make_string_scalar, ("", "\n", "\t"))
    last_column = pc.binary_join_element_wise(last_column, empty, newline, options=options)
    lines = pc.binary_join_element_wise(*columns, last_column, tab, options=options)
    _, offsets, content = lines.buffers()
    return content[: np.frombuffer(offsets, np.int64)[len(lines)]]


def _escape_text(text: str) -> str:
    """Escape control characters, prefix a formula with an apostrophe, and quote `text` if TSV requires that."""
    text = escape_controls(text)
    if re.match(_FORMULA_PATTERN, text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if re.search(_QUOTING_PATTERN, text) else text


def _format_value(value: Any) -> str:
    if isinstance(value, str):
        return _escape_text(value) if _SPECIAL_TEXT.search(value) else value or "NA"
    return "NA" if value is None else str(value)


def _format_column(column: pa.Array) -> pa.Array:
    if not pa.types.is_dictionary(column.type):
        return column.cast(pa.large_string())
    strings = column.dictionary
    if pc.any(pc.match_substring_regex(strings, _SPECIAL_TEXT.pattern)).as_py():
        used_indices = column.indices.dictionary_encode()
        used_strings = strings.take(used_indices.dictionary).to_pylist()
        return make_string_array(map(_escape_text, used_strings)).take(used_indices.indices)
    return strings.take(column.indices)
