"""Assembly of the findings from duplicate groups, discoveries, relations and descriptions."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from pairbayes.findings.descriptions import Description, describe_pairs
from pairbayes.findings.discoveries import select_discoveries
from pairbayes.findings.duplicates import find_representatives
from pairbayes.findings.indirect import find_explanations
from pairbayes.findings.relations import Relation, classify_pairs
from pairbayes.findings.totals import find_total_links
from pairbayes.ranking.ranked_rows import Ranking
from pairbayes.stats.effects import compute_effects
from pairbayes.stats.tables import Integers
from pairbayes.stats.trend import compute_spearman


class Finding(NamedTuple):
    """A row of findings.tsv. `a`, `b` and `explained_by` are variable indices; a missing number is NaN."""

    a: int
    b: int
    relation: str
    explained_by: int | None
    lbf: float
    lbf_adjusted: float
    q_value: float
    cramers_v: float
    spearman: float
    description: str
    direction: int


class Findings(NamedTuple):
    rows: list[Finding]  # Sorted by relation, direct first, and then by rank.
    duplicate_of: dict[str, str]  # The name of each copy's representative.
    copy_counts: Integers  # The number of copies that each variable represents.
    is_truncated: bool  # More discoveries exist than `rows` holds.


def compute_findings(ranking: Ranking, scratch_directory: Path) -> Findings:
    """Return the findings of `ranking`. They do not depend on `top`."""
    names, representatives = ranking.scored_pairs.plan.names, find_representatives(ranking, scratch_directory)
    is_representative = representatives == np.arange(len(names))
    pairs, is_truncated = select_discoveries(ranking, is_representative, scratch_directory)

    relations, record_counts = np.zeros((2, len(pairs.a)), np.int64)
    lbf_adjusted, cramers_v, spearman = np.full((3, len(pairs.a)), np.nan)
    descriptions: dict[int, Description] = {}
    for indices, tables in ranking.scored_pairs.read_pair_tables(pairs.a, pairs.b):
        a, b = pairs.a[indices], pairs.b[indices]
        relations[indices], lbf_adjusted[indices] = classify_pairs(ranking, a, b, tables, pairs.lbf[indices])
        cramers_v[indices], spearman[indices] = compute_effects(tables).cramers_v, compute_spearman(tables)
        record_counts[indices] = tables.record_counts.sum(axis=0)
        descriptions.update(zip(indices.tolist(), describe_pairs(ranking.scored_pairs.plan, a, b, tables), strict=True))
    is_ordinal = (relations == Relation.DIRECT) & ~np.isnan(spearman)
    relations[find_total_links(ranking, pairs, is_ordinal)] = Relation.RECODE
    explanations = find_explanations(ranking, pairs, relations, record_counts)
    for index, (variable, lbf) in explanations.items():
        relations[index], lbf_adjusted[index] = Relation.DIRECT if variable is None else Relation.INDIRECT, lbf

    rows = [
        Finding(
            a=int(pairs.a[index]),
            b=int(pairs.b[index]),
            relation=Relation(relations[index]).label,
            explained_by=explanations[index].variable if index in explanations else None,
            lbf=float(pairs.lbf[index]),
            lbf_adjusted=float(lbf_adjusted[index]),
            q_value=float(pairs.q_values[index]),
            cramers_v=float(cramers_v[index]),
            spearman=float(spearman[index]),
            description=descriptions[index].text,
            direction=descriptions[index].direction,
        )
        for index in np.argsort(relations, kind="stable").tolist()
    ]
    duplicate_of = {names[index]: names[representatives[index]] for index in np.flatnonzero(~is_representative)}
    copy_counts = np.bincount(representatives[~is_representative], minlength=len(names))
    return Findings(rows, duplicate_of, copy_counts, is_truncated)
