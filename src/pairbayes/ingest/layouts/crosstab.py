"""The crosstab layout: a contingency table with one row variable and one column variable."""

import re

import numpy as np

from pairbayes.config import DatasetConfig
from pairbayes.core.errors import PairbayesError
from pairbayes.core.names import match_names
from pairbayes.ingest.column_names import deduplicate_names
from pairbayes.ingest.inference.counts import check_record_count, parse_counts
from pairbayes.ingest.inference.totals import detect_total_rows
from pairbayes.ingest.table import Column, RecordTable, Table, make_column


def convert_crosstab(table: Table, config: DatasetConfig) -> RecordTable:
    label_column = _get_label_column(table, config)
    excluded_indices = set(match_names(config.exclude, [column.name for column in table.columns], "`exclude`"))
    count_columns = [
        column
        for index, column in enumerate(table.columns)
        if index not in excluded_indices and column is not label_column
    ]
    if not count_columns:
        raise PairbayesError("a crosstab needs columns of counts beside its row labels. Check `delimiter`.")
    counts = np.column_stack([parse_counts(column, config.decimal, blank_is_zero=True) for column in count_columns])
    axis_labels = label_column.get_cells(), [column.header_text for column in count_columns]
    axes = map(make_column, config.names or _infer_variable_names(label_column), axis_labels, strict=True)
    factors = [
        axis._replace(codes=axis.codes[indices].ravel(), categorical=True)
        for axis, indices in zip(axes, np.indices(counts.shape), strict=True)
    ]
    counts = counts.ravel()
    total_mask, notes = detect_total_rows(factors, counts, config)
    if config.id is None and label_column.header_text and _are_unsorted_numbers(axis_labels[0]):
        notes.append(f"Read {label_column.name!r} as the row labels. If it has counts, add a column of labels.")
    cell_mask = (counts > 0) & ~total_mask
    check_record_count(counts[cell_mask].sum(dtype=np.float64))
    if not cell_mask.any():
        raise PairbayesError("every count is 0. Check `path`.")
    columns = [factor._replace(codes=factor.codes[cell_mask]) for factor in factors]
    return RecordTable(int(cell_mask.sum()), [*columns], table.notes + notes, weights=counts[cell_mask])


def _get_label_column(table: Table, config: DatasetConfig) -> Column:
    """Return the column of row labels: `config.id`, the first or last column, or row numbers if all are counts."""
    if config.id is not None:
        return table.get_column(config.id, "id")
    first_column = table.columns[0]
    if not all(map(str.isdecimal, first_column.get_cells())):
        return first_column
    if all(any(map(str.isalpha, cell)) for cell in table.columns[-1].get_cells()):
        return table.columns[-1]
    if (
        table.needs_header_detection
        and config.header is None
        and all(column.header_text.isdecimal() for column in table.columns)
    ):
        raise PairbayesError("the first row is all numbers. Set `header: 0` if they are counts, or else `header: 1`.")
    if config.header == 0 or (not table.needs_header_detection and first_column.header_text.isdecimal()):
        return make_column("row", map(str, range(1, table.row_count + 1)))
    return first_column


def _are_unsorted_numbers(labels: list[str]) -> bool:
    return all(map(str.isdecimal, labels)) and labels != sorted(labels, key=int)


def _infer_variable_names(label_column: Column) -> list[str]:
    """Return both variable names from the corner cell, such as `smoker \\ outcome`, or defaults."""
    parts = re.split(r"\s*\\\s*|\s+/\s+", label_column.header_text or "row", maxsplit=1)
    return deduplicate_names([*filter(None, parts), "column", "row"][:2])
