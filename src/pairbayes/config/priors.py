"""The config of each prior. `check_one_sided` raises ValueError if the prior does not support a one-sided test."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from pairbayes.config.base import OneOrMore, Section
from pairbayes.core.errors import format_suggestion
from pairbayes.core.limits import MAX_ONE_SIDED_PRIOR


def _check_range(value: float) -> float:
    if not 1e-100 <= value <= 1e100:
        raise ValueError(f"must be a positive number between 1e-100 and 1e100; got {value:g}")
    return value


def _check_one_sided_limit(key: str, values: Iterable[float]) -> None:
    if (largest := max(values)) > MAX_ONE_SIDED_PRIOR:
        raise ValueError(f"`{key}` must be at most {MAX_ONE_SIDED_PRIOR:,} in a one-sided test; got {largest:g}")


Hyperparameter = Annotated[float, AfterValidator(_check_range)]
Vector = Annotated[list[Hyperparameter], Field(min_length=2)]


class MixturePrior(Section):
    type: Literal["mixture"] = Field("mixture", description="`centred`, averaged with tests for trends and rare pairs.")
    concentration: OneOrMore[Hyperparameter] = Field(
        [1.0, 8.0, 64.0], min_length=1, description="The concentrations of the centred part."
    )
    trend: bool = Field(True, description="`false` ignores the order of levels.")

    def check_one_sided(self) -> None:
        _check_one_sided_limit("concentration", self.concentration)


class CentredPrior(Section):
    type: Literal["centred"] = Field(
        "centred", description="Both models expect the observed margins. Implied by `concentration` alone."
    )
    concentration: OneOrMore[Hyperparameter] = Field(
        [1.0], min_length=1, description="Larger values expect weaker association. A list averages the Bayes factors."
    )

    def check_one_sided(self) -> None:
        _check_one_sided_limit("concentration", self.concentration)


class UniformPrior(Section):
    type: Literal["uniform"] = Field("uniform", description="The Gunel–Dickey test of R's BayesFactor and JASP.")
    concentration: Hyperparameter = Field(1.0, description="The hyperparameter of every cell.")
    sampling: Literal["joint", "rows", "columns", "poisson", "hypergeometric"] = Field(
        "joint", description="What the design fixed: the total, one margin (`rows` is variable_a's), nothing, or both."
    )

    @model_validator(mode="after")
    def _check_proper(self) -> Self:
        if self.concentration <= 0.5 and self.sampling != "hypergeometric":
            raise ValueError(f"`concentration` must be above 0.5 under the uniform prior; got {self.concentration:g}")
        return self

    def check_one_sided(self) -> None:
        if self.sampling == "hypergeometric":
            raise ValueError("`sampling: hypergeometric` has no one-sided test. Use `alternative: two-sided`")
        _check_one_sided_limit("concentration", [self.concentration])


class ExplicitPrior(Section):
    type: Literal["explicit"] = Field("explicit", description="Every hyperparameter is given.")
    alpha: Hyperparameter | Vector = Field(description="Rows under independence: a number, or one for each row.")
    beta: Hyperparameter | Vector = Field(description="Columns under independence: a number, or one for each column.")
    gamma: Hyperparameter | Annotated[list[Vector], Field(min_length=2)] = Field(
        description="Cells under association: a number, or a list of rows."
    )

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        if isinstance(self.gamma, list):
            row_lengths = [len(row) for row in self.gamma]
            if len(set(row_lengths)) > 1:
                raise ValueError(f"the rows of `gamma` must have equal lengths; got {row_lengths}")
            for key, values, length in (("alpha", self.alpha, len(self.gamma)), ("beta", self.beta, row_lengths[0])):
                if isinstance(values, list) and len(values) != length:
                    raise ValueError(f"`{key}` needs {length} values to match `gamma`; got {len(values)}")
        return self

    def check_one_sided(self) -> None:
        rows = self.gamma if isinstance(self.gamma, list) else [[self.gamma] * 2] * 2
        _check_one_sided_limit("gamma", map(max, rows))
        for key, values in (("alpha", self.alpha), ("beta", self.beta), ("gamma", rows), ("gamma", rows[0])):
            if isinstance(values, list) and len(values) != 2:
                raise ValueError(f"a one-sided `alternative` requires 2×2 tables; `{key}` has {len(values)} levels")


def _expand_shorthand(raw_value: Any) -> Any:
    """Return `raw_value`, a prior's name or a mapping, as a mapping with a valid `type`."""
    if isinstance(raw_value, Section):
        return raw_value
    fields = dict(raw_value) if isinstance(raw_value, Mapping) else {"type": raw_value}
    fields.setdefault("type", "centred" if fields.keys() == {"concentration"} else "mixture")
    types = ("mixture", "centred", "uniform", "explicit")
    if fields["type"] not in types:
        raise ValueError(f"unknown prior {fields['type']!r}. {format_suggestion(str(fields['type']), types)}")
    return fields


_PriorModel = MixturePrior | CentredPrior | UniformPrior | ExplicitPrior
Prior = Annotated[
    _PriorModel,
    Field(discriminator="type"),
    BeforeValidator(_expand_shorthand, json_schema_input_type=Literal["mixture", "centred", "uniform"] | _PriorModel),
]
