"""Scoring of a tile's pairs. Rare items have a few tables between them, and each of those is scored once."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pairbayes.stats.bayes_factor import BayesTest
from pairbayes.stats.tables import Floats, Integers, Mask
from pairbayes.tabulate.tiles import MAX_SHARED_COUNT, DistinctTables, Shape, Tile

# A table is memoised by its count and its two margins, if they are below these.
_MEMO_SHAPE = (MAX_SHARED_COUNT + 1, 1024, 1024)


class TileScores(NamedTuple):
    """The scores of some pairs of a tile. Pair i has `lbf[inverse[i]]`, or `lbf[i]` if `inverse` is None."""

    lbf: Floats
    has_conditional_part: Mask
    inverse: Integers | None = None
    multiplicities: Integers | None = None

    def expand(self, values: NDArray[Any]) -> NDArray[Any]:
        """Return `values`, which has one element for each of `lbf`, with one for each pair."""
        return values if self.inverse is None else values.take(self.inverse)


class _Memo(NamedTuple):
    lbf: Floats
    has_conditional_part: Mask
    is_known: Mask


class TileScorer:
    """Scores the tiles of one analysis. It is thread-safe: two threads can only store the same value in a memo."""

    def __init__(self, test: BayesTest) -> None:
        self._test = test
        self._memos: dict[tuple[Shape, Shape], _Memo] = {}

    def score_tile(self, tile: Tile, stored: NDArray[Any], positions: Integers | None = None) -> TileScores:
        """Score the pairs of `tile` at `positions` (default: all), whose counts are `stored`."""
        if distinct := tile.find_distinct_tables(stored, positions):
            return TileScores(*self._score_with_memo(tile, distinct), distinct.inverse, distinct.multiplicities)
        return TileScores(*self._score_pairs(tile, stored, *tile.get_panel_indices(positions)))

    def _score_pairs(self, tile: Tile, stored: NDArray[Any], rows: Integers, columns: Integers) -> tuple[Floats, Mask]:
        batches = [*map(self._test.score_tables, tile.build_tables(stored, rows, columns))]
        lbf = np.concatenate([batch.lbf for batch in batches])
        return lbf, np.concatenate([batch.has_conditional_part for batch in batches])

    def _score_with_memo(self, tile: Tile, tables: DistinctTables) -> tuple[Floats, Mask]:
        size = int(np.prod(_MEMO_SHAPE))
        if (shapes := (tile.rows.shape, tile.columns.shape)) not in self._memos:
            self._memos[shapes] = _Memo(*(np.zeros(size, dtype) for dtype in (float, bool, bool)))
        memo, (rows, columns) = self._memos[shapes], tables.panel_indices
        margins = (
            panel.margins[panel.shape.counted_slots[0], 0].astype(np.int64).take(indices)
            for panel, indices in ((tile.rows, rows), (tile.columns, columns))
        )
        coordinates = np.array([tables.stored.ravel(), *margins], np.int64)
        fits = (coordinates < np.array(_MEMO_SHAPE)[:, None]).all(axis=0)
        keys = np.ravel_multi_index(tuple(coordinates), _MEMO_SHAPE, "clip")
        new = np.flatnonzero(~(fits & memo.is_known.take(keys)))
        lbf, has_conditional_part = memo.lbf.take(keys), memo.has_conditional_part.take(keys)
        if len(new):
            stored = tables.stored.take(new, axis=3)
            lbf[new], has_conditional_part[new] = self._score_pairs(tile, stored, rows[new], columns[new])
            new = new[fits[new]]
            memo.lbf[keys[new]], memo.has_conditional_part[keys[new]] = lbf[new], has_conditional_part[new]
            memo.is_known[keys[new]] = True
        return lbf, has_conditional_part
