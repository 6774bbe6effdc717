import jsonschema
import pytest
import yaml
from support.project import ROOT

from pairbayes.config.reference import GENERATED

SCHEMA = yaml.safe_load((ROOT / "workflow/schemas/config.schema.yaml").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", GENERATED)
def test_generated_files_match_the_model(name):
    assert (ROOT / name).read_text(encoding="utf-8") == GENERATED[name](), "run: python -m pairbayes.config.reference"


def test_schema_accepts_the_example_and_shorthand_forms():
    config = yaml.safe_load((ROOT / "config/config.yaml").read_text())
    config["analyses"]["short"] = {"prior": "uniform", "targets": "vote", "where": {"age": [2, 3]}}
    config["analyses"]["long"] = {"prior": {"type": "centred", "concentration": 8}, "top": "all"}
    jsonschema.validate(config, SCHEMA)
    config["analyses"]["short"]["priorr"] = "uniform"
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(config, SCHEMA)
