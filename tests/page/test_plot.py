"""`pairbayes show --plot`. test_browser.py compares its picture with the page's."""

from xml.etree import ElementTree

import pytest
from support import exact

from pairbayes.cli.show import show_report
from pairbayes.core.errors import PairbayesError


def test_svg_has_the_labels_and_percentages_of_an_unselected_pair(project, tmp_path):
    frame = exact.make_records([[30, 10], [20, 30]]).assign(c=list("xyz") * 30)
    dataset = {"path": project.write("d.csv", frame.to_csv(index=False)), "variables": {"a": {"label": "<Cured?>"}}}
    project.call_successfully("run", project.configure(dataset, {"pairs": [["a", "c"]]}))
    show_report(str(project.directory / "results/main"), ["a", "b"], False, False, tmp_path / "pair.SVG")
    texts = [node.text for node in ElementTree.parse(tmp_path / "pair.SVG").findall(".//{*}text")]
    assert "a (<Cured?>)" in texts
    assert texts[texts.index("by b") + 1 :][:8] == ["c0", "60%", "40%", "n = 50", "c1", "25%", "75%", "n = 40"]


@pytest.mark.parametrize(
    ("patterns", "file_name", "expected_message"),
    [(["a", "b"], "pair.pdf", ".svg or .png"), ([], "pair.svg", "one pair")],
)
def test_invalid_arguments_are_rejected(tmp_path, patterns, file_name, expected_message):
    with pytest.raises(PairbayesError, match=expected_message):
        show_report(str(tmp_path), patterns, False, not patterns, tmp_path / file_name)
