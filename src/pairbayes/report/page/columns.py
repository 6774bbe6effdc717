"""A bounded summary of how the input columns were read."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, count, takewhile
from typing import NamedTuple

from pairbayes.core.dataset import ColumnNote
from pairbayes.core.text import sanitize_text
from pairbayes.report.page.crosstabs import MAX_NAME_LENGTH

_MAX_LISTED_COLUMNS = 500
_MAX_LISTED_CHARACTERS = 200_000
_FIRST_PER_KIND = 10
_MAX_REMARK_LENGTH = 400


class ColumnRow(NamedTuple):
    note: ColumnNote
    name: str
    label: str
    remark: str


class ColumnSummary(NamedTuple):
    column_count: int
    rows: list[ColumnRow]
    skip_reason_counts: list[tuple[str, int]]  # By descending count.
    quantile_binned_count: int
    edge_binned_count: int


def summarize_columns(notes: list[ColumnNote], leading_names: Sequence[str]) -> ColumnSummary:
    """Summarize `notes`, listing as many as the limits allow, in file order.

    The first few of each skip reason and `read_as` value have priority, and then `leading_names` in their order.
    """
    counters: defaultdict[str, Iterator[int]] = defaultdict(count)
    leading_ranks = {name: rank for rank, name in enumerate(leading_names)}
    priorities = [
        -1 if (rank := next(counters[note.reason or note.read_as])) < _FIRST_PER_KIND
        else leading_ranks.get(note.variable, len(leading_ranks) + rank)
        for note in notes
    ]  # fmt: skip
    indices = sorted(range(len(notes)), key=priorities.__getitem__)[:_MAX_LISTED_COLUMNS]
    rows = {index: _build_row(notes[index]) for index in indices}
    lengths = accumulate(len(row.name) + len(row.label) + len(row.remark) for row in rows.values())
    row_count = len(list(takewhile(lambda length: length <= _MAX_LISTED_CHARACTERS, lengths)))
    binned_notes = [note for note in notes if note.read_as == "bins" and (note.defines_strata or not note.reason)]
    edge_binned_count = sum(note.has_bin_edges for note in binned_notes)
    return ColumnSummary(
        column_count=len(notes),
        rows=[rows[index] for index in sorted(indices[:row_count])],
        skip_reason_counts=Counter(note.reason for note in notes if note.reason).most_common(),
        quantile_binned_count=len(binned_notes) - edge_binned_count,
        edge_binned_count=edge_binned_count,
    )


def _build_row(note: ColumnNote) -> ColumnRow:
    # A treatment may quote the column's values, so a skipped column gives only its reason.
    missing_tokens = note.missing_tokens and f"taken as missing: {note.missing_tokens}"
    remark = note.reason or "; ".join(filter(None, (note.treatment, missing_tokens)))
    name, label = (sanitize_text(text, MAX_NAME_LENGTH) for text in (note.variable, note.label))
    return ColumnRow(note, name, label if label != name else "", sanitize_text(remark, _MAX_REMARK_LENGTH))
