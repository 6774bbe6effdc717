"""The distinct labels of a column, and their cleaning: recoding, missing tokens and spelling variants."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pairbayes.config import VariableConfig
from pairbayes.config.dataset import DEFAULT_MISSING
from pairbayes.core.errors import PairbayesError
from pairbayes.core.text import format_truncated_list
from pairbayes.ingest.inference import numbers
from pairbayes.ingest.inference.guesses import Guess, GuessKind
from pairbayes.ingest.inference.high_cardinality import NO_OVERFLOW, OverflowLabels
from pairbayes.ingest.inference.missing_values import find_missing_variants
from pairbayes.ingest.inference.screening import UnusableColumnError
from pairbayes.ingest.inference.spellings import are_country_codes, compare_numbers, compare_spellings, match_labels
from pairbayes.ingest.table import Indices

BLANK_LEVEL = "(blank)"


class LevelEncoding(NamedTuple):
    levels: tuple[str, ...]
    codes: Sequence[int] | Indices  # Each label's level index; `len(levels)` if missing.
    read_as: str
    treatment: str
    is_column_specific: bool = False  # Depends on the column's counts or name, so it cannot be cached.
    error: UnusableColumnError | None = None
    warning: str = ""  # A probable config error, printed to the terminal.
    ordered: bool = False  # The default, which the config's `ordered` overrides.
    label_values: numbers.Floats | None = None  # With bins: each label's value, NaN if missing.
    guesses: tuple[Guess, ...] = ()


@dataclass
class LabelSet:
    """The distinct labels of one column, mutated by each cleaning step."""

    name: str
    texts: list[str | None]  # None for a missing label.
    counts: list[int]
    settings: VariableConfig
    decimal: str | None
    overflow: OverflowLabels = NO_OVERFLOW  # Their codes follow those of `texts`.
    source_ranks: Sequence[int | None] = ()  # The index of each of `texts` in the column's `source_order`.
    source_ordered: bool = False
    treatments: list[str] = field(default_factory=list)
    guesses: list[Guess] = field(default_factory=list)
    is_column_specific: bool = False
    warning: str = ""

    def count_records(self) -> dict[str, int]:
        """Return the record count of each non-missing label."""
        label_counts: dict[str | None, int] = dict(zip(self.texts, self.counts, strict=True))
        if len(label_counts) < len(self.texts):
            label_counts = dict.fromkeys(label_counts, 0)
            for text, count in zip(self.texts, self.counts, strict=True):
                label_counts[text] += count
        label_counts.pop(None, None)
        return label_counts  # type: ignore[return-value]

    def rename_labels(self, replacements: Mapping[str, str | None]) -> None:
        if replacements:
            self.texts = [text if text is None else replacements.get(text, text) for text in self.texts]

    def record_guess(self, kind: GuessKind, examples: Iterable[str]) -> None:
        """Add a guess to the treatments and to the terminal's notes, unless `examples` is empty."""
        if (guess := Guess(kind, tuple(sorted(examples)))).examples:
            self.guesses.append(guess)
            self.treatments.append(str(guess))

    def drop_missing_markers(self, markers: Collection[str]) -> None:
        self.rename_labels(dict.fromkeys(markers))
        self.record_guess(GuessKind.MISSING_MARKERS, markers)

    def build_encoding(self, levels: Sequence[str], read_as: str, ordered: bool = False) -> LevelEncoding:
        code_by_level: dict[str | None, int] = {level: code for code, level in enumerate(levels)}
        codes = [code_by_level.get(text, len(levels)) for text in self.texts]
        display_levels = tuple(level or BLANK_LEVEL for level in levels)
        treatment = "; ".join(self.treatments)
        return LevelEncoding(
            display_levels,
            codes,
            read_as,
            treatment,
            self.is_column_specific,
            warning=self.warning,
            ordered=ordered,
            guesses=tuple(self.guesses),
        )


def recode_labels(labels: LabelSet) -> None:
    if replacements := labels.settings.recode:
        matches = match_labels(labels.count_records(), replacements, labels.settings.exact)
        labels.rename_labels({label: replacements[key] for label, key in matches.items()})
        labels.treatments.append(f"{len(matches)} label(s) recoded")
        if unused_keys := sorted(replacements.keys() - matches.values()):
            labels.treatments.append(f"`recode` found no {format_truncated_list(map(repr, unused_keys))}")
        if not matches:
            labels.warning = labels.treatments[-1]


def mark_missing_labels(labels: LabelSet, declared_missing: frozenset[str]) -> None:
    """Replace missing labels with None. A label in `levels` is kept unless `missing` also lists it."""
    settings, observed_labels = labels.settings, set(filter(None, labels.texts)) | {""}
    declared_levels = set(settings.levels or ())
    missing_tokens = set(DEFAULT_MISSING) - declared_levels if settings.missing is None else set(settings.missing)
    missing_labels = observed_labels & missing_tokens
    undeclared_labels = observed_labels - declared_levels
    if configured_tokens := missing_tokens.difference(DEFAULT_MISSING):
        missing_labels |= match_labels(undeclared_labels, configured_tokens, settings.exact).keys()
    if (
        settings.missing is None
        and "NA" in missing_labels
        and not declared_levels
        and are_country_codes(observed_labels - missing_labels)
    ):
        raise PairbayesError(
            f"column {labels.name!r}: NA among two-letter country codes may be Namibia or a missing value. "
            """Set `missing: [""]` to keep it, or `missing: ["", NA]`."""
        )
    labels.rename_labels(dict.fromkeys(missing_labels | (declared_missing - declared_levels)))
    if not settings.exact:
        labels.drop_missing_markers(find_missing_variants(undeclared_labels - declared_missing, missing_tokens))


def merge_spellings(labels: LabelSet) -> None:
    """Merge equal numbers (1, 1.0) and spelling variants (Yes, YES), unless the settings are `exact`."""
    if labels.settings.exact:
        return
    label_counts = labels.count_records()
    label_counts.pop("", None)
    if spellings := compare_numbers(label_counts):
        kind, replacements = GuessKind.MERGED_NUMBERS, spellings.replacements
        spelling_counts = Counter(replacements.get(text, text) for text in label_counts)
        merges = {old: new for old, new in replacements.items() if spelling_counts[new] > 1}
        if merges and labels.settings.read_as == "category":  # ICD codes 250.0 and 250.00 differ.
            return
    else:
        kind, spellings = GuessKind.MERGED_SPELLINGS, compare_spellings(label_counts)
        merges = spellings.replacements
        labels.is_column_specific |= bool(merges)  # The canonical spelling depends on the counts.
    labels.rename_labels(spellings.replacements)
    labels.record_guess(kind, (f"{old} → {new}" for old, new in merges.items()))
    labels.record_guess(GuessKind.DISTINCT_SPELLINGS, map(" ≠ ".join, spellings.distinct_groups))
