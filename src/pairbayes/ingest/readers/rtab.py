"""The rows of an Rtab file: a gene's name, then a 0 or 1 for each isolate. Their fixed width makes parsing needless."""

from pathlib import PurePath

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pairbayes.core.arrow import make_string_array
from pairbayes.ingest.blocks import Block
from pairbayes.ingest.table import make_column

RTAB_COLUMN_SLICES = [slice(0, 1), slice(1, None)]
_LABELS = make_string_array(["0", "1"])
_TAB_ZERO = int.from_bytes(b"\t0", "big")


def is_rtab(path: str) -> bool:
    return ".rtab" in PurePath(path.lower()).suffixes[-2:]


def encode_rtab_rows(text: bytes, column_count: int) -> list[Block] | None:
    """Return a block for each of `RTAB_COLUMN_SLICES`, or None if any line of `text` has another form."""
    characters, width = np.frombuffer(text, np.uint8), 2 * (column_count - 1)
    ends = np.flatnonzero(characters == ord("\n"))
    starts = np.append(0, ends[:-1] + 1)
    if (ends - width <= starts).any():
        return None
    codes = sliding_window_view(characters, width)[ends - width].view(">u2") - np.uint16(_TAB_ZERO)
    names = [text[start:end].decode() for start, end in zip(starts.tolist(), (ends - width).tolist(), strict=True)]
    if codes.max() > 1 or any("\t" in name or '"' in name for name in names):
        return None
    column = make_column("", names)
    return [Block(column.labels, column.codes[None]), Block(_LABELS, codes.astype(np.uint8).T.copy())]
