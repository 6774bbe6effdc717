"""The stages, declared once. Each imports its libraries on first use, since start-up is most of a small job."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from pairbayes.config import Config, DatasetConfig, Scoring, Selection
from pairbayes.pipeline.provenance import format_provenance
from pairbayes.pipeline.publishing import publish_report, stage_report
from pairbayes.store.digests import Digests, verify_inputs
lazy from pairbayes.ingest import read_dataset
lazy from pairbayes.ranking.ranked_rows import Ranking
lazy from pairbayes.ranking.scored_pairs import ScoredPairs
lazy from pairbayes.report.writers import write_reports
lazy from pairbayes.score import create_test, write_scores
lazy from pairbayes.store.arrays import ArrayFile
lazy from pairbayes.store.codes import load_dataset, write_dataset
lazy from pairbayes.tabulate.analysis_data import AnalysisData, select_analysis_data
lazy from pairbayes.tabulate.count import write_tables
lazy from pairbayes.tabulate.shuffle import shuffle_columns


class Job(BaseModel):
    """One shard of one stage. Snakemake passes it to a script as JSON."""

    stage: str
    settings: dict[str, Any]
    digests: Digests  # Of the raw files that this stage reads.
    inputs: dict[str, list[Path]]  # The intermediates that it reads, by stage.
    lineage: list[str]  # The keys of this stage and of all before it.
    shard: int
    cache_directory: Path
    output: Path
    # The last dataset, by its intermediate. Jobs in one process share it, which saves reading it again.
    datasets: dict[Path, Any] = Field({}, exclude=True)

    def run(self, threads: int) -> None:
        stage = STAGES[self.stage]
        stage.run(stage.settings_type.model_validate(self.settings), self, threads)


class IngestSettings(BaseModel):
    datasets: dict[str, DatasetConfig]  # The analysis's dataset, then those that it joins.


class TabulateSettings(BaseModel):
    selection: Selection
    shards: int
    shuffle_seed: list[int] | None = None  # `check` sets it, to tabulate noise.


def import_stages() -> tuple[object, ...]:
    """Resolve the lazy imports that every run needs."""
    return read_dataset, write_tables, write_scores, write_reports


def _run_ingest(settings: IngestSettings, job: Job, threads: int) -> None:
    job.datasets.clear()
    with verify_inputs(job.digests, job.cache_directory) as digests:
        job.datasets[job.output] = read_dataset(settings.datasets, threads)
    write_dataset(job.datasets[job.output], job.output, digests)


def _select_data(job: Job, selection: Selection) -> AnalysisData:
    if (path := job.inputs["ingest"][0]) not in job.datasets:
        job.datasets.clear()
        job.datasets[path] = load_dataset(ArrayFile(path))
    return select_analysis_data(job.datasets[path], selection)


def _run_tabulate(settings: TabulateSettings, job: Job, threads: int) -> None:
    codes = ArrayFile(job.inputs["ingest"][0])
    with verify_inputs(job.digests, job.cache_directory) as digests:
        data = _select_data(job, settings.selection)
    if settings.shuffle_seed is not None:
        data = shuffle_columns(data, settings.shuffle_seed)
    write_tables(data, job.output, codes.inputs | digests, job.shard, settings.shards, threads)


def _run_score(scoring: Scoring, job: Job, threads: int) -> None:
    write_scores(job.inputs["tabulate"][0], job.output, scoring, threads)


def load_ranking(config: Config, job: Job, threads: int) -> Ranking:
    """Return the ranking that the `report` `job` of a one-analysis `config` would write."""
    scored_pairs = ScoredPairs(job.inputs["tabulate"], job.inputs["score"], create_test(config.analysis), threads)
    return Ranking(scored_pairs, config.analysis, lambda: _select_data(job, config.analysis.selection))


def _run_report(config: Config, job: Job, threads: int) -> None:
    ranking = load_ranking(config, job, threads)
    with stage_report(job.output, ranking.scored_pairs.inputs) as directory:
        write_reports(ranking, config.report_directory.name, directory)
        (directory / "provenance.yaml").write_text(
            format_provenance(config, ranking.scored_pairs.inputs), encoding="utf-8"
        )


def _run_publish(config: Config, job: Job, threads: int) -> None:
    publish_report(config, job.inputs["report"][0], job.output, job.lineage)


def _list_tree_files(config: Config) -> list[str]:
    return config.analysis.input_paths


@dataclass(frozen=True)
class Stage[Settings: BaseModel]:
    """`select_settings` and `list_raw_files` take a config with one analysis; their results make the cache key."""

    settings_type: type[Settings]
    select_settings: Callable[[Config], Settings]
    run: Callable[[Settings, Job, int], None]
    parents: tuple[str, ...] = ()
    is_sharded: bool = False
    list_raw_files: Callable[[Config], list[str]] = lambda _: []


STAGES: dict[str, Stage[Any]] = {
    "ingest": Stage(
        IngestSettings,
        lambda config: IngestSettings(datasets=config.datasets),
        _run_ingest,
        list_raw_files=lambda config: [path for dataset in config.datasets.values() for path in dataset.input_paths],
    ),
    "tabulate": Stage(
        TabulateSettings,
        lambda config: TabulateSettings(selection=config.analysis.selection, shards=config.shards),
        _run_tabulate,
        parents=("ingest",),
        is_sharded=True,
        list_raw_files=_list_tree_files,
    ),
    "score": Stage(Scoring, lambda config: config.analysis.scoring, _run_score, ("tabulate",), is_sharded=True),
    "report": Stage(
        Config, lambda config: config, _run_report, ("ingest", "tabulate", "score"), list_raw_files=_list_tree_files
    ),
    "publish": Stage(Config, lambda config: config, _run_publish, ("report",)),
}
