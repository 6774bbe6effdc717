"""Partitioning records into strata by `strata` and `match_on`."""

from collections.abc import Sequence

import numpy as np

from pairbayes.core.dataset import MISSING_LEVEL, Dataset, format_number
from pairbayes.core.errors import PairbayesError
from pairbayes.stats.tables import Floats, Integers, Mask

MATCHED_STRATUM_SIZE = 8
# A column is continuous if it has more distinct values per record than this.
_MAX_DISTINCT_SHARE = 0.8
_MAX_DISTINCT_SHARE_IF_FRACTIONAL = 0.2


def get_stratum_codes(dataset: Dataset, name: str) -> Integers:
    """Return the group code of each row in the `strata` column `name`; raise if the column is continuous."""
    codes = dataset.get_group_codes(name)
    if dataset.has_raw_groups(name):
        group_count, record_count = count_groups(dataset, codes)
        values = dataset.raw_columns[name].values
        is_fractional = (values > np.floor(values)).any()
        if group_count > record_count * (_MAX_DISTINCT_SHARE_IF_FRACTIONAL if is_fractional else _MAX_DISTINCT_SHARE):
            raise PairbayesError(
                f"strata: {name!r} has {group_count:,} distinct values in {record_count:,} records, too many to "
                "define strata. For a continuous column use `match_on`, or set `bins` under the dataset's `variables`."
            )
    return codes


def count_groups(dataset: Dataset, codes: Integers) -> tuple[int, int]:
    """Return the number of distinct non-missing group `codes`, and the number of records that have one."""
    sizes = np.bincount(codes + 1, dataset.weights)[1:]
    return int(np.count_nonzero(sizes)), int(sizes.sum())


def partition_rows(
    dataset: Dataset, rows: Integers, group_codes: dict[str, Integers], covariate: tuple[str, Floats] | None
) -> tuple[Integers, Integers, list[str]]:
    """Return `rows` sorted by stratum, the bounds of the strata, and their names.

    `group_codes` maps each `strata` column to its codes; `covariate` is the name and values of the `match_on` column.
    """
    # The missing code -1 sorts last as an unsigned integer.
    keys: list[np.ndarray] = [codes[rows].astype(np.uint32) for codes in group_codes.values()]
    rows = rows[np.lexsort([*keys, covariate[1][rows]][::-1] if covariate else keys[::-1])]
    is_start = np.arange(len(rows)) == 0
    for codes in group_codes.values():
        is_start[1:] |= np.diff(codes[rows]) != 0
    starts = np.flatnonzero(is_start)
    range_names = []
    if covariate:
        values = covariate[1][rows]
        starts = _match_neighbours(values, is_start, None if dataset.weights is None else dataset.weights[rows])
        range_names.append(_format_ranges(covariate[0], values[starts], values[np.append(starts[1:], len(rows)) - 1]))
    group_names = [_format_groups(dataset, name, codes[rows[starts]]) for name, codes in group_codes.items()]
    return rows, np.append(starts, len(rows)), [*map(", ".join, zip(*group_names, *range_names, strict=True))]


def _match_neighbours(values: Floats, is_group_start: Mask, weights: Integers | None) -> Integers:
    """Return the first row of each matched stratum, given `values` sorted within each group of `strata`.

    Tied values are never split. A tie of MATCHED_STRATUM_SIZE records or more is a stratum on its own: a few records
    with other values would be compared with all of it, and be confounded. The segments between such ties are filled
    greedily, and a remainder under half the size joins the previous stratum of its segment.
    """
    tie_starts = np.flatnonzero(is_group_start | np.append(True, values[1:] != values[:-1]))
    sizes = np.diff(tie_starts, append=len(values)) if weights is None else np.add.reduceat(weights, tie_starts)
    is_large = sizes >= MATCHED_STRATUM_SIZE
    is_segment_start = is_group_start[tie_starts] | is_large | np.append(False, is_large[:-1])
    cumulative_sizes = np.cumsum(sizes)
    segment_ends = cumulative_sizes[np.append(is_segment_start[1:], True)]
    remaining_sizes = segment_ends[np.cumsum(is_segment_start) - 1] - cumulative_sizes + sizes
    can_start = remaining_sizes >= MATCHED_STRATUM_SIZE // 2

    first_ties, stratum_size = [], 0
    ties = zip(sizes.tolist(), is_segment_start.tolist(), can_start.tolist(), strict=True)
    for index, (size, is_required, is_allowed) in enumerate(ties):
        if is_required or (is_allowed and stratum_size >= MATCHED_STRATUM_SIZE):
            first_ties.append(index)
            stratum_size = 0
        stratum_size += size
    return tie_starts[first_ties]


def _format_ranges(name: str, minima: Floats, maxima: Floats) -> list[str]:
    return [
        f"{name} = {format_number(low)}" if low == high else f"{name} {format_number(low)} to {format_number(high)}"
        for low, high in zip(minima.tolist(), maxima.tolist(), strict=True)
    ]


def _format_groups(dataset: Dataset, name: str, codes: Integers) -> Sequence[str]:
    labels = [*dataset.get_group_labels(name), MISSING_LEVEL]
    return [f"{name} = {labels[code]}" for code in codes.tolist()]
