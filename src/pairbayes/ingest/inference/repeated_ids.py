"""Detection of several rows per person, which are not independent records."""

import json
import re
from collections.abc import Iterable

import numpy as np

from pairbayes.config.dataset import DEFAULT_MISSING
from pairbayes.ingest.table import Column

_UNIT_ID_NAME = re.compile(
    r"(?:animal|case|child|client|customer|employee|family|hh|household|individual|member|participant|patient|person"
    r"|record|resp|respondent|student|study|subj|subject|user)[\W_]*(?:id|no|nr|number)\.?"
    r"|id|pid|mrn|u?subjid|patient|participant|respondent|subject",
    re.IGNORECASE,
)
_MIN_ID_COUNT = 5
_MIN_REPEAT_FRACTION = 0.05


def has_unit_id_name(name: str) -> bool:
    """Return whether the column `name` suggests the id of a person or household."""
    return bool(_UNIT_ID_NAME.fullmatch(name))


def describe_repeated_ids(columns: Iterable[Column], ids: Column | None) -> list[str]:
    """Return a note on the repeating id column with the fewest ids, among `ids` and those of `columns` so named."""
    id_columns = [column for column in columns if has_unit_id_name(column.name)]
    repeats = []
    for column in [*id_columns, ids] if ids else id_columns:
        if np.count_nonzero(np.bincount(column.codes)) == len(column.codes):
            continue
        labels, codes = column.compact_labels()
        counts = np.bincount(codes)[[label not in DEFAULT_MISSING and label not in column.missing for label in labels]]
        are_numbered = any(map(str.isdigit, "".join(labels)))  # Unlike the school subjects of a column "subject".
        if _MIN_ID_COUNT <= len(counts) <= (1 - _MIN_REPEAT_FRACTION) * counts.sum() and (
            are_numbered or column.name.casefold() != "subject"
        ):
            repeats.append((len(counts), column.name, int(counts.sum())))
    if not repeats:
        return []
    id_count, name, row_count = min(repeats)
    key = name if name.isidentifier() else json.dumps(name, ensure_ascii=False)
    return [
        f"{name!r} has {id_count:,} ids in {row_count:,} rows. Rows of one id are not independent, which overstates "
        f"the evidence: set `cluster: {key}`."
    ]
