"""Multiple testing: q-values and the estimated share of associated pairs."""

import functools
import math
import threading

import numpy as np
from numpy.typing import NDArray

from pairbayes.core.jit import inlined, kernel
from pairbayes.stats.bayes_factor import compute_posterior
from pairbayes.stats.evidence import THRESHOLD
from pairbayes.stats.tables import Floats, Integers, Mask

# A bin is the leading bits of 1 + |LBF|: 4,096 bins for each doubling, so 0.00024 wide near 0.
_DROPPED_BITS = 40
_BIN_OFFSET = int(np.float64(1).view(np.int64)) >> _DROPPED_BITS
_BINS_PER_SIGN = 64 * 4096
_COARSE_BITS = 3
BINS_PER_COARSE_BIN = 1 << _COARSE_BITS

FALSE_DISCOVERY_RATE = 0.05
_MAX_ASSOCIATED_SHARE = 0.5  # Caps π in q-values, so that a high π cannot make weak evidence significant.
_MIN_INFORMATIVE_LBF = 0.1
# Under independence the default BF has a mean of up to e^½, in sparse tables. Uncorrected, that would inflate π.
_NULL_MEAN = math.exp(0.5)
_CONDITIONAL_NULL_MEAN = 1.1  # For a rare 2×2 table, most of whose BF has a mean of exactly 1.


@inlined
def _compute_bin_index(lbf: float) -> int:
    distance = (np.float64(abs(lbf) + 1).view(np.int64) >> _DROPPED_BITS) - _BIN_OFFSET
    return 0 if lbf != lbf else _BINS_PER_SIGN + (~distance if lbf < 0 else distance)  # type: ignore[return-value]


@kernel("i8[::1](f8[::1])")
def _compute_bin_indices(lbf: Floats) -> Integers:
    bins = np.empty(len(lbf), np.int64)
    for index in range(len(lbf)):
        bins[index] = _compute_bin_index(lbf[index])
    return bins


def compute_bin_indices(lbf: Floats) -> Integers:
    """Return the histogram bin of each `lbf`. The index is non-decreasing in `lbf`, and 0 for NaN."""
    return _compute_bin_indices(np.ascontiguousarray(lbf))


def compute_coarse_bins(lbf: Floats) -> NDArray[np.uint16]:
    """Return the bin of each `lbf` among those that merge BINS_PER_COARSE_BIN bins each; 0 for NaN."""
    return (compute_bin_indices(lbf) >> _COARSE_BITS).astype(np.uint16)


class Histogram:
    """The number of scored pairs in each LBF bin.

    Its size is fixed and its counts are integers, so the histograms of any number of shards add exactly.
    """

    def __init__(self) -> None:
        self.counts = np.zeros(2 * _BINS_PER_SIGN, np.int64)
        self.totals = np.zeros(3, np.int64)  # The pairs with BF ≥ 3, with BF ≤ 1/3, and with a conditional part.
        self._lock = threading.Lock()

    @property
    def log_null_mean(self) -> float:
        """ln M, where M bounds the mean BF of all the pairs if they are independent."""
        conditional_share = self.totals[2] / max(self.total, 1)
        return math.log(_NULL_MEAN + conditional_share * (_CONDITIONAL_NULL_MEAN - _NULL_MEAN))

    @property
    def total(self) -> int:
        return int(self.counts.sum())

    def add(
        self, lbf: Floats, multiplicities: Integers | None = None, has_conditional_part: Mask | None = None
    ) -> None:
        """Count each `lbf` that is not NaN, once or with its multiplicity. It is thread-safe."""
        masks = (
            lbf >= THRESHOLD,
            lbf <= -THRESHOLD,
            np.zeros(len(lbf), bool) if has_conditional_part is None else has_conditional_part,
        )
        totals = [np.count_nonzero(mask) if multiplicities is None else multiplicities[mask].sum() for mask in masks]
        bins = compute_bin_indices(lbf)
        with self._lock:
            np.add.at(self.counts, bins, 1 if multiplicities is None else multiplicities)
            self.counts[0] = 0
            self.totals += totals

    def compute_ranks(self) -> Integers:
        """Return the rank of the last pair in each bin."""
        return np.cumsum(self.counts[::-1])[::-1]

    @staticmethod
    @functools.cache
    def compute_edges() -> Floats:
        """Return the bin edges. Bin i spans edges i to i + 1, up to the rounding of 1 + |LBF|."""
        positive = ((np.arange(_BINS_PER_SIGN + 1) + _BIN_OFFSET) << _DROPPED_BITS).view(np.float64) - 1
        return np.concatenate([-positive[:0:-1], positive])

    def fit_associated_share(self, digits: int = 4) -> float:
        """Return the π that maximises Σ ln(1 − π + π·BF/M) + ln π(1 − π), over the pairs with |LBF| > 0.1.

        The last term, a Beta(2, 2) prior, keeps π inside (0, 1), and at ½ when there are no such pairs. The result
        has `digits` significant digits of π, or of 1 − π where that is smaller: π = 1 would make every posterior 1.
        """
        edges = self.compute_edges()
        midpoints = (edges[:-1] + edges[1:]) / 2
        bin_mask = (self.counts > 0) & (np.abs(midpoints) > _MIN_INFORMATIVE_LBF)
        bayes_factors, pair_counts = (
            np.exp(np.clip(midpoints[bin_mask] - self.log_null_mean, -300, 300)),
            self.counts[bin_mask],
        )
        total = int(pair_counts.sum())
        low, high = -math.log(2 * total + 4), math.log(2 * total + 4)
        for _ in range(45):  # Bisection on the log odds of π.
            odds = math.exp(middle := (low + high) / 2)
            expected_count = (pair_counts * (bayes_factors / (bayes_factors + 1 / odds))).sum()
            low, high = (middle, high) if (expected_count + 1) / (total + 2) > odds / (1 + odds) else (low, middle)
        share = 1 / (1 + math.exp(-low))
        return round(share, digits - 1 - math.floor(math.log10(min(share, 1 - share))))


class LocalFdr:
    """A pair's probability of independence, under the share of associated pairs that `histogram` fits."""

    def __init__(self, histogram: Histogram) -> None:
        self._log_null_mean = histogram.log_null_mean
        self._share = min(histogram.fit_associated_share(digits=7), _MAX_ASSOCIATED_SHARE)

    def compute_rates(self, lbf: Floats) -> Floats:
        """Return (1 − π)/(1 − π + π·BF/M)."""
        return compute_posterior(math.log((1 - self._share) / self._share) + self._log_null_mean - lbf, 0.5)

    def compute_q_values(
        self, lbf: Floats, tie_counts: Integers, rank_before: int = 0, sum_before: float = 0
    ) -> Floats:
        """Return the q-value of each distinct, descending `lbf`, which `tie_counts` pairs have.

        It is the mean rate over those pairs and all above them, or 1 if BF < 3. `rank_before` pairs precede the first,
        and their rates add up to `sum_before`.
        """
        sums = sum_before + np.cumsum(tie_counts * self.compute_rates(lbf))
        return np.where(lbf >= THRESHOLD, sums / (rank_before + np.cumsum(tie_counts)), 1.0)
