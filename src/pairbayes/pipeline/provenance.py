"""provenance.yaml: the config, the inputs and the versions of a report, which are enough to repeat it."""

import functools
import hashlib
import platform
import sys
from importlib import metadata
from pathlib import Path
from typing import Any

import yaml

import pairbayes
from pairbayes.config import Config, DatasetConfig
from pairbayes.config.loading import parse_config, read_yaml, validate_model
from pairbayes.config.root import Provenance, is_provenance
from pairbayes.core.errors import PairbayesError
from pairbayes.report import REPORT_FILES
from pairbayes.store.digests import Digests, compute_digest

_HEADER = "# To repeat this analysis, give this file to `pairbayes run` in the directory where it first ran.\n"
_LIBRARIES = (
    "bed-reader",
    "duckdb",
    "numba",
    "numpy",
    "pyarrow",
    "pyreadstat",
    "pysam",
    "python-calamine",
    "rdata",
    "scipy",
    "snakemake",
)


@functools.cache
def get_versions() -> dict[str, str]:
    """Return the versions of the code. An edit of the source counts as a new one, released or not."""
    package = Path(pairbayes.__file__).parent
    paths = sorted(path for path in package.rglob("*.*") if path.suffix in (".py", ".html", ".js", ".css"))
    source = b"".join(path.read_bytes() for path in paths if not path.is_relative_to(package / "bundle"))
    own = {"pairbayes": pairbayes.__version__, "source_sha256": hashlib.sha256(source).hexdigest()}
    return own | {"python": platform.python_version()} | {name: metadata.version(name) for name in _LIBRARIES}


def format_provenance(config: Config, digests: Digests) -> str:
    inputs = {path: {"sha256": digest} for path, digest in digests.items()}
    content = {"config": config.to_dict(), "inputs": inputs, "outputs": [*REPORT_FILES], "versions": get_versions()}
    return _HEADER + yaml.safe_dump(content, sort_keys=False, allow_unicode=True, width=120)


def read_provenance(path: Path) -> Provenance | None:
    """Return the content of `path`, or None if it is not a provenance.yaml."""
    try:
        content = read_yaml(path)
    except PairbayesError:
        return None
    return validate_model(Provenance, content, f"{path}: ") if is_provenance(content) else None


def resolve_config(content: Any, origin: str) -> Config:
    """Parse a config or a provenance.yaml. The latter must have the recorded inputs; other versions get a warning."""
    if not is_provenance(content):
        return parse_config(content, f"{origin}: ")
    provenance = validate_model(Provenance, content, f"{origin}: ")
    config, versions = parse_recorded_config(provenance, origin), get_versions()
    require_recorded_inputs(provenance.digests, config.cache_directory, origin)
    changes = [f"{name} {old:.12}" for name, old in provenance.versions.items() if versions.get(name, old) != old]
    if changes:
        print(
            f"{origin} was written under other versions ({', '.join(changes)}), so results may differ.", file=sys.stderr
        )
    return config


def parse_recorded_config(provenance: Provenance, origin: str | Path) -> Config:
    config = parse_config(provenance.config, f"{origin}: ")
    if provenance.versions.get("pairbayes") != "0.1.0":
        return config
    datasets = {name: _migrate_dataset(dataset) for name, dataset in config.datasets.items()}
    return config.model_copy(update={"datasets": datasets})


def _migrate_dataset(dataset: DatasetConfig) -> DatasetConfig:
    """Add the keys that 0.1.0 lacked: it kept every row of a MAF, and a sample with no row was blank."""
    if dataset.layout != "long":
        return dataset
    return dataset.model_copy(update={"filter": {}, "absent": dataset.value and ""})


def require_recorded_inputs(digests: Digests, cache_directory: Path, origin: str | Path) -> None:
    for path in (path for path, digest in digests.items() if compute_digest(path, cache_directory) != digest):
        raise PairbayesError(f"{path} has changed since {origin} was written. Restore it, or run your config again.")
