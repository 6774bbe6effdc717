"""The partition of an analysis into tiles. It depends only on the data, so shards and threads affect no result."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product, starmap
from typing import Self

import numpy as np

from pairbayes.core.dataset import ColumnNote
from pairbayes.stats.tables import Integers
from pairbayes.store.arrays import ArrayFile, Entry, encode_json_entry
from pairbayes.tabulate.analysis_data import AnalysisData
from pairbayes.tabulate.pair_selection import PairSelection
from pairbayes.tabulate.tiles import Panel, Shape, Tile

_MAX_PANEL_WIDTH, _MAX_PANEL_VARIABLES = 1024, 512
_MAX_TILE_CELLS = 1 << 20
_DOMINANT_SHARE = 0.8
_MIN_COARSE_PAIRS, _MAX_COARSE_CELLS = 4_000_000, 16


@dataclass(frozen=True)
class TilePlan:
    """The metadata that scoring and reporting need in addition to the counts."""

    names: list[str]
    levels: list[tuple[str, ...]]
    declared: list[bool]
    ordered: list[bool]
    strata: list[str]
    record_count: int
    row_count: int
    weighted: bool  # By `count`.
    design_columns: dict[str, str]  # The columns of the survey design, by config key; empty without one.
    notes: list[str]
    columns: list[ColumnNote]
    margins: Integers  # [code, stratum], concatenated over the variables.
    pair_selection: PairSelection

    @classmethod
    def from_data(cls, data: AnalysisData) -> Self:
        variables, records = data.variables, data.records
        return cls(
            names=[variable.name for variable in variables],
            levels=[variable.levels for variable in variables],
            declared=[variable.declared for variable in variables],
            ordered=[variable.ordered for variable in variables],
            strata=records.strata,
            record_count=int(records.sizes.sum()),
            row_count=records.row_count,
            weighted=records.weights is not None,
            design_columns=data.design.column_names if data.design else {},
            notes=data.notes,
            columns=data.columns,
            margins=np.concatenate([np.empty((0, len(records.strata)), np.int64), *data.margins]),
            pair_selection=data.pair_selection,
        )

    def iterate_entries(self) -> Iterator[Entry]:
        arrays = {"margins": self.margins, **self.pair_selection._asdict()}
        metadata = {
            name: getattr(self, name) for name in self.__dataclass_fields__ if name not in ("margins", "pair_selection")
        }
        yield encode_json_entry("plan", metadata)
        yield from ((name, array) for name, array in arrays.items() if array is not None)

    @classmethod
    def load(cls, file: ArrayFile) -> Self:
        metadata = file.read_json("plan")
        metadata["columns"] = [ColumnNote(*note) for note in metadata["columns"]]
        explicit_pairs = file["explicit_pairs"] if "explicit_pairs" in file.directory else None
        pair_selection = PairSelection(file["first"], file["second"], explicit_pairs)
        return cls(**metadata, margins=file["margins"], pair_selection=pair_selection)

    @cached_property
    def notes_by_name(self) -> dict[str, ColumnNote]:
        return {note.variable: note for note in self.columns}

    def get_label(self, index: int) -> str:
        """Return the label of the variable at `index`, or "" if it has none."""
        return note.label if (note := self.notes_by_name.get(self.names[index])) else ""

    @cached_property
    def code_offsets(self) -> Integers:
        """The offset of each variable in `margins`."""
        return np.cumsum([0, *(len(levels) + 1 for levels in self.levels)])

    @cached_property
    def panels(self) -> list[Panel]:
        totals = self.margins.sum(axis=1).tolist()
        groups: dict[tuple[Shape, bool, bool], list[int]] = {}
        sides = zip(
            pairwise(self.code_offsets.tolist()), self.pair_selection.first, self.pair_selection.second, strict=True
        )
        for variable, ((start, stop), first, second) in enumerate(sides):
            shape = _choose_shape(totals[start:stop], self.declared[variable], self.ordered[variable])
            groups.setdefault((shape, first, second), []).append(variable)
        return [
            self._build_panel(shape, members)
            for (shape, _, _), group in groups.items()
            for members in np.array_split(group, math.ceil(len(group) / self._get_panel_size(shape)))
        ]

    def _get_panel_size(self, shape: Shape) -> int:
        return min(max(self._panel_width // (shape.slots - 1), 1), _MAX_PANEL_VARIABLES)

    @cached_property
    def _panel_width(self) -> int:
        # More rows give narrower panels, so that there are enough tiles for all threads and shards.
        width_for_rows = 2 * math.isqrt((1 << (26 if self.design_columns else 34)) // self.row_count)
        return max(1, min(_MAX_PANEL_WIDTH, width_for_rows, math.isqrt(_MAX_TILE_CELLS // len(self.strata))))

    def _build_panel(self, shape: Shape, variables: Integers) -> Panel:
        margins = self.margins[self.code_offsets[variables] + np.arange(shape.slots)[:, None]]
        return Panel(shape, variables, np.ascontiguousarray(margins.transpose(0, 2, 1), float))

    @cached_property
    def tiles(self) -> list[Tile]:
        parts = (
            self._iterate_crossed_tiles()
            if self.pair_selection.explicit_pairs is None
            else self._iterate_explicit_tiles(self.pair_selection.explicit_pairs)
        )
        return [Tile(index, *part, has_design=bool(self.design_columns)) for index, part in enumerate(parts)]

    def _iterate_crossed_tiles(self) -> Iterator[tuple[Panel, Panel, bool, None]]:
        first, second, _ = self.pair_selection
        sides = ([panel for panel in self.panels if side[panel.variables[0]]] for side in (first, second))
        for rows, columns in product(*sides):
            if not (second[rows.variables[0]] and first[columns.variables[0]]):
                yield rows, columns, False, None
            elif rows.variables[0] < columns.variables[-1]:
                yield rows, columns, bool(rows.variables[-1] >= columns.variables[0]), None

    def _iterate_explicit_tiles(self, pairs: Integers) -> Iterator[tuple[Panel, Panel, bool, Integers]]:
        return ((rows, columns, False, indices) for rows, columns, _, indices in self._group_by_panels(*pairs.T))

    def _group_by_panels(self, a: Integers, b: Integers) -> Iterator[tuple[Panel, Panel, Integers, Integers]]:
        """Yield two panels, the indices into `a` of their pairs, and those pairs' ascending flat indices in them."""
        panel_indices, member_indices = self._panel_memberships
        order = np.lexsort((b, a, panel_indices[b], panel_indices[a]))
        a, b = a[order], b[order]
        starts = np.unique(panel_indices[a] * len(self.panels) + panel_indices[b], return_index=True)[1]
        for run in starmap(slice, pairwise([*starts, len(a)])):
            rows, columns = self.panels[panel_indices[a[run.start]]], self.panels[panel_indices[b[run.start]]]
            yield rows, columns, order[run], member_indices[a[run]] * len(columns.variables) + member_indices[b[run]]

    @cached_property
    def _panel_memberships(self) -> Integers:
        """Each variable's panel, and its index in that panel."""
        memberships = np.empty((2, len(self.names)), np.int64)
        for index, panel in enumerate(self.panels):
            memberships[0, panel.variables], memberships[1, panel.variables] = index, np.arange(len(panel.variables))
        return memberships

    def has_coarse_scores(self, tile: Tile) -> bool:
        """Return whether exact scores would be a large part of the tile's storage, and most are never reported."""
        is_small = tile.cells <= _MAX_COARSE_CELLS and len(self.strata) == 1 and not tile.has_design
        return is_small and self._pair_count >= _MIN_COARSE_PAIRS

    @cached_property
    def _pair_count(self) -> int:
        return self.pair_selection.pair_count

    def locate_pairs(self, a: Integers, b: Integers) -> Iterator[tuple[Tile, Integers, Integers]]:
        """Yield each tile with some of the pairs (`a`, `b`), their indices into `a`, and their positions in it."""
        for row_panel, column_panel, indices, flat_indices in self._group_by_panels(a, b):
            if tile := self._tiles_by_panels.get((row_panel, column_panel)):
                if (pair_mask := tile.get_pair_mask()) is not None:
                    is_held = pair_mask.take(flat_indices)
                    indices, flat_indices = (
                        indices[is_held],
                        np.flatnonzero(pair_mask).searchsorted(flat_indices[is_held]),
                    )
                if len(indices):
                    yield tile, indices, flat_indices

    @cached_property
    def _tiles_by_panels(self) -> dict[tuple[Panel, Panel], Tile]:
        return {(tile.rows, tile.columns): tile for tile in self.tiles}

    def select_shard(self, shard_index: int, shard_count: int) -> list[Tile]:
        """Return the consecutive tiles of shard `shard_index`. The `shard_count` shards have about equal cost."""
        costs = np.array([tile.estimate_total_cost(self.row_count, self.weighted) for tile in self.tiles])
        shard_indices = (np.cumsum(costs) - costs / 2) * shard_count // max(costs.sum(), 1)
        return [self.tiles[index] for index in np.flatnonzero(shard_indices == shard_index)]


def _choose_shape(counts: list[int], declared: bool, ordered: bool) -> Shape:
    """Return the shape for `counts`. The base is the dominant slot, which minimises counting, or else slot 0."""
    max_count = max(counts)
    base = counts.index(max_count) if max_count > _DOMINANT_SHARE * sum(counts) else 0
    level_count = len(counts) - 1
    return Shape(level_count, level_count + (counts[-1] > 0), base, declared, ordered and level_count > 2)
