"""The columns of long data that describe a sample, and their reduction to one value for each sample."""

import numpy as np
from numpy.typing import NDArray

from pairbayes.config.dataset import DEFAULT_MISSING
from pairbayes.core.arrow import make_string_array
from pairbayes.ingest.table import Column, Indices, count_codes, get_code_dtype

# A missing cell. A blank would be read as "not ticked" in a column with one other label.
NO_VALUE = "(no value)"
# A column describes samples if chance would make it vary within this many, and it varies in a tenth as many at most.
_MIN_EXPECTED_CONFLICTS, _MAX_CONFLICT_RATIO = 3, 0.1
_MAX_NORMALIZED_LABELS = 100_000


class SampleGrouping:
    """The sample of each row. `repeated_mask` marks the samples that have rows for several items."""

    def __init__(self, sample_codes: Indices, repeated_mask: NDArray[np.bool_], trust_constants: bool) -> None:
        self.sample_codes, self.sample_count = sample_codes, len(repeated_mask)
        self.repeated_count, self.trust_constants = int(repeated_mask.sum()), trust_constants

    def classify_column(self, column: Column) -> tuple[bool, str]:
        """Return whether `column` describes samples, and why it gives no variable, or "" if it gives one."""
        codes = column.compact_labels()[1] if len(column.labels) <= _MAX_NORMALIZED_LABELS else column.codes
        shares = count_codes(codes) / len(codes)
        if shares.max() == 1:
            return False, "constant"
        conflict_count = len(self._reduce_codes(codes, slice(None), 0)[1])
        expected_count = self.repeated_count * (1 - shares @ shares)
        if conflict_count > _MAX_CONFLICT_RATIO * expected_count:
            return False, "differs between the rows of a sample"
        if conflict_count:
            return True, f"differs between the rows of {conflict_count:,} sample(s)"
        if expected_count < _MIN_EXPECTED_CONFLICTS and not self.trust_constants:
            return False, "too few samples have several rows to show that it describes samples"
        return True, ""

    def reduce_column(self, column: Column) -> tuple[Column, Indices]:
        """Return `column` with a row for each sample, and the samples whose rows conflict, which are missing.

        A missing cell yields to the other rows of its sample.
        """
        texts, codes = column.compact_labels()
        is_missing = np.array([text in DEFAULT_MISSING or text in column.missing for text in texts])[codes]
        fallback_codes = self._reduce_codes(codes, is_missing, len(texts))[0]
        sample_codes, conflicts = self._reduce_codes(codes, ~is_missing, len(texts))
        sample_codes = np.where(sample_codes < len(texts), sample_codes, fallback_codes)
        sample_codes[conflicts] = len(texts)
        return column._replace(
            labels=make_string_array([*texts, NO_VALUE]),
            codes=sample_codes.astype(get_code_dtype(len(texts) + 1)),
            missing=column.missing | {NO_VALUE},
        ), conflicts

    def _reduce_codes(self, codes: Indices, rows: NDArray[np.bool_] | slice, fill: int) -> tuple[Indices, Indices]:
        """Return each sample's code among `rows`, or `fill` if it has none, and the samples that have several."""
        samples, codes = self.sample_codes[rows], codes[rows]
        sample_codes = np.full(self.sample_count, fill)
        sample_codes[samples] = codes
        conflicts = np.flatnonzero(np.bincount(samples[sample_codes[samples] != codes]))
        sample_codes[conflicts] = fill
        return sample_codes, conflicts
