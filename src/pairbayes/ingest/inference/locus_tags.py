"""Reduction of a pangenome's locus tags to presence while it is parsed. Each tag is unique, so none is a level."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pairbayes.config import DatasetConfig, VariableConfig
from pairbayes.core.arrow import make_numeric_array, make_string_array, to_numpy
from pairbayes.ingest.blocks import Block
from pairbayes.ingest.inference.annotation_columns import PANGENOME_SIGNATURE, find_known_annotation_columns

_BLANK_OR_PRESENT = make_string_array(["", "1"])


def find_locus_tag_columns(names: Sequence[str], config: DatasetConfig) -> NDArray[np.bool_] | None:
    """Return the mask of the isolate columns of a Roary or Panaroo file, or None if `config` may need their text."""
    is_presence = config.layout in (None, "transposed") and config.read_as in (None, "presence") and not config.count
    has_label_settings = config.missing or any(
        settings.model_copy(update={"label": None}) != VariableConfig() for settings in config.variables.values()
    )
    if PANGENOME_SIGNATURE not in names or not is_presence or has_label_settings:
        return None
    text_names = {names[0], config.id, *(config.filter or ()), *find_known_annotation_columns(names)}
    return np.array([name not in text_names for name in names])


def encode_locus_tags(cells: pa.LargeStringArray, column_mask: NDArray[np.bool_]) -> Block:
    """Encode `cells` as `encode_cells` does, with "1" for each tag in the columns of `column_mask`.

    A tag ends in a digit and does not start with 0 or a space, so it can mean neither absent nor missing.
    """
    _, offset_buffer, text_buffer = cells.buffers()
    offsets, text = np.frombuffer(offset_buffer, np.int64, len(cells) + 1), np.frombuffer(text_buffer, np.uint8)
    indices = np.flatnonzero(offsets[1:] != offsets[:-1])
    first_bytes, last_bytes = text[offsets[indices]], text[offsets[indices + 1] - 1]
    is_tag = (first_bytes > ord("0")) & (last_bytes >= ord("0")) & (last_bytes <= ord("9"))
    is_tag &= column_mask[indices // (len(cells) // len(column_mask))]
    text_indices = indices[~is_tag]
    encoded = pa.concat_arrays([_BLANK_OR_PRESENT, cells.take(make_numeric_array(text_indices))]).dictionary_encode()
    codes = np.zeros(len(cells), np.int32)
    codes[indices] = 1
    codes[text_indices] = to_numpy(encoded.indices)[len(_BLANK_OR_PRESENT) :]
    return Block(encoded.dictionary, codes.reshape(len(column_mask), -1))
