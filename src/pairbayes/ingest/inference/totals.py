"""Detection of the totals in a table of counts. A label suggests a total, and the arithmetic decides."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pairbayes.config import DatasetConfig
from pairbayes.core.errors import PairbayesError
from pairbayes.core.limits import MAX_LEVELS
from pairbayes.core.names import assign_settings
from pairbayes.ingest.inference.counts import TOTAL_LABEL
from pairbayes.ingest.table import Column

type Mask = NDArray[np.bool_]

_ALL_LABEL = re.compile(r"\(?all\)?( \w+)?|both( sexes)?|overall|persons", re.IGNORECASE)
_SUBTOTAL_LABEL = re.compile(r"(?!(grand|row|column) total).+ total|sub-?totals?\W*", re.IGNORECASE)
_LABEL_PATTERNS = (_ALL_LABEL, _SUBTOTAL_LABEL, TOTAL_LABEL)  # From the likeliest to be a real level.
_MIN_TOTAL_RATIO = 0.8  # Of a mistyped or outdated total to the true one.


class _Candidate(NamedTuple):
    """The rows whose label in one factor matches one of `_LABEL_PATTERNS`."""

    factor_index: int
    pattern: re.Pattern[str]
    label: str
    row_mask: Mask


class _Comparison(NamedTuple):
    """A candidate's counts and the sums of the rows that they cover, for each combination of the other factors."""

    counts: NDArray[np.float64]
    sums: NDArray[np.float64]
    match_fraction: float
    covers_several_rows: bool
    spans_several_factors: bool  # As in `Total,Total` or `Total,,`.

    @property
    def is_total(self) -> bool:
        return self.covers_several_rows and self.match_fraction == 1

    @property
    def resembles_total(self) -> bool:
        is_close = self.match_fraction >= 0.5 or bool((self.counts >= _MIN_TOTAL_RATIO * self.sums).all())
        return self.covers_several_rows and (self.spans_several_factors or is_close)


def match_total_labels(factors: Sequence[Column]) -> Mask:
    """Return a mask of the rows with a label such as `Total` in one of `factors`."""
    masks = [candidate.row_mask for candidate in _find_candidates(factors) if candidate.pattern is not _ALL_LABEL]
    return np.any([np.zeros(len(factors[0].codes), bool), *masks], axis=0)


def detect_total_rows(
    factors: Sequence[Column], counts: NDArray[np.int64], config: DatasetConfig
) -> tuple[Mask, list[str]]:
    """Return a mask of the rows whose `counts` are totals over `factors`, and notes. Raise if one is incorrect."""
    settings = assign_settings(config.variables, [factor.name for factor in factors], None)
    exact_overrides = {name: setting.exact for name, setting in settings.items() if setting.exact is not None}
    exact_names = {factor.name for factor in factors if exact_overrides.get(factor.name, config.exact)}
    candidates = _find_candidates(factors, exact_names)
    notes: list[str] = []
    codes = np.array([factor.compact_labels()[1] for factor in factors] if candidates else [], np.int64)
    subtotal_level_factors: set[int] = set()
    while candidates:
        total_mask = np.any([candidate.row_mask for candidate in candidates], axis=0)
        results = [(candidate, _compare_sums(candidate, codes, counts, ~total_mask)) for candidate in candidates]
        failures = [(candidate, comparison) for candidate, comparison in results if not comparison.is_total]
        if not failures:
            labels = ", ".join(dict.fromkeys(repr(candidate.label) for candidate in candidates))
            return total_mask, [*notes, f"Dropped the totals labelled {labels}; `exact: true` keeps them as levels."]
        # A real level changes the other candidates' sums, so each round settles one.
        candidate, comparison = min(failures, key=lambda failure: failure[1].match_fraction)
        may_be_total = candidate.pattern is not _ALL_LABEL and candidate.factor_index not in subtotal_level_factors
        if may_be_total and _is_incorrect_total(candidate, comparison):
            index = int(np.argmax(comparison.counts != comparison.sums))
            raise PairbayesError(
                f"{candidate.label!r} has the count {comparison.counts[index]:,.0f}, which is not the sum of the other "
                f"counts, {comparison.sums[index]:,.0f}. Correct the counts or delete the totals, or set "
                "`exact: true` if it is a real level."
            )
        if candidate.pattern is _SUBTOTAL_LABEL:
            subtotal_level_factors.add(candidate.factor_index)
        if candidate.pattern is TOTAL_LABEL:
            notes.append(f"Read {candidate.label!r} as a level, because its counts are not the sums of the others.")
        candidates = [other for other in candidates if other is not candidate]
    return np.zeros(len(counts), bool), notes


def _is_incorrect_total(candidate: _Candidate, comparison: _Comparison) -> bool:
    if candidate.pattern is _SUBTOTAL_LABEL:  # As in a subtotal or near total resection.
        return comparison.covers_several_rows and comparison.spans_several_factors
    return comparison.resembles_total


def _find_candidates(factors: Sequence[Column], exact_names: Collection[str] = ()) -> list[_Candidate]:
    candidates = []
    for factor_index, factor in enumerate(factors):
        if factor.name in exact_names or len(factor.labels) > MAX_LEVELS:
            continue
        labels, codes = factor.compact_labels()
        for pattern in _LABEL_PATTERNS:
            label_mask = np.array([bool(pattern.fullmatch(label)) for label in labels])
            if label_mask.any():
                candidates.append(_Candidate(factor_index, pattern, labels[label_mask.argmax()], label_mask[codes]))
    return sorted(candidates, key=lambda candidate: _LABEL_PATTERNS.index(candidate.pattern))


def _compare_sums(
    candidate: _Candidate, codes: NDArray[np.int64], counts: NDArray[np.int64], detail_mask: Mask
) -> _Comparison:
    """Compare `candidate` with the rows in `detail_mask`. `codes` has the shape (factors, rows).

    A cell whose label occurs in no detail row, such as `Total`, a blank or a row name, covers its whole factor.
    """
    detail_codes, detail_counts = codes[:, detail_mask], counts[detail_mask]
    keys = codes[:, candidate.row_mask]
    level_counts = np.array([len(np.unique(factor_codes)) for factor_codes in detail_codes])
    is_factor = (level_counts > 1) & (level_counts < len(detail_counts))  # Excludes row names and percentages.
    is_bound = np.array([np.isin(*pair) for pair in zip(keys, detail_codes, strict=True)]) & is_factor[:, None]
    blocks = []
    for bound_mask in np.unique(is_bound, axis=1).T:
        row_mask = (bound_mask == is_bound.T).all(axis=1)
        bound_codes = np.hstack([detail_codes, keys[:, row_mask]]) * bound_mask[:, None]
        groups = np.unique(bound_codes, axis=1, return_inverse=True)[1].ravel()
        detail_groups, total_groups = np.split(groups, [len(detail_counts)])
        block = [
            np.bincount(total_groups, counts[candidate.row_mask][row_mask], len(groups)),
            np.bincount(total_groups, minlength=len(groups)),
            np.bincount(detail_groups, detail_counts, len(groups)),
            np.bincount(detail_groups, minlength=len(groups)),
        ]
        blocks.append(np.array(block)[:, np.unique(total_groups)])
    totals, total_row_counts, sums, detail_row_counts = np.hstack(blocks)
    # Subtotals with one key add up to its sum, and each further level of totals adds it again.
    multiples = np.clip(np.round(totals / np.maximum(sums, 1)), 1, total_row_counts)
    is_other_factor = is_factor & (np.arange(len(codes)) != candidate.factor_index)
    spans_several_factors = bool((~is_bound[is_other_factor]).any(axis=0).all())
    has_levels_to_sum = spans_several_factors or level_counts[candidate.factor_index] > 1
    covers_several_rows = bool(has_levels_to_sum and detail_row_counts.max() > 1)
    match_fraction = float(np.mean(totals == multiples * sums))
    return _Comparison(totals, sums, match_fraction, covers_several_rows, spans_several_factors)
