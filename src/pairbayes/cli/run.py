"""`pairbayes run`: the stages in this process or, with any of Snakemake's flags or profiles, under Snakemake."""

import argparse
import json
import os
from contextlib import chdir
from pathlib import Path

lazy from snakemake.cli import main as run_snakemake

from pairbayes import SNAKEFILE
from pairbayes.cli.run_summary import print_run_summary
from pairbayes.cli.source import load_source
from pairbayes.config import Config
from pairbayes.core.errors import PairbayesError
from pairbayes.core.threads import count_available_cores
from pairbayes.pipeline.runner import run_analyses
from pairbayes.store.container import write_atomically
from pairbayes.store.digests import compute_key
lazy from pairbayes.pipeline.snakemake_adapter import LOCKED_PROJECTS


def run_source(source: str, flags: list[str], cores: int | None) -> None:
    _ensure_user_cache()
    if flags or "SNAKEMAKE_PROFILE" in os.environ or Path("profiles/default").exists():
        _run_with_snakemake(source, [f"--cores={cores}", *flags] if cores else flags)
        return
    config = load_source(source)
    run_analyses(config, cores or count_available_cores())
    for name in config.resolve_analyses():
        print_run_summary(config.output_directory / name)


def _run_with_snakemake(source: str, flags: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="pairbayes run", add_help=False, allow_abbrev=False)
    parser.add_argument("--config", "-C", nargs="+", action="extend", default=[])
    parser.add_argument("--configfile", "--configfiles", nargs="+")
    parser.add_argument("--directory", "-d", type=Path, default=Path())
    parser.add_argument("--verbose", action="store_true")  # It asks for the job log, not for Snakemake's debug output.
    for names in (["--profile"], ["--executor", "-e"], ["--jobs", "-j"]):
        parser.add_argument(*names, default=os.environ.get("SNAKEMAKE_PROFILE") if "--profile" in names else None)
    known, flags = parser.parse_known_args(flags)
    if known.configfile:
        raise PairbayesError(f"--configfile would replace {source}. Give one file, and change keys with --config.")
    if known.profile == "slurm":
        known.profile = Path(SNAKEFILE).parent / "profiles" / "slurm"
    options = [f"--{name}={value}" for name in ("profile", "executor", "jobs") if (value := getattr(known, name))]
    options += ["--cores=all"] * (not known.profile and not known.jobs)  # Locally, `--jobs` means `--cores`.
    # Snakemake's default of 100/1s leaves a timer that delays its exit by a second.
    options += ["--max-jobs-per-timespan=100/0s"] * (not known.profile and not known.executor)
    config_path = _freeze_config(load_source(source, known.config, known.directory), known.directory)
    paths = [f"--snakefile={SNAKEFILE}", f"--configfile={config_path}", f"--directory={known.directory}"]
    try:  # pairbayes holds a lock of its own, which a killed run cannot leave behind.
        run_snakemake([*paths, "--nolock", "--rerun-incomplete", "--scheduler=greedy", *options, *flags])
    except SystemExit as error:
        if error.code:
            raise
    with chdir(known.directory):
        for project in LOCKED_PROJECTS:
            for name in (
                name for name, outputs in project.outputs.items() if project.is_current(outputs["publish"][0])
            ):
                print_run_summary(project.analyses[name].report_directory)


def _freeze_config(config: Config, directory: Path) -> Path:
    """Cluster jobs read the config again, so they get a copy that is named by its content and never changes."""
    path = directory.absolute() / ".snakemake" / "pairbayes" / f"{compute_key(config.to_dict())}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    with write_atomically(path) as draft_path:
        draft_path.write_text(json.dumps(config.to_dict()))
    return path


def _ensure_user_cache() -> None:
    """Snakemake and the kernels need a cache directory, and a container or a cluster may have no writable home."""
    try:
        Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "pairbayes").expanduser().mkdir(
            parents=True, exist_ok=True
        )
    except OSError, RuntimeError:
        os.environ["XDG_CACHE_HOME"] = str(Path(".snakemake", "cache").absolute())
