"""A batch of contingency tables of one shape."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Integers = NDArray[np.int64]
type Mask = NDArray[np.bool_]

BLOCK_SIZE = 256  # The pairs that a kernel takes at a time, so that its scratch arrays stay in the L1 cache.
_BATCH_CELLS = 500_000
_BATCH_PAIRS = 50_000


def get_batch_size(cell_count: int) -> int:
    """Return the number of tables of `cell_count` cells in a batch.

    A batch fits the CPU cache, and is large enough that threads seldom contend for the GIL.
    """
    return max(1, min(_BATCH_PAIRS, _BATCH_CELLS // cell_count))


class DesignStatistics(NamedTuple):
    """What a survey design adds to each table. The last axis of each array is the pair."""

    effect: Floats  # φ, by which the weighted table was divided; NaN if the table is too large to have one.
    trend_effect: Floats  # The same for the trend statistic.
    p_value: Floats  # Rao and Scott's.
    record_counts: Floats  # By [stratum, pair].


class Tables:
    """Counts indexed by [row, column, stratum, pair].

    Pairs are the last axis, so formulas read contiguously. A level that is empty in a table is not part of that
    table, unless its variable's levels are `declared`. `declared` and `ordered` each describe (rows, columns).
    Under a survey `design`, `counts` are effective counts: weighted, scaled to the records, and divided by φ.
    """

    def __init__(
        self,
        counts: Floats,
        declared: tuple[bool, bool] = (False, False),
        ordered: tuple[bool, bool] = (False, False),
        design: DesignStatistics | None = None,
    ) -> None:
        self.counts = np.ascontiguousarray(counts)
        self.declared, self.ordered, self.design = declared, ordered, design
        self.rows: Floats = self.counts.sum(axis=1)
        self.columns: Floats = self.counts.sum(axis=0)
        self.n: Floats = self.rows.sum(axis=0)

    def replace_counts(self, counts: Floats) -> Self:
        """Return tables of the same kind that hold `counts`, with no design."""
        return type(self)(counts, self.declared, self.ordered)

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Return the pairs of all `parts`, which have one shape and kind."""
        designs = [part.design for part in parts if part.design]
        design = DesignStatistics(*(np.concatenate(one, -1) for one in zip(*designs, strict=True))) if designs else None
        return cls(np.concatenate([part.counts for part in parts], 3), parts[0].declared, parts[0].ordered, design)

    def select_pairs(self, pair_mask: Mask) -> Self:
        if pair_mask.all():
            return self
        design = self.design and DesignStatistics(*(values.compress(pair_mask, axis=-1) for values in self.design))
        return type(self)(self.counts.compress(pair_mask, axis=3), self.declared, self.ordered, design)

    @property
    def display_counts(self) -> Floats:
        """The counts that a reader sees: under a design, weighted so that they add up to the records."""
        return self.counts * np.nan_to_num(self.design.effect, nan=1) if self.design else self.counts

    @property
    def record_counts(self) -> Floats:
        """The number of records, by [stratum, pair]."""
        return self.design.record_counts if self.design else self.n

    @cached_property
    def free_counts(self) -> Floats:
        """n − 1, the divisor of a permutation variance, on the scale of `counts`; by [stratum, pair]."""
        return self.n - (self.n / np.maximum(self.record_counts, 1) if self.design else 1)

    @property
    def pair_count(self) -> int:
        return self.counts.shape[3]

    @property
    def stratified(self) -> bool:
        return self.counts.shape[2] > 1

    @property
    def occupied(self) -> tuple[Integers, Integers]:
        """The number of rows and of columns that hold a record, by [stratum, pair]."""
        return np.count_nonzero(self.rows, axis=0), np.count_nonzero(self.columns, axis=0)

    @cached_property
    def informative(self) -> Mask:
        """Whether a table has two occupied rows and two occupied columns, without which it carries no evidence."""
        rows, columns = ((margin > 0).sum(axis=0, dtype=np.uint16) > 1 for margin in (self.rows, self.columns))
        return rows & columns

    @cached_property
    def informative_levels(self) -> tuple[Mask, Mask]:
        """Which rows and columns hold a record in an informative stratum, by [level, pair]."""
        rows, columns = (((margin > 0) & self.informative).any(axis=1) for margin in (self.rows, self.columns))
        return rows, columns

    @cached_property
    def informative_size(self) -> tuple[Integers, Integers]:
        """The number of `informative_levels` on each side, by pair."""
        rows, columns = self.informative_levels
        return rows.sum(axis=0, dtype=np.int16), columns.sum(axis=0, dtype=np.int16)

    @property
    def has_direction(self) -> Mask:
        """Whether each variable of a pair is ordered or has two levels, so that an association has a sign."""
        rows, columns = self.informative_size
        return ((rows == 2) | self.ordered[0]) & ((columns == 2) | self.ordered[1]) & (rows > 0)

    @property
    def levels(self) -> tuple[Mask, Mask]:
        """Which rows and columns are part of each table."""
        return (self.rows > 0) | self.declared[0], (self.columns > 0) | self.declared[1]

    @property
    def size(self) -> tuple[Integers, Integers]:
        rows, columns = self.levels
        return rows.sum(axis=0), columns.sum(axis=0)

    @property
    def expected(self) -> Floats:
        return self.rows[:, None] * self.columns / np.where(self.n > 0, self.n, 1)

    @property
    def pooled(self) -> Self:
        """The tables summed over strata."""
        return self._pooled if self.stratified else self

    @cached_property
    def _pooled(self) -> Self:
        return self.replace_counts(self.counts.sum(axis=2, keepdims=True))

    def select_shape(self, rows: int | None, columns: int | None) -> tuple[Mask, Self]:
        """Return which pairs have this many `rows` and `columns` (None for any), and their tables in that shape."""
        row_levels, column_levels = self.pooled.levels
        return self._crop_levels((rows, columns), (row_levels[:, 0], column_levels[:, 0]))

    def select_two_by_two(self) -> tuple[Mask, Self]:
        """Return which pairs have 2×2 `informative_levels`, and their tables in that shape."""
        return self._crop_levels((2, 2), self.informative_levels)

    def _crop_levels(self, shape: tuple[int | None, int | None], level_masks: tuple[Mask, Mask]) -> tuple[Mask, Self]:
        pair_mask = np.ones(self.pair_count, bool)
        for size, level_mask in zip(shape, level_masks, strict=True):
            if size is not None:
                pair_mask &= level_mask.sum(axis=0, dtype=np.int16) == size
        selected = self.select_pairs(pair_mask)
        counts = selected.counts
        for axis, (size, level_mask) in enumerate(zip(shape, level_masks, strict=True)):
            if size not in (None, counts.shape[axis]) and pair_mask.any():
                indices = np.argsort(~level_mask[:, None, pair_mask], axis=0, kind="stable")[:size]
                counts = np.take_along_axis(counts, np.expand_dims(indices, 1 - axis), axis)
        cropped = copy(selected) if counts is selected.counts else self.replace_counts(counts)
        cropped.design = selected.design
        # A stratum may lack a level, but the shape belongs to the pair.
        cropped.declared = (self.declared[0] or shape[0] is not None, self.declared[1] or shape[1] is not None)
        vars(cropped).pop("_pooled", None)
        return pair_mask, cropped
