import re
import time
from pathlib import Path

from snakemake.common.configfile import load_configfile

from pairbayes.pipeline import resources as estimates
from pairbayes.pipeline.snakemake_adapter import import_workflow
from pairbayes.report import REPORT_FILES

state = import_workflow(workflow, config, {path: load_configfile(path) for path in workflow.configfiles})
ANALYSIS_PATTERN = "|".join(map(re.escape, state.report_directories))
KEY_PATTERN = f"(?:{'|'.join(sorted(state.key_prefixes))})[0-9a-f]{{16}}" if state.key_prefixes else "none"


def format_cache_path(stage, suffix):
    return str(state.config.cache_directory / stage / "{key}" / f"{{shard}}.{suffix}")


def format_report_path(name):
    return str(state.config.output_directory / "{analysis}" / name)


def list_inputs(stage, wildcards):
    """pairbayes watches the content of a raw file itself, so Snakemake gets it only for its graph.

    Snakemake would expand {x} and <x> in a path, and fail on a date in the future.
    """
    job = state.get_job(stage, wildcards)
    inputs = [str(path) for paths in job.inputs.values() for path in paths]
    for path in map(Path, job.digests):
        if state.is_generated(path):
            inputs.append(str(path))
        elif not re.search("[{}<>]", str(path)) and path.stat().st_mtime <= time.time():
            inputs.append(ancient(str(path)))
    return inputs


def bind_job(stage, function):
    """Return a function of the wildcards that applies `function` to the job of `stage`."""
    return lambda wildcards: function(state.get_job(stage, wildcards))


def bind_inputs(stage):
    return lambda wildcards: list_inputs(stage, wildcards)


def bind_params(stage):
    return bind_job(stage, lambda job: job.model_dump_json())


def bind_resources(stage):
    return {
        "mem_mb": lambda wildcards, threads, attempt: estimates.estimate_memory_mb(
            state.get_job(stage, wildcards), threads, attempt
        ),
        "runtime": lambda wildcards, attempt: estimates.estimate_runtime_minutes(
            state.get_job(stage, wildcards), attempt
        ),
    }
