"""Detection of the columns of a transposed file that annotate variables and are not records."""

from collections import Counter
from collections.abc import Sequence
from statistics import median

from pairbayes.config.dataset import DEFAULT_MISSING
from pairbayes.ingest.table import Column

PANGENOME_SIGNATURE = "Non-unique Gene name"
# Each tool's annotation columns, keyed by a column name that identifies the tool.
_ANNOTATIONS_BY_SIGNATURE = {
    PANGENOME_SIGNATURE: (  # Roary; Panaroo writes the first two.
        "Annotation",
        "No. isolates",
        "No. sequences",
        "Avg sequences per isolate",
        "Genome fragment",
        "Order within fragment",
        "Accessory Fragment",
        "Accessory Order with Fragment",
        "QC",
        "Min group size nuc",
        "Max group size nuc",
        "Avg group size nuc",
        "Inference",
    ),
    "Entrez_Gene_Id": ("Hugo_Symbol", "Cytoband"),  # cBioPortal
    "COUNTED": ("CHR", "SNP", "(C)M", "POS", "ALT"),  # PLINK's .traw
}
_SAMPLE_ROWS = 200
_OUTER_COLUMNS = 20


def find_known_annotation_columns(names: Sequence[str]) -> list[str]:
    known_names = {
        name.casefold()
        for signature, annotations in _ANNOTATIONS_BY_SIGNATURE.items()
        if signature in names
        for name in (signature, *annotations)
    }
    return [name for name in names if name.casefold() in known_names] if known_names else []


def detect_annotation_columns(columns: Sequence[Column], row_count: int) -> list[str]:
    """Return the leading and trailing `columns` whose labels are rare in the others, if most share labels."""
    if len(columns) < 10 or row_count < 3:
        return []
    rows = slice(None, None, 1 + row_count // _SAMPLE_ROWS)
    cells_by_name = {
        column.name: column.get_cells(rows) for column in (*columns[:_OUTER_COLUMNS], *columns[-_OUTER_COLUMNS:])
    }
    column_counts = Counter(label for cells in cells_by_name.values() for label in set(cells))
    rare_fractions = {
        name: sum(column_counts[cell] <= 2 and cell not in DEFAULT_MISSING for cell in cells) / len(cells)
        for name, cells in cells_by_name.items()
    }
    return (
        [name for name, fraction in rare_fractions.items() if fraction > 0.8]
        if median(rare_fractions.values()) < 0.1
        else []
    )
