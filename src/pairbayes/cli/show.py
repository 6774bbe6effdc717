"""`pairbayes show`: the details of one pair, or the tables of all reported pairs."""

import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

import numpy as np

from pairbayes.cli.pair_text import PairText
from pairbayes.cli.published import PublishedReport
from pairbayes.core.errors import PairbayesError, format_suggestion
from pairbayes.core.names import normalize_text
from pairbayes.core.text import replace_unprintable
from pairbayes.ranking.ranked_rows import Ranking
from pairbayes.report.cells import CELL_COLUMNS, compute_cell_values, iterate_cell_batches
from pairbayes.report.tsv import encode_rows, encode_table
from pairbayes.stats.tables import Tables
from pairbayes.tabulate.analysis_data import select_pair_data
from pairbayes.tabulate.count import count_tiles
from pairbayes.tabulate.plan import TilePlan
lazy from pairbayes.report.plot import check_plot_path, write_plot


def show_report(directory: str, patterns: list[str], as_tsv: bool, all_pairs: bool, plot: Path | None = None) -> None:
    """Print the pair that the two `patterns` match, or every reported table if `all_pairs` is true.

    If `plot` is given, also write the pair's picture to that path.
    """
    if len(patterns) != (0 if all_pairs else 2):
        raise PairbayesError(f"show takes two variables or --all; got {patterns}. Quote names that contain spaces.")
    if plot and all_pairs:
        raise PairbayesError("show: --plot draws one pair; give two variables instead of --all.")
    if plot:
        check_plot_path(plot)
    report = PublishedReport(Path(directory))
    if all_pairs:
        with report.open_ranking() as ranking:
            _write_all_cells(ranking)
        return
    with report.open_dataset() as dataset:
        column_names = [note.variable for note in dataset.columns]
        pair_names = (find_column(pattern, column_names) for pattern in patterns)
        pair_data = select_pair_data(dataset, report.analysis.selection, *pair_names)
    plan = TilePlan.from_data(pair_data)
    (tile,) = plan.tiles
    (tables,) = tile.iterate_tables(next(count_tiles(pair_data, [tile], threads=1)))
    if plot:
        write_plot(plot, pair_data, plan, tables, report.analysis)
    if as_tsv:
        sys.stdout.buffer.write(encode_rows([CELL_COLUMNS, *_build_cell_rows(plan, tables)]))
    else:
        print("\n".join(PairText(pair_data, plan, tables, report.analysis).iterate_lines()))


def find_column(pattern: str, names: Sequence[str]) -> str:
    """Return the only one of `names` that matches `pattern`.

    `pattern` may have the apostrophe prefix of a TSV cell, and the wildcard `*` or the `…` of a truncated name.
    """
    pattern = normalize_text(pattern)
    unescaped_pattern = pattern.removeprefix("'")
    for name in (pattern, unescaped_pattern):
        if name in names:
            return name
    regex = re.compile(".*".join(map(re.escape, re.split("[*…]", unescaped_pattern))))
    matches = [name for name in names if regex.fullmatch(replace_unprintable(name))]
    if len(matches) > 1:
        raise PairbayesError(f"show: {pattern!r} matches {len(matches):,} columns. {format_suggestion('', matches)}")
    if not matches:
        candidates = [name for name in names if pattern.casefold() in name.casefold()] or names
        raise PairbayesError(f"show: there is no column {pattern!r}. {format_suggestion(pattern, candidates)}")
    return matches[0]


def _write_all_cells(ranking: Ranking) -> None:
    sys.stdout.buffer.write(encode_rows([CELL_COLUMNS]))
    with tempfile.TemporaryDirectory(prefix="pairbayes.") as scratch_directory:
        for batch in iterate_cell_batches(ranking, Path(scratch_directory)):
            sys.stdout.buffer.write(encode_table(batch))


def _build_cell_rows(plan: TilePlan, tables: Tables) -> Iterator[list[str | float]]:
    """Yield the CELL_COLUMNS of each cell of the one pair in `tables`, which need not have a score."""
    row_codes, column_codes = map(np.flatnonzero, tables.pooled.levels)
    cell_values = compute_cell_values(tables)
    for (stratum_index, stratum_name), row, column in product(enumerate(plan.strata), row_codes, column_codes):
        cell_index = row, column, stratum_index, 0
        labels = stratum_name, plan.levels[0][row], plan.levels[1][column]
        count, *statistics = (float(f"{values[cell_index]:.12g}") for values in cell_values.values())
        yield [*plan.names, *labels, count if tables.design else int(tables.counts[cell_index]), *statistics]
