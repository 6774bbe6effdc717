"""Counting for few levels: each slot is a bitset over the records, and a cell is the popcount of an AND."""

from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

from pairbayes.core.jit import inlined, kernel
from pairbayes.stats.tables import Integers, Mask
from pairbayes.tabulate.analysis_data import AnalysisData
from pairbayes.tabulate.tiles import Panel, Tile

type Words = NDArray[np.uint64]
type Counts = NDArray[np.uint32]
type Quad = tuple[int, int, int, int]

_VECTOR_WORDS = 8
_BLOCK_WORDS = 256
_ENCODED_WORDS = 4096  # The codes of this many words fit the L2 cache.


class BitsetCounter:
    def __init__(self, data: AnalysisData) -> None:
        self._data = data
        lengths = np.diff(data.records.bounds)
        words = -(-lengths // 64)
        # Each stratum is word-aligned, and a long one is padded to whole SIMD vectors.
        words = np.where(words > _VECTOR_WORDS // 2, _round_up(words, _VECTOR_WORDS), words)
        starts = np.cumsum([0, *words])
        self._word_count = _round_up(int(starts[-1]), _VECTOR_WORDS)
        self._bit_indices: slice | Integers = slice(lengths[0])
        if len(lengths) > 1:
            self._bit_indices = np.arange(lengths.sum()) + np.repeat(
                64 * starts[:-1] - data.records.bounds[:-1], lengths
            )
        self._blocks = np.array(
            [
                (stratum, start, min(start + _BLOCK_WORDS, starts[stratum + 1]))
                for stratum in range(len(lengths))
                for start in range(starts[stratum], starts[stratum + 1], _BLOCK_WORDS)
            ]
        )

    def encode_panel(self, panel: Panel) -> Words:
        """Return the bitsets of `panel` by counted slot and then by variable, zero-padded to a multiple of four."""
        bits = _allocate_aligned(_round_up(panel.width, 4), self._word_count)
        rows = bits[: panel.width].view(np.uint8).reshape(panel.shape.slots - 1, len(panel.variables), -1)
        batch_size = min(max(_ENCODED_WORDS // self._word_count, 1), len(panel.variables))
        padded = np.full((batch_size, 64 * self._word_count), panel.shape.base, np.uint8)
        for start in range(0, len(panel.variables), batch_size):
            variables = panel.variables[start : start + batch_size].tolist()
            for codes, index in zip(padded, variables, strict=False):
                codes[self._bit_indices] = self._data.variables[index].get_dense_codes(self._data.records.row_count)
            for slot_rows, slot in zip(rows, panel.shape.counted_slots, strict=True):
                slot_rows[start : start + batch_size] = np.packbits(padded[: len(variables)] == slot, axis=1)
        return bits

    def count_tile(self, tile: Tile, rows: Words, columns: Words) -> Counts:
        """Return the counts of `tile` by [row slot, column slot, stratum, row variable, column variable]."""
        slot_mask = np.ones((len(rows), len(columns)), bool)
        if (pair_mask := tile.get_pair_mask()) is not None:
            slots = np.tile(pair_mask, (tile.rows.shape.slots - 1, tile.columns.shape.slots - 1))
            slot_mask[:] = False
            slot_mask[: tile.rows.width, : tile.columns.width] = slots
        counts = np.zeros((len(self._data.records.strata), len(rows), len(columns)), np.uint32)
        _count_common_bits(rows, columns, self._blocks, slot_mask.view(np.uint32), counts)
        shape = len(counts), tile.rows.shape.slots - 1, len(tile.rows.variables), -1, len(tile.columns.variables)
        return counts[:, : tile.rows.width, : tile.columns.width].reshape(shape).transpose(1, 3, 0, 2, 4)


def _round_up(value: Any, step: int) -> Any:
    return -(-value // step) * step


def _allocate_aligned(row_count: int, word_count: int) -> Words:
    """Return zeros aligned to 64 bytes, since a vector load across two cache lines costs two loads."""
    buffer = np.zeros(row_count * word_count + _VECTOR_WORDS, np.uint64)
    start = -buffer.ctypes.data % 64 // 8
    return buffer[start : start + row_count * word_count].reshape(row_count, word_count)


@intrinsic
def _count_bits(_: Any, word: Any) -> Any:
    return numba.int64(numba.uint64), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


@inlined
def _add_common_bits(sums: Quad, word: int, column_words: Quad) -> Quad:
    return (
        sums[0] + _count_bits(word & column_words[0]),
        sums[1] + _count_bits(word & column_words[1]),
        sums[2] + _count_bits(word & column_words[2]),
        sums[3] + _count_bits(word & column_words[3]),
    )


@kernel("void(u8[:, ::1], u8[:, ::1], i8[:, ::1], u4[:, ::1], u4[:, :, ::1])")
def _count_common_bits(rows: Words, columns: Words, blocks: Integers, slot_mask: Mask, counts: Counts) -> None:
    """Add popcounts to `counts`, two `rows` by four `columns` at a time, so that six loads serve eight counts.

    Each row of `blocks` is (stratum, start word, stop word). One element of `slot_mask` covers four columns.
    """
    for block in range(len(blocks)):
        stratum, start, stop = blocks[block, 0], np.uint64(blocks[block, 1]), np.uint64(blocks[block, 2])
        for i in range(0, len(rows), 2):
            for j in range(0, len(columns), 4):
                if not slot_mask[i, j // 4] | slot_mask[i + 1, j // 4]:
                    continue
                upper = lower = (0, 0, 0, 0)
                for word in range(start, stop):
                    column_words = columns[j, word], columns[j + 1, word], columns[j + 2, word], columns[j + 3, word]
                    upper = _add_common_bits(upper, rows[i, word], column_words)
                    lower = _add_common_bits(lower, rows[i + 1, word], column_words)
                for offset in range(4):
                    counts[stratum, i, j + offset] += upper[offset]
                    counts[stratum, i + 1, j + offset] += lower[offset]
