"""Survey designs. Cells give: pairbayes with the design / without it / Rao–Scott's test with Benjamini–Hochberg."""

from typing import NamedTuple

import numpy as np

import pairbayes

from .data import PAIRS, VARIABLE_COUNT, Scenario, draw_sample
from .discoveries import compare_methods, create_bh_method, create_scan_method, get_variable_indices

RECORD_COUNT = 2_000
SELECTION_VARIABLE_COUNT = 5


class Design(NamedTuple):
    label: str
    log_weight_sd: float = 0
    cluster_count: int | None = None
    correlation: float = 0  # Of a score, between two records of a cluster.
    design_stratum_count: int = 1
    oversampling: int = 1  # The relative sampling rate of a group that the last variables define.
    stratum_count: int = 1  # Of the analysis.
    ordered: bool = False

    def format_label(self):
        return self.label


DESIGNS = [
    Design("unequal weights", log_weight_sd=0.8),
    Design("oversampled group", oversampling=8),
    Design("500 people × 4 records", cluster_count=500, correlation=0.8),
    Design("30 clusters", 0.3, 30, 0.4),
    Design("100 clusters, ordered", 0.5, 100, 0.15, ordered=True),
    Design("15 design strata × 2 clusters", 0.5, 30, 0.05, design_stratum_count=15),
    Design("100 clusters, 4 `strata`", 0.5, 100, 0.15, stratum_count=4),
]


def draw_survey(design, linked_count, rng):
    """Return a sample whose unlinked variables are independent in the population, within the analysis's strata."""
    population_size, cluster_count = RECORD_COUNT * design.oversampling, design.cluster_count or 1
    clusters = np.arange(population_size) % cluster_count

    def draw_noise(shape):
        shared = rng.standard_normal((*shape[:-1], cluster_count))[..., clusters]
        return np.sqrt(design.correlation) * shared + np.sqrt(1 - design.correlation) * rng.standard_normal(shape)

    sample = draw_sample(Scenario("survey", population_size, design.stratum_count), linked_count, rng, draw_noise)
    design_strata = clusters % design.design_stratum_count
    columns = {"weight": np.exp(design.log_weight_sd * rng.standard_normal(population_size))}
    columns |= {"cluster": clusters} if design.cluster_count else {}
    if design.design_stratum_count > 1:
        columns["design_strata"] = design_strata
        columns["weight"] *= 1 + design_strata / design.design_stratum_count
    if design.oversampling > 1:
        totals = (sample.codes[-SELECTION_VARIABLE_COUNT:] > 0).sum(axis=0)
        columns["weight"] = np.where(totals > np.quantile(totals, 0.7), 1.0, design.oversampling)
        is_sampled = rng.random(population_size) < 1 / columns["weight"]
        sample = sample._replace(codes=sample.codes[:, is_sampled], strata=sample.strata[is_sampled])
        columns = {key: values[is_sampled] for key, values in columns.items()}
    return sample._replace(extra_columns=columns)


def create_methods(design):
    def get_design_options(sample):
        return {key: key for key in sample.extra_columns}

    def find_with_design(sample):
        return create_scan_method(design.ordered, **get_design_options(sample))(sample)

    def find_without_design(sample):
        return create_scan_method(design.ordered)(sample._replace(extra_columns=None))

    def compute_p_values(sample):
        options = get_design_options(sample) | {"strata": ["stratum"] if design.stratum_count > 1 else []}
        report = pairbayes.scan(sample.create_frame(), as_="category", compare={}, threads=1, **options)
        p_values = np.full((VARIABLE_COUNT, VARIABLE_COUNT), np.nan)
        p_values[*get_variable_indices(report)] = report["p_value"]
        return p_values[PAIRS]

    return [find_with_design, find_without_design, create_bh_method(compute_p_values)]


def run_study(options):
    for design in DESIGNS:
        yield from compare_methods([design], create_methods(design), options, draw_survey)
