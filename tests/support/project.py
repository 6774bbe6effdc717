"""Runs the command in a scratch directory, as a user would."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import yaml

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "config" / "election-1996.csv"
PAIRBAYES = [sys.executable, "-m", "pairbayes"]
SNAKEMAKE = [sys.executable, "-m", "snakemake"]
TSVS = ("ranked.tsv", "variables.tsv", "skipped.tsv", "summary.tsv")


class Project:
    def __init__(self, directory):
        self.directory = Path(directory)

    def write(self, name, content):
        """Text, bytes, a data frame (as CSV) or a mapping (as YAML)."""
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False)
        elif isinstance(content, dict):
            content = yaml.safe_dump(content, sort_keys=False)
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    def configure(self, dataset, analysis=None, **top):
        """Write my.yaml, with one dataset and one analysis called `main`."""
        dataset = dataset if isinstance(dataset, dict) else {"path": str(dataset)}
        return self.write("my.yaml", {"datasets": {"data": dataset}, "analyses": {"main": analysis or {}}, **top})

    def call(self, *arguments, program=PAIRBAYES, **options):
        """The finished process, with both streams in `stdout`."""
        command = [*program, *map(str, arguments)]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.run(command, cwd=self.directory, text=True, timeout=900, **streams, **options)

    def call_successfully(self, *arguments, **options):
        done = self.call(*arguments, **options)
        assert done.returncode == 0, done.stdout[-3000:]
        return done.stdout

    def get_refusal(self, *arguments, **options):
        """The one-line message of a failed command."""
        done = self.call(*arguments, **options)
        assert done.returncode != 0
        assert "Traceback" not in done.stdout, done.stdout[-3000:]
        (message,) = (line for line in done.stdout.splitlines() if line.startswith("pairbayes: error: "))
        return message

    def run(self, dataset, analysis=None, **top):
        self.call_successfully("run", self.configure(dataset, analysis, **top))
        return self.read("ranked.tsv")

    def get_output_path(self, name, analysis="main"):
        return self.directory / "results" / analysis / name

    def read(self, name, analysis="main"):
        return pd.read_csv(self.get_output_path(name, analysis), sep="\t")

    def read_tsv_bytes(self, analysis="main"):
        return {name: self.get_output_path(name, analysis).read_bytes() for name in TSVS}
