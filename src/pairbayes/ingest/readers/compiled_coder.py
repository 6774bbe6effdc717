"""A compiled dictionary encoder for regular text: complete rows, and no delimiter or newline inside a cell.

It hashes each cell as 64-bit words and builds no intermediate string array. Arrow parses all other text.
"""

import re
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

from pairbayes.core.arrow import make_string_array
from pairbayes.core.jit import inlined, kernel
from pairbayes.ingest.blocks import Block
from pairbayes.ingest.inference.dialect import Dialect

_SLOT_BITS = 16
_MAX_WORDS = 1 << (_SLOT_BITS - 1)
_BAND_ROWS = 64
_NO_PARENT, _EMPTY_SLOT = -1, -2
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
_LOW_BITS = np.uint64(0x0101010101010101)
_PLAIN_OR_QUOTED = re.compile(r'([^"]*)|"([^"]*)"')


def encode_regular_text(text: bytes, dialect: Dialect, column_count: int) -> Block | None:
    """Encode `text`, or return None if it is irregular or its labels exceed `_MAX_WORDS` words."""
    delimiter = dialect.delimiter.encode()
    line_starts = np.append(0, np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")) + 1)
    if len(text) < column_count * (len(line_starts) - 1):
        return None
    cells = text.replace(b"\n", delimiter) + bytes(8)  # Padding keeps every 8-byte load in bounds.
    codes, spans = np.empty((column_count, len(line_starts) - 1), np.uint16), np.empty((_MAX_WORDS, 2), np.int64)
    label_count = _encode_cells(np.frombuffer(cells, np.uint8), delimiter[0], line_starts, codes, spans)
    if label_count < 0:
        return None
    labels = [text[start:stop].decode() for start, stop in spans[:label_count].tolist()]
    if dialect.quotes and b'"' in text:
        matches = list(filter(None, map(_PLAIN_OR_QUOTED.fullmatch, labels)))
        if len(matches) < len(labels):
            return None
        labels = [match[1] or match[2] or "" for match in matches]
    return Block(make_string_array(labels), codes)


@intrinsic
def _load_word(_: Any, text: Any, offset: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = builder.gep(context.make_array(signature.args[0])(context, builder, arguments[0]).data, [arguments[1]])
        return builder.load(builder.bitcast(start, context.get_value_type(numba.uint64).as_pointer()), align=1)

    return numba.uint64(text, numba.int64), generate_code


@intrinsic
def _count_trailing_zeros(_: Any, word: Any) -> Any:
    def generate_code(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(numba.boolean, False))

    return numba.int64(numba.uint64), generate_code


@inlined
def _truncate_at_delimiter(word: Any, delimiter: Any) -> tuple[Any, int]:
    """Return `word` zeroed after its first `delimiter`, and that delimiter's byte offset, or 8 if absent."""
    difference = word ^ (delimiter * _LOW_BITS)
    # The lowest set bit of `zero_flags` marks the first zero byte of `difference`.
    zero_flags = (difference - _LOW_BITS) & ~difference & (_LOW_BITS << np.uint64(7))
    return word & (zero_flags ^ (zero_flags - np.uint64(1))), _count_trailing_zeros(zero_flags) >> 3


@kernel("i8(Array(u1, 1, 'C', readonly=True), u8, i8[::1], u2[:, ::1], i8[:, ::1])")
def _encode_cells(
    text: NDArray[np.uint8],
    delimiter: int,
    line_starts: NDArray[np.int64],
    codes: NDArray[np.uint16],
    spans: NDArray[np.int64],
) -> int:
    """Fill `codes`, and `spans` with each label's first byte range. Return the label count, or -1 on failure.

    A hash table slot stores a word, the slot of the preceding word in its cell, and the cell's code.
    The rows of a band are interleaved for instruction-level parallelism.
    """
    words = np.empty(1 << _SLOT_BITS, np.uint64)
    parents, slot_codes = np.full(len(words), _EMPTY_SLOT, np.int32), np.empty(len(words), np.uint16)
    word_count = label_count = 0
    offsets = line_starts[:-1].copy()
    for band in range(0, len(offsets), _BAND_ROWS):
        for column in range(len(codes)):
            for row in range(np.uint64(band), np.uint64(min(band + _BAND_ROWS, len(offsets)))):
                offset, parent, length = offsets[row], _NO_PARENT, 8
                if offset >= line_starts[row + np.uint64(1)]:
                    return -1
                while length == 8:
                    word, length = _truncate_at_delimiter(_load_word(text, offset), delimiter)
                    offset += length
                    slot = (word + np.uint64(parent)) * _GOLDEN_RATIO >> np.uint64(64 - _SLOT_BITS)
                    while parents[slot] != parent or words[slot] != word:
                        if parents[slot] != _EMPTY_SLOT:
                            slot = (slot + np.uint64(1)) % np.uint64(1 << _SLOT_BITS)
                            continue
                        if word_count == _MAX_WORDS:
                            return -1
                        words[slot], parents[slot], slot_codes[slot] = word, parent, label_count
                        spans[label_count, 0], spans[label_count, 1] = offsets[row], offset
                        word_count, label_count = word_count + 1, label_count + (length < 8)
                    parent = np.int64(slot)  # type: ignore[assignment]
                codes[column, row], offsets[row] = slot_codes[slot], offset + 1
    for row in range(len(offsets)):
        if offsets[row] != line_starts[row + 1]:
            return -1
    return label_count
