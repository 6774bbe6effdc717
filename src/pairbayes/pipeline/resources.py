"""What a job requests from a cluster. Snakemake asks again once its inputs exist. A retry doubles memory and time."""

import math
from pathlib import Path
from typing import Any

from pairbayes.pipeline.stages import Job
from pairbayes.store.container import TWO_BIT_SUFFIX, read_trailer

MAX_THREADS = 32
# By suffix: the size of a text file that takes as much memory to read, over that of the file.
_EXPANSION = {
    **dict.fromkeys((".gz", ".zip", ".parquet", ".pq", ".dta", ".xls"), 15),
    **dict.fromkeys((".bz2", ".xz", ".zst", ".sav", ".xlsx", ".xlsm", ".xlsb", ".ods"), 30),
    **dict.fromkeys((".zsav", ".rds"), 100),
    **dict.fromkeys((".bcf", ".bgz", ".sas7bdat"), 15),
    **dict.fromkeys((".bed", ".xpt"), 3),
    ".bim": 25,
}
# By stage: base megabytes, and megabytes and minutes for each megabyte of input.
_COSTS = {
    "ingest": (900, 3, 0.01),
    "tabulate": (900, 6, 0.1),
    "score": (900, 0.05, 0.02),
    "report": (1900, 0.05, 0.005),
}
_MEGABYTES_PER_THREAD, _BYTES_PER_CELL = 50, 120


def estimate_threads(job: Job) -> int:
    """The pairs grow with the square of the variables, so only the very smallest input cannot use many threads."""
    is_known = all(path.exists() for path in _list_inputs(job))
    return 2 if is_known and _measure_megabytes(job) < 0.1 else 8 if job.stage == "ingest" else MAX_THREADS


def estimate_memory_mb(job: Job, threads: int, attempt: int) -> int:
    """Each thread holds whole tables, so the largest one counts once for each."""
    base, per_megabyte, _ = _COSTS[job.stage]
    shapes = (shape for path in job.inputs.get("tabulate", ()) for *_, shape in _read_directory(path).values())
    cell_count = max((math.prod(shape[:-1]) * 2 for shape in shapes if len(shape) == 4), default=0)
    if job.stage == "report":  # The findings need the records.
        base += 2 * sum(map(_measure_bytes, job.inputs["ingest"])) // 10**6
    per_thread = _MEGABYTES_PER_THREAD + _BYTES_PER_CELL * cell_count / 1e6
    return round((base + per_megabyte * _measure_megabytes(job) + threads * per_thread) * 2 ** (attempt - 1))


def estimate_runtime_minutes(job: Job, attempt: int) -> int:
    return round((15 + _COSTS[job.stage][2] * _measure_megabytes(job)) * 2 ** (attempt - 1))


def _list_inputs(job: Job) -> list[Path]:
    return [*map(Path, job.digests), *(path for paths in job.inputs.values() for path in paths)]


def _measure_megabytes(job: Job) -> float:
    return sum(map(_measure_bytes, _list_inputs(job))) / 1e6


def _measure_bytes(path: Path) -> int:
    """Return the size of the content of `path` once it is unpacked, or 0 if it does not exist yet."""
    if not path.is_file():
        return 0
    if not (arrays := _read_directory(path)):
        return path.stat().st_size * _EXPANSION.get(path.suffix.lower(), 1)
    return sum(
        math.prod(shape) * (4 if name.endswith(TWO_BIT_SUFFIX) else int(dtype[2:]))
        for name, (*_, dtype, shape) in arrays.items()
    )


def _read_directory(path: Path) -> dict[str, Any]:
    return (read_trailer(path) or {}).get("arrays", {})
