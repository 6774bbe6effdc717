rule publish:
    """Move a finished report into `output_dir`."""
    input:
        bind_inputs("publish"),
    output:
        format_cache_path("publish", "bin"),
    log:
        format_cache_path("publish", "log"),
    benchmark:
        format_cache_path("publish", "benchmark.tsv")
    wildcard_constraints:
        key=KEY_PATTERN,
    localrule: True
    conda:
        "../envs/pairbayes.yaml"
    threads: 1
    resources:
        mem_mb=200,
        runtime=10,
    params:
        job=bind_params("publish"),
    script:
        "../../scripts/run_stage.py"


rule outputs:
    """Declare the files that `publish` moves. Snakemake deletes no output of a rule that has no action."""
    input:
        bind_job("publish", lambda job: str(job.output)),
    output:
        [format_report_path(name) for name in REPORT_FILES if name not in ("summary.tsv", "report.html")],
        report(format_report_path("summary.tsv"), caption="../report/summary.rst", category="{analysis}"),
        report(format_report_path("report.html"), caption="../report/page.rst", category="{analysis}"),
    wildcard_constraints:
        analysis=ANALYSIS_PATTERN,
