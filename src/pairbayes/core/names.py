"""Matching of the names and patterns in a config to column names."""

import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from fnmatch import translate
from functools import cached_property

from pairbayes.core.errors import PairbayesError, format_suggestion

_PUNCTUATION_TO_ASCII = str.maketrans("‘’“”–", "''\"\"-", "\u200b\ufeff\u00ad")
_HEADER_SEPARATOR = " | "


def normalize_text(text: str) -> str:
    """Return `text` stripped and in Unicode NFC, the form in which names and labels are compared."""
    return unicodedata.normalize("NFC", text.strip())


def fold_text(text: str) -> str:
    """Return `text` casefolded, with whitespace collapsed and typographic punctuation replaced by ASCII."""
    return _simplify_text(text).casefold()


def match_names(patterns: Iterable[str], names: Sequence[str], key: str) -> list[int]:
    """Return the sorted indices of the `names` that match `patterns`. Errors start with the config `key`.

    Survey questions contain `?` and `[`, so an exact name takes precedence over a glob, and literal brackets over a
    character class.
    """
    name_index = _NameIndex(names)
    return sorted({index for pattern in patterns for index in name_index.find_indices(pattern, key)})


def resolve_name(query: str, names: Collection[str], key: str) -> str:
    """Return the one element of `names` that `query`, which is not a glob, identifies. Errors start with `key`."""
    if query in names:
        return query
    name_list = list(names)
    matches = [name_list[index] for index in _NameIndex(name_list).match_normalized_name(query)]
    if len(matches) > 1:
        raise PairbayesError(
            f"{key}: {query!r} starts the names of {len(matches)} columns. Use a full name, such as {matches[0]!r}."
        )
    if not matches:
        raise PairbayesError(f"{key}: there is no column {query!r}. {format_suggestion(query, name_list)}")
    return matches[0]


def assign_settings[Value](settings: Mapping[str, Value], names: Sequence[str], key: str | None) -> dict[str, Value]:
    """Map `names` to their `settings`; an exact name overrides a glob. With `key`, an unmatched setting raises."""
    name_index = _NameIndex(names)
    assigned: dict[str, Value] = {}
    for query in sorted(settings, key=lambda query: (query in name_index.index_by_name, "*" not in query)):
        assigned |= dict.fromkeys((names[index] for index in name_index.find_indices(query, key)), settings[query])
    return assigned


class _NameIndex:
    """Lookup of `names` in which an exact name or a prefix does not scan them all."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self.index_by_name = {name: index for index, name in enumerate(names)}

    def find_indices(self, pattern: str, key: str | None) -> list[int]:
        """Return the indices of the names that match `pattern`. If there are none, raise if `key` is given."""
        if pattern in self.index_by_name or (pattern := normalize_text(pattern)) in self.index_by_name:
            return [self.index_by_name[pattern]]
        indices = (
            self._match_glob(pattern.replace("[", "[[]"), re.split(r"[*?]", pattern)[0])
            or self._match_glob(pattern, re.split(r"[*?\[]", pattern)[0])
            or self.match_normalized_name(pattern)
        )
        if key and not indices:
            raise PairbayesError(f"{key}: no column matches {pattern!r}. {format_suggestion(pattern, self.names)}")
        return indices

    def match_normalized_name(self, query: str) -> list[int]:
        """Return the indices of the names that equal `query`, or whose first header rows do, after `_simplify_text`."""
        return self._indices_by_header_prefix.get(_simplify_text(query), [])

    def _match_glob(self, pattern: str, literal_prefix: str) -> list[int]:
        if pattern == literal_prefix:
            return []
        start, stop = (
            bisect_left(self._sorted_indices, bound, key=self.names.__getitem__)
            for bound in (literal_prefix, literal_prefix + "\U0010ffff")
        )
        regex = re.compile(translate(pattern))
        return [index for index in self._sorted_indices[start:stop] if regex.match(self.names[index])]

    @cached_property
    def _sorted_indices(self) -> list[int]:
        return sorted(range(len(self.names)), key=self.names.__getitem__)

    @cached_property
    def _indices_by_header_prefix(self) -> dict[str, list[int]]:
        indices = defaultdict(list)
        for index, name in enumerate(self.names):
            parts = _simplify_text(name).split(_HEADER_SEPARATOR)
            for length in range(1, len(parts) + 1):
                indices[_HEADER_SEPARATOR.join(parts[:length])].append(index)
        return indices


def _simplify_text(text: str) -> str:
    return " ".join((text if text.isascii() else text.translate(_PUNCTUATION_TO_ASCII)).split())
