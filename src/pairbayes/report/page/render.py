"""Rendering of the page from its templates, its assets and a ranking."""

import base64
import hashlib
import re
from pathlib import Path

import jinja2
from markupsafe import Markup, escape

import pairbayes
from pairbayes.config.analysis import Range
from pairbayes.core.text import format_count, sanitize_text
from pairbayes.findings import Findings
from pairbayes.ranking.ranked_rows import Ranking
from pairbayes.report.page.columns import summarize_columns
from pairbayes.report.page.data import build_page_data
from pairbayes.report.summary import build_summary_rows
from pairbayes.stats.multiplicity import FALSE_DISCOVERY_RATE
from pairbayes.stats.odds_ratio import PRIOR_VARIANCE

_MAX_READ_ROWS = 5_000  # A finding or a pair of the heat map shows its rank if it is within these rows.
_PACKAGE_DIRECTORY = Path(__file__).parent
# A single-file page cannot import modules, so the scripts are concatenated in this order and share one scope.
FIGURE_SCRIPTS = ("format", "colours", "svg", "pair-figure")
_BASIC_SCRIPTS = ("dom", "column-list")
_PAIR_SCRIPTS = ("pair-list", "crosstab", "export", "priors", "detail")
_OVERVIEW_SCRIPTS = ("heat-map", "effects", "network-layout", "network", "findings")


def render_page(analysis_name: str, ranking: Ranking, scratch_directory: Path, findings: Findings) -> str:
    """Return the HTML of report.html."""
    plan, top_pairs = ranking.scored_pairs.plan, ranking.read_top_pairs(_MAX_READ_ROWS, scratch_directory)
    data = build_page_data(ranking, top_pairs, findings) if top_pairs else None
    result_scripts = (*FIGURE_SCRIPTS, *_PAIR_SCRIPTS, *_OVERVIEW_SCRIPTS, "main") if data else ()
    script = read_scripts(*_BASIC_SCRIPTS, *result_scripts)

    def format_variable(name: str) -> str:
        note = plan.notes_by_name.get(name)
        return f"{name} ({note.label})" if note and note.label not in ("", name) else name

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_PACKAGE_DIRECTORY / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # Each template is rendered once.
    )
    environment.filters |= {
        "format_count": format_count,
        "sanitize": sanitize_text,
        "format_integer": "{:,}".format,
        "format_inline_code": _format_inline_code,
        "format_variables": lambda names: sanitize_text(", ".join(map(format_variable, names)), 400),
    }
    conditions = (
        f"{format_variable(name)} was {_format_condition(one)}" for name, one in ranking.analysis.where.items()
    )
    return environment.get_template("page.html").render(
        name=analysis_name,
        analysis=ranking.analysis,
        conditions=" and ".join(conditions),
        design=plan.design_columns,
        summary=dict(build_summary_rows(ranking)),
        findings=findings,
        notes=plan.notes,
        columns=summarize_columns(plan.columns, data.variable_names if data else []),
        false_discovery_rate=FALSE_DISCOVERY_RATE,
        log_or_variance=PRIOR_VARIANCE,
        version=pairbayes.__version__,
        style=_read_asset("page.css"),
        data=data and data.json_text,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def read_scripts(*names: str) -> str:
    return "\n".join(_read_asset(f"{name}.js") for name in names)


def _read_asset(name: str) -> str:
    return (_PACKAGE_DIRECTORY / "assets" / name).read_text(encoding="utf-8")


def _format_condition(condition: list[str] | Range) -> str:
    if not isinstance(condition, Range):
        return " or ".join(condition)
    bounds = {"at least": condition.min, "at most": condition.max}
    return " and ".join(f"{words} {bound:.15g}" for words, bound in bounds.items() if bound is not None)


def _format_inline_code(text: str) -> Markup:
    """Escape `text` as HTML, and convert config keys in backticks to code elements."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))
