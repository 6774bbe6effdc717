"""Detection of categorical columns whose labels identify records: ids, names, addresses and free text."""

import re
from collections.abc import Callable, Sequence

from pairbayes.core.names import fold_text
from pairbayes.ingest.inference.missing_values import MISSING_MARKER, NONRESPONSE
from pairbayes.ingest.inference.repeated_ids import has_unit_id_name
from pairbayes.ingest.inference.screening import MAX_CATEGORY_LABELS, has_id_name

_PERSONAL_NAME = re.compile(
    r"(?:(?:first|last|full|given|family|sur|user|patient|participant|respondent|recipient)[\W_]*)+name"
    r"|(?:ip|home|street)[\W_]*address",
    re.IGNORECASE,
)
# These also name ordinary categories, such as a drug or a contact channel.
_TEXT_NAME = re.compile(r"name|person|patient|address|e-?mail|(?:tele)?phone|comments?|notes?|remarks?", re.IGNORECASE)
_EMAIL_ADDRESS = re.compile(r"[^@\s]@[\w-]+\.\w")
_PHRASE = re.compile(r"[^\W\d_]{2}\W* \W*[^\W\d_]")
# A short symbol, genotype, number or range identifies nobody.
_ANONYMOUS_LABEL = re.compile(r"[\x00-\u2e7f]{0,2}|.[/|].|\W*\d{1,5}(?:[-–.,]\d+)?\W*")
_FILLER = re.compile(r"(?:no|none|nothing|nil|nope|ok|no comments?|no thanks)[.!]?", re.IGNORECASE)

_MIN_UNIQUE_WORDS = 4
_MIN_NEARLY_UNIQUE_LABELS = 6
_MIN_DISTINCT_FRACTION = 0.75


def get_skip_reason(name: str, levels: Sequence[str], counts: Sequence[int], record_count: int) -> str:
    """Return why the column `name` is skipped, or "". `counts` are the record counts of its non-blank `levels`."""
    if _has_identifying_content(name, levels) or _has_unique_labels(name, levels, counts, record_count):
        return "identifier" if len(levels) == record_count or has_id_name(name) else "free text or identifier"
    return ""


def _has_identifying_content(name: str, levels: Sequence[str]) -> bool:
    """Return whether `levels` identify people, however often each repeats."""
    if len(levels) > MAX_CATEGORY_LABELS and has_unit_id_name(name) and has_id_name(name):
        return True
    return bool(_PERSONAL_NAME.fullmatch(name)) or (
        "@" in "".join(levels) and _match_most(_EMAIL_ADDRESS.search, levels)
    )


def _has_unique_labels(name: str, levels: Sequence[str], counts: Sequence[int], record_count: int) -> bool:
    if len(levels) > MAX_CATEGORY_LABELS and len(levels) > sum(counts) / (10 if has_id_name(name) else 2):
        return True
    if 1 not in counts:
        return False
    if has_id_name(name) and _MIN_UNIQUE_WORDS <= len(levels) == sum(counts):
        return True
    # In a comment column, "none" repeats although it is no category.
    answers = {level: count for level, count in zip(levels, counts, strict=True) if not _is_filler(level)}
    distinct_count, answer_count = len(answers), sum(answers.values())
    if distinct_count <= answer_count / 2 or not _match_most(_may_identify, [*answers]):
        return False
    if distinct_count > MAX_CATEGORY_LABELS or _TEXT_NAME.fullmatch(name):
        return True
    is_mostly_blank = answer_count < record_count / 10
    if distinct_count < answer_count:
        is_nearly_unique = distinct_count >= _MIN_DISTINCT_FRACTION * answer_count
        return (
            distinct_count >= 3 if is_mostly_blank else is_nearly_unique and distinct_count >= _MIN_NEARLY_UNIQUE_LABELS
        )
    if distinct_count >= (2 if is_mostly_blank else _MIN_UNIQUE_WORDS):
        return True
    is_own_option = distinct_count == 1 and fold_text(next(iter(answers))) in fold_text(name)  # A rare tick box.
    has_frequent_fillers = distinct_count < len(levels) and not is_mostly_blank
    return _match_most(_PHRASE.search, [*answers]) and not (is_own_option or has_frequent_fillers)


def _match_most(predicate: Callable[[str], object], labels: Sequence[str]) -> bool:
    return sum(map(bool, map(predicate, labels))) > len(labels) / 2


def _may_identify(label: str) -> bool:
    return not _ANONYMOUS_LABEL.fullmatch(label)


def _is_filler(label: str) -> bool:
    return any(pattern.fullmatch(label) for pattern in (_FILLER, MISSING_MARKER, NONRESPONSE))
