"""Labels mean what was typed, also when Snakemake reads the config."""

import json

import pytest
from snakemake.common.configfile import load_configfile
from snakemake.utils import update_config

from pairbayes import PairbayesError
from pairbayes.config.yaml_scalars import restore_scalars

COLUMN = "{levels: [yes, no, 010, 12:30, 1.10], recode: {on: 1, yes: 2}}"
TYPED = {"levels": ["yes", "no", "010", "12:30", "1.10"], "recode": {"on": "1", "yes": "2"}}


@pytest.fixture
def read_configs(project):
    """The merged config and each file's content, as Snakemake has them."""

    def read_configs(*texts, suffix="yaml"):
        paths = [project.directory / project.write(f"{number}.{suffix}", text) for number, text in enumerate(texts)]
        config = {}
        for path in paths:
            update_config(config, load_configfile(path))
        return config, {path: load_configfile(path) for path in paths}

    return read_configs


def test_several_files_and_an_override(read_configs):
    config, files = read_configs(
        f"variables: {{007: {COLUMN}, b: {{missing: [NO]}}}}", "variables: {b: {levels: [01]}}"
    )
    expected = {"variables": {"007": TYPED, "b": {"missing": ["NO"], "levels": ["01"]}}, "shards": 3}
    assert restore_scalars(config | {"shards": 3}, files) == expected


def test_a_module_gets_a_changed_part_and_values_from_python_stay(read_configs):
    config, files = read_configs(f"samples: [01]\nscan: {COLUMN}")
    assert restore_scalars(config["scan"], files) == TYPED
    assert restore_scalars(config["scan"] | {"wave": [1]}, files) == TYPED | {"wave": [1]}


def test_labels_that_snakemake_reads_alike_are_never_swapped(read_configs):
    config, files = read_configs("a: {missing: [010]}\nb: {missing: [8]}")
    assert restore_scalars(config | {"shards": 2}, files) == {
        "a": {"missing": ["010"]},
        "b": {"missing": ["8"]},
        "shards": 2,
    }
    with pytest.raises(PairbayesError, match=r"`missing` is typed in several ways.*quotes"):
        restore_scalars(config["b"] | {"path": "d.csv"}, files)


def test_a_repeated_key_is_refused(read_configs):
    with pytest.raises(PairbayesError, match=r"0\.yaml, line 2: the key 'top' is repeated"):
        restore_scalars(*read_configs("top: 1\ntop: 2"))


def test_json_and_templates_keep_their_meaning(read_configs):
    assert restore_scalars(*read_configs(json.dumps({"path": "🎲.csv"}), suffix="json")) == {"path": "🎲.csv"}
    assert restore_scalars(*read_configs("__use_yte__: true\ntop: ?2 * 5")) == {"top": 10}
