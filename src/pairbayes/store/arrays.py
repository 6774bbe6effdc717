"""Named arrays in one file, written and read one at a time, so that memory holds only the one in use.

Arrow IPC would not serve: it has no checksums, and gives read-only buffers, which the kernels would have to copy.
"""

import json
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any
lazy from compression import zstd

import numpy as np
from numpy.typing import NDArray

from pairbayes.core.errors import PairbayesError
from pairbayes.store.container import DamagedCacheError, encode_trailer, read_trailer, write_atomically
from pairbayes.store.digests import Digests

type Entry = tuple[str, NDArray[Any]]

_MIN_COMPRESSED_BYTES = 1 << 17  # A larger array is compressed if it is mostly zeros, as sparse tables are.


def write_arrays(path: Path, entries: Iterable[Entry], inputs: Digests) -> None:
    """Write `entries`, and the digests of the raw `inputs` that they come from."""
    directory = {}
    with write_atomically(path) as draft_path, draft_path.open("wb") as file:
        for name, array in entries:
            content = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
            is_compressed = len(content) > _MIN_COMPRESSED_BYTES and bool(np.count_nonzero(content) < len(content) / 8)
            if is_compressed:
                content = np.frombuffer(zstd.compress(content.data, level=1), np.uint8)
            span = file.tell(), len(content), _compute_checksum(content)
            directory[name] = span, is_compressed, array.dtype.str, array.shape
            file.write(content.data)
        file.write(encode_trailer(inputs=inputs, arrays=directory))


def encode_json_entry(name: str, value: Any) -> Entry:
    return name, np.frombuffer(json.dumps(value).encode(), np.uint8)


class ArrayFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        if (trailer := read_trailer(path)) is None:
            raise DamagedCacheError(path)
        self.inputs: Digests = trailer["inputs"]
        self.directory: dict[str, Any] = trailer["arrays"]
        self._mappable_names: set[str] = set()  # Verified and not compressed.

    def __getitem__(self, name: str) -> NDArray[Any]:
        (offset, byte_count, checksum), is_compressed, dtype, shape = self.directory[name]
        content = np.empty(byte_count, np.uint8)
        with self.path.open("rb") as file:
            file.seek(offset)
            is_complete = file.readinto(content.data) == len(content)
        if not is_complete or _compute_checksum(content) != checksum:
            raise DamagedCacheError(self.path)
        if is_compressed:
            content = np.frombuffer(bytearray(zstd.decompress(content.data)), np.uint8)
        else:
            self._mappable_names.add(name)
        return content.view(dtype).reshape(shape)

    def take(self, name: str, indices: NDArray[np.int64]) -> NDArray[Any]:
        """Return the `indices` of the last axis of the array `name`. Once it is verified, only those are read."""
        (offset, _, _), _, dtype, shape = self.directory[name]
        is_sparse = name in self._mappable_names and len(indices) < shape[-1] / 100
        array = np.memmap(self.path, dtype, "r", offset, tuple(shape)).view(np.ndarray) if is_sparse else self[name]
        return array.take(indices, axis=-1)

    def read_json(self, name: str) -> Any:
        return json.loads(self[name].tobytes())


def require_space(directory: Path, byte_count: int, purpose: str, remedy: str) -> None:
    if byte_count > (free_bytes := shutil.disk_usage(directory).free):
        raise PairbayesError(
            f"{purpose} need {byte_count / 1e6:,.1f} MB of disk space, and {directory} has {free_bytes / 1e6:,.1f} MB. "
            f"Free some, choose another `cache_dir`, or {remedy}."
        )


def _compute_checksum(content: NDArray[np.uint8]) -> int:
    """A sum runs at the speed of memory, and detects the blocks of zeros that a crash leaves."""
    aligned_length = len(content) // 8 * 8
    return int(content[:aligned_length].view(np.uint64).sum()) + int(content[aligned_length:].sum())
