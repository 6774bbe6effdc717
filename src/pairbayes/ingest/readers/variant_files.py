"""VCF, BCF and plink's .bed, .bim and .fam files, as blocks of allele counts."""

import re
from collections.abc import Iterator, Sequence
from contextlib import redirect_stderr, suppress
from itertools import batched
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray
lazy import bed_reader
lazy import pysam

from pairbayes.core import limits
from pairbayes.core.arrow import make_string_array, to_numpy
from pairbayes.core.errors import PairbayesError
from pairbayes.ingest.code_blocks import BLOCK_CELLS
from pairbayes.ingest.readers.text import open_text
from pairbayes.ingest.readers.typed_columns import TypedColumn
from pairbayes.ingest.table import check_decompressed_size, factorize_values

_MISSING_COUNT = 255
_BED_MAGIC = b"\x6c\x1b"
_GENOTYPE = re.compile(r"[/|]?(\d+|\.)([/|](\d+|\.))*")
_FAM_LABELS = {"sex": {1.0: "male", 2.0: "female"}, "phenotype": {1.0: "control", 2.0: "case"}}


class Variant(NamedTuple):
    id: str  # "." if the file gives none.
    position: str  # CHROM:POS
    reference: str
    counted_allele: str


class VariantBlock(NamedTuple):
    variants: Sequence[Variant]
    allele_counts: NDArray[np.uint8]  # Shape: (variants, samples). A value above `ploidy` is missing.
    ploidy: int


class VariantFile(NamedTuple):
    sample_ids: list[str]
    blocks: Iterator[VariantBlock]
    sample_columns: Sequence[TypedColumn] = ()
    notes: Sequence[str] = ()


def read_vcf(path: Path) -> VariantFile:
    """Read a VCF or BCF file. Each alternative allele of a record is one variant."""
    lines = _iterate_vcf_lines(path)
    sample_ids = [*filter(None, next(lines).split("\t"))]
    if not sample_ids:
        raise PairbayesError("the file lists sites but no samples, so it has no genotypes (GT). Export it with them.")
    return VariantFile(sample_ids, _iterate_vcf_blocks(lines, len(sample_ids)))


def _iterate_vcf_lines(path: Path) -> Iterator[str]:
    """Yield the sample ids, then each record with only its GT field. pysam's access by sample is far slower."""
    previous_verbosity, record_count = pysam.set_verbosity(0), 0
    try:
        # Given a name, htslib would fetch URLs, look for an index and refuse plain gzip.
        with path.open("rb") as stream:
            try:
                file = pysam.VariantFile(stream)
            except ValueError:
                raise PairbayesError(
                    "the VCF header is invalid. It must start with ##fileformat=VCF, with no byte-order mark, and "
                    "end with a tab-separated #CHROM line that has unique sample names."
                ) from None
            try:
                yield "\t".join(file.header.samples)
                for record in file:
                    with redirect_stderr(None):  # pysam prints a traceback before it raises on a corrupt key.
                        other_keys = set(record.format) - {"GT"}
                    for key in other_keys:
                        del record.format[key]
                    yield str(record).rstrip("\n")
                    record_count += 1
            except (OSError, ValueError) as error:
                raise PairbayesError(
                    f"variant record {record_count + 1:,} cannot be read ({error}). Look there for a blank line or a "
                    "missing column; if the file ends there, copy it again."
                ) from None
            finally:
                with suppress(OSError, TypeError):  # After a read error, pysam's `close` raises one of these.
                    file.close()
    finally:
        pysam.set_verbosity(previous_verbosity)


def _iterate_vcf_blocks(lines: Iterator[str], sample_count: int) -> Iterator[VariantBlock]:
    has_genotypes, cell_count = False, 0
    for batch in batched(lines, max(1, BLOCK_CELLS // 8 // sample_count), strict=False):
        records = [line.split("\t", 9) for line in batch]
        has_genotypes |= any(record[8] == "GT" for record in records)
        block = _decode_records(records, sample_count)
        check_decompressed_size(cell_count := cell_count + block.allele_counts.size, limits.MAX_DECOMPRESSED_BYTES)
        yield block
    if not has_genotypes:
        raise PairbayesError("no record has a GT field. Call genotypes first; dosages and likelihoods are not read.")


def _decode_records(records: Sequence[list[str]], sample_count: int) -> VariantBlock:
    """Count alleles through the few distinct calls, such as 0|1, in `records`."""
    cells = pc.split_pattern(make_string_array(record[9] for record in records), "\t").flatten().dictionary_encode()
    call_indices = to_numpy(cells.indices).reshape(len(records), sample_count)
    calls = [*map(_parse_call, cells.dictionary.to_pylist())]
    ploidies = np.array([len(call) for call in calls], np.uint8)
    alternatives = [record[4].split(",") for record in records]
    allele_limits = np.array([len(alleles) - (alleles == ["."]) for alleles in alternatives])
    highest_alleles = np.array([max(call, default=0) for call in calls])
    if highest_alleles.max() > allele_limits.min():
        for index in np.flatnonzero(highest_alleles.take(call_indices).max(axis=1) > allele_limits).tolist():
            raise PairbayesError(f"a genotype at {':'.join(records[index][:2])} has an allele that ALT does not list.")

    variants = [
        Variant(record[2], f"{record[0]}:{record[1]}", record[3], allele)
        for record, alleles in zip(records, alternatives, strict=True)
        for allele in alleles
    ]
    allele_numbers = np.array([number for alleles in alternatives for number in range(1, len(alleles) + 1)])
    if len(variants) > len(records):
        call_indices = call_indices.repeat([len(alleles) for alleles in alternatives], axis=0)
    allele_counts = np.empty(call_indices.shape, np.uint8)
    for number in range(1, allele_numbers.max() + 1):
        lookup = np.array([call.count(number) if call else _MISSING_COUNT for call in calls], np.uint8)
        allele_counts[allele_numbers == number] = lookup.take(call_indices[allele_numbers == number])
    if 1 in ploidies and ploidies.max() > 1:  # As in plink, a haploid call among diploid ones is homozygous.
        cell_ploidies = ploidies.take(call_indices)
        is_haploid = cell_ploidies == 1
        np.multiply(allele_counts, cell_ploidies.max(axis=1, keepdims=True), out=allele_counts, where=is_haploid)
    return VariantBlock(variants, allele_counts, int(ploidies.max()))


def _parse_call(text: str) -> list[int]:
    """Return the allele numbers of the GT value `text`, or an empty list if any of them is missing."""
    if not _GENOTYPE.fullmatch(text):
        raise PairbayesError("a GT value is not a genotype such as 0/1. GT must be the first field in FORMAT.")
    return [] if "." in text else [*map(int, re.findall(r"\d+", text))]


def read_plink(path: Path, threads: int) -> VariantFile:
    """Read a .bed file and its companions. The counted allele is A1, the fifth column of the .bim file."""
    with path.open("rb") as file:
        if file.read(2) != _BED_MAGIC:
            raise PairbayesError("not a plink .bed file. To read a UCSC BED file of regions as a table, name it .tsv.")
    samples, sites = _read_companion(path.with_suffix(".fam")), _read_companion(path.with_suffix(".bim"))
    check_decompressed_size(len(samples) * len(sites), limits.MAX_DECOMPRESSED_BYTES)
    if (size := path.stat().st_size) != (expected_size := 3 + (len(samples) + 3) // 4 * len(sites)):
        raise PairbayesError(
            f"the size is {size:,} bytes, but {len(samples):,} samples (.fam) and {len(sites):,} variants (.bim) need "
            f"{expected_size:,}. Copy the three files again, or write them with `plink --make-bed`."
        )
    variants = [Variant(name, f"{chromosome}:{position}", a2, a1) for chromosome, name, _, position, a1, a2 in sites]
    sample_ids, notes = [sample[1] for sample in samples], []
    if len(set(sample_ids)) < len(sample_ids):
        sample_ids = [f"{sample[0]}_{sample[1]}" for sample in samples]
        notes.append(f"The .fam file repeats individual ids, so a sample's id is FID_IID, such as {sample_ids[0]!r}.")
    columns = [
        _parse_fam_column(name, [sample[index] for sample in samples]) for index, name in enumerate(_FAM_LABELS, 4)
    ]
    if {sample[5] for sample in samples} - {"-9", "NA"} == {"0", "1"}:
        notes.append(
            "The .fam phenotype has only 0 and 1, which plink defines as missing and control. "
            "If 1 means case, set `variables: {phenotype: {levels: [0, 1]}}`."
        )
    blocks = _iterate_bed_blocks(path, variants, len(samples), threads)
    return VariantFile(sample_ids, blocks, [column for column in columns if column], notes)


def _read_companion(path: Path) -> list[list[str]]:
    """Return the fields of a .fam or .bim file. bed-reader's parser would cut an id at "#" and refuse spaces."""
    with open_text(str(path), None) as file:
        rows = [fields for line in file if (fields := line.split())]
    if (field_counts := set(map(len, rows))) != {6}:
        raise PairbayesError(f"each line of {path.name} must have 6 fields; got {sorted(field_counts) or 'no line'}.")
    return rows


def _parse_fam_column(name: str, cells: list[str]) -> TypedColumn | None:
    """Return None if every value is missing, so that a joined column of the same `name` is not renamed."""
    values, codes = factorize_values([float(cell) if re.fullmatch(r"-?\d(\.0*)?", cell) else cell for cell in cells])
    known_values = set(values) - {-9, 0, "NA"}
    if not known_values:
        return None
    if name == "sex" or known_values <= {1, 2}:
        return TypedColumn(name, values, codes, value_labels=_FAM_LABELS[name], missing_ranges=[(-9, -9), (0, 0)])
    return TypedColumn(name, values, codes, missing_ranges=[(-9, -9)])


def _iterate_bed_blocks(path: Path, variants: list[Variant], sample_count: int, threads: int) -> Iterator[VariantBlock]:
    block_size = max(1, BLOCK_CELLS // sample_count)
    with bed_reader.open_bed(path, iid_count=sample_count, sid_count=len(variants), num_threads=threads) as bed:
        for start in range(0, len(variants), block_size):
            block = slice(start, start + block_size)
            allele_counts = bed.read(np.s_[:, block], dtype="int8", order="F")  # Missing is -127.
            yield VariantBlock(variants[block], allele_counts.T.view(np.uint8), 2)
