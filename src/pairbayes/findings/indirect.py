"""The search for a third variable that explains a discovery."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from pairbayes.findings.discoveries import Discoveries
from pairbayes.findings.levels import Kind, get_kind
from pairbayes.findings.relations import Relation, find_recodes, is_explained
from pairbayes.ranking.ranked_rows import Ranking
from pairbayes.stats.evidence import THRESHOLD
from pairbayes.stats.tables import Floats, Integers, Mask
from pairbayes.tabulate.analysis_data import AnalysisData
from pairbayes.tabulate.pair_tables import tabulate_pairs

_MAX_CANDIDATES = 10
_MAX_UNSCORED_LINKS = 20  # For each discovery.
_MIN_RETAINED_SHARE = 0.5  # Of the LBF, on the records where the candidate is not missing.

type _Links = defaultdict[int, dict[int, float]]  # The LBF by variable and neighbour; -inf for a recode.


class Explanation(NamedTuple):
    variable: int | None  # None if no candidate explains the pair.
    lbf: float  # The lowest LBF under stratification by one candidate.


def find_explanations(
    ranking: Ranking, pairs: Discoveries, relations: Integers, record_counts: Integers
) -> dict[int, Explanation]:
    """Return the explanation of each DIRECT pair that has a valid candidate, by index into `pairs`.

    Both links of a candidate are strictly stronger than the pair, so two pairs cannot explain each other.
    """
    indices_by_candidate = defaultdict(list)
    for index, candidates in _iterate_candidates(ranking, pairs, relations):
        for candidate in candidates:
            indices_by_candidate[candidate].append(index)
    explanations: dict[int, Explanation] = {}
    for candidate, index_list in sorted(indices_by_candidate.items()):
        indices = np.array(index_list)
        adjusted, adjusted_counts = _score_stratified(ranking, ranking.data, pairs, indices, candidate)
        best = np.array([explanations[index].lbf if index in explanations else np.inf for index in index_list])
        is_best = adjusted < best
        if (is_reduced := is_best & (adjusted_counts < record_counts[indices])).any():
            is_best[is_reduced] = _retains_evidence(ranking, pairs, indices[is_reduced], candidate)
        explained_mask = is_explained(pairs.lbf[indices], adjusted)
        for offset in np.flatnonzero(is_best).tolist():
            explanations[index_list[offset]] = Explanation(
                candidate if explained_mask[offset] else None, adjusted[offset]
            )
    return explanations


def _score_stratified(
    ranking: Ranking, data: AnalysisData, pairs: Discoveries, indices: Integers, stratifier: int
) -> tuple[Floats, Floats]:
    """Return the LBF and the record count of the `pairs` at `indices`, stratified by the variable `stratifier`."""
    lbf, record_counts = np.empty((2, len(indices)))
    for batch_indices, tables in tabulate_pairs(data, pairs.a[indices], pairs.b[indices], stratifier):
        lbf[batch_indices] = np.nan_to_num(ranking.test.compute_lbf(tables))  # No informative stratum means BF = 1.
        record_counts[batch_indices] = tables.record_counts.sum(axis=0)
    return lbf, record_counts


def _retains_evidence(ranking: Ranking, pairs: Discoveries, indices: Integers, candidate: int) -> Mask:
    """Return whether the `pairs` at `indices` keep their evidence on the records where `candidate` is not missing."""
    data, variable = ranking.data, ranking.data.variables[candidate]
    is_missing = variable.get_dense_codes(data.records.row_count) == len(variable.levels)
    constant = variable._replace(levels=("present",), codes=is_missing.view(np.uint8), rows=None)
    extended_data = replace(data, variables=[*data.variables, constant])
    lbf, _ = _score_stratified(ranking, extended_data, pairs, indices, len(data.variables))
    return lbf >= np.maximum(THRESHOLD, _MIN_RETAINED_SHARE * pairs.lbf[indices])


def _iterate_candidates(ranking: Ranking, pairs: Discoveries, relations: Integers) -> Iterator[tuple[int, list[int]]]:
    """Yield the index of each DIRECT pair and its candidates, by descending LBF of their weaker link.

    A scored link that is stronger than a discovery precedes it in `pairs`, so no stored score is read.
    """
    links: _Links = defaultdict(dict)
    _add_links(links, pairs.a, pairs.b, np.where(relations == Relation.RECODE, -np.inf, pairs.lbf))
    plan, is_skip_logic = ranking.scored_pairs.plan, relations == Relation.SKIP_LOGIC
    for a, b in zip(pairs.a[is_skip_logic].tolist(), pairs.b[is_skip_logic].tolist(), strict=True):
        # A filter question is the first candidate for a link between two of the options that it rules out.
        for option, question in ((a, b), (b, a)):
            links[option][question] = np.inf if get_kind(plan, option) is Kind.OPTION else -np.inf
    indices = np.flatnonzero(relations == Relation.DIRECT)
    direct_pairs = list(zip(pairs.a[indices].tolist(), pairs.b[indices].tolist(), pairs.lbf[indices], strict=True))
    if ranking.analysis.targets or ranking.analysis.pairs:
        _score_missing_links(ranking, links, direct_pairs)
    for index, (a, b, lbf) in zip(indices.tolist(), direct_pairs, strict=True):
        strengths = sorted((-min(links[a][z], links[b][z]), z) for z in links[a].keys() & links[b].keys())
        yield index, [z for strength, z in strengths[:_MAX_CANDIDATES] if -strength > lbf]


def _score_missing_links(ranking: Ranking, links: _Links, pairs: list[tuple[int, int, float]]) -> None:
    """Add to `links` the unknown links between each variable of `pairs` and the other's strongest neighbours."""
    missing_links: set[tuple[int, int]] = set()
    for a, b, lbf in pairs:
        for known, other in ((a, b), (b, a)):
            neighbours = (z for z, link_lbf in links[known].items() if link_lbf > lbf and z not in links[other])
            missing_links.update((min(other, z), max(other, z)) for z in islice(neighbours, _MAX_UNSCORED_LINKS))
    if missing_links:
        first, second = np.array(sorted(missing_links)).T
        test = replace(ranking.test, alternative="two-sided")  # A link of either sign can explain a pair.
        scores = np.empty(len(first))
        for indices, tables in tabulate_pairs(ranking.data, first, second):
            is_recode = find_recodes(ranking, first[indices], second[indices], tables)
            scores[indices] = np.where(is_recode, -np.inf, np.nan_to_num(test.compute_lbf(tables)))
        _add_links(links, first, second, scores)


def _add_links(links: _Links, first: Integers, second: Integers, scores: Floats) -> None:
    for a, b, lbf in zip(first.tolist(), second.tolist(), scores.tolist(), strict=True):
        links[a][b] = links[b][a] = lbf
