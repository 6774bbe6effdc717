"""Maximum input sizes, documented in docs/limits.md."""

MAX_LEVELS = 5_000
MAX_RECORDS = 2**53  # Counts stay exact in a float64.
MAX_DECOMPRESSED_BYTES = 64 * 2**30
MAX_WORKBOOK_BYTES = 2 * 2**30  # Decompressed. A sheet is held in memory whole.
MAX_COLUMNS = 2_000_000  # In a text file.
MAX_BASKET_CELLS = 2**30  # Baskets times the items of the longest, in a text file.
MAX_LINE_CHARACTERS = 2**27
MAX_TABLE_CELLS = 25_000_000  # One pair's table, over all its strata.
MAX_PAIRS = 20_000_000_000
MAX_FINDINGS = 2_000
MAX_TREE_TIPS = 200_000
MAX_TREE_CHARACTERS = 100_000_000
MAX_DESIGN_TABLE_CELLS = 4_096  # In one stratum.
MAX_SHUFFLED_RECORDS = 50_000_000
MAX_HYPERGEOMETRIC_MARGIN = 100_000_000
MAX_ONE_SIDED_PRIOR = 1_000_000
