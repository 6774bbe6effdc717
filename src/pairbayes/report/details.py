"""The rows of details.tsv. To add a measure, add it to MEASURE_COLUMNS and to `compute_measures`."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from pairbayes.core.arrow import make_rounded_array, make_text_array, to_numpy
from pairbayes.core.threads import map_in_threads
from pairbayes.ranking.ranked_rows import Ranking, TopPairs
from pairbayes.report.cells import encode_counts
from pairbayes.stats.concordance import compute_concordance
from pairbayes.stats.heterogeneity import compute_heterogeneity_p_values
from pairbayes.stats.p_values import P_METHOD_NAMES, PMethod, compute_p_values
from pairbayes.stats.risks import DesignVariance, compute_risk_measures
from pairbayes.stats.tables import Floats, Integers, Mask, Tables
from pairbayes.tabulate.analysis_data import AnalysisData
from pairbayes.tabulate.design import estimate_variances

MAX_DETAILS_ROWS = 10_000
_RANKED_COLUMNS = ("rank", "variable_a", "variable_b")
_COUNT_COLUMNS = ("n11", "n10", "n01", "n00")
RATIO_COLUMNS = tuple(ratio + suffix for ratio in ("risk_ratio", "odds_ratio") for suffix in ("", "_low", "_high"))
MEASURE_COLUMNS = (
    *("design_effect", "gamma", "tau_b", "p_heterogeneity", *_COUNT_COLUMNS, "risk_exposed", "risk_unexposed"),
    *RATIO_COLUMNS,
)
DETAILS_COLUMNS = (*_RANKED_COLUMNS, "label_a", "label_b", "p_method", *MEASURE_COLUMNS)


def build_details(ranking: Ranking, scratch_directory: Path) -> pa.Table:
    """Return the first MAX_DETAILS_ROWS pairs of `ranking` with DETAILS_COLUMNS. Text is dictionary-encoded."""
    if (top_pairs := ranking.read_top_pairs(MAX_DETAILS_ROWS, scratch_directory)) is None:
        return pa.Table.from_arrays([pa.nulls(0)] * len(DETAILS_COLUMNS), DETAILS_COLUMNS)
    plan = ranking.scored_pairs.plan
    methods, measures = _compute_rows(ranking, top_pairs)
    columns = [
        *top_pairs.rows.select(_RANKED_COLUMNS).columns,
        *(make_text_array([*map(plan.get_label, side.tolist())]) for side in (top_pairs.a, top_pairs.b)),
        make_text_array([P_METHOD_NAMES[method] for method in methods.tolist()]),
    ]
    for name, values in zip(MEASURE_COLUMNS, measures, strict=True):
        columns.append(encode_counts(values, plan) if name in _COUNT_COLUMNS else make_rounded_array(values))
    return pa.Table.from_arrays(columns, DETAILS_COLUMNS)


def compute_measures(
    tables: Tables, a: Integers, b: Integers, load_data: Callable[[], AnalysisData]
) -> dict[str, Floats]:
    """Return the MEASURE_COLUMNS of `tables`, whose variables are `a` and `b`. Only a design calls `load_data`."""
    design_effects, design_variance = np.full(tables.pair_count, np.nan), None
    if tables.design:
        data = load_data()
        assert data.design
        design_effects = tables.design.effect
        design_variance = DesignVariance(
            lambda pair, gradients: estimate_variances(data, int(a[pair]), int(b[pair]), gradients),
            data.design.degrees_of_freedom,
        )
    values: Sequence[Floats] = [
        design_effects,
        *compute_concordance(tables),
        compute_heterogeneity_p_values(tables),
        *np.concatenate(compute_risk_measures(tables, design_variance)),
    ]
    return dict(zip(MEASURE_COLUMNS, values, strict=True))


def _compute_rows(ranking: Ranking, top_pairs: TopPairs) -> tuple[Integers, Floats]:
    """Return the PMethod of each row of `top_pairs`, and the measures by [column, row]."""
    has_p_value = to_numpy(top_pairs.rows["p_value"].combine_chunks().is_valid())
    methods, measures = np.empty(len(has_p_value), np.int64), np.empty((len(MEASURE_COLUMNS), len(has_p_value)))
    if ranking.scored_pairs.plan.design_columns:
        _ = ranking.data  # Loaded once, before the threads start.

    def fill_batch(batch: tuple[Integers, Tables]) -> None:
        rows, tables = batch
        methods[rows] = _find_p_methods(tables, has_p_value[rows])
        measures[:, rows] = [
            *compute_measures(tables, top_pairs.a[rows], top_pairs.b[rows], lambda: ranking.data).values()
        ]

    for _ in map_in_threads(fill_batch, top_pairs.read_tables(), ranking.scored_pairs.threads):
        pass
    return methods, measures


def _find_p_methods(tables: Tables, has_p_value: Mask) -> Integers:
    """Return the PMethod behind ranked.tsv's p-values. One that no fast test gives came from the slow test."""
    methods = compute_p_values(tables)[1].astype(np.int64)
    methods[has_p_value & (methods == PMethod.NONE)] = PMethod.CMH if tables.stratified else PMethod.MONTE_CARLO
    return methods
