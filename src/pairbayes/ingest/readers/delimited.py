"""Delimited text. Chunks are parsed and dictionary-encoded one by one, so the full text is never in memory."""

import io
import os
from collections import deque
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO, NamedTuple, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from pairbayes.config import DatasetConfig
from pairbayes.core import limits
from pairbayes.core.errors import PairbayesError
from pairbayes.core.threads import map_in_threads
from pairbayes.ingest.blocks import Block, concatenate_blocks, encode_cells, plan_blocks
from pairbayes.ingest.inference.dialect import DELIMITERS, Dialect, detect_dialect
from pairbayes.ingest.inference.footer import FOOTER_SAMPLE_ROWS, count_footer_rows, format_footer_note
from pairbayes.ingest.inference.header import HEADER_SAMPLE_ROWS, detect_header, has_ragged_rows
from pairbayes.ingest.inference.locus_tags import encode_locus_tags, find_locus_tag_columns
from pairbayes.ingest.inference.non_record_rows import drop_repeated_headers
from pairbayes.ingest.inference.table_shapes import BASKETS_HINT, are_baskets
from pairbayes.ingest.readers.irregular_rows import (
    FieldCountError,
    TruncatedCellError,
    normalize_rows,
    validate_header_quotes,
    validate_rows,
)
from pairbayes.ingest.readers.ragged_text import read_ragged_text
from pairbayes.ingest.readers.rtab import RTAB_COLUMN_SLICES, encode_rtab_rows, is_rtab
from pairbayes.ingest.readers.text import BYTE_ORDER_MARK, decode_file, iterate_lines, make_decoding_error
from pairbayes.ingest.table import Column, Table, check_decompressed_size
lazy from pairbayes.ingest.readers.compiled_coder import encode_regular_text

# A chunk should fit the CPU cache, but have enough rows to amortize the per-column overhead.
_CHUNK_ROWS, _QUOTED_CHUNK_ROWS = 256, 1_000
CHUNK_SIZE_RANGE = (2**21, 2**24)
_MAX_THREADS = 4  # The single reading thread is the bottleneck above this.
_SAMPLE_CHARACTERS = 2**18
_MAX_COMMENTS = 50_000
_SIZE_ESTIMATE_THRESHOLD = 2**26
# Loading the compiled coder costs as much as parsing this many bytes with Arrow, column overhead included.
MIN_COMPILED_CODER_BYTES, _BYTES_PER_COLUMN = 2**25, 2_000


def read_delimited(config: DatasetConfig, threads: int) -> Table:
    if has_ragged_rows(config):
        return read_ragged_text(config)
    with Path(config.path).open("rb") as raw_file, decode_file(raw_file, config.encoding) as file:
        skipped_line_count = sum(1 for _ in islice(iterate_lines(file), config.skip_rows or 0))
        lines = _read_sample_lines(file)
        if any("\0" in line for line in lines):
            raise make_decoding_error(config.encoding)
        dialect = detect_dialect(lines, config)
        rows = dialect.parse_sample(lines)
        line_offsets = [skipped_line_count + end for end in (0, *(end for _, end in rows))]
        header = detect_header([row for row, _ in rows], line_offsets, config)
        header_line_count = rows[: header.end][-1][1] if header.end else 0
        if header_line_count > header.end:
            validate_header_quotes(lines[:header_line_count], skipped_line_count + 1, dialect)
        chunk_rows = _QUOTED_CHUNK_ROWS if '"' in lines[-1] else _CHUNK_ROWS
        chunk_size = int(np.clip(chunk_rows * len(lines[-1]), *CHUNK_SIZE_RANGE))
        footer = _Footer(dialect, header.names, config)
        chunks = footer.remove(_iterate_chunks("".join(lines[header_line_count:]), file, raw_file, chunk_size))
        parser = _ChunkParser(dialect, len(header.names), os.fstat(raw_file.fileno()).st_size)
        if is_rtab(config.path) and dialect.delimiter == "\t" and len(header.names) > 1:
            parser.column_slices = RTAB_COLUMN_SLICES
        parser.locus_tag_mask = find_locus_tag_columns(header.names, config)
        try:
            blocks = parser.parse_chunks(chunks, line_offsets[0] + header_line_count + 1, min(threads, _MAX_THREADS))
        except FieldCountError as error:
            if are_baskets([row for row, _ in rows]):
                raise PairbayesError(f"{error} {BASKETS_HINT}") from None
            raise
    contents = ((block.labels, codes) for block in blocks for codes in block.codes)
    columns = [Column(name, *content) for name, content in zip(header.names, contents, strict=False)]
    comments = tuple(line.rstrip() for line in lines[:header_line_count] if line.startswith("#"))
    row_count = len(columns[0].codes) if columns else 0
    table = Table(row_count, columns, header.notes + footer.notes, needs_header_detection=True, comments=comments)
    return drop_repeated_headers(table, header, config)


def _read_sample_lines(file: TextIO) -> list[str]:
    """Return the leading comments, then up to `HEADER_SAMPLE_ROWS` lines; fewer if they are long."""
    lines, row_count, character_count = [], 0, 0
    for line in iterate_lines(file):
        lines.append(line)
        if len(line) > limits.MAX_COLUMNS and max(map(line.count, DELIMITERS)) >= limits.MAX_COLUMNS:
            raise PairbayesError(f"has more than the limit of {limits.MAX_COLUMNS:,} columns. Remove columns.")
        character_count += len(line)
        row_count += not (line.startswith("#") or line.isspace()) or len(lines) > _MAX_COMMENTS
        if row_count >= HEADER_SAMPLE_ROWS or (row_count >= 16 and character_count > _SAMPLE_CHARACTERS):
            break
    return lines


def _iterate_chunks(text: str, file: TextIO, raw_file: BinaryIO, chunk_size: int) -> Iterator[bytes]:
    """Yield `text` and the rest of `file`, the decoded `raw_file`, as UTF-8 chunks of complete lines."""
    character_count, file_size = 0, os.fstat(raw_file.fileno()).st_size
    while text := text + file.read(chunk_size) + next(iterate_lines(file), ""):
        character_count += len(text)
        # Extrapolate the decompressed size from the fraction of the file read so far.
        if character_count > _SIZE_ESTIMATE_THRESHOLD and file_size:
            check_decompressed_size(character_count * file_size // raw_file.tell(), limits.MAX_DECOMPRESSED_BYTES)
        yield (text if text.endswith("\n") else text + "\n").replace(BYTE_ORDER_MARK, "").encode()
        text = ""


class _Footer:
    """Removes the last `config.skip_footer` lines of a text, or else the notes that it detects there."""

    def __init__(self, dialect: Dialect, names: list[str], config: DatasetConfig) -> None:
        self.dialect, self.names, self.config = dialect, names, config
        self.sample_size = CHUNK_SIZE_RANGE[0] // 8
        self.notes: list[str] = []

    def remove(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        """Yield `chunks` without the footer. A chunk is withheld until the later ones can contain the footer."""
        pending_chunks: deque[bytes] = deque()
        for chunk in chunks:
            pending_chunks.append(chunk)
            while self._can_contain_footer(list(pending_chunks)[1:]):
                yield pending_chunks.popleft()
        text = b"".join(pending_chunks)
        if self.config.skip_footer is None:
            text = text[: len(text) - self._measure_notes(text)]
        elif self.config.skip_footer:
            lines = self._strip_empty_rows(text).splitlines(keepends=True)
            text = b"".join(lines[: -self.config.skip_footer])
        if text:
            yield text

    def _can_contain_footer(self, chunks: list[bytes]) -> bool:
        if self.config.skip_footer:
            return self._strip_empty_rows(b"".join(chunks)).count(b"\n") >= self.config.skip_footer
        return sum(map(len, chunks)) > self.sample_size

    def _strip_empty_rows(self, text: bytes) -> bytes:
        return text.rstrip(b" \n" + self.dialect.delimiter.encode())

    def _measure_notes(self, text: bytes) -> int:
        """Return the size in bytes of the notes at the end of `text`."""
        start = text.rfind(b"\n", 0, max(0, len(text) - self.sample_size)) + 1
        lines = io.StringIO(text[start:].decode()).readlines()[-FOOTER_SAMPLE_ROWS:]
        parsed_rows = self.dialect.parse_sample(lines)
        rows, line_offsets = [row for row, _ in parsed_rows], [0, *(end for _, end in parsed_rows)]
        row_count = count_footer_rows(rows, self.names, self.config) if line_offsets[-1] == len(lines) else 0
        footer_text = "".join(lines[line_offsets[-1 - row_count] :])
        if not row_count or (self.dialect.quotes and footer_text.count('"') % 2):  # An open quote may hide records.
            return 0
        self.notes.append(format_footer_note(rows[-row_count:]))
        return len(footer_text.encode())


class _Chunk(NamedTuple):
    text: bytes
    line_count: int
    blocks: list[Block] | None  # None if the chunk needs validation and normalization.


class _ChunkParser:
    """Parses chunks in parallel. Those that Arrow rejects or may misread are validated, normalized and reparsed."""

    def __init__(self, dialect: Dialect, column_count: int, file_size: int) -> None:
        self.dialect, self.column_count = dialect, column_count
        self.use_compiled_coder = file_size + _BYTES_PER_COLUMN * column_count > MIN_COMPILED_CODER_BYTES
        self.column_slices: list[slice] = []
        self.locus_tag_mask: NDArray[np.bool_] | None = None

    def parse_chunks(self, texts: Iterator[bytes], line_number: int, threads: int) -> list[Block]:
        batches: list[list[Block]] = []
        pending_text, pending_error = b"", None
        # Parse serially until the first rows have determined `column_slices`.
        initial_chunks = map(self._parse_chunk, iter(lambda: b"" if self.column_slices else next(texts, b""), b""))
        for chunk in chain(initial_chunks, map_in_threads(self._parse_chunk, texts, threads)):
            if pending_text:  # The previous chunk ended inside a quoted cell.
                chunk = self._parse_chunk(pending_text + chunk.text)
            try:
                blocks = self._parse_irregular_chunk(chunk.text, line_number) if chunk.blocks is None else chunk.blocks
            except TruncatedCellError as error:
                pending_text, pending_error = chunk.text, error
                continue
            batches += [blocks] if blocks else []
            pending_text, pending_error, line_number = b"", None, line_number + chunk.line_count
        if pending_error:
            raise pending_error
        # Popping releases each block as soon as it is concatenated.
        block_groups = ([batch.pop(0) for batch in batches] for _ in (self.column_slices if batches else ()))
        return list(map_in_threads(concatenate_blocks, block_groups, threads))

    def _parse_chunk(self, text: bytes) -> _Chunk:
        if self.column_slices is RTAB_COLUMN_SLICES and (blocks := encode_rtab_rows(text, self.column_count)):
            return _Chunk(text, blocks[0].codes.size, blocks)
        has_padding = self.dialect.aligned and (b"  " in text or b"\n " in text or text.startswith(b" "))
        if (
            self.use_compiled_coder
            and self.locus_tag_mask is None
            and not has_padding
            and (batch := encode_regular_text(text, self.dialect, self.column_count))
        ):
            return _Chunk(text, batch.codes.shape[1], self._split_batch(batch))
        line_count = int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))
        try:
            batch = None if has_padding else self._read_csv(text)
        except pa.ArrowInvalid:
            batch = None
        if batch is None or (self.dialect.quotes and b'"' in text and self._has_ambiguous_quote(batch)):
            return _Chunk(text, line_count, None)
        return _Chunk(text, line_count, self._split_batch(batch))

    def _read_csv(self, text: bytes) -> Block | None:
        table = pyarrow.csv.read_csv(pa.py_buffer(text), *self._csv_options)
        if not table.num_rows:
            return None
        cells = pa.concat_arrays(table.combine_chunks().to_batches()[0].columns)
        if self.locus_tag_mask is not None:
            return encode_locus_tags(cells, self.locus_tag_mask)
        return encode_cells(cells, self.column_count)

    @cached_property
    def _csv_options(self) -> tuple[object, ...]:
        names = [str(index) for index in range(self.column_count)]
        delimiter, quotes, _ = self.dialect
        return (
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**30),
            pyarrow.csv.ParseOptions(delimiter=delimiter, quote_char=quotes and '"', newlines_in_values=True),
            pyarrow.csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.large_string())),
        )

    def _has_ambiguous_quote(self, block: Block) -> bool:
        """Return whether a label has a quote after a space, ends in a newline, or spans a full row of delimiters."""
        candidates = block.labels.filter(pc.match_substring_regex(block.labels, '^ +"|\n')).to_pylist()
        return any(
            label.startswith(" ")
            or label.endswith("\n")
            or label.count(self.dialect.delimiter) >= self.column_count - 1
            for label in candidates
        )

    def _parse_irregular_chunk(self, text: bytes, line_number: int) -> list[Block]:
        decoded_text = text.decode()
        validate_rows(decoded_text, line_number, self.dialect, self.column_count)
        normalized_text = normalize_rows(decoded_text, self.dialect, self.column_count)
        batch = self._read_csv(normalized_text.encode()) if normalized_text else None
        return self._split_batch(batch) if batch else []

    def _split_batch(self, batch: Block) -> list[Block]:
        self.column_slices = self.column_slices or plan_blocks(batch)
        return [batch.select_columns(column_slice) for column_slice in self.column_slices]
