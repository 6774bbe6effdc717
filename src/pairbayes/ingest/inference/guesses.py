"""The kinds of guess that merge or drop labels, and their summary for the terminal."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import Enum
from typing import NamedTuple

from pairbayes.core.text import format_count, format_truncated_list, sanitize_text

_UNDO = "`exact: true` keeps labels as they are."


class GuessKind(Enum):
    """Each value is a description and the setting that overrides the guess."""

    MERGED_SPELLINGS = "spellings merged", _UNDO
    MERGED_NUMBERS = "equal numbers merged", _UNDO
    DISTINCT_SPELLINGS = "similar labels kept apart", "`recode` merges them."
    MISSING_MARKERS = "read as missing", _UNDO
    KEPT_MARKERS = "kept as answers", "`missing` can list them."
    COMPOUND_OPTIONS = "options not split", "`levels` can list the options."
    NOT_ASKED = "blank read as not asked", "`missing: []` makes it a level."

    def __init__(self, description: str, remedy: str) -> None:
        self.description, self.remedy = description, remedy

    def format_example(self, example: str) -> str:
        """Return `example`, quoted if it is a bare label, which may be punctuation."""
        is_label = self in (GuessKind.MISSING_MARKERS, GuessKind.KEPT_MARKERS, GuessKind.COMPOUND_OPTIONS)
        return repr(example) if is_label else example


class Guess(NamedTuple):
    kind: GuessKind
    examples: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.kind.description}: {format_truncated_list(map(self.kind.format_example, self.examples))}"


def summarize_guesses(guesses: Iterable[tuple[str, Guess]]) -> list[str]:
    """Return one note per kind in `guesses`, which are pairs of a column name and a guess."""
    names: defaultdict[GuessKind, set[str]] = defaultdict(set)
    examples: defaultdict[GuessKind, set[str]] = defaultdict(set)
    for name, guess in guesses:
        names[guess.kind].add(name)
        examples[guess.kind].update(map(guess.kind.format_example, guess.examples))
    return [
        f"In {format_column_names(sorted(names[kind]))}, {kind.description}: "
        f"{format_truncated_list(sanitize_text(example, 40) for example in sorted(examples[kind]))}. {kind.remedy}"
        for kind in GuessKind
        if kind in names
    ]


def format_column_names(names: Sequence[str]) -> str:
    listed_names = " and ".join(repr(sanitize_text(name, 32)) for name in names[:2])
    return listed_names if len(names) <= 2 else f"{format_count(len(names), 'column')}, such as {listed_names}"
