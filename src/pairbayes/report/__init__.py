"""The files of a report: TSV tables and the HTML page."""

# Publishing removes the files in this order and adds them in reverse order. So ranked.tsv exists only in a complete
# report, and provenance.yaml in every directory that has a report file.
REPORT_FILES = (
    "ranked.tsv",
    "details.tsv",
    "findings.tsv",
    "variables.tsv",
    "skipped.tsv",
    "summary.tsv",
    "report.html",
    "provenance.yaml",
)
