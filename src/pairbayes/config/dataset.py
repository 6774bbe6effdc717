"""`datasets.NAME`: the path of an input file and its reading options."""

import re
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from pairbayes.config.base import FilePath, Label, OneOrMore, Section
from pairbayes.core.limits import MAX_LEVELS

ReadMode = Literal["category", "number", "presence"]
DEFAULT_MISSING = ["", "NA", "N/A", "NaN", "NULL", "?"]
_UNSEPARATED_TOKENS = re.compile(r'(-?\d+|NA|"")([ ;]+(-?\d+|NA|""))+')
_INFINITE = re.compile(r"[-+]?\.?inf", re.IGNORECASE)
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}


def _check_missing_tokens(raw_value: Any) -> Any:
    """Raise if `raw_value` holds several tokens in one string, which would match no cell."""
    if raw_value in ("pairwise", "listwise", "level"):
        raise ValueError(f"expected missing-value tokens. `missing: {raw_value}` belongs under analyses.NAME")
    tokens = raw_value if isinstance(raw_value, list) else [raw_value]
    if (isinstance(raw_value, str) and "," in raw_value) or any(
        _UNSEPARATED_TOKENS.fullmatch(str(token)) for token in tokens
    ):
        raise ValueError(f'list the tokens in brackets with commas, as in ["", NA, -9]; got {raw_value!r:.60}')
    return raw_value


MissingTokens = Annotated[OneOrMore[Label], BeforeValidator(_check_missing_tokens)]


class VariableConfig(Section):
    location = "under datasets.NAME.variables.COLUMN"

    read_as: ReadMode | None = Field(
        None,
        alias="as",
        description="`category` keeps every label; `number` bins; `presence` makes blank, 0 or `no` a 0, the rest a 1.",
    )
    levels: OneOrMore[Label] | None = Field(
        None, min_length=1, description="The levels in order. Another label is an error; an empty level stays."
    )
    ordered: bool | None = Field(
        None,
        description="Whether the level order is meaningful. "
        "Default: true for numbers, bins, `levels`, value codes and ordered categoricals.",
    )
    missing: MissingTokens | None = Field(None, description="Replaces the dataset's `missing` for this column.")
    recode: dict[Label, Label] = Field({}, description="New labels for old ones, such as `{M: male}`.")
    bins: Annotated[int, Field(ge=2, le=MAX_LEVELS)] | Annotated[list[float], Field(min_length=1)] | None = Field(
        None, description="A number of quantile bins, or a rising list of edges."
    )
    split: str | None = Field(
        None, min_length=1, description="The separator of a multiple-choice column: each option becomes a 0/1 variable."
    )
    label: Label | None = Field(None, description="A description. Default: the file's variable label or annotation.")
    exact: bool | None = Field(None, description="Replaces the dataset's `exact` for this column.")

    @field_validator("bins", mode="before")
    @classmethod
    def _drop_infinite_edges(cls, raw_value: Any) -> Any:
        """Drop the infinite outer edges that R and pandas require; the outer bins are always unbounded."""
        return (
            [edge for edge in raw_value if not _INFINITE.fullmatch(str(edge))]
            if isinstance(raw_value, list)
            else raw_value
        )

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if self.levels and len(set(self.levels)) < len(self.levels):
            raise ValueError(f"`levels` must not repeat a label; got {self.levels!r:.80}")
        if isinstance(self.bins, list) and any(low >= high for low, high in pairwise(self.bins)):
            edges = ", ".join(f"{edge:.15g}" for edge in self.bins)
            raise ValueError(f"bins must be strictly increasing; got [{edges}]")
        if self.bins and (self.levels or self.split or self.read_as in ("category", "presence")):
            raise ValueError("`bins` cannot be combined with `levels`, `split`, `as: category` or `as: presence`")
        return self


class DatasetConfig(Section):
    location = "under datasets.NAME"

    path: FilePath = Field(
        min_length=1, description="The file. Its suffix selects the [format](../docs/input.md#formats)."
    )
    layout: Literal["records", "transposed", "long", "baskets", "crosstab"] | None = Field(
        None,
        description="A row is a record, a variable (`transposed`), an id and item (`long`), a record's items "
        "(`baskets`) or a table's row. Default: that of a known tool's output, else `records`.",
    )
    delimiter: str | None = Field(None, min_length=1, description="The separator of a text file. Default: recognised.")
    quotes: bool = Field(True, description='`false` reads a `"` in a text file as plain text.')
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark of numbers. Default: recognised.")
    encoding: str | None = Field(None, description="The encoding of a text file, such as `cp1252`. Default: UTF-8.")
    sheet: Label | None = Field(None, description="The sheet of a workbook.")
    skip_rows: int | None = Field(None, ge=0, description="Lines above the header. Default: a title is recognised.")
    skip_footer: int | None = Field(None, ge=0, description="Rows below the table. Default: notes are recognised.")
    header: int | None = Field(
        None, ge=0, description="Header rows; default 1. 0 names the columns V1, V2, ...; several join with ` | `."
    )
    id: Label | None = Field(
        None, description="The column of record keys (`records`, `long`) or of variable names (`transposed`)."
    )
    count: Label | None = Field(None, description="The column that says how many records each row stands for.")
    weight: Label | None = Field(None, description="The column of survey weights. Default: an SPSS file's own.")
    cluster: Label | None = Field(
        None, description="The sampling unit, household or person; nested in `design_strata`."
    )
    design_strata: Label | None = Field(None, description="The column of the survey's sampling strata.")
    filter: dict[Label, OneOrMore[Label]] | None = Field(
        None,
        description="Keep the file's rows that have one of the listed labels in each column. `{}` keeps all of a MAF.",
    )
    item: OneOrMore[Label] | None = Field(
        None, min_length=1, description="`long`, `baskets`: the columns whose labels each become a variable."
    )
    value: Label | None = Field(None, description="`long`: the column of levels. Without it each item is 0 or 1.")
    absent: Label | None = Field(
        None, description="`long` with `value`: the level of a sample that has no row, or `NA`."
    )
    samples: FilePath | None = Field(
        None, description="`long`: a file with every id, one a line, including those with no row."
    )
    names: tuple[Label, Label] | None = Field(
        None, description="`crosstab`: the names of the variables down the side and across the top."
    )
    join: OneOrMore[Label] = Field([], description="Other datasets whose variables are added, matched by `id`.")
    missing: MissingTokens | None = Field(
        None, description='The tokens that mean missing. Default: `["", NA, N/A, NaN, "NULL", "?"]`.'
    )
    exact: bool = Field(False, description="Take labels as they are: no merged spellings, no guessed missing marks.")
    exclude: OneOrMore[Label] = Field([], description="Columns of the file to leave out, by name or pattern.")
    read_as: ReadMode | None = Field(None, alias="as", description="The default `as` of every variable.")
    variables: dict[Label, VariableConfig] = Field({}, description="Settings for single columns, by name.")

    @property
    def input_paths(self) -> list[str]:
        """The raw files that reading this dataset opens. Their content is part of the cache key."""
        is_plink = self.path.lower().endswith(".bed")
        companions = [f"{self.path[:-4]}{suffix}" for suffix in (".bim", ".fam") if is_plink]
        return [path for path in (self.path, *companions, self.samples) if path]

    @field_validator("header", mode="before")
    @classmethod
    def _parse_boolean_header(cls, raw_value: Any) -> Any:
        return {"true": 1, "yes": 1, "false": 0, "no": 0}.get(str(raw_value).lower(), raw_value)

    @field_validator("delimiter")
    @classmethod
    def _parse_delimiter(cls, raw_value: str | None) -> str | None:
        delimiter = raw_value and _DELIMITER_NAMES.get(raw_value.lower(), raw_value)
        if delimiter and (len(delimiter) > 1 or not delimiter.isascii() or delimiter in '"\r\n\0'):
            raise ValueError(f"expected `tab` or one ASCII character other than a quote or newline; got {raw_value!r}")
        return delimiter

    @model_validator(mode="after")
    def _check_layout_keys(self) -> Self:
        layout = self.layout or "records"
        for key in ("item", "value", "absent", "samples"):
            is_allowed = self.layout in ("long", None) or (self.layout, key) == ("baskets", "item")
            if not is_allowed and getattr(self, key) is not None:
                raise ValueError(f"`{key}` requires `layout: long`; got `layout: {layout}`")
        if self.absent is not None and self.value is None:
            raise ValueError(f"`absent` requires `value`; got only absent={self.absent!r}")
        if self.names is not None and (layout != "crosstab" or len(set(self.names)) < 2):
            raise ValueError(f"`names` requires `layout: crosstab` and two different names; got {list(self.names)}")
        if self.count is not None and layout != "records":
            raise ValueError(f"`count` requires `layout: records`; got `layout: {layout}`")
        return self
