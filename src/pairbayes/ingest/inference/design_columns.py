"""Recognition of survey weights and design variables that the config does not name."""

import re
from dataclasses import replace

import numpy as np

from pairbayes.config import DatasetConfig, VariableConfig
from pairbayes.ingest.inference.numbers import parse_numbers
from pairbayes.ingest.table import Column, RecordTable, make_skipped_note

_QUALIFIER = (
    r"(?:survey|sampl(?:e|ing)|design|final|post[\W_]?strat\w*|probability|analysis|rak(?:e|ing)|replicate|case)"
)
# Names that only a survey gives: those of NHANES, the GSS, the ESS, BRFSS, IPUMS and the like.
_CERTAIN_NAMES = {
    "weight": re.compile(
        rf"{_QUALIFIER}[\W_]?(?:weight|wgt|wt)s?\d*|wt(?:mec|int|saf|dr|sa|sb|sc)\w*(?:\dyr|prp|d\d)|wtss\w*|wtfa\w*"
        r"|(?:d|p|an)weight|pspwght|_?llcpwt|(?:per|hh|asec|rep)wtp?\d*|p?wgtp\d*|(?:fi?nl?|samp|svy)_?(?:wt|wgt)|wtfinl"
        r"|(?:household|hh)[\W_]?weight|analwt\w*|perwt\d\df|marsupwt|w_fstuwt|(?:tot|hou|sen)wgt",
        re.IGNORECASE,
    ),
    "cluster": re.compile(r"(?:\w*_|sdmv|var|v|p)?psu(?:_?id)?|primary[\W_]?sampling[\W_]?unit", re.IGNORECASE),
    "design_strata": re.compile(
        rf"sdmvstra|varstr|[vp]strat|_?ststr|(?:{_QUALIFIER}|variance)[\W_]?strat(?:a|um)", re.IGNORECASE
    ),
}
_CERTAIN_WEIGHT_LABEL = re.compile(
    rf"(?:\w+ ){{0,4}}{_QUALIFIER} weight\b.*|weight(?:ing)? (?:variable|factor)", re.IGNORECASE
)
# These may as well be a body weight or a matched set.
_POSSIBLE_WEIGHT_NAME = re.compile(
    r"p?w|.*(?:weight|wgt|wght|gewicht|poids|ponder|peso).*|(?:.*[\W_])?wt.*|.*wt\d*", re.IGNORECASE
)
# Beside one of these, a "final weight" is a measurement too.
_MEASURED_WEIGHT_NAME = re.compile(r"(?:initial|start(?:ing)?|baseline|dry|wet)[\W_]?(?:weight|wgt|wt)", re.IGNORECASE)
_POSSIBLE_STRATA_NAME = re.compile(r"strat(?:a|um)", re.IGNORECASE)
_MEAN_TOLERANCE = 0.02


def skip_design_columns(records: RecordTable, config: DatasetConfig, configured_names: dict[str, str]) -> RecordTable:
    """Skip the columns that evidently belong to a survey design, and note the keys that would use them."""
    if records.weights is not None or config.layout not in (None, "records"):
        return records
    kept_names = {name for name, settings in config.variables.items() if settings != VariableConfig()}
    kept_names.update(configured_names.values())
    columns = [column for column in records.columns if isinstance(column, Column) and column.name not in kept_names]
    keys = {column.name: key for column in columns if (key := _infer_design_key(column, config.decimal))}
    if any(_MEASURED_WEIGHT_NAME.fullmatch(column[0]) for column in records.columns):
        keys = {name: key for name, key in keys.items() if key != "weight"}
    if any(column.name == records.weight_name for column in columns):  # The config names another weight.
        keys[str(records.weight_name)] = "weight"
    if not keys:
        return records
    if "cluster" in keys.values() and "design_strata" not in configured_names:
        keys |= {column.name: "design_strata" for column in columns if _POSSIBLE_STRATA_NAME.fullmatch(column.name)}
    first_names = {key: name for name, key in sorted(keys.items(), reverse=True) if key not in configured_names}
    notes = []
    if first_names:
        lines = ", ".join(f"`{key}: {first_names[key]}`" for key in _CERTAIN_NAMES if key in first_names)
        notes.append(f"The data has a survey design that is not used. To use it, set {lines} in the dataset.")
    reason = "part of a survey design; `as` makes it a variable"
    remaining = [make_skipped_note(column[0], reason) if column[0] in keys else column for column in records.columns]
    return replace(records, columns=remaining, notes=[*records.notes, *notes])


def _infer_design_key(column: Column, decimal: str | None) -> str | None:
    key = next((key for key, pattern in _CERTAIN_NAMES.items() if pattern.fullmatch(column.name)), None)
    is_certain = key is not None or _CERTAIN_WEIGHT_LABEL.fullmatch(column.label)
    if not is_certain and not _POSSIBLE_WEIGHT_NAME.fullmatch(column.name):
        return None
    labels, codes = column.compact_labels()
    values = parse_numbers(labels, decimal)[codes]
    values = values[~np.isnan(values)]
    if len(values) < len(codes) / 2 or (values < 0).any():
        return None
    if key in ("cluster", "design_strata") and (values % 1).any():  # A measurement, such as salinity in PSU.
        return None
    # No unit of mass gives a mean of 1, and survey weights are often scaled to it.
    is_normalized = (values % 1).any() and abs(values[values > 0].mean() - 1) < _MEAN_TOLERANCE
    return (key or "weight") if is_certain or is_normalized else None
