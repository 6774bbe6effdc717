"""One converter per layout, from a `Table` to a `RecordTable`."""

from pairbayes.config import DatasetConfig
from pairbayes.ingest.layouts.baskets import convert_baskets
from pairbayes.ingest.layouts.crosstab import convert_crosstab
from pairbayes.ingest.layouts.long import convert_long
from pairbayes.ingest.layouts.records import convert_records
from pairbayes.ingest.layouts.row_filter import apply_filter
from pairbayes.ingest.layouts.transposed import convert_transposed
from pairbayes.ingest.table import RecordTable, Table

LAYOUT_CONVERTERS = {
    "records": convert_records,
    "transposed": convert_transposed,
    "long": convert_long,
    "baskets": convert_baskets,
    "crosstab": convert_crosstab,
}


def convert_layout(table: Table, config: DatasetConfig) -> RecordTable:
    if config.filter and config.layout not in ("long", "baskets"):  # These converters apply it themselves.
        table = apply_filter(table, config.filter, config.exact)
    return LAYOUT_CONVERTERS[config.layout or "records"](table, config)
