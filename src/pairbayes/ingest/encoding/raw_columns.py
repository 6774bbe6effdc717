"""The unbinned form of binned and skipped columns, which `strata` and `match_on` read."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairbayes.core.arrow import make_string_array, to_numpy
from pairbayes.ingest.encoding.labels import LabelSet, LevelEncoding
from pairbayes.ingest.inference.numbers import Floats, are_padded_codes, parse_numbers
from pairbayes.ingest.inference.screening import AmbiguousColumnError
from pairbayes.ingest.table import Indices, get_code_dtype

type RawEncoding = tuple[Indices, Floats]  # The raw code of each label, and the value of each raw code.

_MAX_DISTINCT_FRACTION = 0.98  # Above this, a skipped column identifies single records, and is not stored.
_MAX_EXACT_INTEGER = 2**53


def encode_values(label_values: Floats) -> RawEncoding:
    """Give equal `label_values` one code, in increasing order. NaN gets the missing code."""
    values, codes = np.unique(label_values, return_inverse=True)
    values = values[~np.isnan(values)]
    return codes.astype(get_code_dtype(len(values) + 1)), values


def encode_skipped_labels(
    labels: LabelSet, encoding: LevelEncoding, overflow_labels: pa.LargeStringArray, record_count: int
) -> RawEncoding | None:
    """Encode a skipped column, or return None if its labels are nearly unique among `record_count` records."""
    if isinstance(encoding.error, AmbiguousColumnError):  # Its values are ambiguous until the config resolves them.
        return None
    if len(labels.count_records()) + len(overflow_labels) > _MAX_DISTINCT_FRACTION * record_count:
        return None
    is_present = np.append([text is not None for text in labels.texts], np.ones(len(overflow_labels), bool))
    texts = [text for text in labels.texts if text is not None]
    values = np.append(parse_numbers(texts, labels.decimal), labels.overflow.values)
    is_numeric = not are_padded_codes(texts) and (np.abs(values) < _MAX_EXACT_INTEGER).all()
    if not is_numeric:
        values = to_numpy(pc.rank(pa.concat_arrays([make_string_array(texts), overflow_labels]), tiebreaker="dense"))
    label_values = np.full(len(is_present), np.nan)
    label_values[is_present] = values
    codes, values = encode_values(label_values)
    return codes, values if is_numeric else np.full(len(values), np.nan)
