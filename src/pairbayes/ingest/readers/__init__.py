"""One reader per file format. Each returns a `Table` of text, regardless of layout; a variant file gives codes."""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from pairbayes.config import DatasetConfig
from pairbayes.core.dataset import Dataset
from pairbayes.core.errors import PairbayesError
from pairbayes.ingest.table import Column, Table
lazy from pairbayes.ingest.genotypes import encode_genotypes
lazy from pairbayes.ingest.readers.columnar import read_parquet
lazy from pairbayes.ingest.readers.delimited import read_delimited
lazy from pairbayes.ingest.readers.rds import read_rds
lazy from pairbayes.ingest.readers.readstat import read_sas, read_sas_transport, read_spss, read_stata
lazy from pairbayes.ingest.readers.variant_files import read_plink, read_vcf
lazy from pairbayes.ingest.readers.workbook import read_workbook


class _Format(NamedTuple):
    description: str
    # Deferred, because importing a reader's library takes longer than reading a small file.
    load_reader: Callable[[], Callable[[DatasetConfig, int], Table]]
    supported_keys: tuple[str, ...]


_FORMAT_KEYS = ("delimiter", "quotes", "encoding", "sheet", "skip_rows", "skip_footer", "header")
_VARIANT_FILE_KEYS = ("path", "join", "exclude", "variables", "exact")

_TEXT = _Format("text", lambda: read_delimited, tuple(key for key in _FORMAT_KEYS if key != "sheet"))
_WORKBOOK = _Format("a workbook", lambda: read_workbook, ("sheet", "skip_rows", "skip_footer", "header"))
_FORMATS_BY_SUFFIX = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), _WORKBOOK),
    **dict.fromkeys((".parquet", ".pq"), _Format("Parquet", lambda: read_parquet, ())),
    **dict.fromkeys((".sav", ".zsav"), _Format("SPSS data", lambda: read_spss, ("encoding",))),
    ".dta": _Format("Stata data", lambda: read_stata, ("encoding",)),
    ".sas7bdat": _Format("SAS data", lambda: read_sas, ("encoding",)),
    ".xpt": _Format("a SAS transport file", lambda: read_sas_transport, ("encoding",)),
    ".rds": _Format("R data", lambda: read_rds, ("encoding",)),
}
_UNSUPPORTED_SUFFIX_HINTS = {
    ".7z": "Unpack it, or compress it with gzip",
    ".feather": "Export it as CSV or Parquet",
    ".pgen": "Convert it with `plink2 --make-bed`",
    **dict.fromkeys((".rda", ".rdata"), "Export the data frame with `saveRDS`"),
}
_VARIANT_FILE_SUFFIX = re.compile(r"\.(bed|[vb]cf(\.b?gz)?)$", re.IGNORECASE)


def read_table(config: DatasetConfig, threads: int) -> Table:
    path = Path(config.path)
    path.open("rb").close()  # Raises a uniform OSError for an unreadable path.
    if path.suffix.lower() in _UNSUPPORTED_SUFFIX_HINTS:
        raise PairbayesError(f"a {path.suffix} file cannot be read. {_UNSUPPORTED_SUFFIX_HINTS[path.suffix.lower()]}.")
    file_format = _FORMATS_BY_SUFFIX.get(path.suffix.lower(), _TEXT)
    check_format_keys(config, file_format.description, file_format.supported_keys)
    read_format = file_format.load_reader()
    if file_format is not _TEXT:
        with _report_corrupt_file(file_format.description, "encoding" in file_format.supported_keys):
            return read_format(config, threads)
    table = read_format(config, threads)
    if any(comment.startswith("##fileformat=VCF") for comment in table.comments):
        raise PairbayesError("this is a VCF file. Name it .vcf, or compress it with gzip and name it .vcf.gz.")
    return table


def is_genotype_file(path: str) -> bool:
    return bool(_VARIANT_FILE_SUFFIX.search(path))


def read_genotypes(config: DatasetConfig, threads: int) -> tuple[Dataset, Column]:
    """Return the dataset of a variant file, and its sample ids."""
    _refuse_keys(config, DatasetConfig.model_fields.keys() - _VARIANT_FILE_KEYS, "a variant file")
    path = Path(config.path)
    path.open("rb").close()
    is_plink = path.suffix.lower() == ".bed"
    with _report_corrupt_file("plink data" if is_plink else "VCF or BCF", has_encoding=False):
        return encode_genotypes(read_plink(path, threads) if is_plink else read_vcf(path), config, threads)


def check_format_keys(config: DatasetConfig, description: str, supported_keys: Collection[str] = ()) -> None:
    """Raise if `config` sets a format's key that is not in `supported_keys`, since it would have no effect."""
    _refuse_keys(config, set(_FORMAT_KEYS).difference(supported_keys), description)


def _refuse_keys(config: DatasetConfig, keys: Collection[str], description: str) -> None:
    for key, field in DatasetConfig.model_fields.items():
        if key in keys and getattr(config, key) != field.default:
            raise PairbayesError(f"`{field.alias or key}` does not apply to {description}. Remove the key.")


@contextmanager
def _report_corrupt_file(description: str, has_encoding: bool) -> Iterator[None]:
    try:
        yield
    except PairbayesError, FileNotFoundError, MemoryError, KeyboardInterrupt, SystemExit:
        raise
    except BaseException as error:  # A corrupt file can cause a Rust panic, which is not an Exception.
        cause = str(error).partition("\n")[0][:120]
        hint = "Save it again, or correct its extension" + (", or set `encoding`" if has_encoding else "")
        raise PairbayesError(f"cannot be read as {description} ({cause}). {hint}.") from error
