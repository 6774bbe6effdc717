import re

import pandas as pd
from ingest.helpers import decode_variables, format_csv, read_path
from support.stages import load_config

from pairbayes.cli.init import format_starter_config
from pairbayes.config import AnalysisConfig
from pairbayes.ingest import read_dataset

SPECIAL_COLUMNS = {
    'two\nlines: "quoted" #1': ["yes", "no", "010"] * 20,
    "{braces}\u2028\x1b\\": ["a\nb", "#", "it's", "A\nb"] * 15,
    "weight": [index * 1.5 for index in range(60)],
    "tick": ["on", ""] * 30,
    "id": range(60),
}


def test_starter_config_preserves_defaults_when_uncommented(write_file):
    path = write_file(pd.DataFrame(SPECIAL_COLUMNS).to_csv(index=False), "no: #1.csv")
    text = format_starter_config(str(path), 1)
    uncommented = re.sub(r"(?m)^      # ", "      ", text)
    for config_text, setting_count in ((text, 0), (uncommented, len(SPECIAL_COLUMNS))):
        config = load_config(write_file(config_text, "my.yaml"))
        assert config.resolve_analyses() == {"no: #1": AnalysisConfig(dataset="no: #1")}
        assert len(config.datasets["no: #1"].variables) == setting_count
        assert decode_variables(read_dataset(config.get_sources("no: #1"), 1)) == decode_variables(read_path(path))
    assert "quantile bins" in text and "skipped: identifier" in text


def test_every_suggested_setting_is_valid(write_file):
    text = re.sub(r"(?m)^    # (\w+:)", r"    \1", format_starter_config(str(write_file("a,b\nx,p\ny,q\n")), 1))
    assert load_config(write_file(text, "my.yaml")).analyses["data"].targets == ["COLUMN"]


def test_a_wide_file_gives_a_short_config_with_its_unusual_columns(write_file):
    columns = {f"rs{index}": "0112" for index in range(3000)} | {"empty": [""] * 4}
    text = format_starter_config(str(write_file(format_csv(columns))), 1)
    assert text.count("\n") < 250 and '"empty"' in text and "2,801 more columns" in text


def test_uncommented_line_does_not_restore_a_skipped_column(write_file):
    path = write_file(",a,b,Freq,percent\n1,x,p,7,35\n2,y,p,2,10\n3,x,q,1,5\n4,y,q,10,50\n")
    config = load_config(write_file(re.sub(r"(?m)^      # ", "      ", format_starter_config(str(path), 1)), "my.yaml"))
    dataset = read_dataset(config.get_sources("data"), 1)
    assert (dataset.record_count, list(decode_variables(dataset))) == (20, ["a", "b"])
