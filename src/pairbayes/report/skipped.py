"""The rows of skipped.tsv."""

import threading
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from pairbayes.core.arrow import make_dictionary_array, make_string_array
from pairbayes.ranking.ranked_rows import Ranking
from pairbayes.ranking.sorting import Rows, sort_rows
from pairbayes.ranking.top_k import find_nth_pair_key
from pairbayes.tabulate.tiles import Tile

SKIPPED_COLUMNS = ["variable_a", "variable_b", "reason"]


def iterate_skipped_batches(ranking: Ranking, scratch_directory: Path) -> Iterator[pa.Table]:
    """Yield the first `ranking.top` pairs that have no score, in key order."""
    scored_pairs = ranking.scored_pairs
    skipped_count = scored_pairs.plan.pair_selection.pair_count - ranking.cutoff.scored_count
    if not skipped_count:
        return
    max_key = (
        find_nth_pair_key(scored_pairs, scored_pairs.find_skipped_pairs, int(ranking.top))
        if skipped_count > ranking.top
        else np.inf
    )
    reason_codes: dict[str, int] = {}
    lock = threading.Lock()

    def explain_skipped_pairs(tile: Tile) -> Rows:
        pair_indices = scored_pairs.find_skipped_pairs(tile)
        pair_keys = scored_pairs.compute_pair_keys(tile, pair_indices)
        if not (is_listed := pair_keys <= max_key).any():
            return {}
        table_batches = scored_pairs.read_tables(tile, pair_indices[is_listed])
        reasons = np.concatenate([ranking.test.find_skip_reasons(tables) for tables in table_batches])
        with lock:
            codes = np.array([reason_codes.setdefault(reason, len(reason_codes)) for reason in reasons.tolist()])
        return {"lbf": np.zeros(len(codes)), "key": pair_keys[is_listed], "reason": codes}

    chunks = filter(None, scored_pairs.map_tiles(explain_skipped_pairs, "explaining"))
    with sort_rows(chunks, scratch_directory, scored_pairs.threads) as sorted_rows:
        for rows in sorted_rows.iterate_batches():
            a, b = scored_pairs.decode_pair_keys(rows["key"])
            columns = [
                make_dictionary_array(scored_pairs.variable_names, a),
                make_dictionary_array(scored_pairs.variable_names, b),
                make_dictionary_array(make_string_array(reason_codes), rows["reason"]),
            ]
            yield pa.Table.from_arrays(columns, SKIPPED_COLUMNS)
