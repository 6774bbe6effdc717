"""The top level of the config, and provenance.yaml."""

import os
import re
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, Field, model_validator

from pairbayes.config.analysis import AnalysisConfig
from pairbayes.config.base import FilePath, Label, Section
from pairbayes.config.dataset import DatasetConfig
from pairbayes.core.errors import format_suggestion

# Characters that are invalid in a directory name, or that Snakemake expands as a wildcard or a path variable.
_INVALID_DIRECTORY_NAME = re.compile(r"^\.|[/\\{}<>\x00-\x1f]")


class Config(Section):
    location = "at the top, with no indent"

    output_dir: FilePath = Field("results", min_length=1, description="Each analysis writes to a subdirectory of it.")
    cache_dir: FilePath = Field(
        ".pairbayes", min_length=1, description="Intermediates, logs and benchmarks. Only their owner can read them."
    )
    shards: int = Field(1, ge=1, le=10_000, description="Jobs for counting and for scoring. It never changes a result.")
    datasets: dict[Label, DatasetConfig] = Field(min_length=1, description="The input files, by name.")
    analyses: dict[Label, AnalysisConfig] = Field(
        {}, description="The analyses, by name. Default: one for each dataset, with its name."
    )

    @model_validator(mode="after")
    def _check_references(self) -> Self:
        for key, path in {"output_dir": self.output_dir, "cache_dir": self.cache_dir}.items():
            if re.search("[{}<>]", path):
                raise ValueError(f"{key} must not contain {{ }} < or >, which Snakemake would expand; got {path!r}")
        for name in self.datasets:
            self.get_sources(name)
        for name, analysis in self.resolve_analyses().items():
            if not name or _INVALID_DIRECTORY_NAME.search(name):
                raise ValueError(f"analysis names must not start with a dot or contain / \\ {{ }} < >; got {name!r}")
            if analysis.dataset is None:
                raise ValueError(f"analyses.{name}: `dataset` is required; choose from {', '.join(self.datasets)}")
            self._check_dataset(analysis.dataset, f"analyses.{name}.dataset")
        return self

    def _check_dataset(self, name: str, key: str) -> None:
        if name not in self.datasets:
            raise ValueError(f"{key}: there is no dataset {name!r}. {format_suggestion(name, self.datasets)}")

    def resolve_analyses(self) -> dict[str, AnalysisConfig]:
        """Return every analysis by name, with `dataset` set."""
        if not self.analyses:
            return {name: AnalysisConfig(dataset=name) for name in self.datasets}
        default_dataset = next(iter(self.datasets)) if len(self.datasets) == 1 else None
        return {
            name: analysis.model_copy(update={"dataset": analysis.dataset or default_dataset})
            for name, analysis in self.analyses.items()
        }

    def get_sources(self, name: str, joined_from: tuple[str, ...] = ()) -> dict[str, DatasetConfig]:
        """Return the dataset `name`, then all datasets that it joins. `joined_from` detects cycles."""
        if name in joined_from:
            raise ValueError(f"datasets.{name}.join: the dataset joins itself. List a join on one side only")
        sources = {name: self.datasets[name]}
        for joined_name in self.datasets[name].join:
            self._check_dataset(joined_name, f"datasets.{name}.join")
            sources |= self.get_sources(joined_name, (*joined_from, name))
        return sources

    def select_analysis(self, name: str) -> Self:
        """Return the config with only the analysis `name` and its datasets."""
        analysis = self.resolve_analyses()[name]
        return self.model_copy(
            update={"datasets": self.get_sources(str(analysis.dataset)), "analyses": {name: analysis}}
        )

    @property
    def output_directory(self) -> Path:
        return _normalize_path(self.output_dir)

    @property
    def cache_directory(self) -> Path:
        return _normalize_path(self.cache_dir)

    @property
    def input_paths(self) -> list[str]:
        """The raw files that the analyses read, each once."""
        paths = []
        for analysis in self.resolve_analyses().values():
            sources = self.get_sources(str(analysis.dataset)).values()
            paths += [*(path for source in sources for path in source.input_paths), *analysis.input_paths]
        return list(dict.fromkeys(paths))

    @property
    def analysis(self) -> AnalysisConfig:
        """The one analysis of a config that `select_analysis` returned."""
        (analysis,) = self.analyses.values()
        return analysis

    @property
    def report_directory(self) -> Path:
        """The report directory of a config that `select_analysis` returned."""
        (name,) = self.analyses
        return self.output_directory / name

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)


class _RecordedInput(Section):
    sha256: str


class Provenance(BaseModel):
    """The content of a provenance.yaml."""

    config: dict[str, Any]
    inputs: dict[str, _RecordedInput]
    # Version 0.1.0 wrote these files, and did not list them.
    outputs: list[str] = ["ranked.tsv", "variables.tsv", "skipped.tsv", "summary.tsv", "report.html", "provenance.yaml"]
    versions: dict[str, str]

    @property
    def digests(self) -> dict[str, str]:
        return {path: recorded.sha256 for path, recorded in self.inputs.items()}


def is_provenance(content: Any) -> bool:
    return isinstance(content, dict) and {"config", "inputs", "versions"} <= content.keys()


def _normalize_path(text: str) -> Path:
    """Return `text` as a normalised path. Snakemake compares paths as strings, and mishandles `..`."""
    return Path(text).resolve() if ".." in Path(text).parts else Path(os.path.normpath(text))


def derive_dataset_name(path: str) -> str:
    """Return the dataset and analysis name for a data file `path` that is run without a config."""
    return _INVALID_DIRECTORY_NAME.sub("_", Path(re.sub(r"(?i)\.(gz|zip|bz2|xz|zst)$", "", path)).stem)
