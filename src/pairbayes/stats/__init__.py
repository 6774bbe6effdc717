"""Statistical formulas on arrays of contingency tables. This package does no I/O and imports no config."""
