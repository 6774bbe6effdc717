"""The statistics that the page displays for a batch of tables, as JSON records. An undefined value is omitted."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from pairbayes.report.details import RATIO_COLUMNS
from pairbayes.stats import evidence
from pairbayes.stats.bayes_factor import BayesTest
from pairbayes.stats.effects import compute_effects
from pairbayes.stats.p_values import compute_p_values
from pairbayes.stats.risks import compute_stratum_ratios
from pairbayes.stats.tables import Floats, Integers, Tables
from pairbayes.stats.trend import compute_spearman

LOG_OR_KEYS = ("log_or", "log_or_low", "log_or_high")
_FIXED_POINT_KEYS = {"lbf", "lbf_adjusted", "cramers_v", "spearman", *LOG_OR_KEYS, "posterior", "design_effect"}

type Record = dict[str, Any]


def serialize_array(values: Floats) -> list[Any]:
    """Return `values` as nested lists, rounded to 3 decimals, with None for NaN."""
    objects = values.round(3).astype(object)
    objects[~np.isfinite(values)] = None
    return objects.tolist()


def update_records(records: list[Record], columns: Mapping[str, Any]) -> None:
    """Add the values of each array in `columns` to `records`, except NaN. An `lbf` also sets `evidence`."""
    for key, values in columns.items():
        indices = np.flatnonzero(~np.isnan(values))
        defined = values[indices]
        if key in ("n", "rank"):
            serialized = defined.round().astype(np.int64).tolist()
        elif key in _FIXED_POINT_KEYS:
            serialized = defined.round(4).tolist()
        else:  # Probabilities and ratios span many orders of magnitude.
            serialized = ["inf" if value == math.inf else float(f"{value:.5g}") for value in defined.tolist()]
        for index, value in zip(indices.tolist(), serialized, strict=True):
            records[index][key] = value
        if key == "lbf":
            for index, grade in zip(indices.tolist(), evidence.compute_grade_indices(defined).tolist(), strict=True):
                records[index]["evidence"] = evidence.WORDS[grade]


def compute_basic_measures(tables: Tables) -> dict[str, Floats]:
    """Return the record count, effect sizes and fast p-value of each of `tables`, named as in ranked.tsv."""
    return {
        "n": tables.record_counts.sum(axis=0),
        "cramers_v": compute_effects(tables).cramers_v,
        "spearman": compute_spearman(tables),
        "p_value": compute_p_values(tables)[0],
    }


def build_stratum_records(tables: Tables, stratum_indices: Integers, test: BayesTest) -> list[list[Record]]:
    """Return, for each of `tables`, the measures of each stratum in `stratum_indices` alone."""
    selected = tables.replace_counts(tables.counts[:, :, stratum_indices])
    separate = tables.replace_counts(selected.counts.reshape(*selected.counts.shape[:2], 1, -1))
    ratios = compute_stratum_ratios(tables)
    ratio_values = np.concatenate([ratios.risk_ratio, ratios.odds_ratio])[:, stratum_indices].reshape(6, -1)
    is_informative = separate.informative[0]
    informative = separate.select_pairs(is_informative)
    records: list[Record] = [{} for _ in range(separate.pair_count)]
    if informative.pair_count:
        columns = compute_basic_measures(informative) | {"lbf": test.compute_lbf(informative)}
        columns |= dict(zip(RATIO_COLUMNS, ratio_values[:, is_informative], strict=True))
        # A stratum with two of a variable's unordered levels has a sign that the pair's table does not display.
        columns["spearman"][~np.tile(tables.has_direction, len(stratum_indices))[is_informative]] = np.nan
        if tables.design:  # Pearson's test of effective counts is not the design-based test.
            del columns["p_value"]
        update_records([records[index] for index in np.flatnonzero(is_informative)], columns)
    update_records(records, {"n": tables.record_counts[stratum_indices].ravel()})
    for record in records:
        record["direction"] = int(np.sign(record.get("spearman", 0)))
    return [records[index :: tables.pair_count] for index in range(tables.pair_count)]
