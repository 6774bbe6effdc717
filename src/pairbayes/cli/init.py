"""`pairbayes init`: a starter config in which every optional setting is commented out."""

import math
import textwrap
from collections.abc import Iterator

import yaml

from pairbayes.config import DatasetConfig, validate_model
from pairbayes.config.root import derive_dataset_name
from pairbayes.core.dataset import ColumnNote, Dataset, Variable
from pairbayes.core.text import escape_controls, replace_unprintable, sanitize_text
from pairbayes.ingest import read_dataset

_MAX_LISTED_COLUMNS = 200
_MAX_LISTED_LEVELS = 12
_MAX_LABEL_LENGTH = 80

_TEMPLATE = """\
# Run with: pairbayes run THIS_FILE. To use a setting, remove the "# " before it.
{summary}
output_dir: results

datasets:
  {name}:
    path: {path}
    # layout: records     # or transposed (variables in rows), long (id and item), baskets, crosstab
    # id: COLUMN          # the record key, needed by `join`
    # count: COLUMN       # each row stands for this many records
    # weight: COLUMN      # survey weights
    # cluster: COLUMN     # the sampling unit, household or person, if several rows share one
    # design_strata: COLUMN   # the survey's sampling strata
    # skip_footer: 0      # rows below the table
    # missing: ["", NA, N/A, NaN, "NULL", "?"]
    # exact: true         # no merged spellings and no guessed missing marks
    # exclude: [COLUMN, "PATTERN*"]

    # How each column is read. A column takes the keys as (category, number or presence), levels, ordered,
    # missing, recode, bins, split, label and exact. For a scale, sort its levels and remove `ordered: false`.
    variables:
{variables}

analyses:
  {name}:
    # targets: [COLUMN]   # only the pairs with one of these
    # strata: [COLUMN]    # test within each level of these
    # match_on: COLUMN    # test within groups of 8 neighbours in this number
    # where: {{COLUMN: [LEVEL]}}
    # missing: pairwise   # or listwise, or level
    # min_count: 1        # skip variables with fewer records outside their commonest level
    # prior: mixture      # or centred, or uniform
    # prior_probability: 0.5   # or estimate
    # top: 1000000        # rows in ranked.tsv, or all
"""


def format_starter_config(path: str, threads: int) -> str:
    """Return a YAML config for the data file at `path`, with comments that state how each column is read."""
    name = derive_dataset_name(path)
    dataset = read_dataset({name: validate_model(DatasetConfig, {"path": path})}, threads)
    notes = [f"{dataset.record_count:,} records and {len(dataset.columns):,} columns.", *dataset.notes]
    # A line break would end a comment, and YAML rejects control characters even in comments.
    summary_lines = (line for note in notes for line in textwrap.wrap(replace_unprintable(note), 116))
    return _TEMPLATE.format(
        summary="\n".join(f"# {line}" for line in summary_lines),
        name=_quote_yaml(name),
        path=_quote_yaml(path),
        variables="\n".join(f"      # {line}" for line in _format_column_lines(dataset)),
    )


def _format_column_lines(dataset: Dataset) -> Iterator[str]:
    """Yield one YAML line per column. Above _MAX_LISTED_COLUMNS, plain categories are the first to be omitted."""
    variables = {variable.name: variable for variable in dataset.variables}
    notes_by_priority = sorted(dataset.columns, key=lambda note: note.read_as == "category")
    listed_names = {note.variable for note in notes_by_priority[:_MAX_LISTED_COLUMNS]}
    for note in dataset.columns:
        if note.variable in listed_names:
            setting, comment = _describe_column(note, variables.get(note.variable))
            if note.missing_tokens:
                comment += f"; missing: {note.missing_tokens}"
            if note.label:
                comment = f"{sanitize_text(note.label, _MAX_LABEL_LENGTH)}: {comment}"
            yield f"{_quote_yaml(note.variable)}: {{{setting}}}  # {replace_unprintable(comment)}"
    if omitted_count := len(dataset.columns) - len(listed_names):
        yield f"# ... and {omitted_count:,} more columns. A run lists them all in variables.tsv."


def _describe_column(note: ColumnNote, variable: Variable | None) -> tuple[str, str]:
    """Return the setting that reproduces `note`, and a comment. `variable` is None for a skipped column."""
    if variable is None:
        return "", f"skipped: {note.reason}"
    if note.read_as == "bins":
        return "as: number", note.treatment  # Setting `bins` would also bin the column when it is used in `strata`.
    comment = "; ".join(filter(None, (note.read_as, f"{len(variable.levels):,} level(s)", note.treatment)))
    if note.read_as != "category":
        return "", comment
    if len(variable.levels) > _MAX_LISTED_LEVELS:
        return "as: category", comment
    setting = f"levels: [{', '.join(map(_quote_yaml, variable.levels))}]"
    return setting if variable.ordered else f"{setting}, ordered: false", comment


def _quote_yaml(text: str) -> str:
    """Return `text` as a single-line, double-quoted YAML scalar."""
    scalar = yaml.dump(text, default_style='"', allow_unicode=True, width=math.inf).rstrip("\n")
    return escape_controls(scalar)  # PyYAML leaves bidirectional overrides raw.
