"""Rank every pair of categorical variables by its Bayes factor for association."""

from pathlib import Path

from pairbayes.core.errors import PairbayesError

# The command and every job import this package; only Python callers should wait for the numerical stack.
lazy from pairbayes.api import analyze, log_bayes_factor, log_evidence, posterior_probability, scan

__version__ = "0.2.0"
__all__ = [
    "SNAKEFILE",
    "PairbayesError",
    "analyze",
    "log_bayes_factor",
    "log_evidence",
    "posterior_probability",
    "scan",
]

# A wheel holds the workflow inside the package; a checkout holds it beside src/.
_BUNDLE = Path(__file__).parent / "bundle"
SNAKEFILE = str((_BUNDLE if _BUNDLE.is_dir() else Path(__file__).parents[2]) / "workflow" / "Snakefile")
