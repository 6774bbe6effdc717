"""The number of items in each record, for `match_on: item_count`."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import batched

import numpy as np
from numpy.typing import NDArray

from pairbayes.core.dataset import ITEM_COUNT, Dataset, RawColumn, Variable
from pairbayes.ingest.encoding.labels import BLANK_LEVEL
from pairbayes.ingest.table import get_code_dtype

_PRESENCE_LEVELS = {("0", "1"), ("False", "True"), ("FALSE", "TRUE"), ("false", "true")}


def add_item_counts(dataset: Dataset, item_counts: NDArray[np.int64] | None) -> Dataset:
    """Add the raw column `item_count`, unless the file has one. It has no `ColumnNote`, so reports omit it.

    If the layout gave no `item_counts`, they are counted in a dataset whose variables are mostly presence.
    """
    if any(note.variable == ITEM_COUNT for note in dataset.columns):
        return dataset
    if item_counts is None:
        items = [variable for variable in dataset.variables if is_presence(variable)]
        if len(items) < 2 or 2 * len(items) < sum(len(variable.levels) > 1 for variable in dataset.variables):
            return dataset
        item_counts = _count_items(items, dataset.row_count)
    values = np.flatnonzero(np.bincount(item_counts))
    codes = np.searchsorted(values, item_counts).astype(get_code_dtype(len(values) + 1))
    return replace(dataset, raw_columns={**dataset.raw_columns, ITEM_COUNT: RawColumn(values.astype(float), codes)})


def is_presence(variable: Variable) -> bool:
    """Return whether code 0 of `variable` means absent, and code 1 present."""
    return variable.levels in _PRESENCE_LEVELS or (len(variable.levels) == 2 and variable.levels[0] == BLANK_LEVEL)


def _count_items(items: Sequence[Variable], row_count: int) -> NDArray[np.int64]:
    item_counts = np.zeros(row_count, np.int64)
    for batch in batched(items, 255, strict=False):  # One-byte sums are the fastest, and 255 cannot overflow them.
        batch_counts = np.zeros(row_count, np.uint8)
        for variable in batch:
            codes = variable.get_dense_codes(row_count)
            batch_counts += codes == 1 if variable.counts[-1] else codes
        item_counts += batch_counts
    return item_counts
