"""All that pairbayes reads from Snakemake's `workflow` object, and its one change: `dag.forcefiles`.

Snakemake rebuilds no missing intermediate of a target that exists, so a report that is out of date must be forced.
"""

import atexit
import functools
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, chdir, contextmanager, suppress
from pathlib import Path
from typing import Any

from pairbayes.config import Config
from pairbayes.config.yaml_scalars import restore_scalars
from pairbayes.core.errors import ERROR_PREFIX, EXPECTED_FAILURES, PairbayesError, describe_failure
from pairbayes.core.threads import tune_process
from pairbayes.pipeline.project import Project
from pairbayes.pipeline.provenance import resolve_config
from pairbayes.pipeline.publishing import require_replaceable
from pairbayes.pipeline.runner import run_job
from pairbayes.pipeline.stages import Job
from pairbayes.store.digests import KEY_LENGTH, compute_digest
lazy from pairbayes.pipeline.cache import lock_output_directory

IMPORTS: dict[object, WorkflowImport] = {}  # By `module` statement. Each `use rule` parses the Snakefile again.
LOCKED_PROJECTS: list[Project] = []  # Those whose jobs this process runs; none in a dry run.
_LOCKS = ExitStack()


@contextmanager
def exit_on_failure(log_path: str | None = None) -> Iterator[None]:
    """Exit with one line in place of a traceback, and write it to `log_path`: a cluster job has no terminal."""
    try:
        yield
    except Exception as error:
        is_expected = isinstance(error, EXPECTED_FAILURES)
        message = ERROR_PREFIX + describe_failure(error) if is_expected else traceback.format_exc()
        with suppress(OSError):  # The disk may be what failed.
            if log_path:
                Path(log_path).write_text(message + "\n", encoding="utf-8", errors="replace")
        sys.exit(message)


def run_script(snakemake: Any) -> None:
    """Run the job of a rule whose script received the object `snakemake`."""
    tune_process()
    with exit_on_failure(snakemake.log[0]):
        run_job(Job.model_validate_json(snakemake.params.job), snakemake.threads)


@exit_on_failure()
def import_workflow(workflow: Any, config: Mapping[str, Any], config_files: dict[Any, Any]) -> WorkflowImport:
    """Return the state of this import of the workflow. It writes nothing, since dry runs and cluster jobs parse too."""
    if (importer := workflow.modifier.path_modifier) not in IMPORTS:
        if importer.replace_prefix("path") != "path":
            raise PairbayesError("a module's `prefix` would move its inputs too. Set `pathvars: results=...` instead.")
        if workflow.storage_settings.default_storage_provider or "input-output" not in _list_shared_usage(workflow):
            raise PairbayesError(
                "jobs pass data through `cache_dir`, so they need a shared file system, not a storage plugin."
            )
        content = restore_scalars(config.get("pairbayes", config), config_files)
        settings = resolve_config({key: value for key, value in content.items() if key != "pathvars"}, "config")
        if "output_dir" not in settings.model_fields_set:
            settings = settings.model_copy(update={"output_dir": workflow.pathvars.apply("<results>")})
        IMPORTS[importer] = WorkflowImport(workflow, settings)
    return IMPORTS[importer]


def _list_shared_usage(workflow: Any) -> list[str]:
    return [usage.item_to_choice() for usage in workflow.storage_settings.shared_fs_usage]


class WorkflowImport:
    def __init__(self, workflow: Any, config: Config) -> None:
        self.workflow, self.config = workflow, config
        project = Project(config, {})
        self.report_directories = {name: analysis.report_directory for name, analysis in project.analyses.items()}
        self.key_prefixes = {path.parent.name[:KEY_LENGTH] for path in project.jobs}
        for other in IMPORTS.values():
            for directory in set(other.report_directories.values()) & set(self.report_directories.values()):
                raise PairbayesError(
                    f"two imports of pairbayes would write {directory}. Give each its own `output_dir`."
                )
            if other.config.cache_directory == config.cache_directory:  # The first import makes what both need.
                self.key_prefixes -= other.key_prefixes

    def is_generated(self, path: str) -> bool:
        return any(rule.is_producer(str(Path(path))) for rule in self.workflow.rules)

    @functools.cached_property
    def project(self) -> Project:
        """The jobs. Only input functions may ask, since only then are all the rules known that might make an input."""
        paths = [path for path in self.config.input_paths if not self.is_generated(path)]
        return Project(self.config, {path: compute_digest(path, self.config.cache_directory) for path in paths})

    @exit_on_failure()
    def get_job(self, stage: str, wildcards: Any) -> Job:
        """Return the job of `stage` that the `wildcards` (key and shard, or analysis) select."""
        _prepare_run()
        if analysis := wildcards.get("analysis"):
            return self.project.get_job(analysis, stage)
        output = self.config.cache_directory / stage / wildcards.key / f"{wildcards.shard}.bin"
        for other in IMPORTS.values():
            if output in other.project.jobs:
                return other.project.jobs[output]
        raise PairbayesError(
            f"{output} belongs to other content: an input or the code changed during the run. Run again."
        )


@functools.cache
def _prepare_run() -> None:
    """Force what is out of date and, if jobs will run, hold the locks until the process exits."""
    workflow = next(iter(IMPORTS.values())).workflow
    if not workflow.is_main_process:
        return
    projects = [one.project for one in IMPORTS.values()]
    for analysis in (analysis for project in projects for analysis in project.analyses.values()):
        require_replaceable(analysis)
    if workflow.executor_plugin and not workflow.dryrun:
        atexit.register(_release_locks, Path.cwd())
        for cache in {project.cache_directory for project in projects}:
            _LOCKS.enter_context(lock_output_directory([one for one in projects if one.cache_directory == cache]))
        LOCKED_PROJECTS.extend(projects)
    for project in projects:
        for name, analysis in project.analyses.items():
            if stale_outputs := list(project.plan_jobs(project.outputs[name]["publish"])):
                workflow.dag.forcefiles.update(map(str, [*stale_outputs, analysis.report_directory / "ranked.tsv"]))


def _release_locks(working_directory: Path) -> None:
    with chdir(working_directory):  # Snakemake leaves its `--directory` before it exits.
        _LOCKS.close()
