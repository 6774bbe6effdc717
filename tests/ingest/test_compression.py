import bz2
import io
import lzma
import zipfile
from compression import zstd

import pytest
from ingest.helpers import decode_variables

from pairbayes.config.root import derive_dataset_name
from pairbayes.core import limits
from pairbayes.ingest.readers import delimited

TEXT = b"a,b\n" + b"x,p\ny,q\nx,q\n" * 1000


def make_archive(content, names=("data/", "data/d.csv", "README.txt", "__MACOSX/data/._d.csv")):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("suffix", "compress"),
    [("zip", make_archive), ("bz2", bz2.compress), ("XZ", lzma.compress), ("zst", zstd.compress)],
)
def test_compressed_text(read_content, get_error_message, monkeypatch, suffix, compress):
    name, content = f"data.csv.{suffix}", compress(TEXT)
    assert derive_dataset_name(name) == "data"
    assert decode_variables(read_content(content, name)) == {"a": list("xyx") * 1000, "b": list("pqq") * 1000}
    for corrupt_content in (content[: len(content) // 2], TEXT):
        assert "corrupt" in get_error_message(corrupt_content, name)
    monkeypatch.setattr(delimited, "_SIZE_ESTIMATE_THRESHOLD", 1000)
    monkeypatch.setattr(limits, "MAX_DECOMPRESSED_BYTES", 10_000)
    assert "over the limit" in get_error_message(content, name)


@pytest.mark.parametrize(
    ("names", "expected_message"),
    [(["a.csv", "b.csv"], "2 data files ('a.csv', 'b.csv')"), ([], "0 data files"), (["a.xlsx"], "only text")],
)
def test_archive_must_have_one_text_file(get_error_message, names, expected_message):
    assert expected_message in get_error_message(make_archive(TEXT, names), "data.zip")
