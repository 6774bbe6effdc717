"""Hints for a file that was read as records but evidently has another shape. Each names the key to set."""

import json
import re
from collections.abc import Sequence

import numpy as np

from pairbayes.config import DatasetConfig
from pairbayes.ingest.inference.frequency_tables import (
    COUNT_NAME,
    are_row_names,
    enumerates_combinations,
    find_percentage_columns,
    has_settings,
)
from pairbayes.ingest.inference.row_profile import Row, count_nonblank_cells, is_number
from pairbayes.ingest.table import Column

BASKETS_HINT = "If each row lists the items of one record, set `layout: baskets`."
_MAX_CROSSTAB_LEVELS = 60
_MAX_SAMPLE_ROWS = 50
_MAX_BASKET_COLUMNS = 200
_MIN_LARGEST_COUNT = 6  # Smaller numbers are more often codes.
_WHOLE_NUMBER = re.compile(r"\d+(\.0+|([,. ]\d{3})*)")
_PLAIN_YAML = re.compile(r"\w[\w .()/-]*")


def suggest_shape(columns: Sequence[Column], config: DatasetConfig) -> list[str]:
    """Return a hint if `columns`, the variables of a table of records, suggest a count column or another layout."""
    if len(columns) < 2:
        return []
    if _is_crosstab(columns, len(columns[0].codes)):
        return ["Each row was read as one record. If the numbers are counts, set `layout: crosstab`."]
    columns = columns[int(are_row_names(columns[0])) : len(columns) - len(find_percentage_columns(columns))]
    if (name := _find_possible_count(columns)) and not has_settings(name, config):
        return [f"Each row was read as one record. If {name!r} counts records, set {format_count_setting(name)}."]
    if 2 < len(columns) <= _MAX_BASKET_COLUMNS:
        rows = list(zip(*(column.get_cells(slice(_MAX_SAMPLE_ROWS)) for column in columns), strict=True))
        return [BASKETS_HINT] if are_baskets(rows) else []
    return []


def format_count_setting(name: str) -> str:
    return f"`count: {name if _PLAIN_YAML.fullmatch(name) else json.dumps(name, ensure_ascii=False)}`"


def are_baskets(rows: Sequence[Row]) -> bool:
    """Return whether `rows` are lists of varying length, without gaps or repeats, of items that change position."""
    baskets = [[cell.strip() for cell in row[:length]] for row in rows if (length := count_nonblank_cells(row))]
    is_list = [all(basket) and len(set(basket)) == len(basket) for basket in baskets]
    if len(set(map(len, baskets))) < 3 or np.mean(is_list) < 0.95:
        return False
    first_items = {basket[0] for basket in baskets}
    return not first_items.isdisjoint(item for basket in baskets for item in basket[1:])


def _is_crosstab(columns: Sequence[Column], row_count: int) -> bool:
    """Return whether `columns` are unique text labels beside a small matrix of whole numbers."""
    if not (1 < row_count <= _MAX_CROSSTAB_LEVELS and 2 < len(columns) <= _MAX_CROSSTAB_LEVELS):
        return False
    labels = columns[0].get_cells()
    cells = [cell for column in columns[1:] for cell in column.get_cells() if cell not in ("", "-")]
    has_row_labels = len(set(labels)) == row_count and (row_count <= 10 or not all(map(is_number, labels)))
    return has_row_labels and _may_be_counts(cells) and len(set(cells)) > min(10, len(cells) / 3)


def _find_possible_count(columns: Sequence[Column]) -> str | None:
    """Return the name of the first or last of `columns` if it may count the combinations of the others."""
    if len(columns) < 3:
        return None
    if COUNT_NAME.fullmatch(columns[-1].name):
        return columns[-1].name
    for column, factors in ((columns[-1], columns[:-1]), (columns[0], columns[1:])):
        if enumerates_combinations(factors) and _may_be_counts(column.compact_labels()[0]):
            return column.name
    return None


def _may_be_counts(cells: Sequence[str]) -> bool:
    return all(map(_WHOLE_NUMBER.fullmatch, cells)) and any(
        len(cell) > 1 or int(cell) >= _MIN_LARGEST_COUNT for cell in cells
    )
