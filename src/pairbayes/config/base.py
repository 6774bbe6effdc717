"""The base model and field types of the config sections."""

import os
import re
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, GetJsonSchemaHandler, model_validator

from pairbayes.core.errors import format_suggestion
from pairbayes.core.names import normalize_text

Item = TypeVar("Item")

# The R and pandas names of config keys.
_SYNONYMS = {
    "file": "path",
    "sep": "delimiter",
    "dec": "decimal",
    "skip": "skip_rows",
    "na": "missing",
    "na_values": "missing",
    "type": "as",
    "breaks": "bins",
    "weights": "weight",
    "psu": "cluster",
    "ids": "cluster",
}


class Section(BaseModel):
    """A mapping with a fixed set of keys. A key with a null value takes its default."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        serialize_by_alias=True,
        defer_build=True,
    )

    location: ClassVar[str] = ""  # The section's location in a config, for error messages; empty if it has several.

    @classmethod
    def get_key_names(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, raw_value: Any) -> Any:
        if raw_value is None:
            return {}
        if not isinstance(raw_value, Mapping):
            return raw_value
        valid_keys = cls.get_key_names()
        for key in raw_value:
            if key not in valid_keys:
                raise ValueError(f"unknown key {key!r}. {_suggest_key(str(key), valid_keys)}")
        return {key: value for key, value in raw_value.items() if value is not None}


def _suggest_key(key: str, valid_keys: list[str]) -> str:
    """Return a hint for the unknown `key`: its synonym, the section that has it, or the closest of `valid_keys`."""
    if _SYNONYMS.get(key) in valid_keys:
        return f"Did you mean {_SYNONYMS[key]!r}?"
    locations = [
        section.location for section in _find_subclasses(Section) if section.location and key in section.get_key_names()
    ]
    return f"It belongs {locations[0]}." if locations else format_suggestion(key, valid_keys)


def _find_subclasses(section: type[Section]) -> list[type[Section]]:
    return [subclass for child in section.__subclasses__() for subclass in (child, *_find_subclasses(child))]


def _parse_label(raw_value: Any) -> Any:
    # `read_yaml` returns strings. Numbers come from Python callers, and are formatted without a trailing ".0".
    if isinstance(raw_value, bool):
        raise ValueError(f"expected a label; got the boolean {raw_value}. Put the label in quotes, as in 'yes'")
    if isinstance(raw_value, Real):
        return str(raw_value).removesuffix(".0")
    return normalize_text(raw_value) if isinstance(raw_value, str) else raw_value


def _coerce_to_list(raw_value: Any) -> Any:
    if isinstance(raw_value, Mapping):
        return raw_value
    return list(raw_value) if isinstance(raw_value, Iterable) and not isinstance(raw_value, str) else [raw_value]


def _expand_path(raw_value: Any) -> Any:
    return os.path.expanduser(raw_value) if isinstance(raw_value, str | os.PathLike) else raw_value  # noqa: PTH111


def _parse_integer(raw_value: Any) -> Any:
    if not isinstance(raw_value, str):
        return raw_value
    if re.fullmatch(r"[1-9]\d{0,2}([.,]\d{3})+", raw_value):
        return re.sub("[.,]", "", raw_value)
    return float(raw_value) if re.fullmatch(r"\d{1,6}(\.\d+)?[eE]\+?\d", raw_value) else raw_value


class _ScalarOrListSchema:
    """Extends a list's JSON schema to accept a single item."""

    def __get_pydantic_json_schema__(self, core_schema: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        list_schema = handler(core_schema)
        return {"anyOf": [list_schema, list_schema["items"]]}


# Not `type` statements: pydantic would put each into the schema under a generated name.
Label = Annotated[str, BeforeValidator(_parse_label, json_schema_input_type=str | float | bool)]
FilePath = Annotated[str, BeforeValidator(_expand_path)]
Integer = Annotated[int, BeforeValidator(_parse_integer)]  # Accepts 1e6, 10,000 and 10.000.
OneOrMore = Annotated[list[Item], BeforeValidator(_coerce_to_list), _ScalarOrListSchema()]
