"""The summary printed after a run: how the columns were read, the direct findings and the report paths."""

import csv
import re
import shutil
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from pairbayes.core.limits import MAX_FINDINGS
from pairbayes.core.text import format_count, format_table, format_truncated_list, sanitize_text

type _Row = dict[str, str]

_MAX_PAIRS = 10
_MAX_DECISIONS = 8
_MAX_NAMES_PER_DECISION = 3
_MAX_FINDING_LINES = 16
_MAX_NAME_LENGTH = 72
_MAX_SENTENCE_LENGTH = 400
_RELATION_COUNTS = {
    "direct": "direct",
    "indirect": "indirect",
    "recode": "from recodes",
    "nonresponse": "from non-answers",
}


def print_run_summary(directory: Path) -> None:
    """Print a summary of the report in `directory`."""
    summary = {row["key"]: row["value"] for row in _read_tsv_rows(directory / "summary.tsv")}
    counts = {key: int(value) for key, value in summary.items() if value.isdecimal()}
    variables, findings = (list(_read_tsv_rows(directory / name)) for name in ("variables.tsv", "findings.tsv"))
    sizes = (format_count(counts[f"{noun}s"], noun) for noun in ("record", "variable", "pair"))
    print(f"{directory.name}: {', '.join(sizes)}")
    notes = (value for key, value in summary.items() if key.startswith("note_"))
    for line in (*_format_column_decisions(variables), *notes):
        print(f"  {sanitize_text(line, 400)}")
    if counts["skipped"]:
        print(f"  {format_count(counts['skipped'], 'pair')} could not be scored; skipped.tsv says why.")
    if counts["cut_by_top"]:
        print(f"  ranked.tsv lists the top {counts['reported']:,} of {counts['scored']:,} scored pairs; see `top`.")
    if counts["scored"]:
        print(
            f"  {counts['associated']:,} associated (BF ≥ 3), {counts['independent']:,} independent (BF ≤ 1/3), "
            f"{counts['inconclusive']:,} inconclusive; {counts['discoveries']:,} with q ≤ 0.05"
        )
        print(f"\n{_format_finding_counts(findings)}")
        print("\n".join(_format_direct_findings(findings)) or _format_top_pairs(directory))
    else:
        print("  No pair was scored; variables.tsv and skipped.tsv say why.")
    print(f"\nReports: {directory / ('findings.tsv' if findings else 'ranked.tsv')} and {directory / 'report.html'}")


def _read_tsv_rows(path: Path) -> Iterator[_Row]:
    csv.field_size_limit(1 << 30)
    with path.open(encoding="utf-8", newline="") as file:
        yield from csv.DictReader(file, delimiter="\t")


def _get_terminal_width() -> int:
    return max(shutil.get_terminal_size((120, 24)).columns, 40)


def _format_names(names: list[str]) -> str:
    return format_truncated_list((sanitize_text(name, 28) for name in names), _MAX_NAMES_PER_DECISION)


def _format_column_decisions(variables: list[_Row]) -> Iterator[str]:
    """Yield one line for each skip reason, for each `read_as` value other than "category", and for the duplicates."""
    names_by_decision = defaultdict(list)
    for row in variables:
        if row["status"] == "skipped":
            names_by_decision[f"skipped, {row['reason']}"].append(row["variable"])
        elif row["read_as"] != "category":
            names_by_decision[f"read as {row['read_as']}"].append(row["variable"])
    for decision, names in islice(names_by_decision.items(), _MAX_DECISIONS):
        yield f"{decision}: {_format_names(names)}"
    if len(names_by_decision) > _MAX_DECISIONS:
        yield "variables.tsv has the other decisions."
    if copies := [row["variable"] for row in variables if row["duplicate_of"] != "NA"]:
        yield f"copy of an earlier variable, see `duplicate_of`: {_format_names(copies)}"


def _format_finding_counts(findings: list[_Row]) -> str:
    if not findings:
        return "No findings. The top pairs:"
    counts = Counter(row["relation"] for row in findings)
    parts = ", ".join(f"{counts[relation]:,} {text}" for relation, text in _RELATION_COUNTS.items() if counts[relation])
    scope = f" among the strongest {MAX_FINDINGS:,} discoveries" if len(findings) == MAX_FINDINGS else ""
    return f"Findings{scope}: {parts}. " + ("The strongest direct ones:" if counts["direct"] else "The top pairs:")


def _format_direct_findings(findings: list[_Row]) -> Iterator[str]:
    """Yield the first direct `findings` as numbered, wrapped sentences, until they fill _MAX_FINDING_LINES."""
    line_count, rows = 0, (row for row in findings if row["relation"] == "direct")
    for number, row in enumerate(islice(rows, _MAX_PAIRS), 1):
        names = sorted((row["variable_a"], row["variable_b"]), key=len, reverse=True)
        name_pattern = "|".join(map(re.escape, names))
        text = re.sub(name_pattern, lambda match: _shorten_name(match[0]), row["description"])
        details = [f"q = {q_value:.2g}" if (q_value := float(row["q_value"])) >= 0.001 else "q < 0.001"]
        for side in "ab":
            if copy_count := int(row[f"copies_{side}"]):
                name = sanitize_text(row[f"variable_{side}"], 28)
                details.append(f"{name} has {copy_count:,} {'copy' if copy_count == 1 else 'copies'}")
        text = f"{sanitize_text(text, _MAX_SENTENCE_LENGTH)} [{'; '.join(details)}]"
        lines = textwrap.wrap(text, _get_terminal_width(), initial_indent=f"{number:4}. ", subsequent_indent=" " * 6)
        if (line_count := line_count + len(lines)) > _MAX_FINDING_LINES and number > 1:
            return
        yield from lines


def _shorten_name(name: str) -> str:
    """Truncate a long `name`. In the form "question - option", only the question is truncated."""
    question, separator, option = name.rpartition(" - ")
    if separator and len(name) > _MAX_NAME_LENGTH:
        name = textwrap.shorten(question, _MAX_NAME_LENGTH // 2, placeholder="…") + separator + option
    return sanitize_text(name, _MAX_NAME_LENGTH)


def _format_top_pairs(directory: Path) -> str:
    max_name_length = max(24, (_get_terminal_width() - 44) // 2)
    rows = [["rank", "variable_a", "variable_b", "n", "lbf", "q_value"]]
    for row in islice(_read_tsv_rows(directory / "ranked.tsv"), _MAX_PAIRS):
        names = (sanitize_text(row[column], max_name_length) for column in ("variable_a", "variable_b"))
        rows.append([row["rank"], *names, row["n"], f"{float(row['lbf']):.1f}", f"{float(row['q_value']):.2g}"])
    return format_table(rows, left_aligned_columns=(1, 2))
