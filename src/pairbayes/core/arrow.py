"""Conversions between Arrow and NumPy or Python values.

`pyarrow.array`, `pyarrow.scalar` and `Array.to_numpy` import pandas, which adds about 0.3 s to a run.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

_POWERS_OF_TEN = np.array([float(10**power) for power in range(308)])


def make_numeric_array(values: NDArray[Any], missing: NDArray[np.bool_] | None = None) -> pa.Array:
    """Return `values` with nulls where `missing` is true, or at each NaN if `missing` is None."""
    if missing is None and values.dtype.kind == "f":
        missing = np.isnan(values)
    validity = None if missing is None else pa.py_buffer(np.packbits(~missing, bitorder="little"))
    buffers = [validity, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def make_rounded_array(values: NDArray[np.float64]) -> pa.Array:
    """Round `values` to 12 significant digits, since later digits differ between CPUs. Flush below 1e-290 to 0."""
    magnitudes = np.abs(values)
    values, magnitudes = np.where(magnitudes < 1e-290, 0.0, values), np.where(magnitudes >= 1e-290, magnitudes, 1)
    magnitudes = np.minimum(magnitudes, 1e12)  # Infinities stay as they are.
    decimals = np.maximum(11 - np.floor(np.log10(magnitudes)).astype(np.int64), 0)
    significands = np.rint(values * _POWERS_OF_TEN[decimals])
    rounded = significands / _POWERS_OF_TEN[decimals]
    # Powers of ten above 1e22 are inexact in float64, so the quotient is misrounded. Parsing rounds correctly.
    if len(indices := np.flatnonzero(decimals > 22)):
        parts = (
            make_numeric_array(part[indices].astype(np.int64)).cast(pa.large_string())
            for part in (significands, decimals)
        )
        rounded[indices] = to_numpy(pc.binary_join_element_wise(*parts, make_string_scalar("e-")).cast(pa.float64()))
    return make_numeric_array(rounded)


def make_string_array(values: Iterable[str]) -> pa.LargeStringArray:
    encoded = [value.encode(errors="replace") for value in values]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    return pa.LargeStringArray.from_buffers(len(encoded), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))


def make_string_scalar(value: str) -> pa.Scalar:
    return make_string_array([value])[0]


def make_dictionary_array(dictionary: pa.Array, indices: NDArray[Any]) -> pa.DictionaryArray:
    return pa.DictionaryArray.from_arrays(make_numeric_array(indices.astype(np.int32)), dictionary)


def make_text_array(values: Sequence[str | None]) -> pa.DictionaryArray:
    """Return `values` dictionary-encoded, with null for None and for empty text."""
    indices = make_numeric_array(np.arange(len(values)), np.array([not value for value in values], bool))
    return make_string_array(value or "" for value in values).take(indices).dictionary_encode()


def take_strings(strings: pa.Array, indices: NDArray[Any]) -> list[str]:
    return strings.take(make_numeric_array(indices)).to_pylist()


def to_numpy(array: pa.Array) -> NDArray[Any]:
    """Convert a numeric or boolean `array` that has no nulls. The result is read-only."""
    if pa.types.is_boolean(array.type):
        return np.from_dlpack(array.cast(pa.uint8())).view(np.bool_)
    return np.from_dlpack(array)


def decode_dictionaries(table: pa.Table) -> pa.Table:
    """Cast each dictionary column of `table` to its value type."""
    return table.cast(pa.schema((field.name, getattr(field.type, "value_type", field.type)) for field in table.schema))
