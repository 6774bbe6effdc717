"""Mapping of a column's distinct labels to levels, by its settings or by inference."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from pairbayes.core import limits
from pairbayes.core.errors import PairbayesError, format_suggestion
from pairbayes.ingest.encoding.binning import bin_numeric_labels, try_bin_measurements
from pairbayes.ingest.encoding.labels import (
    BLANK_LEVEL,
    LabelSet,
    LevelEncoding,
    mark_missing_labels,
    merge_spellings,
    recode_labels,
)
from pairbayes.ingest.inference.guesses import GuessKind
from pairbayes.ingest.inference.level_order import order_levels
from pairbayes.ingest.inference.missing_values import MISSING_MARKER, infer_missing_markers
from pairbayes.ingest.inference.options import infer_compound_options, split_options
from pairbayes.ingest.inference.screening import MAX_CATEGORY_LABELS, UnusableColumnError
from pairbayes.ingest.inference.spellings import match_labels, normalize_label
from pairbayes.ingest.inference.tick_boxes import TICK_BOX

_ABSENT = re.compile(r"0+([.,]0*)?|false|no|absent|[-.]?", re.IGNORECASE)  # Gene callers write "-" or ".".
_BLANKS = frozenset(("", ".", "#NULL!"))  # SAS and SPSS export a blank as "." and "#NULL!".
_UNCHECKED_LABELS = ("0", "no", "n", "false")


def encode_labels(labels: LabelSet, declared_missing: frozenset[str], categorical: bool) -> LevelEncoding:
    try:
        return _select_encoding(labels, declared_missing, categorical)
    except UnusableColumnError as error:
        # A single placeholder level, so that `n` and `n_missing` are still counted.
        missing_mask = [text is None for text in labels.texts] + [False] * len(labels.overflow.counts)
        return LevelEncoding(("any",), missing_mask, "", "", is_column_specific=True, error=error.with_traceback(None))


def _select_encoding(labels: LabelSet, declared_missing: frozenset[str], categorical: bool) -> LevelEncoding:
    settings = labels.settings
    recode_labels(labels)
    if settings.read_as == "presence":
        return _encode_presence(labels, declared_missing)
    if "" in labels.texts and not (settings.levels or settings.exact):
        labels.rename_labels({BLANK_LEVEL: ""})  # Pivot tables write a blank as "(blank)".
    original_texts = labels.texts
    mark_missing_labels(labels, declared_missing)
    if settings.levels:
        return _encode_declared_levels(labels, settings.levels)
    if settings.read_as == "number" or settings.bins:
        return bin_numeric_labels(labels)
    should_infer_type = settings.read_as is None
    if (
        should_infer_type
        and not categorical
        and len(labels.texts) > MAX_CATEGORY_LABELS
        and (binned := try_bin_measurements(labels))
    ):
        return binned
    _check_level_count(labels)
    if settings.missing is None and not settings.exact:
        labels.drop_missing_markers(infer_missing_markers(labels.count_records()))
    merge_spellings(labels)
    levels, ordered = order_levels(labels)
    nonblank_levels = [level for level in levels if level]
    if should_infer_type and len(nonblank_levels) == 1 and (tick_box := _try_encode_tick_box(labels, original_texts)):
        return tick_box
    if "" in levels:
        labels.treatments.append('blank is a level, as `missing` does not list ""')
        if settings.missing:  # `missing: []` is deliberate; a non-empty list may omit "" by mistake.
            labels.warning = labels.treatments[-1]
    if not settings.exact:
        labels.record_guess(GuessKind.KEPT_MARKERS, filter(MISSING_MARKER.fullmatch, nonblank_levels))
    return labels.build_encoding(levels, "category", ordered)


def _try_encode_tick_box(labels: LabelSet, original_texts: Sequence[str | None]) -> LevelEncoding | None:
    """Return an encoding in which blank is a level, if the only non-blank label can be a tick."""
    tick = next(filter(None, labels.texts))
    blanks = {""} if labels.settings.exact else _BLANKS
    if blanks.isdisjoint(original_texts) or normalize_label(tick) in _UNCHECKED_LABELS:
        return None
    labels.texts = [
        text or ("" if original in blanks else None)
        for original, text in zip(original_texts, labels.texts, strict=True)
    ]
    labels.treatments.append("blank read as not ticked")
    return labels.build_encoding(["", tick], TICK_BOX)


def _check_level_count(labels: LabelSet) -> None:
    if len(labels.texts) > limits.MAX_LEVELS and (count := len(labels.count_records())) > limits.MAX_LEVELS:
        message = f"{count + len(labels.overflow.counts):,} labels, over the limit of {limits.MAX_LEVELS:,} levels"
        if labels.settings.read_as is None:
            raise UnusableColumnError(f"free text or identifier: {message}")
        raise PairbayesError(f"column {labels.name!r} has {message}. Group them with `recode`, or `exclude` it.")


def _encode_presence(labels: LabelSet, declared_missing: frozenset[str]) -> LevelEncoding:
    missing_tokens = labels.settings.missing or ()
    labels.rename_labels({"": "0"} if "." in missing_tokens else {"": "0", ".": "0"})
    mark_missing_labels(labels, declared_missing)
    labels.texts = [text and ("0" if _ABSENT.fullmatch(text) else "1") for text in labels.texts]
    labels.treatments.append("blank, 0 or a word for absent is 0, anything else 1")
    if labels.settings.levels:
        return _encode_declared_levels(labels, labels.settings.levels)
    return labels.build_encoding([level for level in ("0", "1") if level in labels.texts], "presence", ordered=True)


def _encode_declared_levels(labels: LabelSet, levels: Sequence[str]) -> LevelEncoding:
    if len(levels) > limits.MAX_LEVELS:
        raise PairbayesError(
            f"column {labels.name!r}: `levels` has {len(levels):,} entries, over the limit of {limits.MAX_LEVELS:,}."
        )
    label_counts = labels.count_records()
    matches = match_labels(label_counts, levels, labels.settings.exact)
    if undeclared_labels := [text for text in label_counts if text and text not in matches]:
        raise PairbayesError(
            f"column {labels.name!r} has the label {min(undeclared_labels)!r}, which is not in its `levels`. "
            f"Add it there or to `missing`, or `recode` it. {format_suggestion(min(undeclared_labels), levels)}"
        )
    labels.rename_labels(matches)
    labels.treatments.append("levels as declared")
    return labels.build_encoding(levels, "category", ordered=True)


def encode_options(
    labels: LabelSet, declared_missing: frozenset[str], separator: str
) -> Iterator[tuple[str, LevelEncoding]]:
    """Yield a 0/1 encoding per option of a multiple-choice column. `recode` and `levels` apply to the options."""
    mark_missing_labels(labels, declared_missing)
    cells = [text or "" for text in labels.texts]
    known_options = {*(labels.settings.levels or ()), *labels.settings.recode}
    if not (labels.settings.levels or labels.settings.exact):
        compound_options = infer_compound_options(cells, separator) - known_options
        labels.record_guess(GuessKind.COMPOUND_OPTIONS, compound_options)
        known_options |= compound_options
    indices_by_option = defaultdict(list)
    for index, cell_options in enumerate(split_options(cells, separator, known_options)):
        for option in cell_options:
            indices_by_option[option].append(index)
    counts = [sum(labels.counts[index] for index in indices) for indices in indices_by_option.values()]
    settings = labels.settings.model_copy(update={"read_as": "category", "missing": labels.settings.missing or []})
    options = encode_labels(
        LabelSet(labels.name, [*indices_by_option], counts, settings, None), frozenset(), categorical=True
    )
    indices_by_code: defaultdict[int, list[int]] = defaultdict(list)
    for code, indices in zip(options.codes, indices_by_option.values(), strict=True):
        indices_by_code[int(code)] += indices
    missing_mask = np.array([text is None for text in labels.texts])
    guesses = (*labels.guesses, *options.guesses)
    for code, option in enumerate(options.levels):
        states = np.where(missing_mask, 2, 0)
        states[indices_by_code[code]] = 1
        observed_states = np.unique(states[~missing_mask])
        levels = tuple(map(str, observed_states))
        treatment = f"1 if chosen in {labels.name}"
        codes = np.searchsorted(observed_states, states)
        yield option, LevelEncoding(levels, codes, "option", treatment, ordered=True, guesses=guesses)
