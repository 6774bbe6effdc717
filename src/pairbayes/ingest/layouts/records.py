"""The records layout: one row per record, or per group of identical records with a `count`."""

from pairbayes.config import DatasetConfig
from pairbayes.core.dataset import ColumnNote
from pairbayes.core.errors import PairbayesError
from pairbayes.core.names import match_names
from pairbayes.ingest.inference.frequency_tables import (
    are_row_names,
    extract_weights,
    find_percentage_columns,
    has_settings,
    infer_count_name,
)
from pairbayes.ingest.inference.table_shapes import format_count_setting, suggest_shape
from pairbayes.ingest.table import Column, RecordTable, Table, make_skipped_note

_PLINK_COLUMNS = ["IID", "PAT", "MAT", "SEX", "PHENOTYPE"]
_PLINK_IDS = {"FID": "the family id", "IID": "the record id", "PAT": "a parent's id", "MAT": "a parent's id"}
_PLINK_MISSING = {"SEX": frozenset(["0"]), "PHENOTYPE": frozenset(["-9"])}


def convert_records(table: Table, config: DatasetConfig) -> RecordTable:
    count_name = None if config.count is None else table.get_column(config.count, "count").name
    weights, notes = None, []
    if count_name is not None:
        table, weights = extract_weights(table, count_name, config)
    elif count_name := infer_count_name(table, config):
        hint = f"If {count_name!r} is a variable, give it `as: number`."
        notes.append(f"Read as a frequency table, with {format_count_setting(count_name)}. {hint}")
        try:
            table, weights = extract_weights(table, count_name, config)
        except PairbayesError as error:
            raise PairbayesError(f"{error} {hint}") from None

    names = [column.name for column in table.columns]
    reasons = {names[index]: "excluded" for index in match_names(config.exclude, names, "`exclude`")}
    ids = None if config.id is None else table.get_column(config.id, "id")
    if ids:
        reasons[ids.name] = "the record id"
    if are_row_names(first_column := table.columns[0]) and not has_settings(first_column.name, config):
        ids = ids or first_column
        reasons.setdefault(first_column.name, "row names")
    if count_name is not None:
        percentage_names = find_percentage_columns(table.columns)
        reasons |= {name: "the counts as shares" for name in percentage_names if not has_settings(name, config)}
        reasons[count_name] = "the count of each row"
    source_columns = table.columns
    if _PLINK_COLUMNS in (names[:5], names[1:6]):
        ids = ids or table.get_column("IID", "id")
        id_reasons = {name: reason for name, reason in _PLINK_IDS.items() if name in names[:4]}
        reasons = {name: reason for name, reason in id_reasons.items() if not has_settings(name, config)} | reasons
        source_columns = [*map(_add_plink_missing_codes, source_columns[:6]), *source_columns[6:]]
    weight_name = None if table.weight_name in reasons else table.weight_name
    if len(names) == 1:
        notes.append("Found one column only. If there are more, set `delimiter`.")
    elif count_name is None and not (weight_name or config.weight or config.id):
        notes += suggest_shape([column for column in table.columns if reasons.get(column.name) != "excluded"], config)
    columns: list[Column | ColumnNote] = [
        make_skipped_note(column.name, reasons[column.name]) if column.name in reasons else column
        for column in source_columns
    ]
    return RecordTable(table.row_count, columns, table.notes + notes, ids, weights, weight_name=weight_name)


def _add_plink_missing_codes(column: Column) -> Column:
    return column._replace(missing=_PLINK_MISSING[column.name]) if column.name in _PLINK_MISSING else column
