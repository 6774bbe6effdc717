"""Normalization, matching and sorting of labels."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from pairbayes.core.names import fold_text
from pairbayes.ingest.inference.numbers import are_all_numbers, are_dotted_codes, normalize_number, parse_numbers

# Case is significant in genotypes (AA, Aa, A/a, AaBb) and in single letters, which may be alleles.
_GENOTYPE = re.compile(r"(?:([a-z])[/|]?\1 ?)+|[a-z]")
_INITIALS = ({"y", "n"}, {"m", "f"}, {"t", "f"}, {"x"}, {"x", "o"}, {"y"})
# Case may be significant in short symbols: blood groups (DCe, dce), genes (dl, Dl) and formulas (Co, CO).
_SYMBOL = re.compile(r"[a-z][a-z\d]{1,3}")
_SHORT_WORDS = frozenset(
    ("yes", "no", "ok", "true", "male", "none", "low", "high", "pos", "neg", "mr", "mrs", "ms", "dr")
)
_COUNTRY_AND_CONTINENT_CODES = frozenset(
    re.findall(
        "..",
        "ADAEAFAGAIALAMANAOAQARASATAUAWAXAZBABBBDBEBFBGBHBIBJBLBMBNBOBQBRBSBTBVBWBYBZCACCCDCFCGCHCICKCLCMCNCOCRCUCV"
        "CWCXCYCZDEDJDKDMDODZECEEEGEHELERESETEUFIFJFKFMFOFRGAGBGDGEGFGGGHGIGLGMGNGPGQGRGSGTGUGWGYHKHMHNHRHTHUIDIEIL"
        "IMINIOIQIRISITJEJMJOJPKEKGKHKIKMKNKPKRKWKYKZLALBLCLILKLRLSLTLULVLYMAMCMDMEMFMGMHMKMLMMMNMOMPMQMRMSMTMUMVMW"
        "MXMYMZNCNENFNGNINLNONPNRNUNZOCOMPAPEPFPGPHPKPLPMPNPRPSPTPWPYQARERORSRURWSASBSCSDSESGSHSISJSKSLSMSNSOSRSSST"
        "SVSXSYSZTCTDTFTGTHTJTKTLTMTNTOTRTTTVTWTZUAUGUKUMUSUYUZVAVCVEVGVIVNVUWFWSXKYEYTZAZMZW",
    )
)


class Spellings(NamedTuple):
    replacements: dict[str, str]  # The canonical spelling of each label that has another.
    distinct_groups: list[list[str]]  # Labels that look alike, but may differ in meaning.


def normalize_label(label: str) -> str:
    """Return the key on which `label` is compared when there is no exact match."""
    key = fold_text(normalize_number(label))
    return label if _GENOTYPE.fullmatch(key) and key not in set().union(*_INITIALS) else key


def match_labels(labels: Iterable[str], config_labels: Iterable[str], exact: bool | None = False) -> dict[str, str]:
    """Map each of `labels` that equals one of `config_labels` to that one.

    Unless `exact`, a label also matches another spelling of itself, if `labels` does not distinguish them.
    """
    label_list, exact_labels = list(labels), set(config_labels)
    matches = {label: label for label in label_list if label in exact_labels}
    by_normalized_form = {normalize_label(config_label): config_label for config_label in sorted(exact_labels)}
    inexact_matches = {
        label: by_normalized_form[key]
        for label in (() if exact else label_list)
        if label not in matches and (key := normalize_label(label)) in by_normalized_form
    }
    if inexact_matches:
        counts = dict.fromkeys(filter(None, label_list), 1)
        for group in (compare_numbers(counts) or compare_spellings(counts)).distinct_groups:
            for label in group:
                inexact_matches.pop(label, None)
    return matches | inexact_matches


def compare_numbers(labels: Collection[str]) -> Spellings | None:
    """Return the canonical forms of `labels` such as 1.0, or None unless all are numbers and one has such a form."""
    replacements = {label: number for label in labels if (number := normalize_number(label)) != label}
    if not replacements or not are_all_numbers([*labels]):
        return None
    if not are_dotted_codes(labels):
        return Spellings(replacements, [])
    return Spellings(
        {label: number for label, number in replacements.items() if "." not in number},
        [[number, label] for label, number in replacements.items() if "." in number and number in labels],
    )


def compare_spellings(counts: Mapping[str, int]) -> Spellings:
    """Map each label to the most frequent one in `counts` that differs only in insignificant case or typography."""
    labels_by_key = defaultdict(list)
    for label in counts:
        labels_by_key[fold_text(label)].append(label)
    groups = {key: sorted(labels) for key, labels in labels_by_key.items() if len(labels) > 1}
    spellings = Spellings({}, [])
    if not groups:
        return spellings
    has_initials = {key for key in labels_by_key if len(key) == 1 and key.isalpha()} in _INITIALS
    symbol_keys = {key for key in groups if _SYMBOL.fullmatch(key) and key not in _SHORT_WORDS}
    has_cased_symbols = any(_is_case_significant(key, groups[key]) for key in symbol_keys)
    for key, labels in groups.items():
        if _GENOTYPE.fullmatch(key) and not (has_initials and len(key) == 1):
            continue
        if has_cased_symbols and key in symbol_keys:
            spellings.distinct_groups.append(labels)
        else:
            canonical = min(labels, key=lambda label: (-counts[label], not label.istitle(), label))
            spellings.replacements.update({label: canonical for label in labels if label != canonical})
    return spellings


def _is_case_significant(key: str, labels: Collection[str]) -> bool:
    """Return whether the spellings `labels` of the symbol `key` differ from how people vary a word or an acronym."""
    if _GENOTYPE.fullmatch(key):
        return False
    has_irregular_case = not set(labels) <= {key, key.upper(), key.capitalize()}
    is_word = len(key) > 2 and not set(key).isdisjoint("aeiouy")
    return has_irregular_case or (not is_word and key.capitalize() in labels and len(labels) == 2)


def sort_labels(labels: Iterable[str], decimal: str | None) -> list[str]:
    """Sort numeric `labels` by value, followed by the others alphabetically."""
    sorted_labels = sorted(labels, key=lambda label: (label.casefold(), label))
    return [sorted_labels[index] for index in np.argsort(parse_numbers(sorted_labels, decimal), kind="stable")]


def are_country_codes(labels: Collection[str]) -> bool:
    """Return whether most `labels` are country or continent codes, and are not pairs of nucleotides."""
    if len(labels) < 2 or set("".join(labels)) <= set("ABCGT"):
        return False
    return sum(label in _COUNTRY_AND_CONTINENT_CODES for label in labels) >= 0.8 * len(labels)
