"""The SHA-256 of each raw file, remembered in the cache so that an unchanged file is not read again."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pairbayes.core.errors import PairbayesError, format_suggestion
from pairbayes.store.container import read_trailer, write_trailer

type Digests = dict[str, str]  # By path.

KEY_LENGTH = 16
UNKNOWN_DIGEST = ""
_known_digests: dict[tuple[str | int, ...], str] = {}  # By signature.


class InputChangedError(PairbayesError):
    def __init__(self, path: str) -> None:
        super().__init__(f"{path} changed during the run. Run again once it is saved.")


def compute_key(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:KEY_LENGTH]


def require_file(path: str) -> None:
    """Raise unless `path` is a regular file, which can be read twice."""
    file = Path(path)
    if "://" in path and not file.exists():
        raise PairbayesError(f"{path} is a URL, and `path` takes a local file. Download it, or fetch it in a rule.")
    if not file.exists() and file.suffix in (".bim", ".fam"):
        raise PairbayesError(f"{path}: no such file. A plink .bed file needs it. Name a UCSC BED file .tsv instead.")
    if not file.exists():
        suggestion = format_suggestion(file.name, [other.name for other in file.parent.glob(f"*{file.suffix}")])
        raise PairbayesError(f"{path}: no such file. {suggestion or 'Relative paths start at the working directory.'}")
    if not file.is_file():
        raise PairbayesError(f"{path} is {'a directory' if file.is_dir() else 'not a regular file'}. Give a file.")


def compute_digest(path: str, cache_directory: Path) -> str:
    signature = _read_signature(path)
    memo_path = cache_directory / "digests" / compute_key(signature[0])
    if (memo := read_trailer(memo_path)) and memo["signature"] == list(signature):
        return memo["digest"]
    if signature not in _known_digests:
        with Path(path).open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        if _read_signature(path) != signature:
            raise InputChangedError(path)
        _known_digests[signature] = digest
    with suppress(OSError):  # There is no cache before the first job, and the memo only saves time.
        write_trailer(memo_path, signature=signature, digest=_known_digests[signature])
    return _known_digests[signature]


def find_changed_inputs(digests: Digests, cache_directory: Path) -> list[str]:
    """Return the paths whose content no longer has its digest. A file that is gone may be Snakemake's `temp()`."""
    existing = filter(lambda path: Path(path).is_file(), digests)
    return [path for path in existing if compute_digest(path, cache_directory) != digests[path]]


@contextmanager
def verify_inputs(expected: Digests, cache_directory: Path) -> Iterator[Digests]:
    """Yield the digests of the files that the block reads. Raise if one is not as `expected`, or changes meanwhile."""
    signatures = {path: _read_signature(path) for path in expected}
    digests = {path: compute_digest(path, cache_directory) for path in expected}
    try:
        yield digests
    finally:  # An edit also explains a failed read.
        for path, signature in signatures.items():
            if _read_signature(path) != signature or expected[path] not in (digests[path], UNKNOWN_DIGEST):
                raise InputChangedError(path)


def _read_signature(path: str) -> tuple[str | int, ...]:
    """Any write changes it: a program can restore the size and the mtime, but not the ctime."""
    require_file(path)
    status = Path(path).stat()
    return str(Path(path).resolve()), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
