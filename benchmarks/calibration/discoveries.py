"""Each method's discoveries on simulated data, and their false discovery rate (FDR) and recall.

A method maps a sample to a mask over PAIRS.
"""

import numpy as np
from scipy.stats import false_discovery_control

import pairbayes

from .data import LINKED_COUNTS, PAIRS, VARIABLE_COUNT, create_rng, draw_sample

MAX_Q_VALUE = 0.05


def scan_discoveries(frame, top, **options):
    """Return the report's rows with q ≤ MAX_Q_VALUE. `top` is a first estimate of their count, which saves time."""
    while True:
        report = pairbayes.scan(frame, top=top, compare={}, threads=1, **options)
        discoveries = report[report["q_value"].to_numpy(float) <= MAX_Q_VALUE]
        if len(discoveries) < top:
            return discoveries
        top *= 4


def get_variable_indices(report):
    """Return [2, row], for a frame from `Sample.create_frame`."""
    return np.sort([report[column].astype(int) for column in ("variable_a", "variable_b")], axis=0).astype(int)


def create_scan_method(ordered=False, **options):
    def find_discoveries(sample):
        top, strata = int(1.1 * sample.get_associated_mask().sum()) + 3, ["stratum"] if sample.strata.any() else []
        report = scan_discoveries(sample.create_frame(ordered), top, strata=strata, **{"as_": "category"} | options)
        is_discovered = np.zeros((VARIABLE_COUNT, VARIABLE_COUNT), bool)
        is_discovered[*get_variable_indices(report)] = True
        return is_discovered[PAIRS]

    return find_discoveries


def create_bh_method(compute_p_values):
    """Return the method that applies Benjamini–Hochberg to the p-values that are not NaN."""

    def find_discoveries(sample):
        p_values = compute_p_values(sample)
        is_discovered = ~np.isnan(p_values)
        is_discovered[is_discovered] = false_discovery_control(p_values[is_discovered].clip(0, 1)) <= MAX_Q_VALUE
        return is_discovered

    return find_discoveries


def format_mean(proportions):
    """Return the mean ± its standard error, in percent."""
    return f"{100 * np.mean(proportions):.0f}±{100 * np.std(proportions, ddof=1) / np.sqrt(len(proportions)):.0f}"


def compare_methods(scenarios, methods, options, draw_sample=draw_sample):
    """Yield a row for each scenario. All `methods` get the same samples; recall is relative to the last."""
    for scenario in scenarios:
        rng, row, recalls = create_rng(scenario, options.seed), {"Scenario": scenario.format_label()}, {}
        for share, linked_count in LINKED_COUNTS.items():
            # With many discoveries in each sample, fewer samples give the same standard error.
            sample_count = max(options.repeats // 2, 2) if share == "20%" else options.repeats
            counts = []
            for _ in range(sample_count):
                sample = draw_sample(scenario, linked_count, rng)
                is_true, masks = sample.get_associated_mask(), np.array([method(sample) for method in methods])
                counts.append([(masks & is_true).sum(axis=1), (masks & ~is_true).sum(axis=1)])
            true_counts, false_counts = np.transpose(counts, (1, 2, 0))
            proportions = false_counts / np.maximum(true_counts + false_counts, 1)
            row[f"FDR, {share} true"] = " / ".join(map(format_mean, proportions))
            if linked_count:
                recall = 100 * true_counts.mean(axis=1) / is_true.sum()
                recalls[f"Recall, {share} true"] = " / ".join(f"{value:.0f}" for value in recall)
        yield row | recalls | {"Relative recall": _format_ratios(true_counts[:-1], true_counts[-1])}


def _format_ratios(counts, baseline):
    """Return each ratio of totals ± its standard error by the delta method, in percent."""
    if not baseline.any():
        return "–"
    ratios = counts.sum(axis=1, keepdims=True) / baseline.sum()
    return " / ".join(map(format_mean, ratios + (counts - ratios * baseline) / baseline.mean()))
