"""The rows of findings.tsv."""

import numpy as np
import pyarrow as pa

from pairbayes.core.arrow import make_numeric_array, make_rounded_array, make_text_array
from pairbayes.findings import Findings

_DIRECTION_LABELS = {1: "positive", -1: "negative"}


def build_findings_table(findings: Findings, names: list[str]) -> pa.Table:
    """Return `findings` with the variable `names`. Gephi reads an edge list from `Source`, `Target` and `Type`."""
    rows = findings.rows
    names_a, names_b = make_text_array([names[row.a] for row in rows]), make_text_array([names[row.b] for row in rows])
    numbers = {
        name: np.array([getattr(row, name) for row in rows], float)
        for name in ("lbf", "lbf_adjusted", "q_value", "cramers_v", "spearman")
    }
    columns = {
        "variable_a": names_a,
        "variable_b": names_b,
        "relation": make_text_array([row.relation for row in rows]),
        "explained_by": make_text_array(
            [None if row.explained_by is None else names[row.explained_by] for row in rows]
        ),
        "lbf": make_numeric_array(numbers.pop("lbf")),
        **{name: make_rounded_array(values) for name, values in numbers.items()},
        "description": make_text_array([row.description for row in rows]),
        "direction": make_text_array([_DIRECTION_LABELS.get(row.direction) for row in rows]),
        "copies_a": make_numeric_array(findings.copy_counts[[row.a for row in rows]]),
        "copies_b": make_numeric_array(findings.copy_counts[[row.b for row in rows]]),
        "Source": names_a,
        "Target": names_b,
        "Type": make_text_array(["Undirected"] * len(rows)),
    }
    return pa.Table.from_arrays(list(columns.values()), list(columns))
