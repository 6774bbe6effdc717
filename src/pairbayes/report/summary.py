"""The rows of summary.tsv and variables.tsv."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from pairbayes.core.dataset import ColumnNote
from pairbayes.ranking.ranked_rows import Ranking

_VARIABLE_COLUMNS: dict[str, Callable[[ColumnNote], str | int | None]] = {
    "variable": lambda note: note.variable,
    "status": lambda note: "skipped" if note.reason else "used",
    "reason": lambda note: note.reason,
    "n": lambda note: note.n,
    "n_missing": lambda note: note.n_missing,
    "levels": lambda note: note.levels,
    "read_as": lambda note: note.read_as,
    "treatment": lambda note: note.treatment,
    "missing_tokens": lambda note: note.missing_tokens,
    "label": lambda note: note.label,
    "ordered": lambda note: None if note.ordered is None else str(note.ordered).lower(),
}


def build_summary_rows(ranking: Ranking) -> Iterator[tuple[str, Any]]:
    """Yield the header and the rows of summary.tsv."""
    plan, cutoff = ranking.scored_pairs.plan, ranking.cutoff
    yield "key", "value"
    yield from {
        "records": plan.record_count,
        "variables": len(plan.names),
        "columns_skipped": len(plan.columns) - len(plan.names),
        "strata": len(plan.strata),
        "pairs": plan.pair_selection.pair_count,
        "scored": cutoff.scored_count,
        "skipped": plan.pair_selection.pair_count - cutoff.scored_count,
        "reported": cutoff.reported_count,
        "cut_by_top": cutoff.scored_count - cutoff.reported_count,
        "associated": cutoff.associated_count,
        "independent": cutoff.independent_count,
        "inconclusive": cutoff.scored_count - cutoff.associated_count - cutoff.independent_count,
        "discoveries": cutoff.discovery_count,
        "prior_probability": ranking.prior_probability,
        "weighted": int("weight" in plan.design_columns),
    }.items()
    yield from plan.design_columns.items()
    yield from ((f"note_{number}", note) for number, note in enumerate(plan.notes, 1))


def build_variable_rows(notes: list[ColumnNote], duplicate_of: Mapping[str, str]) -> Iterator[list[Any]]:
    """Yield the header of variables.tsv and one row for each of `notes`. `duplicate_of` maps a copy to its original."""
    yield [*_VARIABLE_COLUMNS, "duplicate_of"]
    for note in notes:
        yield [*(get_value(note) for get_value in _VARIABLE_COLUMNS.values()), duplicate_of.get(note.variable)]
