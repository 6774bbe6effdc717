"""Tests of the compiled coder on small files, with the csv module as the reference."""

import csv
import io
import random

import numpy as np
import pytest
from ingest.helpers import decode_variables, format_csv

from pairbayes.ingest.inference.dialect import Dialect
from pairbayes.ingest.readers import delimited
from pairbayes.ingest.readers.compiled_coder import encode_regular_text
from pairbayes.ingest.table import count_codes


@pytest.fixture(autouse=True)
def force_compiled_coder(monkeypatch):
    monkeypatch.setattr(delimited, "MIN_COMPILED_CODER_BYTES", 0)


def encode_and_decode(text, column_count, delimiter=",", quotes=True):
    block = encode_regular_text(text.encode(), Dialect(delimiter, quotes), column_count)
    return block and [[block.labels[int(code)].as_py() for code in row] for row in block.codes.T]


@pytest.mark.parametrize("delimiter", ",\t;| ")
def test_labels_of_any_length_get_distinct_codes(delimiter):
    rng = random.Random(delimiter)
    # Labels that share their first words or their last, and bytes next in value to the delimiter.
    letters = ["a", "a" * 8, "é", "\0", chr(ord(delimiter) ^ 1), "\xac"]
    letters = [letter for letter in letters if letter != delimiter]
    rows = [["".join(rng.choices(letters, k=rng.randrange(6))) for _ in range(7)] for _ in range(300)]
    assert encode_and_decode("".join(delimiter.join(row) + "\n" for row in rows), 7, delimiter) == rows


@pytest.mark.parametrize("seed", range(5))
def test_text_matches_csv_module_or_is_rejected(seed):
    rng, accepted_count = random.Random(seed), 0
    pool = ["a", "b", "", '"a"', '""', '"a,b"', '"', 'a"', '"a""b"', ' "a"', '"a\nb"']
    for _ in range(400):
        rows = (rng.choices(pool, [8] * 5 + [1] * 6, k=rng.choice([3] * 10 + [1, 2, 4])) for _ in range(2))
        text = "".join(",".join(row) + "\n" for row in rows)
        if (actual := encode_and_decode(text, 3)) is not None:
            accepted_count += 1
            assert actual == list(csv.reader(io.StringIO(text)))
    assert 50 < accepted_count < 350


def test_literal_quotes_are_preserved():
    assert encode_and_decode('"a",5"\n', 2, quotes=False) == [['"a"', '5"']]


def test_short_row_followed_by_long_row_raises(get_error_message):
    assert "line 42 " in get_error_message("a,b,c\n" + "x,y,z\nz,y,x\n" * 20 + "x,y\nz,x,y,z\n")


def test_high_cardinality_falls_back_to_arrow(read_content):
    columns = {f"v{index}": [f"{index}.{row % 4000}x" for row in range(4100)] for index in range(10)}
    assert encode_and_decode(format_csv(columns), 10) is None
    assert decode_variables(read_content(format_csv(columns), as_="category")) == columns


@pytest.mark.parametrize("threads", [1, 2])
def test_regular_and_irregular_chunks_are_concatenated(read_content, monkeypatch, threads):
    monkeypatch.setattr(delimited, "CHUNK_SIZE_RANGE", (300, 300))
    rng = random.Random(0)
    columns = {name: rng.choices(["yes", "no", None, "no, never"], [50, 50, 9, 1], k=2000) for name in "pqr"}
    columns["never_blank"] = rng.choices("xy", k=2000)
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows([list(columns), *zip(*columns.values(), strict=True)])
    assert decode_variables(read_content(text.getvalue(), threads=threads)) == columns


@pytest.mark.parametrize(("row_count", "label_count", "min_length"), [(20_001, 256, 1), (20_000, 3, 1), (10_001, 2, 5)])
def test_count_codes_on_long_columns(row_count, label_count, min_length):
    codes = np.random.default_rng(0).integers(label_count, size=row_count + 1).astype(np.uint8)[1:]
    assert count_codes(codes, None, min_length).tolist() == [
        (codes == code).sum() for code in range(max(label_count, min_length))
    ]
