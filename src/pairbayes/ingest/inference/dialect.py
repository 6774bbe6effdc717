"""Detection of a text file's delimiter from its first lines."""

import csv
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pairbayes.config import DatasetConfig
from pairbayes.ingest.inference.header import find_modal_width

DELIMITERS = "\t;,|"  # In tie-break order: commas and pipes are common inside cells.


class Dialect(NamedTuple):
    delimiter: str
    quotes: bool
    aligned: bool = False  # Columns are aligned with runs of spaces.

    @property
    def skips_initial_spaces(self) -> bool:
        return self.aligned or self.delimiter != " "

    def iterate_rows(self, lines: Iterable[str], strict: bool = False) -> Iterator[tuple[list[str], int]]:
        """Yield each row of `lines` and the number of lines consumed. Only for detection and error locations."""
        reader = csv.reader(
            lines,
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE,
            skipinitialspace=self.skips_initial_spaces,
            strict=strict,
        )
        return ((row, reader.line_num) for row in reader)

    def parse_sample(self, lines: list[str]) -> list[tuple[list[str], int]]:
        """Return the rows of `lines` before the first parse error, which `validate_rows` reports later."""
        rows = []
        try:
            for row in self.iterate_rows(lines):
                rows.append(row)
        except csv.Error:
            pass
        return rows


def detect_dialect(lines: list[str], config: DatasetConfig) -> Dialect:
    """Return the dialect that gives the most `lines` the same number of fields."""
    if config.delimiter and config.delimiter != " ":
        return Dialect(config.delimiter, config.quotes)

    def score_delimiter(delimiter: str, aligned: bool = False) -> float:
        for quotes in (True, False):
            rows = [row for row, _ in Dialect(delimiter, quotes, aligned).parse_sample(lines)]
            width, regular_count = find_modal_width(rows)
            if width > 1 and (regular_count > 1 or len(rows) == 1):
                return regular_count / sum(map(any, rows))
            if len(rows) == len(lines):  # Otherwise a stray quote may have merged rows, so parse without quoting.
                break
        return 0

    text = "".join(lines)
    option_separators = {settings.split for settings in config.variables.values()}.difference(text.partition("\n")[0])
    scores = {
        candidate: score_delimiter(candidate)
        for candidate in DELIMITERS
        if candidate in text and candidate not in option_separators
    }
    if config.delimiter or (" " in text and not any(scores.values())):
        single_space_score, aligned_score = score_delimiter(" "), score_delimiter(" ", aligned=True)
        if config.delimiter or max(single_space_score, aligned_score) >= 1 - 1.5 / len(lines):
            return Dialect(" ", config.quotes, aligned="  " in text and aligned_score >= single_space_score)
    return Dialect(max(scores, key=scores.__getitem__, default=","), config.quotes)
