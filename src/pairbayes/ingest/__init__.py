"""Conversion of an input file or data frame to level codes.

    file ─readers→ Table ─layouts→ RecordTable ─encoding→ Dataset ─join→ Dataset

Submodules raise errors without the file's path; this module adds it.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

import pyarrow as pa
lazy import pandas as pd

from pairbayes.config import DatasetConfig
from pairbayes.core.dataset import Dataset
from pairbayes.core.errors import PairbayesError
from pairbayes.core.limits import MAX_TREE_TIPS
from pairbayes.ingest.design import extract_design
from pairbayes.ingest.encoding.variables import encode_variables
from pairbayes.ingest.inference.non_record_rows import drop_empty_rows_and_columns, drop_summary_rows
from pairbayes.ingest.inference.tool_formats import apply_tool_defaults
from pairbayes.ingest.item_counts import add_item_counts
from pairbayes.ingest.join import JoinSource, join_datasets
from pairbayes.ingest.layouts import convert_layout
from pairbayes.ingest.layouts.binary_rows import add_encoded_variables
from pairbayes.ingest.readers import check_format_keys, is_genotype_file, read_genotypes, read_table
from pairbayes.ingest.readers.columnar import read_frame
from pairbayes.ingest.table import Column, Table

__all__ = ["encode_frame", "read_dataset"]


def read_dataset(sources: Mapping[str, DatasetConfig], threads: int) -> Dataset:
    """Read the first of `sources`, and add the variables of the datasets that it joins."""
    pa.set_cpu_count(threads)
    visited_names: set[str] = set()

    def read_source(name: str) -> JoinSource:
        config = sources[name]
        visited_names.add(name)
        with _add_error_context(config.path):
            source = JoinSource(name, config.path, *_read_file(config, threads))
        for joined_name in config.join:
            if joined_name not in visited_names:
                joined = read_source(joined_name)
                if joined.dataset.design:
                    raise PairbayesError(
                        f"{joined.path} has a survey design, so it must be the dataset that lists the `join`. "
                        f"Move `join` to datasets.{joined_name}, and analyse that dataset."
                    )
                source = source._replace(dataset=join_datasets(source, joined))
        return source

    dataset = read_source(next(iter(sources))).dataset
    pa.default_memory_pool().release_unused()
    return dataset


def encode_frame(frame: pd.DataFrame, config: DatasetConfig, threads: int) -> Dataset:
    """Encode `frame` as `read_dataset` would encode its CSV export. `config.path` is ignored."""
    with _add_error_context("the data frame"):
        check_format_keys(config, "a data frame")
        if config.join:
            raise PairbayesError(f"join={config.join} requires files. Merge the data frames first.")
        return _encode_table(read_frame(frame), config, threads)[0]


def _read_file(config: DatasetConfig, threads: int) -> tuple[Dataset, Column | None]:
    if is_genotype_file(config.path):
        return _add_record_ids(*read_genotypes(config, threads))
    return _encode_table(read_table(config, threads), config, threads)


def _encode_table(table: Table, config: DatasetConfig, threads: int) -> tuple[Dataset, Column | None]:
    config = apply_tool_defaults(table, config)
    table = drop_empty_rows_and_columns(table, config)
    if table.needs_header_detection:
        table = drop_summary_rows(table, config)
    records, design = extract_design(convert_layout(table, config), config)
    dataset = add_encoded_variables(encode_variables(records, config, threads), records)
    return _add_record_ids(add_item_counts(replace(dataset, design=design), records.item_counts), records.ids)


def _add_record_ids(dataset: Dataset, ids: Column | None) -> tuple[Dataset, Column | None]:
    has_ids = ids is not None and dataset.row_count <= MAX_TREE_TIPS
    return replace(dataset, record_ids=ids.get_cells() if ids and has_ids else None), ids


@contextmanager
def _add_error_context(source_name: str) -> Iterator[None]:
    try:
        yield
    except PairbayesError as error:
        raise PairbayesError(f"{source_name}: {error}") from None
    except OSError as error:
        raise PairbayesError(f"{error.filename or source_name}: {error.strerror or error}. Check the path.") from None
    except MemoryError:
        raise PairbayesError(f"{source_name}: out of memory. Raise the memory limit, or remove columns.") from None
