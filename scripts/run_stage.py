from pairbayes.pipeline.snakemake_adapter import run_script

run_script(snakemake)
