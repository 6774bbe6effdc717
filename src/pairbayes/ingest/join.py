"""Left join of two datasets on their record ids."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress, groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pairbayes.core.dataset import ITEM_COUNT, Dataset, RawColumn, Variable
from pairbayes.core.errors import PairbayesError
from pairbayes.ingest.code_blocks import BLOCK_CELLS, compact_levels
from pairbayes.ingest.column_names import deduplicate_names
from pairbayes.ingest.table import Column, count_codes, get_code_dtype, remap_codes

_MAX_BLOCK_LEVELS = 8  # `compact_levels` makes one pass for each level.


class JoinSource(NamedTuple):
    name: str
    path: str
    dataset: Dataset
    ids: Column | None

    def index_rows_by_id(self) -> dict[str, int]:
        """Return the row index of each non-blank id."""
        if self.ids is None:
            raise PairbayesError(f"{self.path}: `join` matches records by id. Set `id` in datasets.{self.name}.")
        ids = self.ids.get_cells()
        rows = {record_id: row for row, record_id in enumerate(ids) if record_id}
        if len(rows) < len(ids) - ids.count(""):
            record_id, count = Counter(filter(None, ids)).most_common(1)[0]
            raise PairbayesError(
                f"{self.path}: the id {record_id!r} is repeated ({count} times in {self.ids.name!r}). "
                "`join` requires unique ids: remove the duplicates, or choose another `id`."
            )
        return rows


def join_datasets(main: JoinSource, other: JoinSource) -> Dataset:
    """Left-join `other` to `main`. Unmatched records are missing in the variables of `other`.

    This empties `other.dataset.variables`, so that the codes of a large file are never held twice.
    """
    base, added = main.dataset, other.dataset
    if added.weights is not None:
        raise PairbayesError(f"{other.path}: a table of counts cannot be joined, because its rows are weighted.")
    main_rows, other_rows = main.index_rows_by_id(), other.index_rows_by_id()
    source_rows = np.full(base.row_count, -1)
    source_rows[list(main_rows.values())] = [other_rows.get(record_id, -1) for record_id in main_rows]
    match_count = int(np.count_nonzero(source_rows >= 0))
    if not match_count:
        raise PairbayesError(
            f"{main.path} and {other.path} share no id: they have ids such as {next(iter(main_rows), '')!r} and "
            f"{next(iter(other_rows), '')!r}. Check `id` in both datasets."
        )

    added_names = [note.variable for note in added.columns]
    existing_names = {note.variable for note in base.columns}
    names = deduplicate_names(
        [f"{name} ({other.name})" if name in existing_names else name for name in added_names], existing_names
    )
    aligner = _RowAligner(source_rows, added.row_count, base.weights)
    aligned_variables = {variable.name: variable for variable in aligner.consume_variables(added.variables)}
    variables, columns = list(base.variables), list(base.columns)
    raw_columns = {name: column for name, column in base.raw_columns.items() if name not in names}
    has_more_items = not base.has_item_counts or len(added.columns) > len(base.columns)
    if added.has_item_counts and has_more_items and ITEM_COUNT not in existing_names:
        raw_columns[ITEM_COUNT] = aligner.align_raw_column(added.raw_columns[ITEM_COUNT])
    for name, note in zip(names, added.columns, strict=True):
        variable = aligned_variables.get(note.variable)
        if raw_column := added.raw_columns.get(note.variable):
            raw_columns[name] = aligner.align_raw_column(raw_column)
        note = note._replace(variable=name)
        if variable:
            *level_counts, missing_count = variable.counts.tolist()
            treatment = "; ".join(filter(None, (f"joined from {other.name}", note.treatment)))
            note = note._replace(
                n=sum(level_counts), n_missing=missing_count, levels=len(level_counts), treatment=treatment
            )
            if note.n:
                variables.append(variable._replace(name=name))
            else:
                note = note._replace(reason="every value is missing", ordered=None)
        columns.append(note)

    summary = (
        f"Joined {other.name}: {match_count:,} ids matched; {base.row_count - match_count:,} unmatched in {main.name} "
        f"(kept, with missing values) and {added.row_count - match_count:,} unmatched in {other.name} (left out)."
    )
    notes = [*base.notes, *(f"{other.name}: {note}" for note in added.notes), summary]
    return replace(base, variables=variables, columns=columns, notes=notes, raw_columns=raw_columns)


class _RowAligner:
    """Reorders columns to the main dataset's rows. `source_rows` is -1 for an unmatched row."""

    def __init__(
        self, source_rows: NDArray[np.int64], source_row_count: int, weights: NDArray[np.int64] | None
    ) -> None:
        self.source_rows, self.weights = source_rows, weights
        self.unmatched_rows = np.flatnonzero(source_rows < 0)
        self.record_count = len(source_rows) if weights is None else int(weights.sum())
        self.destinations = np.full(source_row_count, -1)
        self.destinations[source_rows[source_rows >= 0]] = np.flatnonzero(source_rows >= 0)

    def consume_variables(self, variables: list[Variable]) -> Iterator[Variable]:
        """Remove `variables` from the list, one batch at a time, and yield each one aligned, in any order."""
        is_identity = self.weights is None and np.array_equal(self.source_rows, np.arange(len(self.destinations)))
        batch_size = max(1, BLOCK_CELLS // max(len(self.source_rows), len(self.destinations)))
        while variables:
            batch, variables[-batch_size:] = variables[-batch_size:], []
            if is_identity:
                yield from batch
                continue
            for level_count, group in groupby(sorted(batch, key=self._get_block_key), self._get_block_key):
                members = list(group)
                yield from self._align_block(members) if level_count else map(self._align_variable, members)

    def _get_block_key(self, variable: Variable) -> int:
        """Return the level count of `variable`, or 0 if it cannot be aligned in a block."""
        is_plain = self.weights is None and variable.rows is None and not variable.declared
        return len(variable.levels) if is_plain and len(variable.levels) <= _MAX_BLOCK_LEVELS else 0

    def _align_block(self, variables: Sequence[Variable]) -> Iterator[Variable]:
        level_count = len(variables[0].levels)
        codes = np.stack([variable.codes for variable in variables]).take(self.source_rows, axis=1, mode="clip")
        codes[:, self.unmatched_rows] = level_count
        for variable, row, (level_mask, counts) in zip(
            variables, codes, compact_levels(codes, level_count), strict=True
        ):
            aligned = variable._replace(counts=counts, codes=row)
            yield aligned if all(level_mask) else _select_levels(aligned, level_mask)

    def _align_variable(self, variable: Variable) -> Variable:
        missing_code = len(variable.levels)
        codes, rows = self._align_codes(variable, missing_code)
        weights = self.weights if self.weights is None or rows is None else self.weights[rows]
        counts = count_codes(codes, weights, missing_code + 1)
        counts[variable.fill] += self.record_count - counts.sum()
        return _drop_empty_levels(variable._replace(counts=counts, codes=codes, rows=rows))

    def align_raw_column(self, column: RawColumn) -> RawColumn:
        codes, rows = self._align_codes(column, len(column.values))
        return column._replace(codes=codes, rows=rows)

    def _align_codes(
        self, column: Variable | RawColumn, missing_code: int
    ) -> tuple[NDArray[Any], NDArray[np.int64] | None]:
        """Return the `codes` and `rows` of `column` in the main dataset; unmatched rows get `missing_code`."""
        if column.rows is None:
            codes = column.codes[self.source_rows]
            codes[self.unmatched_rows] = missing_code
            return codes, None
        target_rows = self.destinations[column.rows]
        rows = np.concatenate([target_rows[target_rows >= 0], self.unmatched_rows])
        codes = np.pad(column.codes[target_rows >= 0], (0, len(self.unmatched_rows)), constant_values=missing_code)
        order = np.argsort(rows, kind="stable")
        return codes[order], rows[order]


def _drop_empty_levels(variable: Variable) -> Variable:
    level_mask = np.append(variable.counts[:-1] > 0, True)
    if variable.declared or level_mask.all():
        return variable
    lookup = (np.cumsum(level_mask) - level_mask).astype(get_code_dtype(int(level_mask.sum())))
    return _select_levels(variable, level_mask.tolist())._replace(
        counts=variable.counts[level_mask], codes=remap_codes(lookup, variable.codes), fill=int(lookup[variable.fill])
    )


def _select_levels(variable: Variable, level_mask: Sequence[bool]) -> Variable:
    return variable._replace(
        levels=tuple(compress(variable.levels, level_mask)),
        level_values=variable.level_values and tuple(compress(variable.level_values, level_mask)),
    )
