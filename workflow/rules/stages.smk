rule ingest:
    """Read a dataset into level codes."""
    input:
        bind_inputs("ingest"),
    output:
        format_cache_path("ingest", "bin"),
    log:
        format_cache_path("ingest", "log"),
    benchmark:
        format_cache_path("ingest", "benchmark.tsv")
    wildcard_constraints:
        key=KEY_PATTERN,
    conda:
        "../envs/pairbayes.yaml"
    threads: bind_job("ingest", estimates.estimate_threads)
    resources:
        **bind_resources("ingest"),
    params:
        job=bind_params("ingest"),
    script:
        "../../scripts/run_stage.py"


rule tabulate:
    """Count the contingency tables of one shard of pairs."""
    input:
        bind_inputs("tabulate"),
    output:
        format_cache_path("tabulate", "bin"),
    log:
        format_cache_path("tabulate", "log"),
    benchmark:
        format_cache_path("tabulate", "benchmark.tsv")
    wildcard_constraints:
        key=KEY_PATTERN,
    conda:
        "../envs/pairbayes.yaml"
    threads: bind_job("tabulate", estimates.estimate_threads)
    resources:
        **bind_resources("tabulate"),
    params:
        job=bind_params("tabulate"),
    script:
        "../../scripts/run_stage.py"


rule score:
    """Compute the log Bayes factor of each table in a shard."""
    input:
        bind_inputs("score"),
    output:
        format_cache_path("score", "bin"),
    log:
        format_cache_path("score", "log"),
    benchmark:
        format_cache_path("score", "benchmark.tsv")
    wildcard_constraints:
        key=KEY_PATTERN,
    conda:
        "../envs/pairbayes.yaml"
    threads: bind_job("score", estimates.estimate_threads)
    resources:
        **bind_resources("score"),
    params:
        job=bind_params("score"),
    script:
        "../../scripts/run_stage.py"


rule report:
    """Rank the pairs, and write the report into the cache."""
    input:
        bind_inputs("report"),
    output:
        format_cache_path("report", "bin"),
    log:
        format_cache_path("report", "log"),
    benchmark:
        format_cache_path("report", "benchmark.tsv")
    wildcard_constraints:
        key=KEY_PATTERN,
    conda:
        "../envs/pairbayes.yaml"
    threads: bind_job("report", estimates.estimate_threads)
    resources:
        **bind_resources("report"),
    params:
        job=bind_params("report"),
    script:
        "../../scripts/run_stage.py"


rule missing_input:
    """Fail with the name of an input that no rule can make. Snakemake would keep an old report in silence."""
    output:
        format_cache_path("{stage}", "bin"),
    log:
        format_cache_path("{stage}", "log"),
    benchmark:
        format_cache_path("{stage}", "benchmark.tsv")
    wildcard_constraints:
        key=KEY_PATTERN,
        stage="ingest|tabulate",
    localrule: True
    conda:
        "../envs/pairbayes.yaml"
    threads: 1
    resources:
        mem_mb=200,
        runtime=10,
    params:
        job=lambda wildcards: state.get_job(wildcards.stage, wildcards).model_dump_json(),
    script:
        "../../scripts/run_stage.py"


ruleorder: ingest > tabulate > missing_input
