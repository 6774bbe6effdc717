"""`pairbayes check`: what pure noise scores under the user's own prior and margins."""

import numpy as np

from pairbayes.cli.source import load_source
from pairbayes.core.progress import track_progress
from pairbayes.core.text import format_count, format_table
from pairbayes.pipeline.project import Project
from pairbayes.pipeline.runner import build_ranking, open_scratch_project
from pairbayes.ranking.ranked_rows import Ranking
from pairbayes.stats.multiplicity import FALSE_DISCOVERY_RATE
from pairbayes.stats.tables import Floats
from pairbayes.store.digests import compute_digest
from pairbayes.tabulate.plan import TilePlan

_BAYES_FACTORS = (3, 10, 100)
_MEASURES = ("pairs scored", *(f"BF > {bound}" for bound in _BAYES_FACTORS), "q ≤ 0.05", "largest LBF")
# The default number of shuffles is the largest that stays within all three.
_MAX_SHUFFLES, _MAX_SHUFFLED_PAIRS, _MAX_SHUFFLED_CODES = 20, 20_000, 50_000_000


def check_source(source: str, seed: int, shuffle_count: int | None, threads: int) -> None:
    config = load_source(source)
    analyses = {name: one.model_copy(update={"top": 1}) for name, one in config.resolve_analyses().items()}
    digests = {path: compute_digest(path, config.cache_directory) for path in config.input_paths}
    with open_scratch_project(config.model_copy(update={"analyses": analyses}), digests) as project:
        for name, analysis in analyses.items():
            ranking = _rebuild_ranking(project, name, None, threads)
            observed, indices = (
                _measure_ranking(ranking),
                range(shuffle_count or _count_shuffles(ranking.scored_pairs.plan)),
            )
            rankings = (
                _rebuild_ranking(project, name, [seed, index], threads) for index in track_progress(indices, name)
            )
            noise = np.array([*map(_measure_ranking, rankings)])
            scope = " within strata" * bool(analysis.strata or analysis.match_on)
            print(f"{name}: {format_count(len(noise), 'shuffle')} of each column{scope}, seed {seed}\n")
            print(f"{_format_measures(observed, noise)}\n\n  {_format_verdict(noise)}\n")


def _rebuild_ranking(project: Project, analysis: str, shuffle_seed: list[int] | None, threads: int) -> Ranking:
    for stage in ("tabulate", "score"):
        project.get_job(analysis, stage).output.unlink(missing_ok=True)
    project.get_job(analysis, "tabulate").settings["shuffle_seed"] = shuffle_seed
    return build_ranking(project, analysis, threads)


def _count_shuffles(plan: TilePlan) -> int:
    by_pairs = _MAX_SHUFFLED_PAIRS // max(plan.pair_selection.pair_count, 1)
    by_codes = _MAX_SHUFFLED_CODES // max(len(plan.names) * plan.record_count, 1)
    return max(1, min(_MAX_SHUFFLES, by_pairs, by_codes))


def _measure_ranking(ranking: Ranking) -> Floats:
    """Return the values of _MEASURES."""
    pair_counts, largest = np.zeros(len(_BAYES_FACTORS)), -np.inf
    histogram = ranking.scored_pairs.histogram
    highest_bin = np.flatnonzero(histogram.counts).max(initial=0)
    for _, _, lbf in ranking.scored_pairs.iterate_pairs_above(min(histogram.compute_edges()[highest_bin] - 1e-6, 1)):
        pair_counts += [np.count_nonzero(lbf > bound) for bound in np.log(_BAYES_FACTORS)]
        largest = np.fmax.reduce(lbf, initial=largest)
    return np.array([ranking.cutoff.scored_count, *pair_counts, ranking.cutoff.discovery_count, largest])


def _format_measures(observed: Floats, noise: Floats) -> str:
    rows = [["", "your data", "shuffled: mean", "most"]]
    for measure, value, noise_values in zip(_MEASURES, observed, noise.T, strict=True):
        template = "{:,.2f}" if measure == _MEASURES[-1] else "{:,.0f}"
        rows.append(
            [measure, template.format(value), f"{noise_values.mean():,.2f}", template.format(noise_values.max())]
        )
    return format_table(rows).replace("-inf", "  NA")


def _format_verdict(noise: Floats) -> str:
    scored, _, strong, _, discoveries, _ = noise.T
    share, failure_count = strong.sum() / max(scored.sum(), 1), np.count_nonzero(discoveries)
    verdict = (
        f"Noise reached BF > 10 in {share:.2%} of pairs, "
        f"and q ≤ 0.05 in {failure_count} of {format_count(len(noise), 'shuffle')}."
    )
    # An e-value exceeds 10 at most a tenth of the time. Shuffles with a discovery may be two standard deviations high.
    expected = FALSE_DISCOVERY_RATE * len(noise)
    is_excessive = share > 0.1 or failure_count > expected + 2 * np.sqrt(expected)
    return verdict + " That is too often: this prior finds association in your margins alone." * bool(is_excessive)
