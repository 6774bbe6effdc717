"""Contingency tables in long format, with one row per cell."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from pairbayes.core.arrow import make_dictionary_array, make_numeric_array, make_rounded_array, make_string_array
from pairbayes.core.threads import map_in_threads
from pairbayes.ranking.ranked_rows import Ranking
from pairbayes.ranking.reported_pairs import PairBatch, iterate_reported_pairs
from pairbayes.ranking.sorting import Rows, sort_rows
from pairbayes.stats.effects import compute_pearson_residuals
from pairbayes.stats.tables import Floats, Tables
from pairbayes.tabulate.plan import TilePlan

CELL_COLUMNS = ["variable_a", "variable_b", "stratum", "level_a", "level_b", "count", "expected", "residual"]


def iterate_cell_batches(ranking: Ranking, scratch_directory: Path) -> Iterator[pa.Table]:
    """Yield the cells of every reported pair of `ranking`, in rank order."""
    scored_pairs, plan = ranking.scored_pairs, ranking.scored_pairs.plan
    max_cell_count = max((tile.cells for tile in plan.tiles), default=1)
    pair_batches = iterate_reported_pairs(scored_pairs, ranking.cutoff, "exporting")
    chunks = map_in_threads(lambda pairs: _flatten_cells(pairs, max_cell_count), pair_batches, scored_pairs.threads)
    stratum_names = make_string_array(name or "NA" for name in plan.strata)
    with sort_rows(chunks, scratch_directory, scored_pairs.threads) as sorted_rows:
        for rows in sorted_rows.iterate_batches():
            a, b = scored_pairs.decode_pair_keys(rows["key"] // max_cell_count)
            columns = [
                make_dictionary_array(scored_pairs.variable_names, a),
                make_dictionary_array(scored_pairs.variable_names, b),
                make_dictionary_array(stratum_names, rows["stratum"]),
                make_dictionary_array(scored_pairs.level_labels, plan.code_offsets[a] + rows["row"]),
                make_dictionary_array(scored_pairs.level_labels, plan.code_offsets[b] + rows["column"]),
                encode_counts(rows["count"], plan),
                make_rounded_array(rows["expected"]),
                make_rounded_array(rows["residual"]),
            ]
            yield pa.Table.from_arrays(columns, CELL_COLUMNS)


def compute_cell_values(tables: Tables) -> dict[str, Floats]:
    """Return the last three CELL_COLUMNS. Under a design, counts are weighted and residuals use effective counts."""
    expected = tables.expected
    display_tables = tables.replace_counts(tables.display_counts) if tables.design else None
    return {
        "count": tables.display_counts,
        "expected": display_tables.expected if display_tables else expected,
        "residual": compute_pearson_residuals(tables.counts, expected),
    }


def encode_counts(counts: Floats, plan: TilePlan) -> pa.Array:
    """Encode `counts` as integers, unless the survey design of `plan` makes them fractional. NaN becomes null."""
    if plan.design_columns:
        return make_rounded_array(counts)
    return make_numeric_array(np.nan_to_num(counts).astype(np.int64), np.isnan(counts))


def _flatten_cells(pairs: PairBatch, max_cell_count: int) -> Rows:
    """Return one row per cell of `pairs`, with the key `pair_key * max_cell_count + cell_index`."""
    tables = pairs.tables
    row_mask, column_mask = tables.pooled.levels
    cell_mask = np.broadcast_to(row_mask[:, None] & column_mask, tables.counts.shape)
    row_codes, column_codes, stratum_indices, pair_indices = np.nonzero(cell_mask)
    cell_indices = (stratum_indices * cell_mask.shape[0] + row_codes) * cell_mask.shape[1] + column_codes
    return {
        "lbf": pairs.lbf[pair_indices],
        "key": pairs.pair_keys[pair_indices] * max_cell_count + cell_indices,
        "row": row_codes.astype(np.int16),
        "column": column_codes.astype(np.int16),
        "stratum": stratum_indices.astype(np.int32),
        **{name: values[cell_mask] for name, values in compute_cell_values(tables).items()},
    }
