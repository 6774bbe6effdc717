"""Results written by pairbayes 0.1.0 can be shown and reproduced. The fixture omits the large report.html."""

import hashlib
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
import yaml
from support.project import EXAMPLE


def test_results_of_release_0_1_0_can_be_shown_and_reproduced(project):
    shutil.copytree(Path(__file__).parent / "release-0.1.0", project.directory / "results")
    project.write("config/election-1996.csv", EXAMPLE.read_bytes())
    columns = ["variable_a", "variable_b", "n", "lbf", "lbf_uniform"]
    stored = project.read("ranked.tsv", "vote")[columns]

    output = project.call_successfully("show", "results/vote", "vote", "income")
    expected_lbf = stored.set_index("variable_b").loc["income", "lbf"]
    assert float(re.search(r"\n  lbf +(\S+)", output)[1]) == pytest.approx(expected_lbf, abs=1e-6)

    project.call_successfully("run", "results/vote/provenance.yaml")
    reproduced = project.read("ranked.tsv", "vote")
    assert "spearman" in reproduced  # 0.1.0 has no such column, so the run replaced the stored file.
    pd.testing.assert_frame_equal(reproduced[columns], stored, rtol=0, atol=1e-8)


def test_long_data_of_release_0_1_0_keeps_silent_rows_and_blank_values(project):
    rows = [f"s{index},{gene},{'AB'[index % 2]},Silent" for index in range(40) for gene in "xyz"[: 1 + index // 14]]
    data = "\n".join(["sample,Hugo_Symbol,call,Variant_Classification", *rows, ""])
    project.write("long.csv", data)
    dataset = {"path": "long.csv", "layout": "long", "id": "sample", "item": "Hugo_Symbol", "value": "call"}
    provenance = {
        "config": {"datasets": {"long": dataset}, "analyses": {"long": {"dataset": "long"}}},
        "inputs": {"long.csv": {"sha256": hashlib.sha256(data.encode()).hexdigest()}},
        "outputs": ["ranked.tsv"],
        "versions": {"pairbayes": "0.1.0"},
    }
    project.write("provenance.yaml", yaml.safe_dump(provenance))

    project.call_successfully("run", "provenance.yaml")
    ranked = project.read("ranked.tsv", "long").set_index(["variable_a", "variable_b"])
    assert ranked.loc[[("x", "y"), ("x", "z")], "n"].tolist() == [26, 12]
