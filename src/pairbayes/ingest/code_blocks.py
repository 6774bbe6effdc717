"""Level counts for a block of variables with few levels, in a few NumPy calls for the whole block."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pairbayes.core.dataset import Codes
from pairbayes.ingest.table import remap_codes

BLOCK_CELLS = 2**20

type LevelCounts = tuple[tuple[bool, ...], NDArray[np.int64]]


def compact_levels(codes: Codes, level_count: int) -> list[LevelCounts]:
    """Renumber each row of `codes` in place, so that it has no empty level. The code `level_count` means missing.

    Return, for each row, the mask of the levels that occur, and their counts followed by the missing count.
    """
    counts = np.empty((len(codes), level_count + 1), np.int64)
    matches = np.zeros((len(codes), (codes.shape[1] + 63) // 64 * 64), bool)  # Packed into words, for a popcount.
    for code in range(1, level_count + 1):
        np.equal(codes, code, out=matches[:, : codes.shape[1]])
        counts[:, code] = np.bitwise_count(np.packbits(matches, axis=1).view(np.uint64)).sum(axis=1)
    counts[:, 0] = codes.shape[1] - counts[:, 1:].sum(axis=1)
    level_masks, mask_indices = np.unique(counts[:, :-1] > 0, axis=0, return_inverse=True)
    results: list[Any] = [None] * len(codes)
    for mask_index, level_mask in enumerate(level_masks):
        rows, code_mask = np.flatnonzero(mask_indices == mask_index), np.append(level_mask, True)
        if not level_mask.all():
            codes[rows] = remap_codes((np.cumsum(code_mask) - code_mask).astype(np.uint8), codes[rows])
        mask_key = tuple(level_mask.tolist())
        for row, row_counts in zip(rows.tolist(), counts[rows].compress(code_mask, axis=1), strict=True):
            results[row] = mask_key, row_counts
    return results
