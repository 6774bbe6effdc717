"""Opening a text file, plain or compressed."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any, BinaryIO, TextIO
lazy import bz2
lazy import gzip
lazy import lzma
lazy import zipfile
lazy import zlib
lazy from compression import zstd

from pairbayes.core import limits
from pairbayes.core.errors import PairbayesError
from pairbayes.ingest.table import check_decompressed_size

BYTE_ORDER_MARK = "\ufeff"  # Concatenated files have one before each header.
_COMPRESSION_FORMATS: dict[str, tuple[str, Any]] = {
    ".gz": ("gzip", lambda file: gzip.open(file)),  # noqa: SIM115
    ".bz2": ("bzip2", lambda file: bz2.open(file)),  # noqa: SIM115
    ".xz": ("xz", lambda file: lzma.open(file)),  # noqa: SIM115
    ".zst": ("Zstandard", lambda file: zstd.open(file)),
    ".zip": ("zip", lambda file: _open_archive_member(file)),
}
_NON_DATA_MEMBER = re.compile(r"(.*/)?(__MACOSX/.*|\.[^/]*|(readme|licen[cs]e)[^/]*)|.*/", re.IGNORECASE)
_BINARY_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet", ".sav", ".dta", ".xpt", ".sas7bdat", ".rds")


@contextmanager
def open_text(path: str, encoding: str | None) -> Iterator[TextIO]:
    """Open `path` with universal newlines. Decoding and decompression errors raise `PairbayesError`."""
    with Path(path).open("rb") as raw_file, decode_file(raw_file, encoding) as file:
        yield file


@contextmanager
def decode_file(raw_file: BinaryIO, encoding: str | None) -> Iterator[TextIO]:
    """Yield the text of `raw_file`, decompressed according to the suffix of its name."""
    format_name, decompress = _COMPRESSION_FORMATS.get(Path(raw_file.name).suffix.lower(), ("", None))
    try:
        with ExitStack() as stack:
            stream = stack.enter_context(decompress(raw_file)) if decompress else raw_file
            try:
                codec = codecs.lookup(encoding or "utf-8").name
                file = io.TextIOWrapper(stream, "utf-8-sig" if codec == "utf-8" else codec)
            except LookupError:
                raise PairbayesError(f"`encoding`: {encoding!r} is unknown. Try cp1252, latin-1 or utf-16.") from None
            yield stack.enter_context(file)
    except UnicodeError:
        raise make_decoding_error(encoding) from None
    except PairbayesError:
        raise
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile) as error:
        if not decompress or getattr(error, "errno", None):
            raise
        raise PairbayesError(f"truncated or corrupt {format_name} file ({error}). Copy or compress it again.") from None


def iterate_lines(file: TextIO) -> Iterator[str]:
    """Yield the lines of `file`, each with a newline and without a byte-order mark."""
    while line := file.readline(limits.MAX_LINE_CHARACTERS):
        if len(line) == limits.MAX_LINE_CHARACTERS:
            raise PairbayesError(f"a line is longer than the limit of {len(line):,} characters. Check the file format.")
        yield (line if line.endswith("\n") else line + "\n").removeprefix(BYTE_ORDER_MARK)


def make_decoding_error(encoding: str | None) -> PairbayesError:
    return PairbayesError(
        f"not text in the {encoding or 'UTF-8'} encoding. Set `encoding` (Excel on Windows saves cp1252, "
        "or utf-16 as Unicode Text), or correct the file extension, such as .xlsx."
    )


def _open_archive_member(raw_file: BinaryIO) -> IO[bytes]:
    """Open the only data file of the zip archive `raw_file`."""
    archive = zipfile.ZipFile(raw_file)
    names = [name for name in archive.namelist() if not _NON_DATA_MEMBER.fullmatch(name)]
    if len(names) != 1:
        listed_names = f" ({', '.join(map(repr, names[:3]))}{', ...' * (len(names) > 3)})" if names else ""
        raise PairbayesError(
            f"the archive has {len(names)} data files{listed_names}; expected 1. Unpack it, and set `path` to one file."
        )
    if PurePosixPath(names[0]).suffix.lower() in _BINARY_SUFFIXES:
        raise PairbayesError(f"only text is read from an archive; got {names[0]!r}. Unpack it, and set `path` to it.")
    check_decompressed_size(archive.getinfo(names[0]).file_size, limits.MAX_DECOMPRESSED_BYTES)
    try:
        return archive.open(names[0])
    except RuntimeError:  # Includes the NotImplementedError of an unsupported method.
        raise PairbayesError(
            f"{names[0]!r} is encrypted or has an unsupported compression method. Unpack the archive."
        ) from None
