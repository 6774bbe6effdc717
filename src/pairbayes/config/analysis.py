"""`analyses.NAME`: selection, scoring and reporting. A change to one part reruns its stage and the later ones."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from pairbayes.config.base import FilePath, Integer, Label, OneOrMore, Section
from pairbayes.config.priors import Prior

Alternative = Literal["two-sided", "positive", "negative"]


def _check_pair_length(raw_value: Any) -> Any:
    if not isinstance(raw_value, list | tuple) or len(raw_value) != 2:
        raise ValueError(f"each pair must be a list of two names, as in `pairs: [[a, b]]`; got {raw_value!r:.60}")
    return raw_value


class Range(Section):
    min: float | None = Field(None, description="The lowest value to keep.")
    max: float | None = Field(None, description="The highest value to keep.")

    @model_validator(mode="after")
    def _check_bounds(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("a range requires `min` or `max`; got neither")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"`min` must not exceed `max`; got {self.min:g} and {self.max:g}")
        return self


class Selection(Section):
    """The settings of the `tabulate` stage."""

    targets: OneOrMore[Label] | None = Field(
        None, min_length=1, description="Only pairs with one of these variables, by name or pattern."
    )
    against: OneOrMore[Label] | None = Field(None, min_length=1, description="With `targets`: the other side.")
    pairs: list[Annotated[tuple[Label, Label], BeforeValidator(_check_pair_length)]] | None = Field(
        None, min_length=1, description="Exactly these pairs, such as `[[a, b], [a, c]]`."
    )
    where: dict[Label, Annotated[OneOrMore[Label], Field(min_length=1)] | Range] = Field(
        {}, description="Keep the records with one of the listed levels, or in a range such as `{min: 20, max: 64}`."
    )
    strata: OneOrMore[Label] = Field([], description="Test within each combination of these variables.")
    match_on: Label | None = Field(
        None, description="A numeric column, or `item_count`: test within groups of 8 neighbouring records."
    )
    tree: FilePath | None = Field(
        None, description="A Newick file whose tips are record ids: test changes on branches."
    )
    missing: Literal["pairwise", "listwise", "level"] = Field(
        "pairwise", description="Drop a record for the pair, drop it for all pairs, or make missing a level."
    )
    min_count: Integer = Field(
        1, ge=0, description="Skip variables with fewer records than this outside their commonest level."
    )

    @property
    def input_paths(self) -> list[str]:
        """The raw files that `tabulate` opens. Their content is part of the cache key."""
        return [self.tree] if self.tree else []

    @model_validator(mode="after")
    def _check_pair_keys(self) -> Self:
        if self.against and not self.targets:
            raise ValueError(f"`against` requires `targets`; got only against={self.against!r:.60}")
        if self.pairs and self.targets:
            raise ValueError("`pairs` and `targets` are mutually exclusive; got both")
        for first, second in self.pairs or ():
            if first == second:
                raise ValueError(f"`pairs` must not pair a variable with itself; got {[first, second]}")
        return self


class Scoring(Section):
    """The settings of the `score` stage."""

    prior: Prior = Field("mixture", validate_default=True, description="A mapping as below, or just its type.")
    alternative: Alternative = Field(
        "two-sided", description="`positive` is an odds ratio above 1 or, under `mixture`, a rising trend."
    )

    @model_validator(mode="after")
    def _check_alternative(self) -> Self:
        if self.alternative != "two-sided":
            self.prior.check_one_sided()
        return self


class AnalysisConfig(Scoring, Selection):
    location = "under analyses.NAME"

    dataset: Label | None = Field(None, description="The dataset's name. Optional when there is one.")
    compare: dict[Label, Prior] = Field(
        {"uniform": "uniform"},
        validate_default=True,
        description="More priors; each adds a column `lbf_<name>`.",
    )
    prior_probability: Annotated[float, Field(gt=0, lt=1)] | Literal["estimate"] = Field(
        0.5, description="The prior probability of association, or `estimate` to fit it to all the pairs."
    )
    top: Annotated[Integer, Field(ge=1)] | Literal["all"] = Field(
        1_000_000, description="The most rows in ranked.tsv and skipped.tsv, or `all`."
    )

    @model_validator(mode="after")
    def _check_comparisons(self) -> Self:
        for name, prior in self.compare.items():
            if not re.fullmatch(r"[\w.-]+", name):
                raise ValueError(f"`compare` names must contain only letters, digits, _ . and -; got {name!r}")
            if self.alternative != "two-sided":
                prior.check_one_sided()
        return self

    @property
    def selection(self) -> Selection:
        return Selection.model_construct(**{key: getattr(self, key) for key in Selection.model_fields})

    @property
    def scoring(self) -> Scoring:
        return self.get_scoring(self.prior)

    def get_scoring(self, prior: Prior) -> Scoring:
        return Scoring.model_construct(prior=prior, alternative=self.alternative)
