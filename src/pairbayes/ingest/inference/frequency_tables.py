"""Detection and cleaning of frequency tables, which have one row and one count per combination of levels."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pairbayes.config import DatasetConfig, VariableConfig
from pairbayes.core.errors import PairbayesError
from pairbayes.core.limits import MAX_LEVELS
from pairbayes.ingest.inference.counts import parse_counts
from pairbayes.ingest.inference.numbers import parse_numbers
from pairbayes.ingest.inference.totals import detect_total_rows, match_total_labels
from pairbayes.ingest.table import Column, Table

COUNT_NAME = re.compile(r"freq|frequency|counts?|n", re.IGNORECASE)
_MAX_COLUMNS = 30  # More factors have too many combinations to enumerate.
_SAMPLE_SIZES = (50, 10_000)
_PERCENTAGE_NAME = re.compile(r"(cum\w*[ _])?(percent(age)?|pct|prop(ortion)?|%)", re.IGNORECASE)
# With one of these factors, a row is an experimental unit, and a count is its outcome.
_UNIT_NAME = re.compile(
    r"(rep(licate)?|block|plot|plate|trial|run|subject|patient|participant|animal|sample|id)([ _.]?(id|no|number))?",
    re.IGNORECASE,
)


def find_percentage_columns(columns: Sequence[Column]) -> list[str]:
    """Return the names of the trailing `columns` that express the counts as percentages."""
    start = len(columns)
    while start and _PERCENTAGE_NAME.fullmatch(columns[start - 1].name):
        start -= 1
    return [column.name for column in columns[start:]]


def has_settings(name: str, config: DatasetConfig) -> bool:
    """Return whether `config.variables[name]` is non-empty. `init` writes empty entries."""
    return name in config.variables and config.variables[name] != VariableConfig()


def are_row_names(column: Column) -> bool:
    return column.header_text in ("", "Unnamed: 0") and np.bincount(column.codes).max() == 1


def infer_count_name(table: Table, config: DatasetConfig) -> str | None:
    """Return the name of the count column, if `table` is a frequency table.

    The count is the file's declared weight or is named like a count, and the other columns enumerate combinations.
    """
    columns = table.columns[int(are_row_names(table.columns[0])) :]
    columns = columns[: len(columns) - len(find_percentage_columns(columns))]
    if config.id or config.join or config.weight or config.cluster or config.design_strata or len(columns) < 3:
        return None
    names = [column.name for column in reversed(columns)]
    name = table.weight_name or (None if config.exact else next(filter(COUNT_NAME.fullmatch, names), None))
    if name is None or name in config.exclude or has_settings(name, config):
        return None
    factors = [column for column in columns if column.name != name]
    if not enumerates_combinations(factors):
        return None
    values = parse_numbers(table.get_column(name, "count").compact_labels()[0], config.decimal)
    if table.weight_name:
        return name if ((values >= 0) & (values == np.round(values))).all() else None
    return name if np.isnan(values).mean() <= 0.5 and not any(map(_UNIT_NAME.fullmatch, names)) else None


def enumerates_combinations(factors: Sequence[Column]) -> bool:
    """Return whether the rows, apart from totals, list at least half of the combinations of `factors`, once each."""
    if not 2 <= len(factors) < _MAX_COLUMNS:
        return False
    # Records almost always repeat a combination, or have too many, so the first rows usually settle it.
    row_count = len(factors[0].codes)
    for sample_size in (*(size for size in _SAMPLE_SIZES if size < row_count), row_count):
        sample = [factor._replace(codes=factor.codes[:sample_size]) for factor in factors]
        detail_mask = ~match_total_labels(sample)
        codes = np.array([factor.compact_labels()[1][detail_mask] for factor in sample])
        level_counts = [len(np.unique(factor_codes)) for factor_codes in codes]
        if math.prod(level_counts) > 2 * row_count or np.unique(codes, axis=1).shape != codes.shape:
            return False
    return max(level_counts) < codes.shape[1] and math.prod(level_counts) <= 2 * codes.shape[1]


def extract_weights(table: Table, count_name: str, config: DatasetConfig) -> tuple[Table, NDArray[np.int64]]:
    """Return `table` without its total and zero-count rows, and the remaining rows' counts."""
    weights = parse_counts(table.get_column(count_name, "count"), config.decimal)
    if not weights.any():
        raise PairbayesError(f"column {count_name!r}: every count is 0. Check `count`.")
    table = table if config.exact else _forward_fill_labels(table, count_name)
    ignored_names = {count_name, *find_percentage_columns(table.columns)}
    factors = [column for column in table.columns if column.name not in ignored_names]
    total_mask, notes = detect_total_rows(factors, weights, config)
    row_mask = (weights > 0) & ~total_mask
    return replace(table, notes=table.notes + notes).filter_rows(row_mask), weights[row_mask]


def _forward_fill_labels(table: Table, count_name: str) -> Table:
    """Fill blank group labels from the previous row, if `table` has the outline form of a pivot table."""
    last_factor_index = [column.name for column in table.columns].index(count_name) - 1
    if last_factor_index < 1 or len(table.columns[0].labels) > MAX_LEVELS:
        return table
    labels, codes = table.columns[0].compact_labels()
    if "" not in labels:
        return table
    blank_mask = codes == labels.index("")
    are_unique = np.count_nonzero(~blank_mask) == len(labels) - 1
    group_count = np.count_nonzero(blank_mask[1:] & ~blank_mask[:-1])
    if blank_mask[0] or not are_unique or group_count < max(2, (len(labels) - 1) / 4):
        return table
    columns, rows = list(table.columns), np.arange(table.row_count)
    for index, column in enumerate(columns[:last_factor_index]):
        blank_mask &= np.array([not cell for cell in column.get_cells()])
        columns[index] = column._replace(codes=column.codes[np.maximum.accumulate(np.where(blank_mask, 0, rows))])
    return replace(table, columns=columns, notes=[*table.notes, "Filled blank labels from the rows above."])
