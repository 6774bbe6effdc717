"""The `tabulate` stage: select rows and pairs, partition the pairs into tiles, and count their tables."""
