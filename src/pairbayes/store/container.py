"""An intermediate file appears whole or not at all, and ends with a trailer: JSON, its length and a magic number."""

import json
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pairbayes.core.errors import PairbayesError

TWO_BIT_SUFFIX = ":2bit"  # Ends the name of an array that holds four level codes in each byte.
DRAFT_SUFFIX_PATTERN = r"\.[0-9a-f]{8}\.part"
_FOOTER = struct.Struct("<Q8s")
_MAGIC_NUMBER = b"pairbayz"


class DamagedCacheError(PairbayesError):
    """An intermediate is unreadable. Raising this removes the file, so that the next attempt rebuilds it."""

    def __init__(self, path: Path) -> None:
        path.unlink(missing_ok=True)
        super().__init__(f"the intermediate {path} was damaged and has been removed. Run again to rebuild it.")


def make_draft_path(path: Path) -> Path:
    """Return a name beside `path` that no other job has, on this host or another."""
    return path.with_name(f"{path.name}.{os.urandom(4).hex()}.part")


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which replaces `path` on success. The directory must exist."""
    draft_path = make_draft_path(path)
    try:
        yield draft_path
        draft_path.replace(path)
    finally:
        draft_path.unlink(missing_ok=True)


def encode_trailer(**content: Any) -> bytes:
    text = json.dumps(content).encode()
    return text + _FOOTER.pack(len(text), _MAGIC_NUMBER)


def write_trailer(path: Path, **content: Any) -> None:
    """Write a file that holds nothing but a trailer."""
    with write_atomically(path) as draft_path:
        draft_path.write_bytes(encode_trailer(**content))


def read_trailer(path: Path) -> dict[str, Any] | None:
    """Return the trailer of `path`, or None if the file is missing or truncated."""
    try:
        with path.open("rb") as file:
            file.seek(-_FOOTER.size, os.SEEK_END)
            length, magic_number = _FOOTER.unpack(file.read())
            file.seek(-_FOOTER.size - length, os.SEEK_END)
            return json.loads(file.read(length)) if magic_number == _MAGIC_NUMBER else None
    except OSError, ValueError:
        return None
