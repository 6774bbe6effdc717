"""The wording of a comparison of two percentages."""

import re
from typing import NamedTuple

from pairbayes.core.text import sanitize_text
from pairbayes.findings.levels import Kind, get_kind
from pairbayes.tabulate.plan import TilePlan

_MAX_LABEL_LENGTH = 80
_MAX_LISTED_LEVELS = 3
_MAX_DECIMALS = 4
_EXPOSURE_TEMPLATES = {
    Kind.CATEGORY: "{name} {levels}",
    Kind.PRESENCE: "With {name}",
    Kind.OPTION: "{name} selected",
    Kind.CHANGE: "Branches that {verb} {name}",
}
_OUTCOME_TEMPLATES = {
    Kind.CATEGORY: "are {name} {levels}",
    Kind.PRESENCE: "have {name}",
    Kind.OPTION: "selected {name}",
    Kind.CHANGE: "{verb} {name}",
}
_CHANGE_VERBS = {"gain": "gain", "loss": "lose"}
_BIN_PATTERN = re.compile(r"\((?P<low>[^,]+), ?[^,]+\]")


class Condition(NamedTuple):
    """One level of a variable, or all its levels from one upwards."""

    variable: int
    codes: range


def format_sentence(plan: TilePlan, outcome: Condition, exposure: Condition, shares: tuple[float, float] | None) -> str:
    """Return a sentence on the `shares` of `outcome` with and without `exposure`, which are None if undefined."""
    variables = exposure.variable, outcome.variable
    first_name, second_name = (_format_name(plan, variable) for variable in variables)
    if shares is None:
        return f"{first_name} and {second_name} never vary among the same records"
    exposed, unexposed = _format_percentages(shares)
    if all(get_kind(plan, variable) is Kind.PRESENCE for variable in variables):
        relation = "co-occur" if shares[0] >= shares[1] else "tend to exclude each other"
        comparison = f"{exposed} with the first have the second, against {unexposed} without it"
        return f"{first_name} and {second_name} {relation}: {comparison}"
    subject = _format_condition(plan, exposure, _EXPOSURE_TEMPLATES)
    return f"{subject}: {exposed} {_format_condition(plan, outcome, _OUTCOME_TEMPLATES)}, against {unexposed}"


def _format_name(plan: TilePlan, index: int) -> str:
    note = plan.notes_by_name.get(name := plan.names[index])
    return f"{name} ({sanitize_text(note.label, _MAX_LABEL_LENGTH)})" if note and note.label not in ("", name) else name


def _format_condition(plan: TilePlan, condition: Condition, templates: dict[Kind, str]) -> str:
    levels = [plan.levels[condition.variable][code] for code in condition.codes]
    return templates[get_kind(plan, condition.variable)].format(
        name=_format_name(plan, condition.variable),
        levels=_format_levels(levels),
        verb=_CHANGE_VERBS.get(levels[0], "keep"),
    )


def _format_levels(levels: list[str]) -> str:
    """Format one level or an upper range of `levels` as a comparison, such as "= Y", "> 40" or "= 2 to 5"."""
    first, last = levels[0], levels[-1]
    if len(levels) == 1:
        return first if first.startswith(("≤ ", "≥ ", "< ", "> ")) else f"= {first}"
    if match := _BIN_PATTERN.fullmatch(first):
        return f"> {match['low']}"
    return f"= {', '.join(levels[:-1])} or {last}" if len(levels) <= _MAX_LISTED_LEVELS else f"= {first} to {last}"


def _format_percentages(shares: tuple[float, float]) -> list[str]:
    """Format `shares` with the fewest decimals at which they differ from each other, and from 0% and 100%."""
    percentages = [round(100 * float(share), 2 * _MAX_DECIMALS) + 0.0 for share in shares]

    def format_percentage(value: float) -> str:
        others = {0.0, 100.0, *percentages} - {value}
        distinct = (n for n in range(_MAX_DECIMALS) if all(round(value, n) != round(other, n) for other in others))
        return f"{round(value, next(distinct, _MAX_DECIMALS)):g}%"

    return [*map(format_percentage, percentages)]
