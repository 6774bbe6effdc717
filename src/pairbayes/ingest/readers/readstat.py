"""SPSS, Stata and SAS files, through pyreadstat."""

import re
import struct
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyreadstat

from pairbayes.config import DatasetConfig
from pairbayes.core import limits
from pairbayes.ingest.readers.columnar import format_cell
from pairbayes.ingest.readers.typed_columns import DateFormat, TypedColumn, build_table, factorize_numbers
from pairbayes.ingest.table import Table, check_decompressed_size, factorize_values

# Dates are converted here, by the pattern of the display format: pyreadstat fails a whole file on one bad date.
type DateFormats = dict[str, DateFormat]

_SPSS_EPOCH, _EPOCH = datetime(1582, 10, 14), datetime(1960, 1, 1)
_DAY, _SECOND, _MILLISECOND = timedelta(days=1), timedelta(seconds=1), timedelta(milliseconds=1)
_SPSS_DATES = {
    r"([AEJS]?DATE|DATETIME|YMDHMS|MOYR|QYR|WKYR)[\d.]*": DateFormat(_SPSS_EPOCH, _SECOND),
    r"[DM]?TIME[\d.]*": DateFormat(_SPSS_EPOCH, _SECOND, is_duration=True),
}
_STATA_DATES = {
    r"%-?t?d.*": DateFormat(_EPOCH, _DAY),
    r"%-?t[cC]HH:MM(:SS)?": DateFormat(_EPOCH, _MILLISECOND, is_duration=True),
    r"%-?t[cC].*": DateFormat(_EPOCH, _MILLISECOND),
}
_SAS_DATES = {
    r"(DATE|(WEEK|WORD)DAT[EX]|(DDMMYY|MMDDYY|YYMMDD)[BCDNPS]?|MONYY|(IS|E|B)8601DA)[\d.]*": DateFormat(_EPOCH, _DAY),
    r"(DATETIME|DTDATE|DATEAMPM|MDYAMPM|(IS|E|B)8601D[NT])[\d.]*": DateFormat(_EPOCH, _SECOND),
    r"(TIME|HHMM|TOD|TIMEAMPM|(IS|E|B)8601TM)[\d.]*": DateFormat(_EPOCH, _SECOND, is_duration=True),
}
_BYTES_PER_CELL = 8
_TRANSPORT_RECORD_BYTES = 80


def read_spss(config: DatasetConfig, threads: int) -> Table:
    table, numeric_names = _read_file(partial(pyreadstat.read_sav, user_missing=True), _SPSS_DATES, config)
    weight_index = _read_spss_weight_index(Path(config.path))
    return table if weight_index is None else replace(table, weight_name=numeric_names[weight_index])


def read_stata(config: DatasetConfig, threads: int) -> Table:
    return _read_file(partial(pyreadstat.read_dta, user_missing=True), _STATA_DATES, config)[0]


def read_sas(config: DatasetConfig, threads: int) -> Table:
    return _read_file(partial(pyreadstat.read_sas7bdat, user_missing=True), _SAS_DATES, config)[0]


def read_sas_transport(config: DatasetConfig, threads: int) -> Table:
    # The format stores no row count, so a truncated file would otherwise lose rows without an error.
    if Path(config.path).stat().st_size % _TRANSPORT_RECORD_BYTES:
        raise ValueError(f"truncated: the size is not a multiple of {_TRANSPORT_RECORD_BYTES} bytes")
    return _read_file(pyreadstat.read_xport, _SAS_DATES, config)[0]


def _read_file(reader: Callable[..., Any], dates: DateFormats, config: DatasetConfig) -> tuple[Table, list[str]]:
    """Return the table, and the names of its numeric columns."""
    read = partial(
        reader, config.path, encoding=config.encoding, output_format="dict", disable_datetime_conversion=True
    )
    _, header = read(metadataonly=True)
    byte_count = (header.number_rows or 0) * header.number_columns * _BYTES_PER_CELL
    check_decompressed_size(max(byte_count, Path(config.path).stat().st_size), limits.MAX_DECOMPRESSED_BYTES)
    data, metadata = read()
    columns = [_build_typed_column(name, data.pop(name), metadata, dates) for name in list(data)]
    numeric_names = [name for name, value_type in metadata.readstat_variable_types.items() if value_type != "string"]
    return build_table(columns, config), numeric_names


def _build_typed_column(name: str, cells: Sequence[Any], metadata: Any, dates: DateFormats) -> TypedColumn:
    value_type, missing_tags = metadata.readstat_variable_types[name], metadata.missing_user_values.get(name, ())
    display_format = metadata.original_variable_types[name] or ""
    date_format = next((dates[pattern] for pattern in dates if re.fullmatch(pattern, display_format)), None)
    is_numeric = value_type != "string" and not missing_tags
    format_number = _format_float32 if value_type == "float" else format_cell
    values, codes = (
        factorize_numbers(np.fromiter(cells, np.float64, len(cells))) if is_numeric else factorize_values(cells)
    )
    return TypedColumn(
        name,
        values,
        codes,
        label=metadata.column_names_to_labels.get(name) or "",
        value_labels=metadata.variable_value_labels.get(name, {}),
        missing_ranges=[(bounds["lo"], bounds["hi"]) for bounds in metadata.missing_ranges.get(name, ())],
        missing_tags=missing_tags,
        format_value=date_format.format_value if date_format else format_number,
        is_nominal=metadata.variable_measure.get(name) == "nominal" and not date_format,
    )


def _format_float32(value: float | None) -> str:
    """Return the shortest decimal that equals `value` in float32: 0.1 for 0.10000000149."""
    return format_cell(value if value is None or value.is_integer() else float(str(np.float32(value))))


def _read_spss_weight_index(path: Path) -> int | None:
    """Return the index of the weight variable among the numeric variables, or None if the file has no weight.

    pyreadstat does not expose it. The header gives the 1-based number of a variable record, and a string variable has
    one record for each 8 bytes.
    """
    with path.open("rb") as file:
        header = file.read(176)
        byte_order = "<" if header[64] else ">"  # The int32 at byte 64 is 2 or 3.
        (record_number,) = struct.unpack_from(f"{byte_order}i", header, 76)
        numeric_count, string_width = 0, None
        for _ in range(record_number):
            record_type, string_width, has_label, missing_count = struct.unpack(f"{byte_order}4i16x", file.read(32))
            if record_type != 2:
                raise ValueError(f"the weight index {record_number} is past the last variable")
            (label_length,) = struct.unpack(f"{byte_order}i", file.read(4)) if has_label else (0,)
            file.read((label_length + 3) // 4 * 4 + 8 * abs(missing_count))
            numeric_count += string_width == 0
    return numeric_count - 1 if string_width == 0 else None
