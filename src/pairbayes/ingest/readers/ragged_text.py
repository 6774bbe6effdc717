"""Delimited text whose rows differ in length, as in the baskets layout."""

import csv
from array import array
from itertools import chain, islice

import numpy as np

from pairbayes.config import DatasetConfig
from pairbayes.core import limits
from pairbayes.core.arrow import make_string_array
from pairbayes.core.errors import PairbayesError
from pairbayes.ingest.inference.dialect import DELIMITERS, Dialect
from pairbayes.ingest.inference.header import HEADER_SAMPLE_ROWS, detect_header
from pairbayes.ingest.readers.irregular_rows import UnclosedQuoteError
from pairbayes.ingest.readers.text import iterate_lines, make_decoding_error, open_text
from pairbayes.ingest.table import Column, Table, get_code_dtype


def read_ragged_text(config: DatasetConfig) -> Table:
    """Return a table with as many columns as the longest row has cells. Shorter rows end in blanks."""
    code_by_label, flat_codes, lengths = {"": 0}, array("I"), array("I")
    with open_text(config.path, config.encoding) as file:
        lines = islice(iterate_lines(file), config.skip_rows, None)
        sample_lines = list(islice(lines, HEADER_SAMPLE_ROWS))
        if any("\0" in line for line in sample_lines):
            raise make_decoding_error(config.encoding)
        line_counts = {candidate: sum(candidate in line for line in sample_lines) for candidate in DELIMITERS}
        delimiter = config.delimiter or max(
            filter(line_counts.get, DELIMITERS), key=line_counts.__getitem__, default=" "
        )
        dialect = Dialect(delimiter, config.quotes, aligned=delimiter == " ")
        header = detect_header([row for row, _ in dialect.parse_sample(sample_lines)], (), config)
        start = width = 0
        try:
            for row, end in dialect.iterate_rows(chain(sample_lines, lines)):
                if end - start > 1:  # An item has no line break.
                    raise csv.Error
                flat_codes.extend([code_by_label.setdefault(cell, len(code_by_label)) for cell in row])
                lengths.append(len(row))
                start, width = end, max(width, len(row))
                if end * width > limits.MAX_BASKET_CELLS:
                    raise PairbayesError(
                        f"{end:,} baskets times the longest one's {width:,} items exceeds the limit of "
                        f"{limits.MAX_BASKET_CELLS:,}. Use `layout: long`, with one row for each basket and item."
                    )
        except csv.Error:
            raise UnclosedQuoteError((config.skip_rows or 0) + start + 1) from None
    codes = np.zeros((len(lengths), width), get_code_dtype(len(code_by_label)), order="F")
    codes[np.arange(width) < np.array(lengths)[:, None]] = flat_codes
    end = int(np.flatnonzero(codes.any(axis=1))[-1]) + 1 - (config.skip_footer or 0)
    codes, labels = codes[header.end : max(0, end)], make_string_array(list(code_by_label))
    names = header.names + [f"V{index + 1}" for index in range(len(header.names), width)]
    columns = [Column(name, labels, column_codes) for name, column_codes in zip(names, codes.T, strict=True)]
    return Table(len(codes), columns, needs_header_detection=True)
