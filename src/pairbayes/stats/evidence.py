"""Evidence grades for Bayes factors, on Jeffreys' scale."""

import numpy as np

from pairbayes.stats.tables import Floats

_GRADES = {"moderate": 3, "strong": 10, "very strong": 30, "extreme": 100}
_LOG_THRESHOLDS = np.log(list(_GRADES.values()))
THRESHOLD = float(_LOG_THRESHOLDS[0])  # A pair is inconclusive if |LBF| is below this value.

WORDS = (
    *(f"{grade} for independence" for grade in reversed(_GRADES)),
    "inconclusive",
    *(f"{grade} for association" for grade in _GRADES),
)
INCONCLUSIVE = WORDS.index("inconclusive")


def compute_grade_indices(lbf: Floats) -> np.ndarray:
    """Return the index into `WORDS` of each `lbf`."""
    indices = np.full(lbf.shape, INCONCLUSIVE, np.int8)
    for threshold in _LOG_THRESHOLDS:
        indices += lbf >= threshold
        indices -= lbf <= -threshold
    return indices
