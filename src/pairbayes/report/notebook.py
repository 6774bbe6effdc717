"""The report as data frames, for `pairbayes.analyze`."""

import html
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from pairbayes.core.arrow import decode_dictionaries
from pairbayes.core.text import format_count
from pairbayes.findings import compute_findings
from pairbayes.ranking.ranked_rows import Ranking
from pairbayes.report.details import build_details
from pairbayes.report.findings import build_findings_table
from pairbayes.report.page import render_page
from pairbayes.report.summary import build_variable_rows


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """The results of one analysis. A notebook displays it as the page.

    Attributes
    ----------
    ranked, details, findings, variables
        What the TSV files of the same names would hold.
    summary
        The keys and values of summary.tsv.
    html
        The text of report.html.
    """

    ranked: pd.DataFrame
    details: pd.DataFrame
    findings: pd.DataFrame
    variables: pd.DataFrame
    summary: dict[str, Any]
    html: str

    def __repr__(self) -> str:
        pairs = format_count(self.summary["scored"], "scored pair")
        return (
            f"<Report: {pairs}, {format_count(int((self.findings['relation'] == 'direct').sum()), 'direct finding')}>"
        )

    def _repr_html_(self) -> str:
        """Return the page in a sandboxed frame, which isolates its scripts and styles from the notebook's."""
        return (
            '<iframe title="pairbayes report" sandbox="allow-scripts allow-downloads" allow="clipboard-write" '
            f'style="width: 100%; height: 800px; border: 0" srcdoc="{html.escape(self.html)}"></iframe>'
        )


def build_report(ranking: Ranking, ranked: pd.DataFrame, name: str, scratch_directory: Path) -> Report:
    """Return the report of the analysis `name`, given the frame `ranked` that `scan` returns for `ranking`."""
    plan, findings = ranking.scored_pairs.plan, compute_findings(ranking, scratch_directory)
    header, *rows = build_variable_rows(plan.columns, findings.duplicate_of)
    variables = pd.DataFrame([[None if value == "" else value for value in row] for row in rows], columns=header)
    variables["ordered"] = variables["ordered"].map({"true": True, "false": False}).astype("boolean")
    return Report(
        ranked=ranked,
        details=_convert_table(build_details(ranking, scratch_directory)),
        findings=_convert_table(build_findings_table(findings, plan.names)),
        variables=variables,
        summary=ranked.attrs["summary"],
        html=render_page(name, ranking, scratch_directory, findings),
    )


def _convert_table(table: pa.Table) -> pd.DataFrame:
    return decode_dictionaries(table).to_pandas()
