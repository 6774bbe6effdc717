"""Parquet files and data frames. Typed values are converted to the text of their CSV export."""

from collections.abc import Iterable
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy import pandas as pd
lazy import pyarrow.parquet

from pairbayes.config import DatasetConfig
from pairbayes.core import limits
from pairbayes.core.arrow import make_numeric_array, make_string_array, to_numpy
from pairbayes.core.names import normalize_text
from pairbayes.ingest.table import Column, Table, check_decompressed_size, get_code_dtype

_BATCH_CELLS = 2**22
_BLANK = make_string_array([""])


def read_parquet(config: DatasetConfig, threads: int) -> Table:
    with pyarrow.parquet.ParquetFile(config.path) as file:
        schema, row_count = file.schema_arrow, file.metadata.num_rows
        names = list(dict.fromkeys(schema.names))
    check_decompressed_size(row_count * len(names), limits.MAX_DECOMPRESSED_BYTES)
    batch_column_count = max(1, _BATCH_CELLS // max(1, row_count))
    string_names = [field.name for field in schema if field.type in (pa.string(), pa.large_string())]
    categoricals = {field.name: field.type.ordered for field in schema if pa.types.is_dictionary(field.type)}
    # Parquet restores only dictionaries of strings. pandas records its other categoricals in the metadata.
    numeric_categoricals = {
        column["field_name"]
        for column in (schema.pandas_metadata or {}).get("columns", [])
        if column["pandas_type"] == "categorical"
    }
    columns: list[Column] = []
    with pyarrow.parquet.ParquetFile(config.path, read_dictionary=string_names) as file:
        for start in range(0, len(names), batch_column_count):
            batch = file.read(names[start : start + batch_column_count], use_threads=threads > 1)
            for name, values in zip(batch.column_names, batch.columns, strict=True):
                column = _convert_arrow_column(name, values)
                if name in categoricals:
                    column = attach_categories(column, column.labels.to_pylist(), categoricals[name])
                elif name in numeric_categoricals:
                    column = column._replace(categorical=True)
                columns.append(column)
    # pandas stores an unnamed index as the last column, under this name.
    row_names = [column._replace(name="") for column in columns if column.name == "__index_level_0__"]
    return Table(row_count, row_names + [column for column in columns if column.name != "__index_level_0__"])


def _convert_arrow_column(name: str, values: pa.ChunkedArray) -> Column:
    if values.type == pa.float16():
        values = values.cast(pa.float32())
    try:
        encoded = (values if pa.types.is_dictionary(values.type) else values.dictionary_encode()).combine_chunks()
    except pa.ArrowNotImplementedError:  # Lists and structures.
        encoded = make_string_array([format_cell(value) for value in values.to_pylist()]).dictionary_encode()
    distinct_values = encoded.dictionary
    if pa.types.is_integer(distinct_values.type) or distinct_values.type in (pa.string(), pa.large_string()):
        labels = pc.fill_null(distinct_values.cast(pa.large_string()), _BLANK[0])
    elif distinct_values.type == pa.float32():  # Widening first would turn 0.1 into 0.10000000149.
        labels = make_string_array(
            [format_cell(text and float(text)) for text in distinct_values.cast(pa.string()).to_pylist()]
        )
    else:
        labels = make_string_array([format_cell(value) for value in distinct_values.to_pylist()])
    indices = encoded.indices.cast(pa.int64())
    if indices.null_count:
        blank_index = make_numeric_array(np.array([len(labels)]))
        indices, labels = pc.fill_null(indices, blank_index[0]), pa.concat_arrays([labels, _BLANK])
    return Column(name, labels, to_numpy(indices).astype(get_code_dtype(len(labels))))


def read_frame(frame: pd.DataFrame) -> Table:
    """Convert `frame` to a `Table`. An index level becomes a column if it is named or is not of integers."""
    index = frame.index
    index_levels = [level for level, name in enumerate(index.names) if name is not None or index.dtype.kind not in "iu"]
    index_columns = [(index.names[level], index.get_level_values(level)) for level in index_levels]
    index_columns = [(name, values) for name, values in index_columns if name is None or name not in frame.columns]
    return Table(
        len(frame), [_convert_pandas_column(name, values) for name, values in [*index_columns, *frame.items()]]
    )


def _convert_pandas_column(name: Any, values: pd.Series | pd.Index) -> Column:
    if values.dtype == object and pd.api.types.infer_dtype(values) != "string":
        # Hashing mixed values fails: lists are unhashable, and True equals 1.
        values = values.map(format_cell, na_action="ignore")
    indices, distinct_values = pd.factorize(values.array)
    is_text = isinstance(values.dtype, pd.StringDtype)  # Iterating over its array would box each element.
    labels = make_string_array(["", *(distinct_values.to_numpy() if is_text else map(format_cell, distinct_values))])
    parts = name if isinstance(name, tuple) else (name,)
    column = Column(
        " | ".join(filter(None, map(format_cell, parts))), labels, (indices + 1).astype(get_code_dtype(len(labels)))
    )
    if isinstance(values.dtype, pd.CategoricalDtype):
        return attach_categories(column, map(format_cell, values.dtype.categories), bool(values.dtype.ordered))
    return column


def attach_categories(column: Column, categories: Iterable[str], ordered: bool) -> Column:
    """Declare `column` categorical, in the order of `categories` unless that is merely the default sort order."""
    column = column._replace(categorical=True)
    order = [*filter(None, map(normalize_text, categories))]
    if not ordered and order == sorted(order):
        return column
    return column._replace(source_order=tuple(order), source_ordered=ordered)


def format_cell(value: Any) -> str:
    """Return `value` as text. Integral floats lose ".0", since missing values often force integers to floats."""
    if isinstance(value, str):
        return value
    if isinstance(value, float | np.floating):
        return "" if value != value else str(value + 0.0).removesuffix(".0")  # -0.0 + 0.0 is 0.0.
    if isinstance(value, Decimal):  # `str` gives 0E-10 for zero.
        text = f"{value:zf}"
        return text.rstrip("0").removesuffix(".") if "." in text else text
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    text = "" if value is None else str(value)
    return text.removesuffix(" 00:00:00")
