"""A dataset as level codes: the output of `ingest` and the input of `tabulate`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

type Codes = NDArray[np.uint8 | np.uint16]

MISSING_LEVEL = "(missing)"
DESIGN_ROLES = {"weight": "the survey weight", "cluster": "the sampling unit", "design_strata": "the sampling strata"}
ITEM_COUNT = "item_count"  # A raw column that `ingest` derives. It has a `ColumnNote` only if the file has that column.


class Variable(NamedTuple):
    """A level code for each row of the data. The code `len(levels)` means missing.

    A nearly constant variable, such as an item of long data, is stored sparsely:
    `codes[i]` belongs to row `rows[i]`, and every other row has the code `fill`.
    """

    name: str
    levels: tuple[str, ...]
    counts: NDArray[np.int64]  # The record count of each code; the missing code is last.
    codes: Codes
    rows: NDArray[np.int64] | None = None  # Ascending.
    fill: int = 0
    declared: bool = False  # The config gave the levels, so they stay in a table even when empty.
    ordered: bool = False  # The order of `levels` has a meaning, so the trend test applies.
    level_values: tuple[float, ...] | None = None  # The value of each level, if the levels are numbers.

    def get_dense_codes(self, row_count: int) -> Codes:
        return _densify_codes(self, row_count)


class RawColumn(NamedTuple):
    """A binned or skipped column, with one code for each distinct value. The code `len(values)` means missing.

    `rows` and `fill` are as in `Variable`. Text labels are not stored, since they may identify people.
    """

    values: NDArray[np.float64]  # The value of each code; all NaN in a text column.
    codes: NDArray[np.integer[Any]]
    rows: NDArray[np.int64] | None = None
    fill: int = 0
    has_explicit_bins: bool = False  # The config set `bins`.

    @property
    def is_numeric(self) -> bool:
        return not np.isnan(self.values[:1]).any()


class ColumnNote(NamedTuple):
    """How a column was read: a row of variables.tsv. It quotes no value of a skipped column."""

    variable: str
    reason: str  # Why the column gave no variable; empty if it gave one.
    n: int | None  # None for a column that was not read.
    n_missing: int | None
    levels: int | None
    read_as: str = ""  # One of a few fixed words, such as "category", "bins" or "tick box".
    treatment: str = ""  # A description of the transformations applied.
    missing_tokens: str = ""  # The tokens taken as missing, with their counts.
    ordered: bool | None = None  # None for a column that gave no variable.
    has_bin_edges: bool = False  # The config listed the edges of its bins; other bins are quantiles.
    defines_strata: bool = False  # The analysis lists the column in `strata`.
    label: str = ""  # A description from the file or the config, such as a survey question.

    def replace_counts(self, variable: Variable) -> ColumnNote:
        """Return this note with the record and level counts of `variable`."""
        *counts, missing_count = variable.counts.tolist()
        level_count = len(counts) if variable.declared else len(counts) - counts.count(0)
        return self._replace(n=sum(counts), n_missing=missing_count, levels=level_count)


class SurveyDesign(NamedTuple):
    """The sampling design, with one value for each row."""

    weights: NDArray[np.float64]  # 0 for a row that stays in the design but in no table; NaN for one outside both.
    clusters: NDArray[np.int64]  # The sampling unit, numbered across strata.
    strata: NDArray[np.int64]
    column_names: dict[str, str]  # By config key: `weight`, `cluster` and `design_strata`.


@dataclass(frozen=True)
class Dataset:
    row_count: int
    variables: list[Variable]  # In file order. Includes constants, which each analysis filters.
    columns: list[ColumnNote]  # Every input column and every variable, in file order, each name once.
    weights: NDArray[np.int64] | None = None  # The record count of each row; None means 1.
    notes: list[str] = field(default_factory=list)  # File-level messages, such as on unmatched ids.
    raw_columns: Mapping[str, RawColumn] = field(default_factory=dict)
    design: SurveyDesign | None = None
    record_ids: list[str] | None = None  # The id of each row, if the data has ids and a tree could have that many tips.

    @property
    def record_count(self) -> int:
        return self.row_count if self.weights is None else int(self.weights.sum())

    @property
    def design_roles(self) -> dict[str, str]:
        """The role of each column of the survey design, by name. Such a column is never tested."""
        return {name: DESIGN_ROLES[key] for key, name in self.design.column_names.items()} if self.design else {}

    @property
    def has_item_counts(self) -> bool:
        """Whether `raw_columns[ITEM_COUNT]` exists and is derived, not a column of the file."""
        return ITEM_COUNT in self.raw_columns and all(note.variable != ITEM_COUNT for note in self.columns)

    def get_numeric_values(self, name: str) -> NDArray[np.float64] | None:
        """Return each row's unbinned value in column `name`, NaN if missing; or None if the column is not numeric."""
        column = self.raw_columns.get(name) or self._get_variable(name)
        if isinstance(column, RawColumn):
            values: Any = column.values if column.is_numeric else None
        else:
            values = column.level_values
        return None if values is None else np.append(values, np.nan)[_densify_codes(column, self.row_count)]

    def get_group_codes(self, name: str) -> NDArray[np.int64]:
        """Return each row's group in column `name`, -1 if missing. Only explicit `bins` merge distinct values."""
        column = self.raw_columns[name] if self.has_raw_groups(name) else self._get_variable(name)
        group_count = len(column.values if isinstance(column, RawColumn) else column.levels)
        return np.append(np.arange(group_count), -1)[_densify_codes(column, self.row_count)]

    def get_group_labels(self, name: str) -> Sequence[str]:
        """Return the label of each code of `get_group_codes`. Skipped text is numbered in sorted order, from #1."""
        if not self.has_raw_groups(name):
            return self._get_variable(name).levels
        column = self.raw_columns[name]
        if column.is_numeric:
            return [*map(format_number, column.values.tolist())]
        return [f"#{code + 1}" for code in range(len(column.values))]

    def has_raw_groups(self, name: str) -> bool:
        """Return whether the groups of column `name` are its raw values, not the levels of a variable."""
        return name in self.raw_columns and not self.raw_columns[name].has_explicit_bins

    def _get_variable(self, name: str) -> Variable:
        return {variable.name: variable for variable in self.variables}[name]


def format_number(value: float) -> str:
    return repr(value + 0.0).removesuffix(".0")  # Adding 0.0 normalises -0.0.


def _densify_codes(column: Variable | RawColumn, row_count: int) -> NDArray[Any]:
    if column.rows is None:
        return column.codes
    codes = np.full(row_count, column.fill, column.codes.dtype)
    codes[column.rows] = column.codes
    return codes
