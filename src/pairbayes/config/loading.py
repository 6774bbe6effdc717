"""Parsing and validation of a config, with a one-line message for the first error."""

import re
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from pairbayes.config.root import Config
from pairbayes.core.errors import PairbayesError

_NO_BREAK_SPACE = re.compile(r"^ *(?:-|\w+:)?\u00a0", re.MULTILINE)
_CURLY_QUOTED = re.compile("[“”„‘’].*[“”‘’]")
_QUOTING_HINT = "put text that holds any of , : # * ? [ { | > or \\ in single quotes"
_EXAMPLES = {
    "datasets": "NAME: {path: data.csv}",
    "analyses": "NAME: {targets: [COLUMN]}",
    "variables": "COLUMN: {as: category}",
    "recode": "OLD: NEW",
    "where": "COLUMN: [LEVEL]",
    "compare": "NAME: uniform",
}
# The expected value for each pydantic error type. The fields come from the error's `ctx`.
_EXPECTED_VALUES = {
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), "an integer"),
    **dict.fromkeys(("float_type", "float_parsing"), "a number"),
    **dict.fromkeys(("bool_type", "bool_parsing"), "true or false"),
    **dict.fromkeys(("list_type", "tuple_type"), "a list"),
    "finite_number": "a finite number",
    "greater_than": "greater than {gt:g}",
    "greater_than_equal": "at least {ge:g}",
    "less_than": "less than {lt:g}",
    "less_than_equal": "at most {le:g}",
    "literal_error": "{expected}",
    "too_short": "a length of at least {min_length}",
    "too_long": "a length of at most {max_length}",
}


class _ScalarSyntaxError(yaml.MarkedYAMLError):
    """A YAML error whose `problem` already includes the fix."""


class _StringScalarLoader(yaml.SafeLoader):
    """Loads every scalar as a string, so that `yes`, `010` and `12:30` stay labels. The model parses numbers."""

    yaml_implicit_resolvers = {"<": yaml.SafeLoader.yaml_implicit_resolvers["<"]}  # noqa: RUF012

    def __init__(self, stream: bytes) -> None:
        super().__init__(stream)
        if match := _NO_BREAK_SPACE.search(self.buffer):
            self.forward(match.end() - 1)
            raise _ScalarSyntaxError(
                problem="a no-break space (U+00A0). Replace it with a space", problem_mark=self.get_mark()
            )

    def construct_scalar(self, node: yaml.ScalarNode | yaml.MappingNode) -> str:
        if isinstance(node, yaml.ScalarNode) and not node.style and _CURLY_QUOTED.fullmatch(node.value):
            raise _ScalarSyntaxError(
                problem=f'{node.value} has curly quotes. Use straight quotes (")', problem_mark=node.start_mark
            )
        return super().construct_scalar(node)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen_keys = set()
        for key, value in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen_keys:
                    raise _ScalarSyntaxError(
                        problem=f"the key {key.value!r} is repeated. Keep one", problem_mark=key.start_mark
                    )
                seen_keys.add(key.value)
            if isinstance(value, yaml.ScalarNode) and not value.style and value.value in ("", "~", "null"):
                value.tag = "tag:yaml.org,2002:null"
        return super().construct_mapping(node, deep)


def read_yaml(path: str | Path) -> Any:
    """Return the content of the YAML file `path`, with scalars as strings."""
    try:
        return yaml.load(Path(path).read_bytes(), _StringScalarLoader)
    except OSError as error:
        raise PairbayesError(f"{path}: {error.strerror}. Check the path.") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = "" if isinstance(error, _ScalarSyntaxError) else f" Indent with spaces, and {_QUOTING_HINT}."
        raise PairbayesError(f"{path}{line}: {error.problem}.{hint}") from None
    except yaml.YAMLError:
        raise PairbayesError(f"{path} is not text in the UTF-8 encoding. Save it as UTF-8.") from None


def parse_config(content: Any, origin: str = "") -> Config:
    """Return the config in `content`, or in its section `pairbayes`. `origin` starts any error message."""
    has_section = isinstance(content, Mapping) and "pairbayes" in content
    return validate_model(Config, content["pairbayes"] if has_section else content, origin)


def validate_model[Model: BaseModel](model: type[Model], raw_value: Any, origin: str = "") -> Model:
    """Return `raw_value` as an instance of `model`. `origin` starts any error message."""
    try:
        return model.model_validate(raw_value)
    except ValidationError as error:
        raise PairbayesError(origin + _format_errors(error.errors(), raw_value)) from None


def _format_errors(errors: list[ErrorDetails], raw_value: Any) -> str:
    """Return a message for the first invalid value. A union fails once per member, so use the most specific error."""
    keys = [_get_key_path(error, raw_value) for error in errors]
    related = [(key, error) for key, error in zip(keys, errors, strict=True) if key[: len(keys[0])] == keys[0]]
    key, error = max(related, key=lambda item: (len(item[0]), not item[1]["type"].endswith(("_type", "_parsing"))))
    if error["type"] == "missing":
        problem = "is required"
    elif error["type"] == "value_error":
        problem = str(error["ctx"]["error"])
    elif error["type"] in ("model_type", "dict_type"):
        problem = f"expected `key: value` lines; got {error['input']!r:.60}"
        if parent := next((name for name in reversed(key[-2:]) if name in _EXAMPLES), None):
            problem += f". Under `{parent}`, write `{_EXAMPLES[parent]}`"
    elif error["type"] in ("string_type", "string_too_short"):
        problem = f"expected a string; got {error['input'] or 'nothing'!s:.60}. In YAML, {_QUOTING_HINT}"
    elif error["type"] in _EXPECTED_VALUES:
        expected = dict.fromkeys(
            _EXPECTED_VALUES[other["type"]].format_map(other.get("ctx", {}))
            for other_key, other in related
            if other_key == key and other["type"] in _EXPECTED_VALUES
        )
        problem = f"expected {' or '.join(expected)}; got {error['input']!r:.60}"
    else:
        problem = f"{error['msg']}; got {error['input']!r:.60}"
    return f"{'.'.join(key)}{': ' * bool(key)}{problem}{'.' * (problem[-1] not in '.?')}"


def _get_key_path(error: ErrorDetails, raw_value: Any) -> list[str]:
    """Return the keys that lead to `error` in `raw_value`, without pydantic's names for union members."""
    location = list(error["loc"])
    missing_keys = [str(location.pop())] if error["type"] == "missing" else []
    keys = []
    for part in location:
        in_list = isinstance(raw_value, list) and isinstance(part, int) and part < len(raw_value)
        if in_list or (isinstance(raw_value, dict) and part in raw_value):
            raw_value = raw_value[part]
            keys.append(str(part))
    return keys + missing_keys
