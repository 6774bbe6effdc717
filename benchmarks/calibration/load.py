"""Mutation load. Cells give: `match_on` a measured burden / `match_on: item_count` / no adjustment."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from .data import VARIABLE_COUNT, Sample
from .discoveries import compare_methods, create_scan_method

TESTED_GENES = [str(index) for index in range(VARIABLE_COUNT)]


class Cohort(NamedTuple):
    tumour_count: int
    passenger_count: int  # Genes that are in the data, and so in `item_count`, but are not tested.

    def format_label(self):
        return f"{self.tumour_count:,} tumours, {VARIABLE_COUNT + self.passenger_count} genes"


COHORTS = [Cohort(400, 0), Cohort(400, 400), Cohort(2_000, 400)]


def draw_cohort(cohort, linked_count, rng):
    """Return mutations whose rate is a tumour's load times a gene's size; 15% of tumours have 20 times the load."""
    load = np.exp(3 * (rng.random(cohort.tumour_count) < 0.15) + 0.6 * rng.standard_normal(cohort.tumour_count))
    gene_count = VARIABLE_COUNT + cohort.passenger_count
    loadings = (rng.uniform(0.5, 0.9, gene_count) * (np.arange(gene_count) < linked_count))[:, None]
    scores = np.sqrt(1 - loadings**2) * rng.standard_normal((gene_count, len(load)))
    scores += loadings * rng.standard_normal(len(load))
    codes = (scores < ndtri(-np.expm1(-np.outer(rng.uniform(0.01, 0.08, gene_count), load)))).astype(np.uint8)
    columns = {f"passenger {index}": row for index, row in enumerate(codes[VARIABLE_COUNT:])}
    return _Mutations(
        codes[:VARIABLE_COUNT],
        np.zeros(len(load), int),
        loadings[:VARIABLE_COUNT, 0],
        [],
        columns | {"burden": rng.poisson(60 * load)},
    )


class _Mutations(Sample):
    def create_frame(self, ordered=False):
        """Keep the labels 0 and 1, which `item_count` counts."""
        return pd.DataFrame(dict(zip(TESTED_GENES, self.codes, strict=True)) | self.extra_columns)


def run_study(options):
    selection = {"targets": TESTED_GENES, "against": TESTED_GENES, "as_": None}
    methods = [create_scan_method(**selection, match_on=name) for name in ("burden", "item_count", None)]
    for row in compare_methods(COHORTS, methods, options, draw_cohort):
        del row["Relative recall"]  # Without adjustment nearly every pair is a discovery.
        yield row
