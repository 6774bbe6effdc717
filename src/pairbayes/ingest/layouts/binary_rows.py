"""Bulk encoding of the rows of a transposed file that hold only 0 and 1, of which a pangenome has tens of thousands."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from pairbayes.config import DatasetConfig
from pairbayes.core.dataset import ColumnNote, Dataset, Variable
from pairbayes.core.names import assign_settings
from pairbayes.ingest.encoding.variables import encode_variables
from pairbayes.ingest.layouts.items import get_design_keys
from pairbayes.ingest.table import Column, Indices, RecordTable, make_column, remap_codes

_MAX_LABELS = 2**16  # With more, the file does not hold presence.
_OTHER = 2


def encode_binary_rows(
    records: RecordTable, columns: Sequence[Column], matrix: Indices, config: DatasetConfig
) -> RecordTable:
    """Append `columns`, whose codes are the rows of `matrix`, to `records`; those of 0 and 1 are encoded already."""
    unencoded = replace(records, columns=[*records.columns, *columns])
    if len(columns[0].labels) > _MAX_LABELS or not (templates := _encode_templates(records, config)):
        return unencoded
    is_presence = templates[0][0].read_as == "presence"
    lookup = _classify_labels(columns[0].labels, is_presence)
    states = matrix if lookup.tolist() == [0, 1] and matrix.dtype == np.uint8 else remap_codes(lookup, matrix)
    is_encoded = states.max(axis=1) < _OTHER
    if not (is_presence or is_encoded.all()):  # The reading of a blank can depend on the neighbouring rows.
        return unencoded
    present_counts = states.sum(axis=1, dtype=np.uint32).astype(np.int64)
    counts = np.stack([records.row_count - present_counts, present_counts, np.zeros_like(present_counts)], axis=1)
    template_indices = np.select([present_counts == 0, present_counts == records.row_count], [1, 2], 0)
    counts[template_indices > 0] = records.row_count, 0, 0  # A constant row has one level, whose code is 0.
    constant_codes = np.zeros(records.row_count, np.uint8)
    configured_names = {*assign_settings(config.variables, [column.name for column in columns], None)}
    configured_names.update(get_design_keys(config).values())

    results: list[Column | ColumnNote] = []
    variables = []
    rows = zip(columns, is_encoded.tolist(), template_indices.tolist(), counts, states, strict=True)
    for column, is_binary, template_index, level_counts, codes in rows:
        if not is_binary or column.treatment or column.name in configured_names:
            results.append(column)
            continue
        note, variable = templates[template_index]
        note = ColumnNote(column.name, *note[1:])
        results.append(note._replace(label=column.label) if column.label else note)
        contents = (level_counts[:2], constant_codes) if template_index else (level_counts, codes)
        variables.append(Variable(column.name, variable.levels, *contents, *variable[4:]))
    return replace(records, columns=[*records.columns, *results], encoded_variables=variables)


def add_encoded_variables(dataset: Dataset, records: RecordTable) -> Dataset:
    """Return `dataset` with the variables that `encode_binary_rows` made, in file order."""
    if not records.encoded_variables:
        return dataset
    variables = {variable.name: variable for variable in (*records.encoded_variables, *dataset.variables)}
    return replace(dataset, variables=[variables[note.variable] for note in dataset.columns if not note.reason])


def _encode_templates(records: RecordTable, config: DatasetConfig) -> list[tuple[ColumnNote, Variable]]:
    """Return the encoding of a mixed, an all-0 and an all-1 row, or [] if `config` gives 0 or 1 another meaning."""
    cells = {
        "mixed": "1".ljust(records.row_count, "0"),
        "zeros": "0" * records.row_count,
        "ones": "1" * records.row_count,
    }
    samples = replace(records, columns=[make_column(name, text) for name, text in cells.items()])
    dataset = encode_variables(samples, config.model_copy(update={"variables": {}}), 1)
    if dataset.raw_columns or [variable.levels for variable in dataset.variables] != [("0", "1"), ("0",), ("1",)]:
        return []
    return list(zip(dataset.columns, dataset.variables, strict=True))


def _classify_labels(labels: pa.LargeStringArray, is_blank_absent: bool) -> Indices:
    states = {"0": 0, "1": 1, "": 0 if is_blank_absent else _OTHER}
    return np.array([states.get(label, _OTHER) for label in labels.to_pylist()], np.uint8)
