"""Progress bars, which only the command turns on, and only for a terminal."""

import sys
from collections.abc import Iterable, Sequence

lazy from tqdm import tqdm

_is_enabled = False


def enable_progress() -> None:
    global _is_enabled
    _is_enabled = sys.stderr.isatty()


def track_progress[Item](items: Sequence[Item], activity: str) -> Iterable[Item]:
    bar_format = "{desc:12} {percentage:3.0f}% |{bar:30}| {elapsed}"
    return tqdm(items, activity, leave=False, bar_format=bar_format) if _is_enabled else items
