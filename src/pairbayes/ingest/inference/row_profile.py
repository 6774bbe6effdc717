"""Comparison of one row with the records of its table. Title, header and footer detection share it."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest

from pairbayes.config.dataset import DEFAULT_MISSING
from pairbayes.core.text import sanitize_text

type Row = Sequence[str]
SAMPLE_COLUMNS = 60
_NUMBER = re.compile(r"[-+−<>$€£(]* ?[.,]?\d[\d.,' ]*(e[-+]?\d+)? ?[%€)+]?", re.IGNORECASE)
_WORD = re.compile(r"\w+")


def count_nonblank_cells(row: Row) -> int:
    return sum(map(bool, map(str.strip, row)))


def format_row(row: Row) -> str:
    """Return the start of `row`, quoted for a message."""
    text = ", ".join(filter(None, map(str.strip, row[:SAMPLE_COLUMNS])))
    return repr(sanitize_text(text if len(text) <= 50 else f"{text[:49]}…"))


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


class ColumnProfile:
    """The non-missing labels of one column in a sample of rows."""

    def __init__(self, cells: Sequence[str]) -> None:
        self.counts = Counter(cell for cell in map(str.strip, cells) if cell not in DEFAULT_MISSING)
        number_count = sum(count for label, count in self.counts.items() if is_number(label))
        self.is_numeric = number_count > 1 and self.counts.total() - number_count <= max(1, number_count / 4)
        self.is_categorical = 0 < len(self.counts) <= self.counts.total() / 2

    def accepts_cell(self, cell: str, own_count: int) -> bool:
        """Return whether `cell` could be a value of the column. The sample includes it `own_count` times."""
        if self.counts[cell] > own_count:
            return True
        if self.is_numeric or self.is_categorical:
            return self.is_numeric and is_number(cell)
        pattern = _get_pattern(cell)
        return sum(_get_pattern(label) == pattern for label in self.counts) > own_count


class RowProfile:
    """The column profiles of those `rows` that have several nonblank cells, which most notes do not."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = [row for row in rows if count_nonblank_cells(row[:SAMPLE_COLUMNS]) > 1]
        columns = zip_longest(*(row[:SAMPLE_COLUMNS] for row in self.rows), fillvalue="")
        self.columns = [ColumnProfile(cells) for cells in columns]

    def is_record(self, row: Row) -> bool:
        """Return whether the columns accept most of the non-missing cells of `row`."""
        own_count = int(any(row is sample_row for sample_row in self.rows))
        is_accepted = [
            index < len(self.columns) and self.columns[index].accepts_cell(cell, own_count)
            for index, cell in enumerate(map(str.strip, row[:SAMPLE_COLUMNS]))
            if cell not in DEFAULT_MISSING
        ]
        return sum(is_accepted) > len(is_accepted) / 2


def _get_pattern(label: str) -> str:
    """Return `label` with each word replaced by its class, so that the ids of one column compare equal."""
    return _WORD.sub(lambda match: "a" if match[0].isalpha() else "9" if match[0].isdigit() else "x", label)
