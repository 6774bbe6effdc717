usage:
  mandatory-flags:
    desc: Install pairbayes beside Snakemake first (`pip install .` in a clone), since the Snakefile imports it.
  software-stack-deployment:
    conda: true
    apptainer: false
    apptainer+conda: false
  report: true
