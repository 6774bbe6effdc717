import gzip
import os
import shutil
import subprocess

import numpy as np
import pandas as pd
import pysam
import pytest
from bed_reader import to_bed
from ingest.helpers import decode_variables, get_column_notes, make_config, read_path

from pairbayes.core import limits
from pairbayes.core.errors import PairbayesError
from pairbayes.ingest import join, read_dataset
from pairbayes.ingest.readers import variant_files

HEADER = '##fileformat=VCFv4.2\n##contig=<ID=1>\n##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">\n'
SAMPLE_COUNT, VARIANT_COUNT = 61, 24
SAMPLES = [f"s#{index}" for index in range(SAMPLE_COUNT)]


def format_vcf(records, samples="abcd"):
    """Each record is "ID ALT FORMAT call call ...", at consecutive positions."""
    lines = ["#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT " + " ".join(samples)]
    for position, record in enumerate(records, 1):
        name, alternatives, calls = record.split(" ", 2)
        lines.append(f"1 {position} {name} A {alternatives} . . . {calls}")
    return HEADER + "\n".join(lines).replace(" ", "\t") + "\n"


def convert_vcf(source, target, mode):
    with pysam.VariantFile(source) as reader, pysam.VariantFile(target, mode, header=reader.header) as writer:
        for record in reader:
            writer.write(record)


def write_genotypes(directory, seed):
    """Write the same random genotypes in every format, and return their allele counts by variant."""
    rng = np.random.default_rng(seed)
    frequencies = rng.choice([0, 0.03, 0.5, 0.97], (VARIANT_COUNT, 1, 1))
    alleles = (rng.random((VARIANT_COUNT, SAMPLE_COUNT, 2)) < frequencies).astype(int)
    counts = np.where(rng.random(alleles.shape[:2]) < 0.05, np.nan, alleles.sum(axis=2))
    calls = np.where(np.isnan(counts), "./.", [[f"{a}{rng.choice([*'/|'])}{b}" for a, b in row] for row in alleles])
    names = [f"rs{index}" for index in range(VARIANT_COUNT)]
    text = format_vcf([f"{name} G GT {' '.join(row)}" for name, row in zip(names, calls, strict=True)], SAMPLES)
    (directory / "d.vcf").write_text(text)
    (directory / "gzip.vcf.gz").write_bytes(gzip.compress(text.encode()))
    convert_vcf(directory / "d.vcf", directory / "d.vcf.gz", "wz")
    convert_vcf(directory / "d.vcf", directory / "d.bcf", "wb")
    to_bed(directory / "d.bed", counts.T, {"iid": SAMPLES, "sid": names})
    frame = pd.DataFrame(counts.T, pd.Index(SAMPLES, name="sample"), names).astype("Int64")
    frame.to_csv(directory / "d.csv")
    return frame


def get_labels(frame):
    return {name: [None if pd.isna(value) else str(value) for value in values] for name, values in frame.items()}


@pytest.fixture(autouse=True)
def use_small_blocks(monkeypatch):
    for module in (variant_files, join):
        monkeypatch.setattr(module, "BLOCK_CELLS", 1000)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", ["d.vcf", "gzip.vcf.gz", "d.vcf.gz", "d.bcf", "d.bed"])
def test_formats_give_the_allele_counts(tmp_path, name, seed):
    expected = get_labels(write_genotypes(tmp_path, seed))
    dataset = read_path(tmp_path / name)
    assert decode_variables(dataset) == expected
    assert dataset.record_ids == SAMPLES
    assert all(
        variable.ordered and variable.level_values == tuple(map(float, variable.levels))
        for variable in dataset.variables
    )


@pytest.mark.skipif(
    not (shutil.which("plink1.9") or os.environ.get("PAIRBAYES_REQUIRE_TOOLS")), reason="plink1.9 is not installed"
)
def test_conversion_by_plink_gives_equal_variables(tmp_path, write_file):
    write_genotypes(tmp_path, 2)
    special_records = [". G GT 0/1 1|1 ./1 0/0", "x T GT 0 1 0/1 ."]
    for source in (tmp_path / "d.vcf", write_file(format_vcf(special_records), "special.vcf")):
        options = ["--vcf-half-call", "m", "--double-id", "--keep-allele-order", "--memory", "64", "--make-bed"]
        subprocess.run(["plink1.9", "--vcf", source, *options, "--out", tmp_path / "p"], check=True)
        assert decode_variables(read_path(tmp_path / "p.bed")) == decode_variables(read_path(source))


def test_calls_and_names(read_content):
    records = [
        "phased G GT:DP 0|1:5 1|0:. 1/1 ./.:0",
        "haploid G GT 0 1 . 1",
        "half G GT ./1 0/. 0/0 1/1",
        "multi G,T GT 0/1 1/2 2/2 0/0",
        ". C,T GT 0/1 0/2 0/0 0/0",
        "same G GT 0/0 0/1 0/0 0/0",
        "same G GT 0/1 0/0 0/0 0/0",
        "tetraploid G GT 0/0/0/1 1/1/1/1 0/1/1/1 ././././",
        "reference . GT 0/0 0/0 0/0 0/0",
        "uncalled G DP 1 2 3 4",
    ]
    text = format_vcf(records).replace("././././", "./././.").replace("##contig=<ID=1>\n", "")
    dataset = read_content(text.replace("\n", "\r\n"), "d.vcf")
    assert {name: "".join(label or "." for label in labels) for name, labels in decode_variables(dataset).items()} == {
        "phased": "112.",
        "haploid": "01.1",
        "half": "..02",
        "multi:G": "1100",
        "multi:T": "0120",
        "1:5:A:C": "1000",
        "1:5:A:T": "0100",
        "same:G": "0100",
        "same:G (2)": "1000",
        "tetraploid": "143.",
        "reference": "0000",
    }
    assert get_column_notes(dataset)["uncalled"].reason == "every value is missing"


def test_exclude_and_variable_settings(read_content):
    text = format_vcf([f"{name} G GT 0/0 0/1 1/1 ./." for name in ("first", "dominant", "x1", "x2")])
    dataset = read_content(text, "d.vcf", exclude=["x*"], variables={"dominant": {"recode": {2: 1}}})
    assert [*decode_variables(dataset).items()] == [("first", [*"012", None]), ("dominant", [*"011", None])]
    assert get_column_notes(dataset)["x2"].reason == "excluded"


@pytest.mark.parametrize("options", [{"id": "x"}, {"header": 1}, {"as": "presence"}, {"filter": {}}, {"weight": "w"}])
def test_keys_without_effect_raise(get_error_message, options):
    message = get_error_message(format_vcf(["x G GT 0 1 0 1"]), "d.vcf", **options)
    assert f"`{next(iter(options))}` does not apply to a variant file" in message


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        (format_vcf(["x G DP 1 2 3 4"]), "d.vcf", "no record has a GT"),
        (HEADER + "#CHROM POS ID REF ALT QUAL FILTER INFO\n".replace(" ", "\t"), "d.vcf", "no samples"),
        (format_vcf(["x G GT 0 1 0 1", "y G GT 0 1"]), "d.vcf", "record 2"),
        (format_vcf(["x G GT 0 1 0 2"]), "d.vcf", "ALT does not list"),
        (format_vcf(["x G GT 0 1 0 1"], "abca"), "d.vcf", "unique sample"),
        (format_vcf(["x G GT 0 1 0 1"]), "d.txt", "VCF file"),
        (format_vcf(["x G GT:é 0 1 0 1"]).encode("latin-1"), "d.vcf", "record 1"),
        ("", "d.bcf", "header"),
        ("chr1\t10\t20\n", "d.bed", "UCSC"),
    ],
)
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")  # pysam, on a corrupt FORMAT key.
def test_invalid_file_raises(get_error_message, capfd, content, name, cause):
    assert cause in get_error_message(content, name)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("name", ["d.vcf", "gzip.vcf.gz", "d.vcf.gz", "d.bcf", "d.bed", "d.bim", "d.fam"])
def test_truncated_file_raises(tmp_path, capfd, name):
    write_genotypes(tmp_path, 0)
    content = (tmp_path / name).read_bytes()
    lengths = [0, 10, len(content) * 2 // 3] + [len(content) - 28] * (name in ("d.vcf.gz", "d.bcf"))  # The EOF block.
    for length in lengths:
        (tmp_path / name).write_bytes(content[:length])
        with pytest.raises(PairbayesError):
            read_path(tmp_path / ("d.bed" if name in ("d.bim", "d.fam") else name))
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("name", ["d.vcf", "d.bed"])
def test_size_limit(tmp_path, monkeypatch, name):
    write_genotypes(tmp_path, 0)
    monkeypatch.setattr(limits, "MAX_DECOMPRESSED_BYTES", SAMPLE_COUNT * VARIANT_COUNT - 1)
    with pytest.raises(PairbayesError, match="over the limit"):
        read_path(tmp_path / name)


def test_fam_columns(tmp_path):
    write_genotypes(tmp_path, 0)

    def read_phenotypes(phenotypes, **options):
        lines = (f"f{index} 1 0 0 {index % 3} {phenotypes[index % len(phenotypes)]}\n" for index in range(SAMPLE_COUNT))
        (tmp_path / "d.fam").write_text("".join(lines))
        return read_path(tmp_path / "d.bed", **options)

    dataset = read_phenotypes([2, 1, 0, -9])
    assert decode_variables(dataset)["sex"][:3] == [None, "male", "female"]
    assert decode_variables(dataset)["phenotype"][:4] == ["case", "control", None, None]
    assert dataset.variables[1].levels == ("control", "case")
    assert dataset.record_ids[:2] == ["f0_1", "f1_1"]
    quantitative = read_phenotypes([-9, *np.arange(60) / 4]).variables[1]
    assert quantitative.counts.tolist() == [12] * 5 + [1]
    assert any("levels: [0, 1]" in note for note in read_phenotypes([0, 1]).notes)
    dataset = read_phenotypes([0, 1], variables={"phenotype": {"levels": [0, 1]}})
    assert decode_variables(dataset)["phenotype"][:2] == ["0", "1"]


@pytest.mark.parametrize("sample_count", [9, SAMPLE_COUNT])
@pytest.mark.parametrize("is_shuffled", [False, True])
def test_traits_join_in_either_direction(tmp_path, sample_count, is_shuffled):
    genotypes, rng = write_genotypes(tmp_path, 0), np.random.default_rng(0)
    ids = [*rng.permutation(SAMPLES)[:sample_count], "other"] if is_shuffled else SAMPLES[:sample_count]
    traits = pd.DataFrame({"status": rng.choice(["ill", "well"], len(ids))}, pd.Index(ids, name="sample"))
    traits.to_csv(tmp_path / "traits.csv")
    variant_source, trait_source = {"path": tmp_path / "d.bed"}, {"path": tmp_path / "traits.csv", "id": "sample"}
    for main, other, expected in (
        (variant_source, trait_source, genotypes.join(traits)),
        (trait_source, variant_source, traits.join(genotypes)),
    ):
        dataset = read_dataset({"main": make_config(**main, join=["other"]), "other": make_config(**other)}, 1)
        assert decode_variables(dataset) == get_labels(expected)


def test_formats_give_equal_log_bayes_factors(project):
    write_genotypes(project.directory, 3)
    statuses = np.random.default_rng(0).choice(["ill", "well"], SAMPLE_COUNT)
    project.write("traits.csv", pd.DataFrame({"sample": SAMPLES, "status": statuses}))
    datasets = {suffix: {"path": f"d.{suffix}", "join": "traits"} for suffix in ("csv", "vcf", "bcf", "bed")}
    datasets["csv"]["id"] = "sample"
    analyses = {name: {"dataset": name} for name in datasets}
    datasets["traits"] = {"path": "traits.csv", "id": "sample"}
    project.call_successfully("run", project.write("my.yaml", {"datasets": datasets, "analyses": analyses}))
    expected, *reports = (project.read("ranked.tsv", name)[["variable_a", "variable_b", "lbf"]] for name in analyses)
    assert len(expected) > 100
    assert all(report.equals(expected) for report in reports)
