"""Writing of the TSV files and the page of the `report` stage."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa

from pairbayes.core.threads import map_in_threads
from pairbayes.findings import compute_findings
from pairbayes.ranking.ranked_rows import Ranking
from pairbayes.ranking.sorting import MAX_IN_MEMORY_ROWS
from pairbayes.report.details import build_details
from pairbayes.report.findings import build_findings_table
from pairbayes.report.page import render_page
from pairbayes.report.skipped import SKIPPED_COLUMNS, iterate_skipped_batches
from pairbayes.report.summary import build_summary_rows, build_variable_rows
from pairbayes.report.tsv import encode_rows, encode_table
from pairbayes.store.arrays import require_space

_TSV_BYTES_PER_ROW = 220  # Excluding the two variable names.
_SORT_BYTES_PER_ROW = 160


def write_reports(ranking: Ranking, analysis_name: str, directory: Path) -> None:
    """Write the TSV files and report.html of `ranking` to `directory`."""
    scored_pairs, row_count = ranking.scored_pairs, ranking.cutoff.reported_count
    require_space(directory, _estimate_disk_bytes(ranking), f"the {row_count:,} rows of ranked.tsv", "lower `top`")
    with ranking.open_batches(directory) as builders:
        buffers = map_in_threads(lambda build_batch: encode_table(build_batch()), builders, scored_pairs.threads)
        _write_tsv(directory / "ranked.tsv", ranking.column_names, buffers)
    buffers = map(encode_table, iterate_skipped_batches(ranking, directory))
    _write_tsv(directory / "skipped.tsv", SKIPPED_COLUMNS, buffers)
    _write_table(directory / "details.tsv", build_details(ranking, directory))
    findings = compute_findings(ranking, directory)
    _write_table(directory / "findings.tsv", build_findings_table(findings, scored_pairs.plan.names))
    variable_rows = build_variable_rows(scored_pairs.plan.columns, findings.duplicate_of)
    (directory / "variables.tsv").write_bytes(encode_rows(variable_rows))
    (directory / "summary.tsv").write_bytes(encode_rows(build_summary_rows(ranking)))
    (directory / "report.html").write_bytes(render_page(analysis_name, ranking, directory, findings).encode())


def _estimate_disk_bytes(ranking: Ranking) -> int:
    names, row_count = ranking.scored_pairs.variable_names, ranking.cutoff.reported_count
    name_bytes: int = 2 * names.nbytes // max(len(names), 1)
    return row_count * (_TSV_BYTES_PER_ROW + name_bytes + _SORT_BYTES_PER_ROW * (row_count > MAX_IN_MEMORY_ROWS))


def _write_table(path: Path, table: pa.Table) -> None:
    _write_tsv(path, table.column_names, [encode_table(table.combine_chunks())] if len(table) else [])


def _write_tsv(path: Path, column_names: list[str], buffers: Iterable[pa.Buffer]) -> None:
    with path.open("wb") as file:
        file.write(encode_rows([column_names]))
        file.writelines(buffers)
