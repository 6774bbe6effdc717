# To repeat this analysis, give this file to `pairbayes run` in the folder where it first ran.
config:
  output_dir: results
  shards: 1
  datasets:
    election:
      path: config/election-1996.csv
      layout: records
      quotes: true
      join: []
      exclude: []
      variables: {}
  analyses:
    vote:
      targets:
      - vote
      where: {}
      strata: []
      missing: pairwise
      min_count: 1
      prior:
        type: centred
        concentration:
        - 1.0
      alternative: two-sided
      dataset: election
      compare:
        uniform:
          type: uniform
          concentration: 1.0
          sampling: joint
      prior_probability: 0.5
      top: 1000000
inputs:
  config/election-1996.csv:
    sha256: 21cad0c3693761646f54da8e22495e2a593f1087f53884b2b31f39c5936e5fd1
versions:
  pairbayes: 0.1.0
  source_sha256: 8db5bae60a7a450a2f9727039f23f769e116267f0e927807ee1a81f99f16ec95
  python: 3.15.1
  bokeh: 3.10.2
  duckdb: 2.0.1
  numba: 0.68.1
  numpy: 2.5.5
  pyarrow: 27.0.0
  pyreadstat: 1.3.9
  python-calamine: 0.12.0
  scipy: 1.18.1
  snakemake: 9.27.2
