"""The columns of ranked.tsv. To add a column, add an entry to `declare_columns`."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pairbayes.config import AnalysisConfig
from pairbayes.core.arrow import (
    make_dictionary_array,
    make_numeric_array,
    make_rounded_array,
    make_string_array,
    make_string_scalar,
)
from pairbayes.core.threads import map_in_threads
from pairbayes.ranking.reported_pairs import PairBatch
from pairbayes.ranking.scored_pairs import ScoredPairs
from pairbayes.ranking.sorting import Rows
from pairbayes.score import create_test
from pairbayes.stats import evidence
from pairbayes.stats.bayes_factor import compute_posterior
from pairbayes.stats.p_values import compute_p_values
from pairbayes.stats.tables import Floats, Integers
from pairbayes.stats.trend import compute_spearman

MAX_SLOW_TEST_RANK = 1_000  # Pairs up to this rank get a slow test, such as Monte Carlo, if no fast test applies.
_DEPARTURE_LABELS = ("(fewer than expected)", "(as expected)", "(more than expected)")
_TOP_CELL_SHAPE = (1 << 16, 1 << 16, len(_DEPARTURE_LABELS))  # Row code, column code and departure.


class SortedBatch(NamedTuple):
    """Consecutive rows of the ranking."""

    scored_pairs: ScoredPairs
    rows: Rows  # "lbf", and the result of each column's `compute` under that column's name.
    ranks: Integers
    a: Integers
    b: Integers
    q_values: Floats


class Column(NamedTuple):
    name: str
    encode: Callable[[SortedBatch], pa.Array]  # Runs after the sort. Text must be dictionary-encoded.
    compute: Callable[[PairBatch], NDArray[Any]] | None = None  # Runs before the sort; returns one value per pair.


def declare_columns(analysis: AnalysisConfig, prior_probability: float) -> list[Column]:
    """Return the columns of ranked.tsv for `analysis`, in order."""
    return [
        Column("rank", lambda batch: make_numeric_array(batch.ranks)),
        Column("variable_a", lambda batch: make_dictionary_array(batch.scored_pairs.variable_names, batch.a)),
        Column("variable_b", lambda batch: make_dictionary_array(batch.scored_pairs.variable_names, batch.b)),
        _declare_statistic(
            "n", lambda pairs: pairs.tables.record_counts.sum(axis=0).astype(np.int64), _encode_integers
        ),
        _declare_statistic("levels_a", lambda pairs: pairs.tables.pooled.size[0][0].astype(np.int16), _encode_integers),
        _declare_statistic("levels_b", lambda pairs: pairs.tables.pooled.size[1][0].astype(np.int16), _encode_integers),
        Column("lbf", lambda batch: make_numeric_array(batch.rows["lbf"])),
        Column("posterior", lambda batch: make_rounded_array(compute_posterior(batch.rows["lbf"], prior_probability))),
        Column("q_value", lambda batch: make_rounded_array(batch.q_values)),
        Column("evidence", _encode_evidence),
        _declare_statistic("cramers_v", lambda pairs: pairs.effects.cramers_v),
        Column("p_value", _encode_p_values, lambda pairs: compute_p_values(pairs.tables)[0]),
        _declare_statistic("log_or", lambda pairs: pairs.log_odds_ratios[0]),
        _declare_statistic("log_or_low", lambda pairs: pairs.log_odds_ratios[1]),
        _declare_statistic("log_or_high", lambda pairs: pairs.log_odds_ratios[2]),
        Column("top_cell", _encode_top_cells, _compute_top_cells),
        *(_declare_compared_lbf(analysis, name) for name in analysis.compare),
        _declare_statistic("spearman", lambda pairs: compute_spearman(pairs.tables)),
    ]


def _declare_statistic(
    name: str,
    compute: Callable[[PairBatch], NDArray[Any]],
    encode_values: Callable[[NDArray[Any]], pa.Array] = make_rounded_array,
) -> Column:
    """Return a column whose value depends only on the pair's table."""
    return Column(name, lambda batch: encode_values(batch.rows[name]), compute)


def _declare_compared_lbf(analysis: AnalysisConfig, prior_name: str) -> Column:
    test = create_test(analysis.get_scoring(analysis.compare[prior_name]))
    return _declare_statistic(f"lbf_{prior_name}", lambda pairs: test.compute_lbf(pairs.tables), make_numeric_array)


def _encode_integers(values: NDArray[Any]) -> pa.Array:
    return make_numeric_array(values.astype(np.int64))


def _encode_evidence(batch: SortedBatch) -> pa.Array:
    return make_dictionary_array(make_string_array(evidence.WORDS), evidence.compute_grade_indices(batch.rows["lbf"]))


def _encode_p_values(batch: SortedBatch) -> pa.Array:
    """Encode the p-values of `batch`, after running the slow tests for each NaN up to MAX_SLOW_TEST_RANK."""
    p_values, scored_pairs = batch.rows["p_value"].copy(), batch.scored_pairs
    missing_indices = np.flatnonzero(np.isnan(p_values) & (batch.ranks <= MAX_SLOW_TEST_RANK))
    indexed_tables = scored_pairs.read_pair_tables(batch.a[missing_indices], batch.b[missing_indices])
    results = map_in_threads(
        lambda item: (item[0], compute_p_values(item[1], True)[0]), indexed_tables, scored_pairs.threads
    )
    for indices, values in results:
        p_values[missing_indices[indices]] = values
    return make_rounded_array(p_values)


def _compute_top_cells(pairs: PairBatch) -> Integers:
    """Return the top cell of each pair as a flat index into _TOP_CELL_SHAPE."""
    coordinates = pairs.effects.top_row, pairs.effects.top_column, pairs.effects.top_departure.astype(np.int8) + 1
    return np.ravel_multi_index(coordinates, _TOP_CELL_SHAPE)


def _encode_top_cells(batch: SortedBatch) -> pa.Array:
    row_codes, column_codes, departures = np.unravel_index(batch.rows["top_cell"], _TOP_CELL_SHAPE)
    labels, code_offsets = batch.scored_pairs.level_labels, batch.scored_pairs.plan.code_offsets
    return pc.binary_join_element_wise(
        labels.take(make_numeric_array(code_offsets[batch.a] + row_codes)),
        make_string_scalar("&"),
        labels.take(make_numeric_array(code_offsets[batch.b] + column_codes)),
        make_string_array(_DEPARTURE_LABELS).take(make_numeric_array(departures)),
        make_string_scalar(" "),
    ).dictionary_encode()
