import re
from pathlib import Path

import pytest
from ingest.helpers import decode_variables
from support.stages import load_config

from pairbayes.ingest import read_dataset
from pairbayes.tabulate.analysis_data import select_analysis_data

RECIPES = dict(
    re.findall(r"(?ms)^## (.*?)$(.*?)(?=^## |\Z)", (Path(__file__).parents[2] / "docs/recipes.md").read_text())
)
EXPECTED = {
    "A survey": (6, "transport: bus", "101001"),
    "A frequency table": (1299, "Dept", "BBBBFFFF"),
    "A pangenome and traits": (6, "tetA", "101010"),
    "An outbreak": (8, "ill", "YYNYNNYN"),
    "A matched case-control study": (9, "case", "100100100"),
    "Mutations with load": (5, "TP53", "00110"),
    "Drugs against events": (4, "drug: warfarin", "1100"),
}


@pytest.mark.parametrize("title", RECIPES)
def test_a_recipe_reads_its_files(write_file, tmp_path, monkeypatch, title):
    monkeypatch.chdir(tmp_path)
    for name, content in re.findall(r"(?s)`([\w.]+)`\n\n```text\n(.*?)```", RECIPES[title]):
        write_file(content, name)
    config = load_config(write_file(re.search(r"(?s)```yaml\n(.*?)```", RECIPES[title])[1], "my.yaml"))
    dataset = read_dataset(config.get_sources(next(iter(config.datasets))), 1)
    record_count, variable, labels = EXPECTED[title]
    assert (dataset.record_count, decode_variables(dataset)[variable]) == (record_count, list(labels))
    for analysis in config.analyses.values():
        assert select_analysis_data(dataset, analysis.selection).pair_selection.pair_count
