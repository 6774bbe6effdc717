"""End-to-end tests of `pairbayes run`, compared with exact reference values."""

import os
import pty
import re
import subprocess
import termios

import numpy as np
import pandas as pd
import pytest
from support import exact
from support.frames import compute_exact_scores, index_scores, make_mixed_frame
from support.project import EXAMPLE, PAIRBAYES

import pairbayes


def test_runs_a_data_file_without_a_config(project):
    frame = make_mixed_frame(5).assign(key=[f"person {number}" for number in range(300)], same="x")
    output = project.call_successfully("run", project.write("my data.csv", frame))
    report = project.read("ranked.tsv", "my data")
    assert index_scores(report) == pytest.approx(compute_exact_scores(frame.drop(columns=["key", "same"])), abs=1e-9)
    assert report["posterior"].tolist() == pytest.approx(1 / (1 + np.exp(-report["lbf"])), rel=1e-10)
    pd.testing.assert_frame_equal(report, pairbayes.scan(frame), check_dtype=False)
    status = project.read("variables.tsv", "my data").set_index("variable")["status"]
    assert status[status == "skipped"].index.tolist() == ["key", "same"]
    assert "skipped, identifier: key" in output and "results/my data/ranked.tsv" in output
    assert len(output.splitlines()) < 22


def test_runs_several_datasets_and_analyses(project):
    x_table, y_table = [[12, 5], [4, 9]], [[13, 30, 44], [15, 13, 65]]
    prior = {"type": "explicit", "alpha": [2, 0.5], "beta": 3, "gamma": [[1, 2], [0.25, 4]]}
    config = {
        "shards": 2,
        "datasets": {
            name: {"path": project.write(f"{name}.csv", exact.make_records(table))}
            for name, table in (("x", x_table), ("y", y_table))
        },
        "analyses": {
            "explicit": {"dataset": "x", "prior": prior, "prior_probability": 0.2},
            "published": {"dataset": "y", "prior": "uniform"},
        },
    }
    project.call_successfully("run", project.write("my.yaml", config))
    row = project.read("ranked.tsv", "explicit").iloc[0]
    assert row["lbf"] == pytest.approx(exact.compute_explicit_lbf(x_table, [2, 0.5], [3, 3], [1, 2, 0.25, 4]))
    assert row["posterior"] == pytest.approx(1 / (1 + 4 * np.exp(-row["lbf"])))
    assert np.exp(project.read("ranked.tsv", "published").loc[0, "lbf"]) == pytest.approx(15.92684)


@pytest.mark.parametrize(
    ("content", "analysis", "expected_message"),
    [
        (None, {}, "d.csv: no such file"),
        ("", {}, "d.csv"),
        ("a,b\n", {}, "d.csv"),
        ("a,b\nx,y\ny,x\n", {"priorr": "uniform"}, "Did you mean 'prior'?"),
        ("age,b\nx,y\ny,x\n", {"targets": "agee"}, "Did you mean 'age'?"),
    ],
)
def test_invalid_input_prints_one_error_line_and_writes_no_report(project, content, analysis, expected_message):
    if content is not None:
        project.write("d.csv", content)
    assert expected_message in project.get_refusal("run", project.configure("d.csv", analysis))
    assert not list(project.directory.glob("results/*/*.tsv"))


def test_progress_bars_appear_on_a_terminal(project):
    master_fd, slave_fd = pty.openpty()
    termios.tcsetwinsize(slave_fd, (24, 100))
    command = [*PAIRBAYES, "run", EXAMPLE]
    subprocess.run(command, cwd=project.directory, stdout=subprocess.DEVNULL, stderr=slave_fd, timeout=600, check=True)
    output = os.read(master_fd, 1 << 16).decode()
    os.close(master_fd)
    os.close(slave_fd)
    assert re.search(r"counting +0%", output) and "scoring" in output


def test_version_flag_prints_the_version(project):
    assert project.call_successfully("--version") == f"pairbayes {pairbayes.__version__}\n"
