"""The user-facing exception and its formatting."""

import errno
from collections.abc import Iterable
from difflib import get_close_matches

from pairbayes.core.text import escape_controls

ERROR_PREFIX = "pairbayes: error: "


class PairbayesError(ValueError):
    """An error in the data, config or environment. The message is one line: the cause, then the fix."""


def format_suggestion(word: str, candidates: Iterable[str]) -> str:
    """Return a sentence with the closest of `candidates` to `word`, or else with the first eight of them."""
    choices = {choice.casefold(): choice for choice in candidates}
    if matches := get_close_matches(word.casefold(), choices, n=1):
        return f"Did you mean {choices[matches[0]]!r}?"
    listed_choices = [repr(choice) for choice in list(choices.values())[:8]]
    return (
        f"Choose from {', '.join(listed_choices)}{', ...' if len(choices) > len(listed_choices) else '.'}"
        if listed_choices
        else ""
    )


EXPECTED_FAILURES = (PairbayesError, OSError, MemoryError)


def describe_failure(error: BaseException) -> str:
    """Return a one-line message for `error`, one of `EXPECTED_FAILURES`."""
    if isinstance(error, MemoryError):
        return "out of memory. Raise the limit, or reduce the analysis with `exclude`, `targets`, `min_count` or `top`."
    if isinstance(error, OSError) and error.strerror:
        is_disk_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        hint = (
            "Free some disk space or choose another `output_dir` or `cache_dir`, and run again."
            if is_disk_full
            else "Check the path."
        )
        return escape_controls(f"{f'{error.filename}: ' if error.filename else ''}{error.strerror}. {hint}")
    return escape_controls(" ".join(str(error).splitlines()))
