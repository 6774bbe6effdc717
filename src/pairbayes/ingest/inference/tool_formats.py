"""The settings that the output of a known tool implies."""

import re
from collections.abc import Collection

from pairbayes.config import DatasetConfig
from pairbayes.core.errors import PairbayesError
from pairbayes.ingest.inference.annotation_columns import PANGENOME_SIGNATURE
from pairbayes.ingest.readers.rtab import is_rtab
from pairbayes.ingest.table import Table

MAF_GENE, MAF_SAMPLE, MAF_CLASS = "Hugo_Symbol", "Tumor_Sample_Barcode", "Variant_Classification"
MAF_NO_GENE = "Unknown"  # The `Hugo_Symbol` of a variant outside any gene.
NONSYNONYMOUS_CLASSES = (  # The default of maftools.
    "Frame_Shift_Del",
    "Frame_Shift_Ins",
    "In_Frame_Del",
    "In_Frame_Ins",
    "Missense_Mutation",
    "Nonsense_Mutation",
    "Nonstop_Mutation",
    "Splice_Site",
    "Translation_Start_Site",
)
# The columns of the MAF specification, VEP and cBioPortal that describe a variant.
MAF_VARIANT_COLUMN = re.compile(
    r"hugo_symbol|entrez_gene_id|chromosome|strand|filter|impact|biotype|score|callers|consequence|.*hotspot.*"
    r"|(start|end|protein|cds|cdna)_position|variant_.*|.*allele.*|dbsnp.*|hgvs.*|[tn]_(depth|\w+_count)|.*vaf.*"
    r"|(mutation|validation|verification|gdc_validation)_(status|method)|protein_change|amino_acid.*|.*transcript.*",
    re.IGNORECASE,
)
_SEQUENCED_SAMPLES = "#sequenced_samples:"
_TRAW_HEADER = ["CHR", "SNP", "(C)M", "POS", "COUNTED", "ALT"]


def is_maf(names: Collection[str]) -> bool:
    return MAF_GENE in names and MAF_SAMPLE in names


def apply_tool_defaults(table: Table, config: DatasetConfig) -> DatasetConfig:
    """Return `config` with its `layout` resolved, and with the `id` and `item` of a MAF."""
    names = [column.name.strip() for column in table.columns]
    config = config.model_copy(update={"layout": config.layout or _detect_layout(names, config)})
    if config.layout != "long":
        for key in ("item", "value", "samples") if config.layout != "baskets" else ():
            if getattr(config, key) is not None:
                raise PairbayesError(f"`{key}` requires `layout: long`; got `layout: {config.layout}`.")
        return config
    if is_maf(names):
        return config.model_copy(update={"id": config.id or MAF_SAMPLE, "item": config.item or [MAF_GENE]})
    if config.id is None or config.item is None:
        raise PairbayesError("`layout: long` requires `id` and `item`, the columns of samples and of items.")
    return config


def parse_sequenced_samples(table: Table) -> list[str]:
    """Return the ids in the `#sequenced_samples:` comment that cBioPortal puts above a MAF."""
    lines = (line.removeprefix(_SEQUENCED_SAMPLES) for line in table.comments if line.startswith(_SEQUENCED_SAMPLES))
    return " ".join(lines).split()


def _detect_layout(names: list[str], config: DatasetConfig) -> str:
    if config.count is not None:
        return "records"
    if is_maf(names):
        return "long"
    is_transposed = is_rtab(config.path) or PANGENOME_SIGNATURE in names or names[:6] == _TRAW_HEADER
    return "transposed" if is_transposed else "records"
