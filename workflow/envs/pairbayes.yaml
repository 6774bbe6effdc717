# The libraries of the jobs. pairbayes itself is installed beside Snakemake, since the Snakefile imports it.
channels:
  - conda-forge
dependencies:
  - python>=3.15
  - pip
  # From pip, so that the jobs get the same builds as a plain install.
  - pip:
      - biopython>=1.89
      - bed-reader>=1.3
      - duckdb>=2
      - filelock>=4.7
      - jinja2>=3.1
      - markupsafe>=3
      - numba>=0.68
      - numpy>=2.5
      - openpyxl>=3.1
      - pandas>=3.1
      - pyarrow>=27
      - pydantic>=2.14
      - pyreadstat>=1.3
      - pysam>=0.24
      - python-calamine>=0.12
      - pyyaml>=6
      - rdata>=1.1
      - quickjs-ng>=0.18
      - resvg-py>=0.5
      - scipy>=1.18
      - tabulate>=0.10
      - tqdm>=4.70
