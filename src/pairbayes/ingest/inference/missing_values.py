"""Recognition of labels that denote a missing value."""

import re
from collections.abc import Collection

from pairbayes.ingest.inference.numbers import are_all_numbers

# Matching is case-sensitive: `Na` is sodium and `null` is a genotype.
MISSING_TOKEN_ALIASES = {
    **dict.fromkeys(("n/a", "N/a"), "N/A"),
    **dict.fromkeys(("[Not Available]", "[Not Applicable]", "[Not Evaluated]", "[Unknown]"), "N/A"),  # cBioPortal
    **dict.fromkeys(("[Pending]", "[Discrepancy]", "[Completed]", "[Null]"), "N/A"),
    **dict.fromkeys(("#N/A", "#NV", "#N/D", "#N/B", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!"), "N/A"),  # Excel
    **dict.fromkeys(("<NA>", ".", "./.", ".|."), "NA"),  # R, SAS and Stata, VCF
    "nan": "NaN",
    "#NULL!": "NULL",  # SPSS
}
_CASELESS_TOKENS = frozenset(("NA", "N/A", "NaN", "NULL"))
_SODIUM = "Na"

# These may be valid levels of a categorical column, but are missing in a numeric one.
MISSING_MARKER = re.compile(r"[-–—.?*]*|\.[a-z]|n\.?/?a\.?|nan|null|#[a-z/0]+[!?]?", re.IGNORECASE)
NONRESPONSE = re.compile(
    r"\[?(unknown|unk|missing|refus(ed|al)|no (answer|response)|(i )?(don['’]?t|do not) know|dk|skipped"
    r"|(i )?(prefer not|declined?) to (say|answer|state)|inapplicable"
    r"|not (available|applicable|known|reported|recorded|stated|done|asked|answered|ascertained))\]?",
    re.IGNORECASE,
)
_BASE_PAIR = re.compile(r"[ACGT]{2}")


def find_missing_variants(labels: set[str], missing_tokens: set[str]) -> set[str]:
    """Return the `labels` that are other tools' spellings of `missing_tokens`, or case variants of one that occurs."""
    aliases = {
        label for label in labels & MISSING_TOKEN_ALIASES.keys() if MISSING_TOKEN_ALIASES[label] in missing_tokens
    }
    keys = {label.lower() for label in aliases | (labels & missing_tokens & _CASELESS_TOKENS)}
    case_variants = {label for label in labels if label.lower() in keys and label != _SODIUM} if keys else set()
    return (aliases | case_variants) - missing_tokens


def infer_missing_markers(labels: Collection[str]) -> set[str]:
    """Return the markers in `labels` if all other labels are numbers or genotypes, else an empty set."""
    markers = set(filter(MISSING_MARKER.fullmatch, labels))
    if not markers or len(labels) - len(markers) < 2:
        return set()
    other_labels = [label for label in labels if label not in markers]
    return markers if all(map(_BASE_PAIR.fullmatch, other_labels)) or are_all_numbers(other_labels) else set()
