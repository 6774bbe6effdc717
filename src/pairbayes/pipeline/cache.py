"""The cache directory: keeping it private, locking it for a run, and cleaning it."""

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout

from pairbayes.core.errors import PairbayesError
from pairbayes.pipeline.project import Project
from pairbayes.pipeline.publishing import has_intact_report
from pairbayes.pipeline.stages import STAGES
from pairbayes.store.container import DRAFT_SUFFIX_PATTERN, read_trailer
from pairbayes.store.digests import compute_key

_KEY = re.compile("[0-9a-f]{16,32}")
_JOB_FILE = re.compile(rf"\d+\.(bin|log|benchmark\.tsv)(?P<draft>{DRAFT_SUFFIX_PATTERN})?")


@contextmanager
def lock_output_directory(projects: Sequence[Project]) -> Iterator[None]:
    """Lock the `output_dir` of `projects`, which share a cache, and clean that cache on entry and on exit."""
    cache = projects[0].cache_directory
    if not cache.exists():
        cache.mkdir(0o700, parents=True, exist_ok=True)
        (cache / ".gitignore").write_text("*\n")
    for name in (*STAGES, "digests", "locks"):  # The cache holds every record, so only its owner may read it.
        (cache / name).mkdir(0o700, exist_ok=True)
    directories = {project.config.output_directory.resolve() for project in projects}
    locks = [_make_lock(cache / "locks" / f"{compute_key(str(path))}.lock", blocking=False) for path in directories]
    mutex = _make_lock(cache / "locks" / "mutex")  # No run starts while another one cleans.
    try:
        with mutex:
            for directory, lock in zip(directories, locks, strict=True):
                try:
                    lock.acquire()
                except Timeout:
                    raise PairbayesError(
                        f"another run is in progress in {directory}. Wait, or set `output_dir`."
                    ) from None
                # The cache of 0.1.0 exposed the records here. One with `locks` is current, and may be another config's.
                if not (directory / ".pairbayes" / "locks").exists():
                    _remove_job_files(directory / ".pairbayes", set())
            clean_cache(projects, locks)
        yield
    finally:
        with suppress(OSError), mutex:
            clean_cache(projects, locks)
        for lock in locks:
            lock.release()


def clean_cache(projects: Sequence[Project], own_locks: Sequence[BaseFileLock] = ()) -> None:
    """Remove what neither a published report nor `projects` need, unless another run is using the cache."""
    cache, held = projects[0].cache_directory, {Path(lock.lock_file).name for lock in own_locks if lock.is_locked}
    with suppress(Timeout):
        for path in (path for path in cache.glob("locks/*.lock") if path.name not in held):
            with _make_lock(path, blocking=False):
                pass
        keys = {key for project in projects for job in project.jobs.values() for key in job.lineage}
        for path in cache.glob("publish/*/0.bin"):
            if has_intact_report(path, ["provenance.yaml"]) and (manifest := read_trailer(path)):
                keys.update(manifest["lineage"])
        _remove_job_files(cache, keys)


def _make_lock(path: Path, blocking: bool = True) -> BaseFileLock:
    """Where the file system has no locks, a lock is a file that names the process that holds it."""
    try:
        with FileLock(path.with_name("probe")):
            return FileLock(path, blocking=blocking)
    except OSError:
        return SoftFileLock(path, blocking=blocking)


def _remove_job_files(cache: Path, kept_keys: set[str]) -> None:
    """Remove by exact name and follow no link, so that a file of the user stays."""
    directories = (path for stage in STAGES for path in cache.glob(f"{stage}/*/"))
    for directory in (path for path in directories if _KEY.fullmatch(path.name) and not path.is_symlink()):
        is_kept = directory.name in kept_keys
        staged_name = (read_trailer(directory / "0.bin") or {}).get("directory") if is_kept else None
        for path in directory.iterdir():
            match = _JOB_FILE.fullmatch(path.name)
            if match and (not is_kept or (match["draft"] and path.name != staged_name)):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        if not is_kept and not any(directory.iterdir()):
            directory.rmdir()
