"""What every layer uses: the dataset, errors, limits, text, threads and compiled kernels."""
