"""Splitting of multiple-choice cells into options, which may themselves contain the separator."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate, pairwise

from pairbayes.core.names import fold_text


def split_options(cells: Sequence[str], separator: str, known_options: Collection[str]) -> list[list[str]]:
    """Return the options in each of `cells`. A `separator` within one of `known_options` does not split."""
    keys = {_get_key(option.split(separator)) for option in known_options}
    max_length = max(map(len, keys), default=1)

    def iterate_options(parts: list[str]) -> Iterator[str]:
        start = 0
        while start < len(parts):
            stops = range(min(start + max_length, len(parts)), start + 1, -1)
            stop = next((stop for stop in stops if _get_key(parts[start:stop]) in keys), start + 1)
            yield separator.join(parts[start:stop]).strip()
            start = stop

    return [[*filter(None, iterate_options(cell.split(separator)))] for cell in cells]


def infer_compound_options(cells: Sequence[str], separator: str) -> set[str]:
    """Return the options in `cells` that evidently contain `separator`.

    Either the separator is within brackets, or a capitalized part is always followed by the same lowercase part,
    which occurs nowhere else, as in "Rail, tram or metro".
    """
    rows = [_split_outside_brackets(cell, separator) for cell in cells]
    part_counts = Counter(part.strip() for parts in rows for part in parts)
    pair_counts = Counter((first.strip(), second.strip()) for parts in rows for first, second in pairwise(parts))
    options = set()
    for parts in rows:
        option = parts[0]
        for previous, part in pairwise(parts):
            first, second = previous.strip(), part.strip()
            is_inseparable = 1 < pair_counts[first, second] == part_counts[first] == part_counts[second]
            if is_inseparable and option.lstrip()[:1].isupper() and second[:1].islower():
                option += separator + part
            else:
                options.add(option.strip())
                option = part
        options.add(option.strip())
    return {option for option in options if separator in option}


def _split_outside_brackets(cell: str, separator: str) -> list[str]:
    parts = cell.split(separator)
    depths = [*accumulate(sum(map(part.count, "([")) - sum(map(part.count, ")]")) for part in parts)]
    if depths[-1] or min(depths) < 0:  # Unbalanced, as in "a) tea, b) coffee".
        return parts
    stops = [index + 1 for index, depth in enumerate(depths) if not depth]
    return [separator.join(parts[start:stop]) for start, stop in pairwise([0, *stops])]


def _get_key(parts: Sequence[str]) -> tuple[str, ...]:
    return tuple(map(fold_text, parts))
