"""The FILE of `run` and `check`: a config, a provenance.yaml or a data file."""

from collections.abc import Sequence
from contextlib import chdir
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from pairbayes.config import Config
from pairbayes.config.loading import parse_config, read_yaml
from pairbayes.config.root import derive_dataset_name
from pairbayes.core.errors import PairbayesError
from pairbayes.pipeline.provenance import resolve_config
from pairbayes.pipeline.publishing import find_other_input
from pairbayes.store.digests import require_file


def load_source(source: str, overrides: Sequence[str] = (), directory: Path = Path()) -> Config:
    """Return the config of `source` with the KEY=VALUE `overrides` applied. Its paths start at `directory`."""
    require_file(source)
    is_config = Path(source).suffix.lower() in (".yaml", ".yml", ".json")
    content, path = read_yaml(source) if is_config else None, source if directory == Path() else Path(source).absolute()
    directory.mkdir(parents=True, exist_ok=True)
    with chdir(directory):
        if is_config:
            return _apply_overrides(resolve_config(content, source), overrides)
        for number in count(1):  # Another file of the same name keeps its report.
            name = derive_dataset_name(source) + f"_{number}" * (number > 1)
            config = _apply_overrides(parse_config({"datasets": {name: {"path": path}}}), overrides)
            if config.analyses or not find_other_input(config.select_analysis(name)):
                break
    return config


def _apply_overrides(config: Config, overrides: Sequence[str]) -> Config:
    """As with Snakemake's `--config`, a value in braces is merged into what the config has."""
    content = config.to_dict()
    for key, _, value in (override.partition("=") for override in overrides):
        try:
            content = _merge_values(content, {key: yaml.load(value, yaml.BaseLoader) if value[:1] == "{" else value})
        except yaml.YAMLError:
            raise PairbayesError(f"--config: {value} is not YAML. Write it as {{NAME: {{KEY: VALUE}}}}.") from None
    return parse_config(content, "--config: ")


def _merge_values(base: Any, change: Any) -> Any:
    if isinstance(base, dict) and isinstance(change, dict):
        return base | {key: _merge_values(base.get(key), value) for key, value in change.items()}
    return change
