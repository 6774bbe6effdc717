import csv
import io
import random

import pytest

from pairbayes.core.errors import PairbayesError
from pairbayes.ingest.inference.dialect import Dialect
from pairbayes.ingest.readers.irregular_rows import normalize_rows, validate_rows


@pytest.mark.parametrize("delimiter", ",\t|^ ")
@pytest.mark.parametrize("quotes", [True, False])
def test_normalized_text_has_the_rows_that_the_csv_module_reads(delimiter, quotes):
    rng, dialect, valid_count = random.Random(0), Dialect(delimiter, quotes, aligned=delimiter == " "), 0
    options = {"delimiter": delimiter, "quoting": csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE}
    cells = ["a", " b", "", " ", '""', ' "a"', f'"a{delimiter} b"', '"a""b"c', 'a"', '"a\n b"']
    for _ in range(1000):
        text = "".join(delimiter.join(rng.choices(cells, k=rng.choice([0, 2, 3, 3, 3, 4]))) + "\n" for _ in range(2))
        try:
            validate_rows(text, 1, dialect, 3)
        except PairbayesError:
            continue
        valid_count += 1
        expected = [row[:3] for row in csv.reader(io.StringIO(text), skipinitialspace=True, **options) if len(row) >= 3]
        assert list(csv.reader(io.StringIO(normalize_rows(text, dialect, 3)), **options)) == expected
    assert valid_count > 50
