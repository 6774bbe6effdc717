"""The discoveries of a ranking, without duplicate variables, each classified and described in a sentence."""

from pairbayes.findings.descriptions import Description, describe_pairs
from pairbayes.findings.summary import Finding, Findings, compute_findings

__all__ = ["Description", "Finding", "Findings", "compute_findings", "describe_pairs"]
