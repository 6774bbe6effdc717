"""The transposed layout: one row per variable and one column per record, as in pangenome files."""

from itertools import groupby

import numpy as np

from pairbayes.config import DatasetConfig, VariableConfig
from pairbayes.core.errors import PairbayesError
from pairbayes.core.names import match_names
from pairbayes.ingest.blocks import Block, unify_labels
from pairbayes.ingest.column_names import assign_column_names, deduplicate_names
from pairbayes.ingest.inference.annotation_columns import (
    PANGENOME_SIGNATURE,
    detect_annotation_columns,
    find_known_annotation_columns,
)
from pairbayes.ingest.layouts.binary_rows import encode_binary_rows
from pairbayes.ingest.table import Column, RecordTable, Table, get_code_dtype, make_column, make_skipped_note

_ANNOTATION = "an annotation of the variables"
_DESCRIPTION_NAMES = ("annotation", "description", "product")


def convert_transposed(table: Table, config: DatasetConfig) -> RecordTable:
    names = [column.name for column in table.columns]
    default_id = "SNP" if names[:2] == ["CHR", "SNP"] else names[0]  # PLINK .traw files start with CHR, SNP.
    name_column = table.get_column(config.id or default_id, "id")
    reasons = dict.fromkeys(find_known_annotation_columns(names), _ANNOTATION)
    reasons |= {names[index]: "excluded" for index in match_names(config.exclude, names, "`exclude`")}
    reasons[name_column.name] = "the names of the variables"
    samples = [column for column in table.columns if column.name not in reasons]
    if annotation_names := detect_annotation_columns(samples, table.row_count):
        reasons |= dict.fromkeys(annotation_names, _ANNOTATION)
        samples = [column for column in samples if column.name not in reasons]
    if not samples:
        raise PairbayesError("no column is left to be a record. Check `exclude` and `delimiter`.")

    runs = (list(run) for _, run in groupby(samples, lambda column: id(column.labels)))
    labels, codes = unify_labels([Block(run[0].labels, np.stack([column.codes for column in run])) for run in runs])
    matrix = np.empty((table.row_count, len(samples)), get_code_dtype(len(labels)))
    np.concatenate([block.T for block in codes], axis=1, out=matrix, casting="unsafe")
    descriptions = next(
        (
            column.get_cells()
            for column in table.columns
            if reasons.get(column.name) in (_ANNOTATION, "excluded") and column.name.casefold() in _DESCRIPTION_NAMES
        ),
        [""] * table.row_count,
    )
    rows = zip(name_column.get_cells(), matrix, descriptions, strict=True)
    variables = assign_column_names([Column(name, labels, row, label=description) for name, row, description in rows])

    skipped_names = [name for name in names if name in reasons]
    display_names = deduplicate_names(skipped_names, (variable.name for variable in variables))
    notes = [
        make_skipped_note(name, reasons[skipped_name])
        for name, skipped_name in zip(display_names, skipped_names, strict=True)
    ]
    ids = make_column("the header", (sample.header_text for sample in samples))
    # A pangenome cell is the gene's locus tag in that isolate, or blank.
    is_pangenome = PANGENOME_SIGNATURE in names
    defaults = VariableConfig.model_validate({"as": "presence"}) if is_pangenome and not config.read_as else None
    records = RecordTable(len(samples), [*notes], table.notes, ids, defaults=defaults)
    return encode_binary_rows(records, variables, matrix, config)
