"""Going back from a published report to its data: through the cache if that is intact, else from the raw files."""

from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

from pairbayes.core.dataset import Dataset
from pairbayes.core.errors import PairbayesError
from pairbayes.core.threads import count_available_cores
from pairbayes.pipeline.project import Project
from pairbayes.pipeline.provenance import parse_recorded_config, read_provenance, require_recorded_inputs
from pairbayes.pipeline.runner import build_outputs, build_ranking, open_scratch_project
from pairbayes.pipeline.stages import load_ranking
from pairbayes.ranking.ranked_rows import Ranking
from pairbayes.store.arrays import ArrayFile
from pairbayes.store.codes import load_dataset
from pairbayes.store.container import read_trailer


class PublishedReport:
    def __init__(self, directory: Path) -> None:
        self._path = directory / "provenance.yaml"
        if (provenance := read_provenance(self._path)) is None:
            raise PairbayesError(
                f"{directory} holds no provenance.yaml. Give a report directory, such as results/NAME."
            )
        self._digests, config = provenance.digests, parse_recorded_config(provenance, self._path)
        self._name = next(iter(config.resolve_analyses()))
        self._config = config.select_analysis(self._name)
        self.analysis = self._config.analysis
        # The config's paths start where it ran, which the location of an unmoved report reveals.
        report_directory, parents = self._config.report_directory, [Path.cwd(), *directory.absolute().parents]
        candidates = (path for path in parents if (path / report_directory).resolve() == directory.resolve())
        self.working_directory = next(candidates, Path.cwd())

    @contextmanager
    def open_dataset(self) -> Iterator[Dataset]:
        """Yield the dataset, in the working directory of the run."""
        with self._open_project("ingest") as (project, is_cached):
            outputs = project.outputs[self._name]["ingest"]
            if not is_cached:
                build_outputs(project, outputs, count_available_cores())
            yield load_dataset(ArrayFile(outputs[0]))

    @contextmanager
    def open_ranking(self) -> Iterator[Ranking]:
        with self._open_project("ingest", "tabulate", "score") as (project, is_cached):
            threads, job = count_available_cores(), project.get_job(self._name, "report")
            yield load_ranking(self._config, job, threads) if is_cached else build_ranking(project, self._name, threads)

    @contextmanager
    def _open_project(self, *stages: str) -> Iterator[tuple[Project, bool]]:
        with chdir(self.working_directory):
            # The keys of a generated input do not hold its digest.
            for project in (Project(self._config, self._digests), Project(self._config, {})):
                trailers = [read_trailer(path) for stage in stages for path in project.outputs[self._name][stage]]
                if all(trailer and trailer["inputs"].items() <= self._digests.items() for trailer in trailers):
                    yield project, True
                    return
            require_recorded_inputs(self._digests, self._config.cache_directory, self._path)
            with open_scratch_project(self._config, self._digests) as project:
                yield project, False
