"""The data that the page's scripts read: the top pairs, the findings and the pairs of the heat map."""

import json
from collections import Counter
from typing import NamedTuple

import numpy as np

from pairbayes.core.text import sanitize_text
from pairbayes.findings import Findings
from pairbayes.ranking.ranked_rows import Ranking, TopPairs
from pairbayes.report.page.heat_map import build_heat_map
from pairbayes.report.page.measures import LOG_OR_KEYS, Record, serialize_array, update_records
from pairbayes.report.page.pairs import MAX_SENTENCE_LENGTH, PairRecordBuilder
from pairbayes.report.page.sensitivity import CONCENTRATIONS
from pairbayes.stats.bayes_factor import compute_posterior
from pairbayes.stats.evidence import THRESHOLD
from pairbayes.stats.multiplicity import FALSE_DISCOVERY_RATE
from pairbayes.stats.tables import Floats

_MAX_TOP_PAIRS = 1_000
_MAX_DIRECT_FINDINGS = 300
_MAX_OTHER_FINDINGS = 100  # Of each other relation.
_PRIORITY_COUNT = 60  # This many findings and top pairs precede the heat map's pairs in every budget.
_MAX_DATA_BYTES = 3_200_000  # With 0.1 MB of code and at most 1.3 MB of escaped text, the page stays under 5 MB.
_RANKED_KEYS = ("rank", "n", "lbf", "q_value", "p_value", "cramers_v", "spearman", *LOG_OR_KEYS)
_FINDING_KEYS = ("lbf", "lbf_adjusted", "q_value", "cramers_v", "spearman")

type Pair = tuple[int, int]


class PageData(NamedTuple):
    json_text: str
    variable_names: list[str]  # Those on the page, by priority.


def encode_json(value: object) -> str:
    """Return `value` as ASCII JSON with "<" escaped, so that a name cannot close the enclosing script element."""
    return json.dumps(value, separators=(",", ":"), allow_nan=False, check_circular=False).replace("<", "\\u003c")


def build_page_data(ranking: Ranking, top_pairs: TopPairs, findings: Findings) -> PageData:
    plan = ranking.scored_pairs.plan
    ranked_pairs = list(zip(top_pairs.a.tolist(), top_pairs.b.tolist(), strict=True))
    finding_pairs = _select_findings(findings)
    is_copy = [name in findings.duplicate_of for name in plan.names]
    distinct_pairs = [(a, b) for a, b in ranked_pairs if not (is_copy[a] or is_copy[b])]
    heat_map = build_heat_map(ranking.scored_pairs, np.array([*finding_pairs, *distinct_pairs] or ranked_pairs))
    pairs_by_priority = [
        *finding_pairs[:_PRIORITY_COUNT],
        *ranked_pairs[:_PRIORITY_COUNT],
        *heat_map.pairs,
        *finding_pairs,
        *ranked_pairs[:_MAX_TOP_PAIRS],
    ]
    records_by_pair: dict[Pair, Record] = {(a, b): {"a": a, "b": b, "direction": 0} for a, b in pairs_by_priority}
    update_records([records_by_pair[pair] for pair in heat_map.pairs], {"lbf": heat_map.pair_lbfs})
    _add_findings(records_by_pair, findings)
    _add_ranked_rows(records_by_pair, ranked_pairs, top_pairs, ranking)
    records = list(records_by_pair.values())
    builder = PairRecordBuilder(plan, ranking.analysis, lambda: ranking.data)
    builder.complete_records(records, ranking.scored_pairs)
    lbf = np.array([record["lbf"] for record in records])
    columns = {
        "posterior": compute_posterior(lbf, ranking.prior_probability),
        "q_value": np.where(lbf < THRESHOLD, 1, np.nan),  # By definition, so it is known beyond `top` too.
    }
    update_records(records, columns)

    heat_map_variables = [*heat_map.rows.tolist(), *heat_map.columns.tolist()]
    pair_indices = {pair: index for index, pair in enumerate(records_by_pair)}
    while True:
        indices = (record.get(key) for record in records for key in ("a", "b", "explained_by"))
        variable_indices = [index for index in dict.fromkeys([*indices, *heat_map_variables]) if index is not None]
        context = builder.build_context(variable_indices)
        for index, variable in context["variables"].items():
            variable["copyCount"] = int(findings.copy_counts[index])
        text = encode_json(
            context
            | {
                "scoredCount": ranking.cutoff.scored_count,
                "reportedCount": ranking.cutoff.reported_count,
                "priorProbability": float(f"{ranking.prior_probability:.3g}"),
                "threshold": THRESHOLD,
                "falseDiscoveryRate": FALSE_DISCOVERY_RATE,
                "concentrations": CONCENTRATIONS,
                "pairs": records,
                "findings": [pair_indices[pair] for pair in finding_pairs if pair_indices[pair] < len(records)],
                "relationCounts": Counter(finding.relation for finding in findings.rows),
                "heatMap": heat_map.serialize(),
            }
        )
        if len(text) <= _MAX_DATA_BYTES or len(records) == 1:
            return PageData(text, [plan.names[index] for index in variable_indices])
        records = records[: max(1, int(0.9 * len(records) * _MAX_DATA_BYTES / len(text)))]


def _select_findings(findings: Findings) -> list[Pair]:
    """Return the first findings of each relation, in their order."""
    counts: Counter[str] = Counter()
    pairs = []
    for finding in findings.rows:
        counts[finding.relation] += 1
        if counts[finding.relation] <= (_MAX_DIRECT_FINDINGS if finding.relation == "direct" else _MAX_OTHER_FINDINGS):
            pairs.append((finding.a, finding.b))
    return pairs


def _add_findings(records_by_pair: dict[Pair, Record], findings: Findings) -> None:
    rows = [finding for finding in findings.rows if (finding.a, finding.b) in records_by_pair]
    records = [records_by_pair[finding.a, finding.b] for finding in rows]
    update_records(records, {key: np.array([getattr(row, key) for row in rows], float) for key in _FINDING_KEYS})
    for record, finding in zip(records, rows, strict=True):
        record |= {
            "relation": finding.relation,
            "explained_by": finding.explained_by,
            "direction": finding.direction,
            "description": sanitize_text(finding.description, MAX_SENTENCE_LENGTH),
        }


def _add_ranked_rows(
    records_by_pair: dict[Pair, Record], ranked_pairs: list[Pair], top_pairs: TopPairs, ranking: Ranking
) -> None:
    row_indices = [index for index, pair in enumerate(ranked_pairs) if pair in records_by_pair]
    records = [records_by_pair[ranked_pairs[index]] for index in row_indices]

    def read_column(name: str) -> Floats:
        return np.array(top_pairs.rows[name].to_pylist(), float)[row_indices]

    update_records(records, {key: read_column(key) for key in _RANKED_KEYS})
    for name in (f"lbf_{prior_name}" for prior_name in ranking.analysis.compare):
        for record, lbf in zip(records, serialize_array(read_column(name)), strict=True):
            record.setdefault("compared", {})[name] = lbf
