"""The `filter` key, which selects rows of the file before its layout is applied."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from pairbayes.core.errors import PairbayesError, format_suggestion
from pairbayes.ingest.inference.spellings import match_labels
from pairbayes.ingest.table import Column, Table

type RowMask = NDArray[np.bool_]


def apply_filter(table: Table, row_filter: Mapping[str, Sequence[str]], exact: bool) -> Table:
    row_mask = intersect_masks(match_filter(table, row_filter, exact).values(), table.row_count)
    return table.filter_rows(row_mask, describe_filter(row_mask))


def match_filter(table: Table, row_filter: Mapping[str, Sequence[str]], exact: bool) -> dict[str, RowMask]:
    """Return, by column name, the mask of the rows that have one of the labels in `row_filter`."""
    columns = ((table.get_column(name, "filter"), labels) for name, labels in row_filter.items())
    return {column.name: _match_rows(column, labels, exact) for column, labels in columns}


def intersect_masks(masks: Iterable[RowMask], row_count: int) -> RowMask:
    row_mask = np.ones(row_count, bool)
    for mask in masks:
        row_mask &= mask
    if not row_mask.any():
        raise PairbayesError(f"`filter` matches 0 of {row_count:,} rows. Remove one of its columns.")
    return row_mask


def describe_filter(row_mask: RowMask) -> str:
    return f"`filter` kept {np.count_nonzero(row_mask):,} of {len(row_mask):,} rows."


def _match_rows(column: Column, labels: Sequence[str], exact: bool) -> RowMask:
    texts, codes = column.compact_labels()
    matches = {text: text for text in labels if text in texts} if exact else match_labels(texts, labels)
    found_labels = matches if exact else match_labels(labels, matches)
    if absent_labels := [label for label in labels if label not in found_labels]:
        raise PairbayesError(
            f"`filter`: no row has {absent_labels[0]!r} in column {column.name!r}. Correct or remove that label. "
            + format_suggestion(absent_labels[0], texts)
        )
    return np.array([text in matches for text in texts])[codes]
