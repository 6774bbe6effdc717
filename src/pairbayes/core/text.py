"""Text formatting for the terminal and the page."""

import re
import textwrap
from collections.abc import Iterable, Sequence

lazy from tabulate import tabulate

# C0 except tab and line feed, DEL, C1, and the bidirectional embeddings, overrides and isolates.
CONTROL_PATTERN = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"


def escape_controls(text: str) -> str:
    r"""Return `text` with an escape sequence such as `\x1b` for each control character but tab and line feed."""
    return re.sub(CONTROL_PATTERN, lambda match: match[0].encode("unicode_escape").decode(), text)


def replace_unprintable(text: str) -> str:
    """Return `text` with a space for each unprintable character, such as a line break or a control code."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else " " for character in text)


def sanitize_text(text: str, max_length: int = 200) -> str:
    """Return printable `text`, truncated to `max_length` in the middle, since survey questions share prefixes."""
    text = replace_unprintable(text)
    return text if len(text) <= max_length else f"{text[: max_length // 2]}…{text[max_length // 2 + 1 - max_length :]}"


def format_table(rows: Sequence[Sequence[str]], left_aligned_columns: Sequence[int] = (0,)) -> str:
    """Return `rows` as an indented table. Columns whose index is not in `left_aligned_columns` are right-aligned."""
    alignments = ["left" if index in left_aligned_columns else "right" for index in range(len(rows[0]))]
    table = tabulate(rows, tablefmt="plain", colalign=alignments, disable_numparse=True, preserve_whitespace=True)
    return textwrap.indent(table, "  ")


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def format_truncated_list(items: Iterable[str], max_count: int = 5) -> str:
    item_list = list(items)
    omitted_count = len(item_list) - max_count
    return ", ".join(item_list[:max_count]) + (f" and {omitted_count:,} more" if omitted_count > 0 else "")
