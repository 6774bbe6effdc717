"""The result of encoding one column, and the terminal's notes on all results."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pairbayes.config import DatasetConfig, VariableConfig
from pairbayes.config.dataset import DEFAULT_MISSING
from pairbayes.core.dataset import ColumnNote, RawColumn, Variable
from pairbayes.ingest.inference.guesses import Guess, GuessKind, summarize_guesses
from pairbayes.ingest.inference.missing_codes import CodedColumn, describe_missing_codes
from pairbayes.ingest.inference.missing_values import MISSING_MARKER, MISSING_TOKEN_ALIASES
from pairbayes.ingest.inference.repeated_ids import describe_repeated_ids
from pairbayes.ingest.inference.tick_boxes import TICK_BOX, describe_break_offs
from pairbayes.ingest.table import Column, RecordTable

_MAX_WARNINGS = 3


class ColumnResult(NamedTuple):
    note: ColumnNote
    variable: Variable | None = None
    raw_column: RawColumn | None = None
    source_name: str = ""  # The name of the input column, which differs for a split option.
    settings: VariableConfig = VariableConfig()
    guesses: tuple[Guess, ...] = ()
    warning: str = ""

    def rename(self, name: str) -> ColumnResult:
        variable = self.variable and self.variable._replace(name=name)
        return self._replace(note=self.note._replace(variable=name), variable=variable)

    def get_missing_tokens(self) -> Sequence[str]:
        """Return the value of `missing` that reproduces this result. Setting that key disables inferred markers."""
        if self.settings.missing is not None:
            return self.settings.missing
        markers = [
            label
            for guess in self.guesses
            if guess.kind is GuessKind.MISSING_MARKERS and not self.raw_column
            for label in guess.examples
            if MISSING_MARKER.fullmatch(label) and label not in MISSING_TOKEN_ALIASES
        ]
        return DEFAULT_MISSING + markers if markers else DEFAULT_MISSING


def get_dense_variables(results: Sequence[ColumnResult]) -> tuple[list[Variable], list[int]]:
    """Return the dense variables of `results`, and the indices of the tick boxes among them."""
    dense = [(result.variable, result.note) for result in results if result.variable and result.variable.rows is None]
    box_indices = [index for index, (_, note) in enumerate(dense) if note.read_as == TICK_BOX]
    return [variable for variable, _ in dense], box_indices


def iterate_notes(results: Sequence[ColumnResult], records: RecordTable, config: DatasetConfig) -> Iterator[str]:
    """Yield the terminal's notes: probable config errors, guesses, and settings that the data seems to need."""
    warnings = [result.warning for result in results if result.warning]
    yield from warnings[:_MAX_WARNINGS]
    if len(warnings) > _MAX_WARNINGS:
        yield f"variables.tsv has {len(warnings) - _MAX_WARNINGS:,} more such warning(s)."
    yield from summarize_guesses((result.source_name, guess) for result in results for guess in result.guesses)
    yield from describe_missing_codes(
        [
            CodedColumn(
                variable, result.raw_column, result.get_missing_tokens(), result.settings.missing != config.missing
            )
            for result in results
            if (variable := result.variable) and result.note.read_as in ("category", "bins")
        ]
    )
    if records.weights is None and config.layout in ("records", None):
        yield from describe_break_offs(*get_dense_variables(results))
        if config.cluster is None:
            columns = [column for column in records.columns if isinstance(column, Column)]
            yield from describe_repeated_ids(columns, records.ids)
