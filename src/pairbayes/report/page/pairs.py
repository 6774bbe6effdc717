"""The page's record of each pair: its statistics, its sentence, its table and its LBFs under other priors."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from pairbayes.config import AnalysisConfig
from pairbayes.core.text import sanitize_text
from pairbayes.findings import describe_pairs
from pairbayes.ranking.scored_pairs import ScoredPairs
from pairbayes.report.details import RATIO_COLUMNS, compute_measures
from pairbayes.report.page.crosstabs import MAX_LEVELS, CrosstabBuilder
from pairbayes.report.page.measures import (
    LOG_OR_KEYS,
    Record,
    build_stratum_records,
    compute_basic_measures,
    serialize_array,
    update_records,
)
from pairbayes.report.page.sensitivity import PriorSensitivity
from pairbayes.score import create_test
from pairbayes.stats.effect_bounds import format_effect_bounds
from pairbayes.stats.evidence import THRESHOLD
from pairbayes.stats.odds_ratio import compute_log_odds_ratios
from pairbayes.stats.tables import Integers, Mask, Tables
from pairbayes.tabulate.analysis_data import AnalysisData
from pairbayes.tabulate.plan import TilePlan

MAX_SENTENCE_LENGTH = 700
# These budgets bound the rendering time. They are allocated in the order of the records, and the first always has
# its table and strata.
_MAX_READ_CELLS = 2_000_000
_MAX_DISPLAYED_CELLS = 60_000
_MAX_DISPLAYED_STRATUM_CELLS = 30_000
_MAX_RESCORED_CELLS = 30_000
_STRATUM_OVERHEAD_CELLS = 8  # A stratum's measures cost about as much as this many cells.
_PADDED_LEVEL_COUNTS = (2, 5, 12)

type IndexedTables = tuple[Integers, Tables]  # The index of each pair's record, and the tables.


class PairRecordBuilder:
    """Completes records, each of which has at least the variable indices `a` and `b`, from their tables."""

    def __init__(self, plan: TilePlan, analysis: AnalysisConfig, load_data: Callable[[], AnalysisData]) -> None:
        self._plan, self._analysis, self._load_data = plan, analysis, load_data
        self._test = create_test(analysis)
        self.crosstabs = CrosstabBuilder(plan, is_matched=bool(analysis.match_on or analysis.tree))

    def build_context(self, variable_indices: Iterable[int]) -> Record:
        """Return what the scripts need, besides a pair's record, to draw a pair of `variable_indices`."""
        return {
            "variables": {index: self.crosstabs.build_variable_record(index) for index in variable_indices},
            "strata": self.crosstabs.build_stratum_captions(),
            "isWeighted": "weight" in self._plan.design_columns,
            "hasBranchRecords": bool(self._analysis.tree),
        }

    def complete_records(self, records: list[Record], scored_pairs: ScoredPairs) -> None:
        """Read the tables of as many of `records` as the budgets allow, and add them with their statistics."""
        a, b = _get_variable_indices(records)
        level_counts = np.diff(self._plan.code_offsets) - 1
        cell_counts = level_counts[a] * level_counts[b] * len(self._plan.strata)
        displayed_counts = np.minimum(level_counts[a], MAX_LEVELS) * np.minimum(level_counts[b], MAX_LEVELS)
        stratum_costs = (displayed_counts + _STRATUM_OVERHEAD_CELLS) * len(self.crosstabs.stratum_indices)
        has_table = _select_within_budget(cell_counts, _MAX_READ_CELLS)
        has_table &= _select_within_budget(displayed_counts, _MAX_DISPLAYED_CELLS)
        has_strata = _select_within_budget(stratum_costs, _MAX_DISPLAYED_STRATUM_CELLS)
        has_table[0] = has_strata[0] = True
        is_rescored = _select_within_budget(cell_counts, _MAX_RESCORED_CELLS)

        sensitivity, read_indices = PriorSensitivity(self._analysis), np.flatnonzero(has_table)
        for batch_indices, tables in _merge_batches(scored_pairs.read_pair_tables(a[has_table], b[has_table])):
            indices = read_indices[batch_indices]
            batch = [records[index] for index in indices.tolist()]
            self.add_tables(batch, tables, has_strata[indices])
            self._add_interpretations(batch, tables)
            for rescored, rescored_tables in _select_records(batch, tables, is_rescored[indices]):
                _set_values(rescored, "priors", serialize_array(sensitivity.compute_curves(rescored_tables)))

    def add_tables(self, records: list[Record], tables: Tables, has_strata: Mask) -> None:
        """Add to `records` all that their pictures show, with the strata of the pairs in `has_strata`."""
        scores = self._test.score_tables(tables)
        part_values = {name: serialize_array(lbf) for name, lbf in scores.parts.items()}
        for index, record in enumerate(records):
            record["parts"] = {name: lbf[index] for name, lbf in part_values.items() if lbf[index] is not None}
        measures = compute_measures(tables, *_get_variable_indices(records), self._load_data)
        update_records(records, {key: measures[key] for key in ("design_effect", "p_heterogeneity", *RATIO_COLUMNS)})
        is_unranked = np.array(["rank" not in record for record in records])
        for unranked, unranked_tables in _select_records(records, tables, is_unranked):
            columns = dict(zip(LOG_OR_KEYS, compute_log_odds_ratios(unranked_tables), strict=True))
            columns |= {"lbf": scores.lbf[is_unranked], **compute_basic_measures(unranked_tables)}
            update_records(unranked, columns)

        stratum_indices = self.crosstabs.stratum_indices
        for with_strata in (False, True):
            pair_mask = (has_strata & (len(stratum_indices) > 0)) == with_strata
            for group, group_tables in _select_records(records, tables, pair_mask):
                a, b = _get_variable_indices(group)
                _set_values(group, "table", self.crosstabs.build_crosstabs(group_tables, a, b, with_strata))
                if with_strata:
                    _set_values(group, "strata", build_stratum_records(group_tables, stratum_indices, self._test))

    def _add_interpretations(self, records: list[Record], tables: Tables) -> None:
        """Add a sentence and direction to `records` that lack them, and a bound to those that favour independence."""
        is_undescribed = np.array(["description" not in record for record in records])
        for group, group_tables in _select_records(records, tables, is_undescribed):
            descriptions = describe_pairs(self._plan, *_get_variable_indices(group), group_tables)
            for record, (text, direction) in zip(group, descriptions, strict=True):
                record |= {"description": sanitize_text(text, MAX_SENTENCE_LENGTH), "direction": direction}
        is_independent = np.array([record["lbf"] <= -THRESHOLD for record in records])
        for group, group_tables in _select_records(records, tables, is_independent):
            _set_values(group, "effect_bound", format_effect_bounds(group_tables))


def _get_variable_indices(records: Sequence[Record]) -> tuple[Integers, Integers]:
    return np.array([record["a"] for record in records]), np.array([record["b"] for record in records])


def _set_values(records: list[Record], key: str, values: Iterable[object]) -> None:
    for record, value in zip(records, values, strict=True):
        record[key] = value


def _select_records(records: list[Record], tables: Tables, pair_mask: Mask) -> Iterator[tuple[list[Record], Tables]]:
    """Yield the `records` and `tables` in `pair_mask` once, or nothing if it selects none."""
    if pair_mask.any():
        yield [records[index] for index in np.flatnonzero(pair_mask).tolist()], tables.select_pairs(pair_mask)


def _select_within_budget(costs: Integers, budget: int) -> Mask:
    """Select the first `costs` whose sum is at most `budget`, skipping any single cost that exceeds it."""
    is_eligible = costs <= budget
    return is_eligible & (np.cumsum(costs * is_eligible) <= budget)


def _merge_batches(batches: Iterable[IndexedTables]) -> Iterator[IndexedTables]:
    """Pad `batches` to a few shapes and merge them, since the cost of small tables is in the number of calls."""
    groups: defaultdict[tuple[object, ...], list[IndexedTables]] = defaultdict(list)
    for indices, tables in batches:
        padded_tables = _pad_levels(tables)
        groups[padded_tables.counts.shape[:2], tables.declared, tables.ordered].append((indices, padded_tables))
    for group in groups.values():
        yield np.concatenate([indices for indices, _ in group]), Tables.concatenate([tables for _, tables in group])


def _pad_levels(tables: Tables) -> Tables:
    """Append empty levels to `tables`, except on an axis with declared levels, where they would affect the LBF."""
    row_count, column_count, *other_sizes = tables.counts.shape
    shape = [
        size if is_declared else next((padded for padded in _PADDED_LEVEL_COUNTS if padded >= size), size)
        for size, is_declared in zip((row_count, column_count), tables.declared, strict=True)
    ]
    if shape == [row_count, column_count]:
        return tables
    counts = np.zeros((*shape, *other_sizes))
    counts[:row_count, :column_count] = tables.counts
    return Tables(counts, tables.declared, tables.ordered, tables.design)
