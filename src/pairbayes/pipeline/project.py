"""The jobs of a config, and their paths: `<cache_dir>/<stage>/<key>/<shard>.bin`.

The first half of a key stands for the code and for the settings up to that stage, and the second half for the content
of the raw files. So an output that exists is current, and analyses with the same settings share their outputs.
"""

from collections.abc import Iterable
from pathlib import Path

from pairbayes.config import Config
from pairbayes.pipeline.provenance import get_versions
from pairbayes.pipeline.publishing import has_intact_report
from pairbayes.pipeline.stages import STAGES, Job
from pairbayes.store.container import read_trailer
from pairbayes.store.digests import UNKNOWN_DIGEST, Digests, compute_key, find_changed_inputs


class Project:
    def __init__(self, config: Config, digests: Digests) -> None:
        """A raw file that is not in `digests` is one that a Snakemake rule may yet make, so only its path counts."""
        self.config, self.cache_directory = config, config.cache_directory
        self.analyses = {name: config.select_analysis(name) for name in config.resolve_analyses()}
        self.jobs: dict[Path, Job] = {}
        self.outputs = {name: self._add_jobs(analysis, digests) for name, analysis in self.analyses.items()}

    def _add_jobs(self, config: Config, digests: Digests) -> dict[str, list[Path]]:
        digests = digests if digests.keys() >= set(config.input_paths) else {}
        outputs: dict[str, list[Path]] = {}
        settings_key, content_key, lineage = compute_key(get_versions()), "", list[str]()
        for name, stage in STAGES.items():
            settings = stage.select_settings(config).model_dump(mode="json", exclude_none=True)
            raw_digests = {path: digests.get(path, UNKNOWN_DIGEST) for path in stage.list_raw_files(config)}
            settings_key, content_key = compute_key([settings_key, settings]), compute_key([content_key, raw_digests])
            lineage = [*lineage, settings_key + content_key]
            shards = range(config.shards if stage.is_sharded else 1)
            outputs[name] = [self.cache_directory / name / lineage[-1] / f"{shard}.bin" for shard in shards]
            for shard, output in enumerate(outputs[name]):
                own = slice(shard, shard + 1) if stage.is_sharded else slice(None)
                self.jobs[output] = Job(
                    stage=name,
                    settings=settings,
                    digests=raw_digests,
                    inputs={parent: outputs[parent][own] or outputs[parent] for parent in stage.parents},
                    lineage=lineage,
                    shard=shard,
                    cache_directory=self.cache_directory,
                    output=output,
                )
        return outputs

    def get_job(self, analysis: str, stage: str) -> Job:
        """Return the job of the first shard of `stage`."""
        return self.jobs[self.outputs[analysis][stage][0]]

    def plan_jobs(self, outputs: Iterable[Path]) -> dict[Path, Job]:
        """Return the jobs that must run for `outputs` to be current, each after those that it depends on."""
        planned: dict[Path, Job] = {}
        for job in (self.jobs[output] for output in outputs if not self.is_current(output)):
            planned |= self.plan_jobs(path for paths in job.inputs.values() for path in paths if path not in planned)
            planned[job.output] = job
        return planned

    def is_current(self, output: Path) -> bool:
        """Return whether `output` is whole, with any report that it names. A generated input may also have changed."""
        trailer = read_trailer(output)
        if trailer is None or find_changed_inputs(trailer["inputs"], self.cache_directory):
            return False
        return "fingerprints" not in trailer or has_intact_report(output)
