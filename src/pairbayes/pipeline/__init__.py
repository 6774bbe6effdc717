"""The stages, their cache keys, and the two ways to run them: in this process, or as Snakemake jobs."""
