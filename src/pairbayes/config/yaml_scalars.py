"""Undo Snakemake's implicit YAML typing (`yes` as True, `010` as 8), and reject its repeated keys."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pairbayes.config.loading import read_yaml
from pairbayes.core.errors import PairbayesError

type Entry = tuple[Any, Any]


def restore_scalars(config: Mapping[str, Any], config_files: Mapping[str | Path, Any]) -> Any:
    """Return `config` with the original strings in each entry that comes from one of `config_files`.

    `config_files` maps each path to its content as Snakemake parsed it. Entries are matched by value, since a module
    receives a possibly modified part of its caller's config, and `--config` and further files are merged in.
    """
    raw_entries: dict[str, list[Entry]] = defaultdict(list)
    for path, parsed in config_files.items():
        # JSON has no implicit typing, and a YTE template cannot be matched to its expansion.
        if Path(path).suffix != ".json" and "__use_yte__" not in (raw := read_yaml(path)):
            for parsed_entry, entry in _iterate_entries(parsed, raw):
                raw_entries[repr(parsed_entry)].append(entry)  # By repr, since True == 1.

    def restore_entry(key: Any, value: Any) -> Entry:
        candidates = raw_entries.get(repr((key, value)), [])
        if candidates and all(entry == candidates[0] for entry in candidates):
            return candidates[0]
        if isinstance(value, Mapping) and not candidates:
            return key, dict(restore_entry(*entry) for entry in value.items())
        if candidates:
            raise PairbayesError(
                f"config: `{candidates[0][0]}` is typed in several ways that Snakemake parses as {value!r:.60}. "
                "Put its labels in quotes."
            )
        return key, value

    return restore_entry(None, dict(config))[1]


def _iterate_entries(parsed: Any, raw: Any, keys: Entry = (None, None)) -> Iterator[tuple[Entry, Entry]]:
    """Yield each entry as (`parsed`, `raw`). A mapping is also yielded without its key, as a module receives it."""
    yield (keys[0], parsed), (keys[1], raw)
    if isinstance(parsed, Mapping) and isinstance(raw, Mapping):
        yield (None, parsed), (None, raw)
        if len(parsed) == len(raw):
            for child_keys in zip(parsed, raw, strict=True):
                yield from _iterate_entries(parsed[child_keys[0]], raw[child_keys[1]], child_keys)
