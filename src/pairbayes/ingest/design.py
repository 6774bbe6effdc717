"""The columns of a survey design, which are not tested."""

import re
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pairbayes.config import DatasetConfig, VariableConfig
from pairbayes.config.dataset import DEFAULT_MISSING
from pairbayes.core.dataset import DESIGN_ROLES, SurveyDesign
from pairbayes.core.errors import PairbayesError
from pairbayes.core.names import resolve_name
from pairbayes.ingest.inference.design_columns import skip_design_columns
from pairbayes.ingest.inference.missing_values import MISSING_TOKEN_ALIASES
from pairbayes.ingest.inference.numbers import parse_numbers
from pairbayes.ingest.table import Column, Indices, RecordTable, make_skipped_note

_MISSING_TOKENS = frozenset((*DEFAULT_MISSING, *MISSING_TOKEN_ALIASES))


def extract_design(records: RecordTable, config: DatasetConfig) -> tuple[RecordTable, SurveyDesign | None]:
    """Return `records` without the weight and the cluster, and the design, or None if there is none."""
    columns = {column.name: column for column in [records.ids, *records.columns] if isinstance(column, Column)}
    names = {key: name for key in DESIGN_ROLES if (name := getattr(config, key)) is not None}
    notes = []
    if "weight" not in names and records.weight_name in columns:
        names["weight"] = records.weight_name
        notes.append(
            f"Weighted by {records.weight_name!r}, as the file declares; `exclude` that column for no weights."
        )
    if not names:
        return skip_design_columns(records, config, {}), None
    if records.weights is not None:
        raise PairbayesError(
            f"`{next(iter(names))}` needs one record in each row, so it cannot go with a table of counts."
        )
    skip_reasons = {column.variable: column.reason for column in records.columns if not isinstance(column, Column)}
    names = {key: resolve_name(name, {**skip_reasons, **columns}, f"`{key}`") for key, name in names.items()}
    for key, name in names.items():
        if name not in columns:
            raise PairbayesError(f"`{key}`: column {name!r} is not read ({skip_reasons[name]}), so it cannot be used.")
    if len(set(names.values())) < len(names):
        raise PairbayesError(f"`weight`, `cluster` and `design_strata` must be different columns; got {names}.")
    by_key = {key: columns[name] for key, name in names.items()}
    design = _build_design(by_key, records.row_count, config, notes)
    # The design strata, and any other design column with `as`, stay readable for `where`, `strata` and `match_on`.
    reasons = {
        name: DESIGN_ROLES[key]
        for key, name in names.items()
        if key != "design_strata" and not config.variables.get(name, VariableConfig()).read_as
    }
    remaining = [
        make_skipped_note(column[0], reasons[column[0]]) if column[0] in reasons else column
        for column in records.columns
    ]
    records = replace(records, columns=remaining, notes=[*records.notes, *notes])
    return skip_design_columns(records, config, names), design


def _build_design(columns: dict[str, Column], row_count: int, config: DatasetConfig, notes: list[str]) -> SurveyDesign:
    """Return the design of the `columns`, by config key. Append to `notes` what was done about unusual rows."""
    weights = _parse_weights(columns["weight"], row_count, config) if "weight" in columns else np.ones(row_count)
    is_sampled = ~np.isnan(weights)
    strata, clusters = np.zeros(row_count, np.int64), np.arange(row_count)
    if "design_strata" in columns:
        strata = _encode_groups(columns["design_strata"], "design_strata", weights, config)
    if "cluster" in columns:
        clusters = _encode_groups(columns["cluster"], "cluster", weights, config)
    is_sampled &= (strata >= 0) & (clusters >= 0)
    weights[~is_sampled] = np.nan
    strata[is_sampled] = np.unique(strata[is_sampled], return_inverse=True)[1]
    units, clusters[is_sampled] = np.unique((strata * row_count + clusters)[is_sampled], return_inverse=True)
    strata[~is_sampled] = clusters[~is_sampled] = 0
    if unweighted_count := np.count_nonzero(~(weights > 0)):
        notes.append(f"{unweighted_count:,} record(s) have a weight that is 0 or missing, and are in no table.")
    if lonely_count := np.count_nonzero(np.bincount(units // row_count) == 1):
        notes.append(f"{lonely_count:,} design strata have one sampling unit, which is centred on the whole sample.")
    return SurveyDesign(weights, clusters, strata, {key: column.name for key, column in columns.items()})


def _read_labels(column: Column, row_count: int, config: DatasetConfig) -> tuple[list[str], Indices, NDArray[np.bool_]]:
    """Return the distinct labels of `column`, each row's index into them, and which labels mean missing."""
    if column.rows is not None:
        codes = np.zeros(row_count, column.codes.dtype)
        codes[column.rows] = column.codes
        column = column._replace(codes=codes, rows=None)
    labels, indices = column.compact_labels()
    # The dataset's `missing` lists answer codes, such as 99, that may well be the id of a unit or a stratum.
    tokens = config.variables.get(column.name, VariableConfig()).missing
    missing_tokens = {"", *(_MISSING_TOKENS if tokens is None else tokens), *column.missing}
    return labels, indices, np.array([label in missing_tokens for label in labels])


def _parse_weights(column: Column, row_count: int, config: DatasetConfig) -> NDArray[np.float64]:
    labels, codes, is_missing = _read_labels(column, row_count, config)
    is_missing |= np.array([label in _MISSING_TOKENS for label in labels])
    if config.variables.get(column.name, VariableConfig()).missing is None:
        is_missing |= np.isin(labels, config.missing or [])
    values = np.full(len(labels), np.nan)
    values[~is_missing] = parse_numbers(
        [label for label, skip in zip(labels, is_missing, strict=True) if not skip], config.decimal
    )
    if (is_invalid := (~is_missing & ~((values >= 0) & np.isfinite(values)))[codes]).any():
        row = int(is_invalid.argmax())
        raise PairbayesError(
            f"`weight`: column {column.name!r}, data row {row + 1}: a weight must be a number that is not negative; "
            f"got {labels[codes[row]]!r:.40}. If it means no weight, add it to `missing`."
        )
    if not (values > 0).any():
        raise PairbayesError(
            f"`weight`: column {column.name!r} has no positive value. For no weights, `exclude` it and set no `weight`."
        )
    return values[codes]


def _encode_groups(column: Column, key: str, weights: NDArray[np.float64], config: DatasetConfig) -> NDArray[np.int64]:
    """Return each row's group, numbered in the order of the labels, or -1 if a row with no weight has none."""
    labels, codes, is_missing = _read_labels(column, len(weights), config)
    # Appended files may write one id as 7 and as 7.0, and a split cluster would overstate the evidence.
    group_ids = [re.sub(r"^(-?\d+)\.0$", r"\1", label) for label in labels]
    groups = np.where(is_missing, -1, np.unique(group_ids, return_inverse=True)[1])[codes]
    if (is_invalid := (groups < 0) & (weights > 0)).any():
        raise PairbayesError(
            f"`{key}`: column {column.name!r} is missing in {np.count_nonzero(is_invalid):,} record(s), first in data "
            f"row {is_invalid.argmax() + 1}. Fill it in, or remove those rows."
        )
    return groups
