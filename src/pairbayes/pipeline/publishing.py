"""A report is written in the cache, and moved into `output_dir` once it is whole.

The `report` and `publish` stages each output a manifest: the directory of the report and a fingerprint of each file.
"""

import hashlib
import os
import shutil
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pairbayes.config import Config
from pairbayes.core.errors import PairbayesError
from pairbayes.pipeline.provenance import read_provenance
from pairbayes.report import REPORT_FILES
from pairbayes.store.container import DamagedCacheError, make_draft_path, read_trailer, write_trailer
from pairbayes.store.digests import Digests, InputChangedError, find_changed_inputs

_FINGERPRINT_BYTES = 1 << 20  # ranked.tsv may be too long to read on every run.


@contextmanager
def stage_report(manifest_path: Path, inputs: Digests) -> Iterator[Path]:
    """Yield a directory to write a report in. Its name is unique, so a job of a killed run cannot write there."""
    (directory := make_draft_path(manifest_path)).mkdir(parents=True)
    try:
        yield directory
        write_trailer(manifest_path, inputs=inputs, directory=directory.name, fingerprints=_fingerprint(directory))
    except BaseException:
        shutil.rmtree(directory, ignore_errors=True)
        raise


def publish_report(config: Config, staged_path: Path, manifest_path: Path, lineage: list[str]) -> None:
    """Replace the report of the one analysis of `config` with that of the manifest at `staged_path`."""
    staged, directory = read_trailer(staged_path), config.report_directory
    if staged is None:
        raise DamagedCacheError(staged_path)
    for path in find_changed_inputs(staged["inputs"], config.cache_directory):
        raise InputChangedError(path)
    relative_path = os.path.relpath(directory.resolve(), manifest_path.parent.resolve())
    write_trailer(manifest_path, **staged | {"directory": relative_path, "lineage": lineage})
    if has_intact_report(staged_path):
        require_replaceable(config)
        if other_input := find_other_input(config):
            print(f"{directory} held the report of {other_input}, which this run replaces.", file=sys.stderr)
        _replace_files(staged_path.with_name(staged["directory"]), directory.resolve())
    elif not has_intact_report(manifest_path):
        raise DamagedCacheError(staged_path)


def _replace_files(source: Path, directory: Path) -> None:
    """All the old files leave before a new one arrives, so not even SIGKILL mixes two reports.

    `directory` must be resolved: a symlink may point to another file system, which a rename cannot cross.
    """
    directory.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(transit := directory.with_name(f".{directory.name}.part"), ignore_errors=True)
    deferred: list[int] = []
    handlers = {}
    try:
        transit.mkdir()
        for name in REPORT_FILES:
            shutil.move(source / name, transit)  # It copies if the cache is on another file system.
        source.rmdir()
        for number in (signal.SIGINT, signal.SIGTERM):
            handlers[number] = signal.signal(number, lambda number, _: deferred.append(number))
        for name in filter(lambda name: (directory / name).is_file(), REPORT_FILES):
            (directory / name).rename(transit / f"earlier.{name}")
        for name in reversed(REPORT_FILES):
            (transit / name).rename(directory / name).touch()  # Snakemake wants it no older than the manifest.
    finally:
        shutil.rmtree(transit, ignore_errors=True)
        for number, handler in handlers.items():
            signal.signal(number, handler)
    for received in deferred:
        signal.raise_signal(received)


def has_intact_report(manifest_path: Path, names: Sequence[str] = REPORT_FILES) -> bool:
    """Return whether the files `names` of the manifest's report are as it recorded them."""
    if (manifest := read_trailer(manifest_path)) is None:
        return False
    fingerprints = _fingerprint(manifest_path.parent / manifest["directory"], names)
    return len(fingerprints) == len(names) and fingerprints.items() <= manifest["fingerprints"].items()


def require_replaceable(config: Config) -> None:
    """Raise if the report of the one analysis of `config` would replace a file that pairbayes did not write."""
    directory, provenance = config.report_directory, read_provenance(config.report_directory / "provenance.yaml")
    paths = [directory / name for name in REPORT_FILES if os.path.lexists(directory / name)]
    for path in {path.resolve() for path in paths} & {Path(path).resolve() for path in config.input_paths}:
        raise PairbayesError(f"the report would replace its own input, {path}. Rename the analysis.")
    foreign = [path for path in paths if not (path.is_file() and provenance and path.name in provenance.outputs)]
    for manifest in filter(None, map(read_trailer, config.cache_directory.glob("publish/*/0.bin") if foreign else ())):
        unchanged = dict(_fingerprint(directory).items() & manifest["fingerprints"].items())
        foreign = [path for path in foreign if path.name not in unchanged]
    for path in [directory] if directory.is_file() else foreign:
        raise PairbayesError(
            f"{path} would be replaced by a report, and pairbayes did not write it. Move it, or set `output_dir`."
        )


def find_other_input(config: Config) -> str | None:
    """Return the main input of the report that the one analysis of `config` would replace, if it is another file."""
    provenance = read_provenance(config.report_directory / "provenance.yaml")
    path = next(iter(provenance.inputs), None) if provenance else None
    return path if path and Path(path).resolve() != Path(config.input_paths[0]).resolve() else None


def _fingerprint(directory: Path, names: Sequence[str] = REPORT_FILES) -> dict[str, str]:
    fingerprints = {}
    for path in filter(Path.is_file, (directory / name for name in names)):
        with path.open("rb") as file:
            fingerprints[path.name] = (
                f"{path.stat().st_size} {hashlib.sha256(file.read(_FINGERPRINT_BYTES)).hexdigest()}"
            )
    return fingerprints
