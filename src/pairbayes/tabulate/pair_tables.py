"""The tables of a few chosen pairs, counted on demand."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pairbayes.stats.tables import Integers, Tables
from pairbayes.tabulate.analysis_data import AnalysisData
from pairbayes.tabulate.count import count_tiles
from pairbayes.tabulate.pair_selection import PairSelection
from pairbayes.tabulate.plan import TilePlan
from pairbayes.tabulate.row_selection import RowSelection


def tabulate_pairs(
    data: AnalysisData, a: Integers, b: Integers, stratifier: int | None = None
) -> Iterator[tuple[Integers, Tables]]:
    """Yield the tables of the distinct pairs of variables (`a`, `b`) in batches, each with its indices into `a`.

    The variable `stratifier` divides each stratum further, and drops the records that lack it.
    """
    if not len(a):
        return
    used, pairs = np.unique(np.column_stack([a, b]), return_inverse=True)
    is_selected = np.ones(len(used), bool)
    variables, margins = [data.variables[index] for index in used], [data.margins[index] for index in used]
    subset = replace(
        data, variables=variables, margins=margins, pair_selection=PairSelection(is_selected, is_selected, pairs)
    )
    if stratifier is not None:
        records = _divide_strata(data, stratifier)
        variables, margins = map(list, zip(*map(records.restrict_variable, variables), strict=True))
        design = data.design and data.design.select_rows(records.order)
        subset = replace(subset, records=records, variables=variables, margins=margins, design=design)
    locations = list(TilePlan.from_data(subset).locate_pairs(*pairs.T))
    counts = count_tiles(subset, [tile for tile, _, _ in locations], 1, shows_progress=False)
    for (tile, indices, _), stored in zip(locations, counts, strict=True):
        for tables in tile.iterate_tables(stored):
            batch_indices, indices = np.split(indices, [tables.pair_count])
            yield batch_indices, tables


def _divide_strata(data: AnalysisData, stratifier: int) -> RowSelection:
    records, variable = data.records, data.variables[stratifier]
    codes, level_count = variable.get_dense_codes(records.row_count), len(variable.levels)
    rows = np.flatnonzero(codes < level_count)
    keys = records.stratum_indices[rows] * level_count + codes[rows]
    sort_order = np.argsort(keys.astype(np.min_scalar_type(len(records.strata) * level_count)), kind="stable")
    order, starts = rows[sort_order], np.flatnonzero(np.diff(keys[sort_order], prepend=-1))
    weights = None if records.weights is None else records.weights[order]
    return RowSelection(records.row_count, order, np.append(starts, len(order)), [""] * len(starts), weights)
