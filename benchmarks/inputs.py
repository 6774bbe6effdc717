"""Seeded inputs in every format and layout.

`INPUTS[name](directory, scale)` writes the files and returns the dataset's config. Scale 1 is a typical size; scale 10
has ten times the cells, and the same variables unless its function says otherwise.
"""

from collections.abc import Callable
from compression import zstd
from pathlib import Path
from typing import Any

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import rdata
from bed_reader import to_bed
from measure import Config

ANSWERS = np.array(["never", "seldom", "sometimes", "often", "always"])


def make_survey(
    record_count: int, question_count: int, missing_share: float = 0.05, labels: np.ndarray = ANSWERS
) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    codes = rng.integers(len(labels), size=(question_count, record_count))
    codes[rng.random(codes.shape) < missing_share] = -1
    return pd.DataFrame({f"q{index}": pd.Categorical.from_codes(row, labels) for index, row in enumerate(codes)})


def write_text_dataset(frame: pd.DataFrame, path: Path, **keys: Any) -> Config:
    frame.to_csv(path, index=False, sep="\t" if path.suffix == ".Rtab" else ",")
    return {"path": str(path), **keys}


def write_csv(directory: Path, scale: int) -> Config:
    return write_text_dataset(make_survey(10_000 * scale, 100), directory / "survey.csv")


def write_csv_zst(directory: Path, scale: int) -> Config:
    text = make_survey(10_000 * scale, 100).to_csv(index=False)
    (path := directory / "survey.csv.zst").write_bytes(zstd.compress(text.encode()))
    return {"path": str(path)}


def write_csv_export(directory: Path, scale: int) -> Config:
    """Write a survey tool's export: ids, timestamps, measurements, and comments with quotes and line breaks."""
    frame, rng = make_survey(10_000 * scale, 100), np.random.default_rng(1)
    frame["id"] = [f"R_{index:08x}" for index in rng.permutation(len(frame))]
    frame["submitted"] = pd.Timestamp("2026-01-01") + pd.to_timedelta(rng.integers(10**7, size=len(frame)), "s")
    frame["weight"] = rng.normal(75, 12, len(frame)).round(1)
    frame["comment"] = [f'Well, "{row}"\nis my answer' if row % 7 == 0 else "" for row in range(len(frame))]
    return write_text_dataset(frame, directory / "export.csv")


def write_parquet(directory: Path, scale: int) -> Config:
    make_survey(10_000 * scale, 100).to_parquet(path := directory / "survey.parquet")
    return {"path": str(path)}


def write_xlsx(directory: Path, scale: int) -> Config:
    frame, workbook = make_survey(2_000 * scale, 50), openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()
    for row in [list(frame), *frame.astype(object).where(frame.notna(), None).to_numpy().tolist()]:
        sheet.append(row)
    workbook.save(path := directory / "survey.xlsx")
    return {"path": str(path)}


def write_labelled(writer: Callable[..., None], path: Path, scale: int) -> Config:
    frame = make_survey(5_000 * scale, 100, labels=np.arange(len(ANSWERS))).astype(float)
    writer(frame, str(path), variable_value_labels={name: dict(enumerate(ANSWERS.tolist())) for name in frame})
    return {"path": str(path)}


def write_spss(directory: Path, scale: int) -> Config:
    return write_labelled(pyreadstat.write_sav, directory / "survey.sav", scale)


def write_stata(directory: Path, scale: int) -> Config:
    return write_labelled(pyreadstat.write_dta, directory / "survey.dta", scale)


def write_sas_transport(directory: Path, scale: int) -> Config:
    frame = make_survey(5_000 * scale, 100, labels=np.arange(len(ANSWERS))).astype(float)
    pyreadstat.write_xport(frame, str(path := directory / "survey.xpt"))
    return {"path": str(path)}


def write_rds(directory: Path, scale: int) -> Config:
    rdata.write_rds(path := directory / "survey.rds", make_survey(5_000 * scale, 100))
    return {"path": str(path)}


def make_genotypes(sample_count: int, variant_count: int, missing_share: float = 0.01) -> np.ndarray:
    """Return allele counts by [variant, sample], with -127 for a missing call."""
    rng = np.random.default_rng(0)
    frequencies, shape = rng.uniform(0.05, 0.5, (variant_count, 1)), (variant_count, sample_count)
    counts = sum((rng.random(shape, np.float32) < frequencies).astype(np.int8) for _ in range(2))
    return np.where(rng.random(shape, np.float32) < missing_share, np.int8(-127), counts)


def write_genotype_bed(path: Path, sample_count: int, variant_count: int) -> Config:
    properties = {"pheno": [str(1 + sample % 2) for sample in range(sample_count)], "chromosome": ["1"] * variant_count}
    to_bed(path, make_genotypes(sample_count, variant_count).T, properties)
    return {"path": str(path)}


def write_bed(directory: Path, scale: int) -> Config:
    """Write 5,000 × `scale` variants."""
    return write_genotype_bed(directory / "study.bed", 2_000, 5_000 * scale)


def write_vcf(directory: Path, scale: int) -> Config:
    """Write 2,000 × `scale` variants."""
    calls = np.array(["0/0", "0/1", "1/1", "./."])[np.minimum(make_genotypes(500, 2_000 * scale).view(np.uint8), 3)]
    names = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *map("s{}".format, range(500))]
    lines = ["##fileformat=VCFv4.2", "##contig=<ID=1>", '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">']
    lines.append("\t".join(names))
    lines += ["\t".join([f"1\t{i + 1}\trs{i}\tA\tG\t.\t.\t.\tGT", *row]) for i, row in enumerate(calls.tolist())]
    (path := directory / "study.vcf").write_text("\n".join([*lines, ""]))
    return {"path": str(path)}


def write_baskets(directory: Path, scale: int) -> Config:
    rng = np.random.default_rng(0)
    baskets = (set(rng.geometric(0.01, size).tolist()) for size in rng.integers(1, 15, 10_000 * scale))
    lines = (",".join(f"item {item}" for item in sorted(basket)) + "\n" for basket in baskets)
    (path := directory / "baskets.csv").write_text("".join(lines))
    return {"path": str(path), "layout": "baskets"}


def write_many_blanks(directory: Path, scale: int) -> Config:
    return write_text_dataset(make_survey(10_000 * scale, 100, missing_share=0.6), directory / "blanks.csv")


def write_many_levels(directory: Path, scale: int) -> Config:
    towns = np.array([f"town {index}" for index in range(500)])
    return write_text_dataset(make_survey(20_000 * scale, 20, labels=towns), directory / "towns.csv")


def write_many_columns(directory: Path, scale: int) -> Config:
    """Write 5,000 × `scale` genotype columns."""
    matrix = np.random.default_rng(0).integers(3, size=(200, 5_000 * scale), dtype=np.uint8)
    return write_text_dataset(pd.DataFrame(matrix).add_prefix("rs"), directory / "genotypes.csv")


def write_measurements(directory: Path, scale: int) -> Config:
    """Write continuous columns whose values are all distinct."""
    values = np.random.default_rng(0).normal(size=(10_000 * scale, 20))
    return write_text_dataset(pd.DataFrame(values).add_prefix("x"), directory / "measurements.csv")


def write_multiple_choice(directory: Path, scale: int) -> Config:
    is_selected = np.random.default_rng(0).random((10_000 * scale, 30)) < 0.1
    frame = pd.DataFrame({"uses": [";".join(f"tool {index}" for index in np.flatnonzero(row)) for row in is_selected]})
    return write_text_dataset(
        frame.join(make_survey(len(frame), 10)), directory / "choices.csv", variables={"uses": {"split": ";"}}
    )


def write_frequencies(directory: Path, scale: int) -> Config:
    frame = make_survey(10_000 * scale, 20)
    frame["Freq"] = np.random.default_rng(1).integers(10**6, size=len(frame))
    return write_text_dataset(frame, directory / "frequencies.csv", count="Freq")


def write_crosstab(directory: Path, scale: int) -> Config:
    counts = pd.DataFrame(np.random.default_rng(0).poisson(20, (50 * scale, 50))).add_prefix("job ")
    counts.insert(0, "town", [f"town {row}" for row in range(len(counts))])
    return write_text_dataset(counts, directory / "crosstab.csv", layout="crosstab")


def make_gene_presence(genes: int, isolates: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    present = rng.random((genes, isolates)) < rng.beta(0.3, 0.6, (genes, 1))
    return pd.DataFrame(present.astype(np.uint8), pd.Index([f"group_{gene}" for gene in range(genes)], name="Gene"))


def write_rtab(directory: Path, scale: int) -> Config:
    """Write a presence matrix of 10,000 × `scale` genes."""
    frame = make_gene_presence(10_000 * scale, 200).add_prefix("isolate_").reset_index()
    return write_text_dataset(frame, directory / "genes.Rtab", layout="transposed")


def write_roary(directory: Path, scale: int) -> Config:
    """Write Roary's format, with a locus tag in each cell where the gene is present."""
    present = make_gene_presence(5_000, 100 * scale)
    numbers = np.arange(len(present)).astype(str)
    tags = {f"isolate_{index}": np.where(present[index], np.char.add(f"ISO{index}_", numbers), "") for index in present}
    frame = pd.DataFrame({"Gene": present.index, "Non-unique Gene name": "", "Annotation": "protein", **tags})
    return write_text_dataset(frame, directory / "gene_presence_absence.csv", layout="transposed")


def write_long_rare_items(directory: Path, scale: int) -> Config:
    """Write 2,000 × `scale` items in 10,000 × `scale` samples."""
    rng, samples, items = np.random.default_rng(0), 10_000 * scale, 2_000 * scale
    shares = 1 / np.arange(10, 10 + items)
    rows = {
        "sample": np.char.add("s", rng.integers(samples, size=10 * samples).astype(str)),
        "gene": np.char.add("g", rng.choice(items, 10 * samples, p=shares / shares.sum()).astype(str)),
    }
    (samples_path := directory / "samples.txt").write_text("".join(f"s{sample}\n" for sample in range(samples)))
    return write_text_dataset(
        pd.DataFrame(rows), directory / "long.csv", layout="long", id="sample", item="gene", samples=str(samples_path)
    )


def write_long_values(directory: Path, scale: int) -> Config:
    frame = make_survey(2_000 * scale, 100).reset_index(names="person").melt("person", var_name="question").dropna()
    return write_text_dataset(
        frame, directory / "answers.csv", layout="long", id="person", item="question", value="value"
    )


INPUTS: dict[str, Callable[[Path, int], Config]] = {
    writer.__name__.removeprefix("write_"): writer
    for writer in (
        *(write_csv, write_csv_zst, write_csv_export, write_parquet, write_xlsx, write_spss, write_stata),
        *(write_sas_transport, write_rds, write_bed, write_vcf, write_baskets),
        *(write_many_blanks, write_many_levels, write_many_columns, write_measurements, write_multiple_choice),
        *(write_frequencies, write_crosstab, write_rtab, write_roary, write_long_rare_items, write_long_values),
    )
}
