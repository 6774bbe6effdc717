import pandas as pd
import pytest
from support.stages import open_ranking

from pairbayes.report.writers import write_reports


@pytest.fixture
def build_reports(tmp_path):
    def build_reports(frame, **options):
        with open_ranking(frame, **options) as (ranking, _):
            write_reports(ranking, "main", tmp_path)
        return {path.stem: pd.read_csv(path, sep="\t") for path in tmp_path.glob("*.tsv")}

    return build_reports
