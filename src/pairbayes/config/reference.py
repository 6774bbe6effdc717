"""Generate the JSON schema and the key reference from the model: `python -m pairbayes.config.reference`."""

import json
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel

from pairbayes.config import (
    AnalysisConfig,
    CentredPrior,
    Config,
    DatasetConfig,
    ExplicitPrior,
    MixturePrior,
    UniformPrior,
    VariableConfig,
)

_SECTIONS: dict[str, type[BaseModel]] = {
    "Top level": Config,
    "`datasets.NAME`": DatasetConfig,
    "`datasets.NAME.variables.COLUMN`": VariableConfig,
    "`analyses.NAME`": AnalysisConfig,
    "`prior: {type: mixture}`": MixturePrior,
    "`prior: {type: centred}`": CentredPrior,
    "`prior: {type: uniform}`": UniformPrior,
    "`prior: {type: explicit}`": ExplicitPrior,
}
_INTRODUCTION = """\
<!-- Generated from the config model by `python -m pairbayes.config.reference`. -->
# Config reference

Only `datasets.NAME.path` is required. Relative paths start at the working directory. Unknown and repeated keys are
errors. Labels mean what was typed: `levels: [yes, no, 010]` are three strings. A list of one may drop its brackets.
A pattern uses `*`, `?` and `[...]`. [Reading data](../docs/input.md) and [the model](../docs/model.md) say more.

`config.yaml` in this directory runs the example, `election-1996.csv`: 944 respondents of the 1996
[American National Election Study](https://electionstudies.org/), in the public domain. It is the `anes96` extract of
statsmodels, with labels in place of codes and income in five bands.
"""


def render_schema() -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **Config.model_json_schema()}
    header = "# Generated from the config model by `python -m pairbayes.config.reference`.\n"
    return header + yaml.safe_dump(schema, sort_keys=False, allow_unicode=True, width=120)


def render_reference() -> str:
    lines = [_INTRODUCTION]
    for title, model in _SECTIONS.items():
        lines += [f"## {title}", "", "| Key | Default | Meaning |", "|---|---|---|"]
        schema = model.model_json_schema()
        for key, field in schema["properties"].items():
            default = "required" if key in schema.get("required", ()) else _format_default(field.get("default"))
            description = (field["description"] + _format_choices(field)).replace("|", r"\|")
            lines.append(f"| `{key}` | {default} | {description} |")
        lines.append("")
    return "\n".join(lines)


def _format_default(value: Any) -> str:
    return "" if value in (None, [], {}) else f"`{json.dumps(value)}`".replace('"', "")


def _format_choices(field: dict[str, Any]) -> str:
    choices = [f"`{choice}`" for variant in field.get("anyOf", [field]) for choice in variant.get("enum", ())]
    return f" One of {', '.join(choices)}." if choices else ""


GENERATED = {"config/README.md": render_reference, "workflow/schemas/config.schema.yaml": render_schema}

if __name__ == "__main__":
    for name, render in GENERATED.items():
        Path(name).write_text(render(), encoding="utf-8")
