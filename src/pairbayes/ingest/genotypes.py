"""Encoding of a variant file as a `Dataset`. Each variant's codes are a view of its block, so none is copied."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from pairbayes.config import DatasetConfig
from pairbayes.core.arrow import make_string_array
from pairbayes.core.dataset import ColumnNote, Dataset, Variable
from pairbayes.core.names import assign_settings, match_names
from pairbayes.ingest.code_blocks import compact_levels
from pairbayes.ingest.column_names import deduplicate_names
from pairbayes.ingest.encoding.variables import encode_variables
from pairbayes.ingest.readers.typed_columns import build_table
from pairbayes.ingest.readers.variant_files import Variant, VariantBlock, VariantFile
from pairbayes.ingest.table import Column, RecordTable, make_column, make_skipped_note


def encode_genotypes(file: VariantFile, config: DatasetConfig, threads: int) -> tuple[Dataset, Column]:
    """Return the dataset and the sample ids. The file's sample columns precede its variants."""
    variants: list[Variant] = []
    unnamed_variables: list[Variable] = []
    for block in file.blocks:
        variants += block.variants
        unnamed_variables += _encode_block(block)
    sample_columns = build_table(file.sample_columns, config).columns
    sample_names = [column.name for column in sample_columns]
    variant_names = deduplicate_names(_name_variants(variants), sample_names)
    names = sample_names + variant_names
    excluded_names = {names[index] for index in match_names(config.exclude, names, "`exclude`")}
    settings = assign_settings(config.variables, names, "`variables`")

    # The general encoder takes the sample columns, and only those variants that have settings.
    columns: list[Column | ColumnNote] = [
        make_skipped_note(column.name, "excluded") if column.name in excluded_names else column
        for column in sample_columns
    ]
    variables, notes = [], []
    for name, variant, variable in zip(variant_names, variants, unnamed_variables, strict=True):
        treatment = f"copies of {variant.counted_allele} at {variant.position}"
        missing_count = int(variable.counts[-1])
        call_count = len(file.sample_ids) - missing_count
        if name in excluded_names:
            columns.append(make_skipped_note(name, "excluded"))
        elif name in settings:
            labels = make_string_array([*variable.levels, ""])
            columns.append(Column(name, labels, variable.codes, treatment=treatment, categorical=True))
        elif call_count:
            variables.append(Variable(name, *variable[1:]))
            level_count = len(variable.levels)
            notes.append(ColumnNote(name, "", call_count, missing_count, level_count, "genotype", treatment, "", True))
        else:
            notes.append(ColumnNote(name, "every value is missing", 0, missing_count, None))
    dataset = encode_variables(RecordTable(len(file.sample_ids), columns, list(file.notes)), config, threads)
    indices = {name: index for index, name in enumerate(names)}
    dataset = replace(
        dataset,
        variables=sorted(dataset.variables + variables, key=lambda variable: indices.get(variable.name, -1)),
        columns=sorted(dataset.columns + notes, key=lambda note: indices.get(note.variable, -1)),
    )
    return dataset, make_column("sample", file.sample_ids)


def _encode_block(block: VariantBlock) -> Iterator[Variable]:
    """Yield an unnamed variable for each variant of `block`, whose allele counts are overwritten with level codes."""
    level_count = block.ploidy + 1
    missing_codes = np.full(block.allele_counts.shape[1], level_count, np.uint8)  # NumPy uses no SIMD with a scalar.
    codes = np.minimum(block.allele_counts, missing_codes, out=block.allele_counts)
    levels_by_mask: dict[tuple[bool, ...], tuple[tuple[str, ...], tuple[float, ...]]] = {}
    for row, (level_mask, counts) in zip(codes, compact_levels(codes, level_count), strict=True):
        if level_mask not in levels_by_mask:
            values = list(compress(range(level_count), level_mask))
            levels_by_mask[level_mask] = tuple(map(str, values)), tuple(map(float, values))
        levels, level_values = levels_by_mask[level_mask]
        yield Variable("", levels, counts, row, ordered=True, level_values=level_values)


def _name_variants(variants: Sequence[Variant]) -> list[str]:
    """Return each variant's ID, ID:ALT if the ID is repeated, or CHROM:POS:REF:ALT if it has none."""
    id_counts = Counter(variant.id for variant in variants)
    return [
        f"{position}:{reference}:{allele}" if name == "." else name if id_counts[name] == 1 else f"{name}:{allele}"
        for name, position, reference, allele in variants
    ]
