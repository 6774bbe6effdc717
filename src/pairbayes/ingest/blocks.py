"""Dictionary encoding of many columns in few calls.

Adjacent columns usually share a few labels, so they are encoded together as a block of one-byte codes.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pairbayes.core.arrow import make_numeric_array, to_numpy
from pairbayes.ingest.table import Indices, compact_codes, get_code_dtype, remap_codes

_MAX_SHARED_LABELS = 200  # Below 256, so that later batches can add labels.
_MIN_BLOCKS = 16  # Blocks are concatenated one at a time, so more blocks reduce peak memory.


class Block(NamedTuple):
    labels: pa.LargeStringArray
    codes: Indices  # Shape: (columns, rows).

    def select_columns(self, column_slice: slice) -> Block:
        """Copy the columns in `column_slice`. Drop unused labels if there are over `_MAX_SHARED_LABELS`."""
        if len(self.labels) <= _MAX_SHARED_LABELS:
            return Block(self.labels, self.codes[column_slice].astype(np.uint8, order="C"))
        used_codes, codes = compact_codes(self.codes[column_slice], len(self.labels))
        return Block(self.labels.take(make_numeric_array(used_codes)), codes)


def encode_cells(cells: pa.LargeStringArray, column_count: int) -> Block:
    """Encode `cells`, which are concatenated column by column."""
    encoded = cells.dictionary_encode()
    return Block(encoded.dictionary, to_numpy(encoded.indices).reshape(column_count, -1))


def plan_blocks(batch: Block) -> list[slice]:
    """Partition the columns of `batch` into slices with few labels. A high-cardinality column gets its own."""

    def split_range(start: int, stop: int, part_count: int) -> Iterator[slice]:
        part_count = min(part_count, stop - start)
        for part_start, part_stop in pairwise(
            start + (stop - start) * part_index // part_count for part_index in range(part_count + 1)
        ):
            label_count = (
                len(batch.select_columns(slice(part_start, part_stop)).labels) if part_stop - part_start > 1 else 0
            )
            if label_count <= _MAX_SHARED_LABELS:
                yield slice(part_start, part_stop)
            else:
                yield from split_range(part_start, part_stop, 1 + label_count // _MAX_SHARED_LABELS)

    return list(split_range(0, len(batch.codes), _MIN_BLOCKS))


def unify_labels(blocks: Sequence[Block]) -> tuple[pa.LargeStringArray, Iterator[Indices]]:
    """Return one dictionary for all `blocks`, and each block's codes into it."""
    if all(block.labels is blocks[0].labels for block in blocks):
        return blocks[0].labels, (block.codes for block in blocks)
    encoded = pa.concat_arrays([block.labels for block in blocks]).dictionary_encode()
    indices = to_numpy(encoded.indices).astype(get_code_dtype(len(encoded.dictionary)))
    lookups = np.split(indices, np.cumsum([len(block.labels) for block in blocks[:-1]]))
    return encoded.dictionary, (remap_codes(lookup, block.codes) for lookup, block in zip(lookups, blocks, strict=True))


def concatenate_blocks(blocks: Sequence[Block]) -> Block:
    """Concatenate the rows of `blocks`, which have the same columns."""
    labels, codes = unify_labels(blocks)
    return Block(labels, np.concatenate(list(codes), axis=1))
