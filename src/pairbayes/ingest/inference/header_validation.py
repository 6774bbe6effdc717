"""Rejection of a header that is absent, or followed by more header rows."""

from collections.abc import Sequence
from itertools import zip_longest
from string import ascii_lowercase, digits

from pairbayes.config import DatasetConfig
from pairbayes.config.dataset import DEFAULT_MISSING
from pairbayes.core.errors import PairbayesError
from pairbayes.ingest.inference.row_profile import SAMPLE_COLUMNS, ColumnProfile, Row, format_row, is_number

MAX_REPEAT_FRACTION = 0.1  # A first row that recurs more often may be a record.
_MAX_EXTRA_ROWS = 10
_MIN_BODY_ROWS = 3
_SURVEYMONKEY_SUBHEADINGS = ("Response", "Open-Ended Response")


def validate_header(names: Row, top_row: Row, offset_rows: Sequence[tuple[int, Row]], config: DatasetConfig) -> None:
    """Raise if `names` are data, or the data starts with a header row, unless `config` settles the question.

    `top_row` is the first header row. `offset_rows` has each sampled data row and the number of lines above it.
    """
    is_explicit = config.header == 1 or (config.header is not None and config.skip_rows is not None)
    rows = remove_repeats(top_row, [row for _, row in offset_rows])
    if is_explicit or config.layout not in (None, "records", "long") or len(names) < 2 or not rows:
        return
    columns = list(zip_longest(*(map(str.strip, row[:SAMPLE_COLUMNS]) for row in rows), fillvalue=""))
    index = 0 if _has_subheadings(names, rows) else _find_header_like_row(columns)
    if index is not None:
        offset = next(offset for offset, row in offset_rows if row is rows[index])
        raise _make_extra_header_error(rows[index], index, offset, offset_rows[0][0], config)
    if config.header is None and _are_data(names, columns):
        raise PairbayesError(
            "the first row looks like data, because its values recur in later rows. "
            "Set `header: 0` if the file has no header, or `header: 1` if it is the header."
        )


def remove_repeats(header_row: Row, rows: Sequence[Row]) -> Sequence[Row]:
    """Return `rows` without the copies of `header_row`, unless they are frequent enough to be records."""
    other_rows = [row for row in rows if row != header_row]
    return other_rows if len(rows) - len(other_rows) <= MAX_REPEAT_FRACTION * len(rows) else rows


def has_blank_id(row: Row, body: Sequence[Row]) -> bool:
    """Return whether the first cell is blank in `row` only, as in a row of subheadings."""
    return not row[0].strip() and all(other_row[0].strip() for other_row in body if any(other_row))


def _make_extra_header_error(
    row: Row, index: int, offset: int, first_offset: int, config: DatasetConfig
) -> PairbayesError:
    """Return the error for data row `index`, which is `row`. The offsets are its own and the first data row's."""
    header_row_count = config.header or 1
    extra_row_count = offset - first_offset + 1 if index else 1
    data_setting = "header: 1" if config.header is None else f"skip_rows: {max(0, first_offset - header_row_count)}"
    return PairbayesError(
        f"line {offset + 1} ({format_row(row)}) looks like a header row, such as names, questions, options or units. "
        f"Set `header: {header_row_count + extra_row_count}` to join it to the names above, "
        f"`skip_rows: {offset + 1 - header_row_count}` if the rows above the header are notes, "
        f"or `{data_setting}` if it is data."
    )


def _has_subheadings(names: Row, rows: Sequence[Row]) -> bool:
    """Return whether `rows[0]` is a SurveyMonkey subheader: option names, with a blank under the id."""
    if not names[0] or not has_blank_id(rows[0], rows[1:]):
        return False
    return any(
        cell in _SURVEYMONKEY_SUBHEADINGS or (cell and not name) for name, cell in zip(names, rows[0], strict=False)
    )


def _find_header_like_row(columns: Sequence[Sequence[str]]) -> int | None:
    """Return the index of the last row above the first record that has, in most `columns`, text of no other row."""
    profiles = [ColumnProfile(cells) for cells in columns]
    # In a short table a unique label is little evidence, unless there are numbers to confirm it.
    is_short = len(columns[0]) <= _MAX_EXTRA_ROWS
    if is_short and not any(profile.is_numeric for profile in profiles):
        return None
    header_index, max_label_fraction = None, 0.5 if is_short else 0.2
    for index in range(min(_MAX_EXTRA_ROWS, len(columns[0]) - _MIN_BODY_ROWS)):
        text_score = data_score = 0
        for cells, profile in zip(columns, profiles, strict=True):
            if (cell := cells[index]) in DEFAULT_MISSING or len(profile.counts) == profile.counts.total() == 1:
                continue
            if profile.counts[cell] > 1 or is_number(cell):
                data_score += 1
            elif profile.is_numeric:
                text_score += 2
            elif len(profile.counts) - 1 <= len(cells) * max_label_fraction:
                text_score += 1
        if text_score >= min(3, len(columns)) + 4 * data_score:
            header_index = index
        elif data_score > text_score:
            break
    return header_index


def _are_data(names: Row, columns: Sequence[Sequence[str]]) -> bool:
    """Return whether most `names` are also labels of their `columns`."""
    names = names[:SAMPLE_COLUMNS]
    text = "".join(names).casefold()
    if len(text) == len(names) and (ascii_lowercase.startswith(text) or (len(text) > 2 and text in digits)):
        return False  # Sequential names (a, b, c or 1, 2, 3) can also be labels.
    # Ignore checkboxes, whose label often equals their name, and ids, which never repeat.
    name_recurs = [
        name in cells
        for name, cells in zip(names, columns, strict=False)
        if name and 1 < len(set(cells) - {""}) <= len(cells) / 2
    ]
    return sum(name_recurs) >= max(2, 0.8 * len(name_recurs))
