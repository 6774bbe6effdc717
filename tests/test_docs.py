"""The manual's commands and configs run, and its figures and links hold."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from support.project import ROOT, SNAKEMAKE
from support.stages import load_config

from pairbayes.core import limits
from pairbayes.stats.priors import PRIOR_CLASSES

PAGES = [ROOT / "README.md", ROOT / "config/README.md", *sorted((ROOT / "docs").glob("*.md"))]


def follow(text, project):
    """Run the `sh` and `python` blocks, save each `yaml` block as my.yaml, and look for each `text` block's lines."""
    shutil.copytree(ROOT / "config", project.directory / "config")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    printed, ran = "", 0
    for kind, block in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", text):
        if kind == "yaml":
            project.write("my.yaml", block)
        elif kind == "text":
            assert set(block.splitlines()) - {"..."} <= set(printed.splitlines()), printed
        else:
            program = {"sh": ["sh", "-ec"], "python": [sys.executable, "-c"]}[kind]
            printed, ran = project.call_successfully(block, program=program, env=environment), ran + 1
    return ran


def test_the_tutorial(project):
    assert follow((ROOT / "docs/tutorial.md").read_text(encoding="utf-8"), project) == 7


def test_the_readme(project):
    usage = (ROOT / "README.md").read_text(encoding="utf-8").split("## Use")[1]
    assert follow(usage, project) == 2


def test_the_model_page_has_valid_priors(project):
    (block,) = re.findall(r"(?ms)^```yaml\n(.*?)^```", (ROOT / "docs/model.md").read_text(encoding="utf-8"))
    analyses = "".join(f"  a{number}:\n    {line}\n" for number, line in enumerate(block.splitlines()))
    config = load_config(
        project.directory / project.write("my.yaml", f"datasets: {{d: {{path: x}}}}\nanalyses:\n{analyses}")
    )
    assert {analysis.prior.type for analysis in config.analyses.values()} == set(PRIOR_CLASSES)


def test_the_rule_graph_is_the_workflows(project):
    config = project.configure(ROOT / "config/election-1996.csv")
    dot = project.call_successfully(
        "-s", ROOT / "workflow/Snakefile", "--configfile", config, "--rulegraph", program=SNAKEMAKE
    )
    rules = dict(re.findall(r'(\d+)\[label = "(\w+)"', dot))
    drawn = re.findall(r"(?m)^    (\w+) .*--> (\w+)$", (ROOT / "docs/architecture.md").read_text(encoding="utf-8"))
    assert set(drawn) == {(rules[a], rules[b]) for a, b in re.findall(r"(\d+) -> (\d+)", dot)}


@pytest.mark.parametrize("name", [name for name in vars(limits) if name.startswith("MAX_")])
def test_every_limit_is_stated(name):
    value, page = getattr(limits, name), (ROOT / "docs/limits.md").read_text(encoding="utf-8")
    assert (f"{value >> 30} GiB" if name.endswith("BYTES") else "2⁵³" if value == 2**53 else f" {value:,} ") in page


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if heading:
            titles = re.findall(r"(?m)^#+ (.*)$", path.read_text(encoding="utf-8"))
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles], target
