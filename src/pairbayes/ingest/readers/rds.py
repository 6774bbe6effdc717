"""R data frames saved by `saveRDS`, with their factors, dates and haven labels."""

import bz2
import gzip
import lzma
from compression import zstd
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
from rdata.conversion import convert_char
from rdata.parser import RObject, RObjectType, parse_data

from pairbayes.config import DatasetConfig
from pairbayes.core import limits
from pairbayes.core.arrow import make_string_array
from pairbayes.core.errors import PairbayesError
from pairbayes.ingest.readers.columnar import attach_categories, format_cell
from pairbayes.ingest.readers.typed_columns import DateFormat, TypedColumn, build_table, factorize_numbers
from pairbayes.ingest.table import Column, Table, check_decompressed_size, factorize_values, get_code_dtype

_OPENERS_BY_MAGIC: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.open,
    b"BZ": bz2.open,
    b"\xfd7": lzma.open,
    b"(\xb5": zstd.open,
}
_ATOMIC_TYPES = (RObjectType.LGL, RObjectType.INT, RObjectType.REAL, RObjectType.STR)
_FORMATTERS_BY_CLASS = {
    "Date": DateFormat(datetime(1970, 1, 1), timedelta(days=1)).format_value,
    "POSIXct": DateFormat(datetime(1970, 1, 1), timedelta(seconds=1)).format_value,
}


def read_rds(config: DatasetConfig, threads: int) -> Table:
    parsed = parse_data(_decompress_file(Path(config.path)), extension=".rds")
    frame, encoding = parsed.object, config.encoding or parsed.extra.encoding or "utf-8"
    attributes = _get_attributes(frame)
    classes = _read_vector(attributes.get("class"), encoding)
    if "data.frame" not in classes:
        raise PairbayesError(
            f"the R object is not a data frame; its class is {classes[0] if classes else 'a basic type'}. "
            "Save `as.data.frame(x)` with `saveRDS`."
        )
    columns, notes = [], []
    if attributes["row.names"].info.type is RObjectType.STR:
        columns.append(_convert_vector("", attributes["row.names"], encoding))
    for name, vector in zip(_read_vector(attributes["names"], encoding), frame.value, strict=True):
        dimensions = _read_vector(_get_attributes(vector).get("dim"), encoding)
        if vector.info.type in _ATOMIC_TYPES and dimensions[1:] in ([], [1]):
            columns.append(_convert_vector(name or "", vector, encoding))
        else:
            notes.append(f"Skipped {name!r}: it is a list, a matrix or another column without one value for each row.")
    table = build_table(columns, config)
    return replace(table, notes=notes + table.notes)


def _decompress_file(path: Path) -> bytes:
    """Decompress here because rdata has no size limit."""
    with path.open("rb") as file:
        opener = _OPENERS_BY_MAGIC.get(file.read(2))
    with (opener or open)(path, "rb") as file:
        byte_count = file.seek(limits.MAX_WORKBOOK_BYTES + 1) if opener else path.stat().st_size
        check_decompressed_size(byte_count, limits.MAX_WORKBOOK_BYTES)
        file.seek(0)
        return file.read()


def _get_attributes(r_object: RObject) -> dict[str, RObject]:
    """Return the attributes unconverted. rdata's converter drops labels, and visits each cell of a factor."""
    attributes, node = {}, r_object.attributes
    while node is not None and node.tag is not None:
        symbol = node.tag.referenced_object or node.tag
        attributes[symbol.value.value.decode()], node = node.value
    return attributes


def _read_vector(vector: RObject | None, encoding: str) -> list[Any]:
    """Return the elements of an atomic `vector`, with None for NA. Any other object gives an empty list."""
    if vector is None or vector.info.type not in _ATOMIC_TYPES:
        return []
    if vector.info.type is not RObjectType.STR:
        return vector.value.tolist()
    cells_by_bytes = {cell.value: cell for cell in vector.value}
    texts = {data: data and convert_char(cell, default_encoding=encoding) for data, cell in cells_by_bytes.items()}
    return [texts[cell.value] or None for cell in vector.value]


def _convert_vector(name: str, vector: RObject, encoding: str) -> TypedColumn | Column:
    objects = _get_attributes(vector)
    attributes = {key: _read_vector(value, encoding) for key, value in objects.items()}
    classes, label = attributes.get("class", []), " ".join(map(format_cell, attributes.get("label", [])))
    if "factor" in classes:
        levels = [*map(format_cell, attributes["levels"])]
        codes = np.ma.filled(vector.value, 0).astype(get_code_dtype(len(levels) + 1))
        column = Column(name, make_string_array(["", *levels]), codes, label=label)
        return attach_categories(column, levels, "ordered" in classes)
    values: list[Any]
    if vector.info.type is RObjectType.STR:
        values, codes = factorize_values(_read_vector(vector, encoding))
    elif "integer64" in classes:  # The bits of each double are an int64; the minimum is NA.
        values, codes = factorize_values(np.ma.masked_equal(vector.value.view(np.int64), -(2**63)).tolist())
    else:
        values, codes = factorize_numbers(np.ma.filled(vector.value.astype(np.float64), np.nan))
    if vector.info.type is RObjectType.LGL:
        values = [{0.0: "FALSE", 1.0: "TRUE"}.get(value, "") for value in values]
    label_texts = _read_vector(_get_attributes(objects["labels"]).get("names"), encoding) if "labels" in objects else []
    missing_ranges = [(value, value) for value in attributes.get("na_values", [])]
    return TypedColumn(
        name,
        values,
        codes,
        label,
        dict(zip(attributes.get("labels", []), map(format_cell, label_texts), strict=False)),
        missing_ranges + ([tuple(attributes["na_range"])] if "na_range" in attributes else []),
        format_value=next((_FORMATTERS_BY_CLASS[key] for key in classes if key in _FORMATTERS_BY_CLASS), format_cell),
    )
