"""Permutation of each variable within strata, which preserves margins and missing values."""

from dataclasses import replace

import numpy as np

from pairbayes.core.dataset import Variable
from pairbayes.core.errors import PairbayesError
from pairbayes.core.limits import MAX_SHUFFLED_RECORDS
from pairbayes.stats.tables import Integers
from pairbayes.tabulate.analysis_data import AnalysisData
from pairbayes.tabulate.row_selection import RowSelection


def _expand_counts(data: AnalysisData) -> AnalysisData:
    """Return `data` with each weighted row repeated, since records are permuted individually."""
    records = data.records
    if records.weights is None:
        return data
    record_count = int(records.sizes.sum())
    if record_count > MAX_SHUFFLED_RECORDS:
        raise PairbayesError(
            f"check: `count` sums to {record_count:,} records; the limit for shuffling is {MAX_SHUFFLED_RECORDS:,}. "
            "Select fewer records with `where`."
        )
    variables = [
        variable._replace(codes=variable.get_dense_codes(records.row_count).repeat(records.weights), rows=None)
        for variable in data.variables
    ]
    unweighted = RowSelection(record_count, None, np.cumsum([0, *records.sizes]), records.strata, None)
    return replace(data, records=unweighted, variables=variables)


def shuffle_columns(data: AnalysisData, seed: list[int]) -> AnalysisData:
    """Return `data` with each variable permuted independently, using `seed`."""
    data, rng = _expand_counts(data), np.random.default_rng(seed)
    if data.design and "cluster" in data.design.column_names:
        return _exchange_clusters(data, data.design.units, rng)
    return replace(data, variables=[_shuffle_variable(variable, data.records, rng) for variable in data.variables])


def _exchange_clusters(data: AnalysisData, units: Integers, rng: np.random.Generator) -> AnalysisData:
    """Give each cluster, in each variable, the values of a random cluster of its stratum, repeated or cut to its size.

    A shuffle of single records would also remove the correlation within clusters, which is what the design is for.
    """
    records = data.records
    keys = records.stratum_indices * (units.max() + 1) + units
    _, first_rows, groups, sizes = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    members, starts = np.argsort(groups, kind="stable"), np.cumsum(sizes) - sizes
    offsets = np.argsort(members) - starts[groups]
    restricted = []
    for variable in data.variables:
        donors = np.lexsort([rng.random(len(sizes)), records.stratum_indices[first_rows]])[groups]
        order = members[starts[donors] + offsets % sizes[donors]]
        dense = variable._replace(codes=variable.get_dense_codes(records.row_count), rows=None)
        restricted.append(replace(records, source_row_count=len(order), order=order).restrict_variable(dense))
    return replace(data, variables=[one for one, _ in restricted], margins=[margins for _, margins in restricted])


def _shuffle_variable(variable: Variable, records: RowSelection, rng: np.random.Generator) -> Variable:
    missing_code = len(variable.levels)
    if variable.rows is not None and not variable.counts[missing_code]:
        # Only the stored entries of a sparse variable need new row indices.
        entry_counts = np.diff(np.searchsorted(variable.rows, records.bounds))
        draws = zip(records.bounds[:-1], records.sizes, entry_counts, strict=True)
        rows = np.concatenate([start + rng.choice(size, count, replace=False) for start, size, count in draws if count])
        return variable._replace(rows=np.sort(rows), codes=variable.codes[np.argsort(rows)])
    codes = variable.get_dense_codes(records.row_count).copy()
    is_present = codes != missing_code
    values = codes[is_present]
    order = rng.permutation(len(values))
    if len(records.strata) > 1:
        order = order[np.argsort(records.stratum_indices[is_present][order], kind="stable")]
    codes[is_present] = values[order]
    return variable._replace(codes=codes, rows=None)
