"""Running jobs in this process, on the same cache as Snakemake and with the same results."""

import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path

from pairbayes.config import Config
from pairbayes.core.progress import track_progress
from pairbayes.pipeline.project import Project
from pairbayes.pipeline.publishing import require_replaceable
from pairbayes.pipeline.stages import STAGES, Job, import_stages, load_ranking
from pairbayes.store.container import DamagedCacheError
from pairbayes.store.digests import Digests, compute_digest
lazy from pairbayes.pipeline.cache import lock_output_directory
lazy from pairbayes.ranking.ranked_rows import Ranking

_MIN_OVERLAPPED_SECONDS = 0.02


def run_job(job: Job, threads: int) -> None:
    start = time.perf_counter()
    job.output.parent.mkdir(parents=True, exist_ok=True)
    job.run(threads)
    job.output.with_suffix(".log").write_text(f"finished in {time.perf_counter() - start:.2f} s\n")


def build_outputs(project: Project, outputs: Sequence[Path], threads: int) -> None:
    """Run the jobs that `outputs` need. A job removes an intermediate that is damaged, which is then rebuilt."""
    datasets: dict[Path, object] = {}
    for attempts_left in reversed(range(len(STAGES) * project.config.shards)):
        with suppress(*[DamagedCacheError] * bool(attempts_left)):
            for job in track_progress(list(project.plan_jobs(outputs).values()), "jobs"):
                run_job(job.model_copy(update={"datasets": datasets}), threads)
            return


def run_analyses(config: Config, threads: int) -> None:
    """Bring the report of every analysis of `config` up to date."""
    project = Project(config, _compute_digests(config))
    for analysis in project.analyses.values():
        require_replaceable(analysis)
    with lock_output_directory([project]):
        build_outputs(project, [outputs["publish"][0] for outputs in project.outputs.values()], threads)


def _compute_digests(config: Config) -> Digests:
    """Return the digests of the inputs. Hashing a large file takes one core, so the stages are imported meanwhile."""
    with ThreadPoolExecutor(1) as executor:
        futures = {path: executor.submit(compute_digest, path, config.cache_directory) for path in config.input_paths}
        if wait(futures.values(), _MIN_OVERLAPPED_SECONDS).not_done:
            import_stages()
        return {path: future.result() for path, future in futures.items()}


def build_ranking(project: Project, analysis: str, threads: int) -> Ranking:
    build_outputs(
        project, [path for paths in project.get_job(analysis, "report").inputs.values() for path in paths], threads
    )
    return load_ranking(project.analyses[analysis], project.get_job(analysis, "report"), threads)


@contextmanager
def open_scratch_project(config: Config, digests: Digests) -> Iterator[Project]:
    """Yield a project of `config` with one shard, whose cache is a private, temporary directory."""
    with tempfile.TemporaryDirectory(prefix="pairbayes.") as directory:
        yield Project(config.model_copy(update={"cache_dir": directory, "shards": 1}), digests)
