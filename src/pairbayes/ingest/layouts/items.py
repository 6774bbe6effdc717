"""Item labels and the sparse variables made from them, shared by the long and baskets layouts."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pairbayes.config import DatasetConfig, VariableConfig
from pairbayes.core.arrow import make_string_array
from pairbayes.core.dataset import ColumnNote
from pairbayes.core.errors import PairbayesError
from pairbayes.core.names import match_names
from pairbayes.ingest.column_names import deduplicate_names
from pairbayes.ingest.encoding.labels import LabelSet, mark_missing_labels, merge_spellings, recode_labels
from pairbayes.ingest.table import Column, Indices, RecordTable, make_skipped_note

# Case distinguishes gene symbols: in Drosophila, dl is dorsal and Dl is Delta.
_GENE_COLUMN = re.compile(r"(?:^|[\W_])(?:genes?|symbol|locus|allele)(?:$|[\W_]|id|name|symbol)", re.IGNORECASE)
_ABSENT_OR_PRESENT = make_string_array(["0", "1"])


class Items(NamedTuple):
    names: list[str]  # Sorted, so that no result depends on row order.
    codes: NDArray[np.int64]  # Each cell's index into `names`, or -1 if it is missing.
    notes: list[str]


def encode_items(column: Column, config: DatasetConfig, settings: VariableConfig) -> Items:
    """Clean the labels of `column` with the `recode`, `missing` and `exact` of `settings`."""
    texts, codes = column.compact_labels()
    if settings.split or settings.levels or settings.bins:
        raise PairbayesError(
            f"`variables`: {column.name!r} is the `item` column, and accepts only `recode`, `missing` and `exact`."
        )
    defaults = {"missing": config.missing, "exact": config.exact or bool(_GENE_COLUMN.search(column.name))}
    settings = settings.model_copy(
        update={key: value for key, value in defaults.items() if getattr(settings, key) is None}
    )
    labels = LabelSet(column.name, [*texts], np.bincount(codes).tolist(), settings, config.decimal)
    recode_labels(labels)
    mark_missing_labels(labels, column.missing | {""})
    if not settings.exact:
        merge_spellings(labels)
    names = sorted(set(filter(None, labels.texts)))
    if not names:
        raise PairbayesError(f"column {column.name!r} contains no item. Check `item`.")
    code_by_item: dict[str | None, int] = {name: index for index, name in enumerate(names)}
    item_codes = np.array([code_by_item.get(text, -1) for text in labels.texts])[codes]
    return Items(names, item_codes, [f"Items: {treatment}." for treatment in labels.treatments])


def make_presence_values(cell_count: int) -> Column:
    return Column("", _ABSENT_OR_PRESENT, np.ones(cell_count, np.uint8), categorical=True)


def build_item_records(
    file_columns: Sequence[Column | ColumnNote],
    item_names: list[str],
    cell_indices: Indices,
    values: Column,
    record_count: int,
    config: DatasetConfig,
) -> RecordTable:
    """Return `file_columns`, then a sparse variable for each item.

    `cell_indices` are item * `record_count` + record, strictly increasing. `values` has a code for each of them, and
    its label 0 is the value of every other cell.
    """
    names = deduplicate_names([column[0] for column in file_columns], item_names)
    excluded_mask = np.zeros(len(names) + len(item_names), bool)
    excluded_mask[match_names(config.exclude, [*names, *item_names], "`exclude`")] = True
    item_indices, rows = np.divmod(cell_indices.astype(np.int64), record_count)
    bounds = np.searchsorted(item_indices, np.arange(len(item_names) + 1)).tolist()
    columns: list[Column | ColumnNote] = [
        column._replace(name=name) if isinstance(column, Column) else column._replace(variable=name)
        for name, column in zip(names, file_columns, strict=True)
    ]
    columns += (
        values._replace(name=name, codes=values.codes[start:stop], rows=rows[start:stop])
        for name, (start, stop) in zip(item_names, pairwise(bounds), strict=True)
    )
    for index in np.flatnonzero(excluded_mask).tolist():
        columns[index] = make_skipped_note(columns[index][0], "excluded")
    is_counted = ~excluded_mask[len(names) + item_indices] & (values.codes > 0)
    has_recode = any(settings.recode.keys() & {"0", "1"} for settings in config.variables.values())
    return RecordTable(
        record_count,
        columns,
        [],
        defaults=VariableConfig.model_validate({"missing": [], "as": None if has_recode else "presence"}),
        sample_columns=frozenset(names),
        item_counts=np.bincount(rows[is_counted], minlength=record_count),
    )


def get_design_keys(config: DatasetConfig) -> dict[str, str]:
    """Return the column name of each survey design key that `config` sets."""
    return {key: name for key in ("weight", "cluster", "design_strata") if (name := getattr(config, key)) is not None}
