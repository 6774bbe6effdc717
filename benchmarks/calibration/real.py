"""Real columns beside independently shuffled copies. A discovery that involves a copy is false."""

import numpy as np
import pandas as pd

from .discoveries import format_mean, scan_discoveries

COPY_PREFIX = "shuffled "


def run_study(options):
    for path in options.csv:
        frame = pd.read_csv(path, keep_default_na=False, na_values=["", "NA"])
        rng, counts, top = np.random.default_rng(options.seed), [], 200
        for _ in range(max(options.repeats // 4, 2)):
            copies = pd.DataFrame({COPY_PREFIX + name: rng.permutation(frame[name]) for name in frame})
            report = scan_discoveries(pd.concat([frame, copies], axis=1), top)
            is_false = report["variable_a"].str.startswith(COPY_PREFIX)
            is_false |= report["variable_b"].str.startswith(COPY_PREFIX)
            counts.append([(~is_false).sum(), is_false.sum()])
            top = int(1.2 * len(report)) + 5
        real_counts, false_counts = np.transpose(counts)
        yield {
            "Data": path.stem,
            "Records × columns": f"{len(frame):,} × {frame.shape[1]}",
            "Discoveries among real columns": f"{real_counts.mean():.0f}",
            "Share with a copy": format_mean(false_counts / np.maximum(real_counts + false_counts, 1)),
        }
