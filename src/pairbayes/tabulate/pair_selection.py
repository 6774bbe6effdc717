"""The variable pairs that an analysis tests, and their orientation."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pairbayes.config import Selection
from pairbayes.core.dataset import ITEM_COUNT, Dataset
from pairbayes.core.errors import PairbayesError
from pairbayes.core.names import match_names, resolve_name
from pairbayes.stats.tables import Integers, Mask


class PairSelection(NamedTuple):
    """Masks of the candidates for variable_a (`first`) and variable_b (`second`). File order breaks ties."""

    first: Mask
    second: Mask
    explicit_pairs: Integers | None  # With `pairs`: the variable indices, by [pair, side].

    def select_variables(self, variable_mask: Mask) -> PairSelection:
        """Return the selection restricted to `variable_mask`, with the variables reindexed."""
        explicit_pairs = (
            None
            if self.explicit_pairs is None
            else (np.cumsum(variable_mask) - 1)[self.explicit_pairs[variable_mask[self.explicit_pairs].all(axis=1)]]
        )
        return PairSelection(self.first[variable_mask], self.second[variable_mask], explicit_pairs)

    def contains_pair(self, a: int, b: int) -> bool:
        return bool(
            self.first[a] & self.second[b]
            if self.explicit_pairs is None
            else (self.explicit_pairs == (a, b)).all(axis=1).any()
        )

    @property
    def pair_count(self) -> int:
        if self.explicit_pairs is not None:
            return len(self.explicit_pairs)
        overlap_count = int((self.first & self.second).sum())
        return int(self.first.sum()) * int(self.second.sum()) - overlap_count * (overlap_count + 1) // 2


class ColumnLookup:
    """Resolves the column names and patterns of a config to a dataset's variables."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset, self._raw_names = dataset, set(dataset.raw_columns)

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {variable.name: index for index, variable in enumerate(self._dataset.variables)}

    @cached_property
    def _skip_reasons(self) -> dict[str, str]:
        reasons = {note.variable: note.reason for note in self._dataset.columns if note.variable not in self._indices}
        return reasons | ({ITEM_COUNT: "it is derived for `match_on`"} if self._dataset.has_item_counts else {})

    @cached_property
    def _names(self) -> dict[str, None]:
        return dict.fromkeys([*self._indices, *self._skip_reasons])

    def get_index(self, name: str, key: str) -> int:
        """Return the index of the variable `name`. Errors start with the config `key`."""
        name = resolve_name(name, self._names, key)
        if name in self._skip_reasons:
            raise PairbayesError(
                f"{key}: the column {name!r} gave no variable ({self._skip_reasons[name]}). "
                "If it is categorical, set `as: category` under the dataset's `variables`."
            )
        return self._indices[name]

    def resolve_column(self, name: str, key: str) -> str:
        """Return the full name of the column `name`, which must have values, though perhaps no variable."""
        name = resolve_name(name, self._names, key)
        self._check_stratifier(name, key, "If it is a measurement, set `as: number` under `variables`.")
        return name

    def match_variables(self, patterns: Iterable[str], key: str) -> Mask:
        """Return the mask of the variables that match `patterns`. Errors start with the config `key`."""
        variable_mask = np.zeros(len(self._indices), bool)
        variable_mask[[self.get_index(name, key) for name in patterns if name in self._skip_reasons]] = True
        variable_mask[match_names(patterns, list(self._indices), key)] = True
        return variable_mask

    def resolve_stratifiers(self, selection: Selection) -> tuple[list[str], str | None]:
        """Return the column names of `selection.strata`, in file order, and that of `selection.match_on`."""
        strata = {name for pattern in selection.strata for name in self._match_strata(pattern)}
        match_on = None if selection.match_on is None else self.resolve_column(selection.match_on, "match_on")
        for name in sorted(strata):
            self._check_stratifier(name, "strata", "For a continuous column, set `as: number` and use `match_on`.")
        return [name for name in self._names if name in strata] if strata else [], match_on

    def _match_strata(self, pattern: str) -> list[str]:
        """Return the columns that `pattern` selects. It selects skipped columns only if it selects no variable."""
        if pattern not in self._skip_reasons:
            with suppress(PairbayesError):
                names = list(self._indices)
                return [names[index] for index in match_names([pattern], names, "strata")]
        names = list(self._names)
        return [names[index] for index in match_names([pattern], names, "strata")]

    def _check_stratifier(self, name: str, key: str, hint: str) -> None:
        if name in self._skip_reasons and name not in self._raw_names:
            raise PairbayesError(
                f"{key}: the column {name!r} gave no variable ({self._skip_reasons[name]}) "
                f"and cannot group records. {hint}"
            )


def select_pairs(dataset: Dataset, selection: Selection) -> PairSelection:
    """Return the pairs of `dataset` that `selection` tests. Columns in `strata` and `match_on` are excluded."""
    lookup = ColumnLookup(dataset)
    first, second, explicit_pairs = np.ones(len(dataset.variables), bool), np.ones(len(dataset.variables), bool), None
    if selection.targets:
        first = lookup.match_variables(selection.targets, "targets")
    if selection.against:
        second = lookup.match_variables(selection.against, "against")
    if selection.pairs:
        explicit_pairs = np.array([[lookup.get_index(name, "pairs") for name in pair] for pair in selection.pairs])
        # Deduplicate the pairs, ignoring their orientation.
        explicit_pairs = explicit_pairs[
            np.unique(explicit_pairs.min(axis=1) * len(first) + explicit_pairs.max(axis=1), return_index=True)[1]
        ]
        first = second = np.isin(np.arange(len(first)), explicit_pairs)
    tested_names = {*(selection.targets or ()), *(*pair for pair in selection.pairs or ())}
    strata, match_on = lookup.resolve_stratifiers(selection)
    if conflicts := tested_names.intersection(selection.strata):
        raise PairbayesError(
            f"strata: {min(conflicts)!r} is constant within its strata, so it cannot be in `targets` or `pairs`."
        )
    if match_on in tested_names:
        raise PairbayesError(f"match_on: {match_on!r} defines the strata, so it cannot be in `targets` or `pairs`.")
    design_roles = dataset.design_roles
    for name in sorted(tested_names & design_roles.keys()):
        raise PairbayesError(f"{name!r} is {design_roles[name]}, so it cannot be in `targets` or `pairs`.")
    stratifiers = {*strata, match_on, *design_roles}
    is_testable = np.array([variable.name not in stratifiers for variable in dataset.variables], bool)
    return PairSelection(first & is_testable, second & is_testable, explicit_pairs)
