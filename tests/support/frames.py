"""Seeded data frames, and their expected scores."""

from itertools import combinations

import numpy as np
import pandas as pd

from support import exact


def make_mixed_frame(seed, rows=300, columns=9):
    """Return a frame whose columns have 2 to 14 levels, some rare, and 0%, 10% or 85% missing values."""
    rng = np.random.default_rng(seed)
    frame = {}
    for index in range(columns):
        levels = rng.choice([2, 2, 3, 5, 14])
        codes = rng.choice(levels, rows, p=rng.dirichlet(np.full(levels, rng.choice([0.3, 5]))))
        codes[:2] = 0, 1
        labels = np.array([f"L{code:02}" for code in codes], object)
        labels[2:][rng.random(rows - 2) < rng.choice([0, 0, 0.1, 0.85])] = None
        frame[f"v{index}"] = labels
    return pd.DataFrame(frame)


def make_binary_frame(seed, rows, columns, copied=0.0):
    """Return a yes/no frame in which each column copies the previous one in a share of rows up to `copied`."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(2, size=(columns, rows))
    for index in range(1, columns):
        codes[index] = np.where(rng.random(rows) < rng.uniform(0, copied), codes[index - 1], codes[index])
    return pd.DataFrame({f"v{index}": np.array(["no", "yes"])[column] for index, column in enumerate(codes)})


def compute_exact_scores(frame, pairs=None, lbf=exact.compute_mixture_lbf):
    """Return {(a, b): LBF} for the `pairs` (default: all) whose table is at least 2×2."""
    tables = {pair: exact.compute_crosstab(frame, *pair) for pair in pairs or combinations(frame.columns, 2)}
    return {pair: lbf(table) for pair, table in tables.items() if min(table.shape) > 1}


def index_scores(report):
    return dict(zip(zip(report["variable_a"], report["variable_b"], strict=True), report["lbf"], strict=True))
