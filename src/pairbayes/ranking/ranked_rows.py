"""The rows of ranked.tsv. Statistics other than the LBF are computed only for the reported pairs."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from pairbayes.config import AnalysisConfig
from pairbayes.core.arrow import to_numpy
from pairbayes.core.threads import map_in_threads
from pairbayes.ranking import sorting
from pairbayes.ranking.columns import SortedBatch, declare_columns
from pairbayes.ranking.reported_pairs import PairBatch, iterate_reported_pairs
from pairbayes.ranking.scored_pairs import ScoredPairs
from pairbayes.ranking.sorting import Rows, SortedRows, sort_rows
from pairbayes.ranking.top_k import find_cutoff
from pairbayes.stats.multiplicity import LocalFdr
from pairbayes.stats.tables import Floats, Integers, Mask, Tables
from pairbayes.tabulate.analysis_data import AnalysisData


class TopPairs(NamedTuple):
    """The first rows of ranked.tsv, with the variable indices `a` and `b` of each."""

    scored_pairs: ScoredPairs
    rows: pa.Table
    a: Integers
    b: Integers

    def take_first(self, count: int) -> Self:
        return self._replace(rows=self.rows.slice(0, count), a=self.a[:count], b=self.b[:count])

    def read_tables(self, row_mask: Mask | None = None) -> Iterator[tuple[Integers, Tables]]:
        """Yield batches of (row indices, tables) for the rows in `row_mask`, or for all rows if it is None."""
        row_indices = np.arange(len(self.a)) if row_mask is None else np.flatnonzero(row_mask)
        for indices, tables in self.scored_pairs.read_pair_tables(self.a[row_indices], self.b[row_indices]):
            yield row_indices[indices], tables


@dataclass
class _BatchContext:
    """The totals over other batches that the q-values of one batch depend on."""

    preceding_row_count: int
    preceding_local_fdr_sum: float
    following_tie_count: int = 0  # Later pairs, reported or not, that tie with the batch's last pair.


class Ranking:
    def __init__(
        self, scored_pairs: ScoredPairs, analysis: AnalysisConfig, load_data: Callable[[], AnalysisData]
    ) -> None:
        self._load_data = load_data
        self.scored_pairs, self.analysis = scored_pairs, analysis
        self.top = math.inf if analysis.top == "all" else analysis.top
        self.test, self.local_fdr = scored_pairs.test, LocalFdr(scored_pairs.histogram)
        self.cutoff = find_cutoff(scored_pairs, self.top, self.local_fdr)
        setting = analysis.prior_probability
        self.prior_probability = scored_pairs.histogram.fit_associated_share() if setting == "estimate" else setting
        self._columns = declare_columns(analysis, self.prior_probability)
        self._first_batch: pa.Table | None = None

    @cached_property
    def data(self) -> AnalysisData:
        """The records and variables of the analysis, indexed as the plan's are. They are read on first use."""
        return self._load_data()

    @property
    def column_names(self) -> list[str]:
        return [column.name for column in self._columns]

    @contextmanager
    def open_batches(self, scratch_directory: Path) -> Iterator[Iterator[Callable[[], pa.Table]]]:
        """Yield an iterator of functions, in rank order, that each build one batch of rows. They are thread-safe."""
        threads = self.scored_pairs.threads
        pair_batches = iterate_reported_pairs(self.scored_pairs, self.cutoff, "describing")
        with sort_rows(map_in_threads(self._compute_rows, pair_batches, threads), scratch_directory, threads) as rows:
            contexts = self._compute_contexts(rows)
            yield (partial(self._build_batch, *item) for item in zip(rows.iterate_batches(), contexts, strict=True))

    def read_top_pairs(self, count: int, scratch_directory: Path) -> TopPairs | None:
        """Return up to `count` top pairs, or None if there are none. Reuse the first batch if it has been built."""
        if not (count := min(count, self.cutoff.reported_count)):
            return None
        rows = self._first_batch
        if rows is None or len(rows) < count:
            with self.open_batches(scratch_directory) as builders:
                batch_count = math.ceil(count / sorting.BATCH_ROW_COUNT)
                rows = pa.concat_tables([build_batch() for build_batch in islice(builders, batch_count)])
        a, b = (
            np.concatenate([to_numpy(chunk.indices) for chunk in rows[name].chunks], dtype=np.int64)
            for name in ("variable_a", "variable_b")
        )
        return TopPairs(self.scored_pairs, rows, a, b).take_first(count)

    def _compute_rows(self, pairs: PairBatch) -> Rows:
        values = {column.name: column.compute(pairs) for column in self._columns if column.compute}
        return {"lbf": pairs.lbf, "key": pairs.pair_keys, **values}

    def _compute_contexts(self, rows: SortedRows) -> list[_BatchContext]:
        contexts: list[_BatchContext] = []
        tied_contexts: list[_BatchContext] = []  # Those of the batches that end with `last_lbf`.
        row_count, local_fdr_sum, last_lbf = 0, 0.0, math.nan
        for batch in rows.iterate_batches("lbf"):
            lbf = batch["lbf"]
            tie_count = int(np.count_nonzero(lbf == last_lbf))
            for context in tied_contexts:
                context.following_tie_count += tie_count
            if lbf[-1] != last_lbf:
                last_lbf, tied_contexts = lbf[-1], []
            contexts.append(_BatchContext(row_count, local_fdr_sum))
            tied_contexts.append(contexts[-1])
            row_count += len(lbf)
            local_fdr_sum += self.local_fdr.compute_rates(lbf).sum()
        for context in tied_contexts:
            context.following_tie_count += self.cutoff.unreported_tie_count
        return contexts

    def _build_batch(self, rows: Rows, context: _BatchContext) -> pa.Table:
        ranks = np.arange(len(rows["lbf"])) + context.preceding_row_count + 1
        a, b = self.scored_pairs.decode_pair_keys(rows["key"])
        batch = SortedBatch(self.scored_pairs, rows, ranks, a, b, self._compute_q_values(rows["lbf"], context))
        table = pa.Table.from_arrays([column.encode(batch) for column in self._columns], self.column_names)
        if not context.preceding_row_count:
            self._first_batch = table
        return table

    def _compute_q_values(self, lbf: Floats, context: _BatchContext) -> Floats:
        """Return the q-value of each element of the sorted `lbf`. Ties share one q-value."""
        run_starts = np.flatnonzero(np.append(True, lbf[1:] != lbf[:-1]))
        run_lengths = np.diff(run_starts, append=len(lbf))
        tie_counts = np.append(run_lengths[:-1], run_lengths[-1] + context.following_tie_count)
        return self.local_fdr.compute_q_values(
            lbf[run_starts], tie_counts, context.preceding_row_count, context.preceding_local_fdr_sum
        ).repeat(run_lengths)
