"""A rooted tree as arrays: reading Newick, matching tips to record ids, and pruning."""

import re
from collections import Counter
from collections.abc import Sequence
from io import StringIO
from typing import Any, NamedTuple

import numpy as np
lazy from Bio.Phylo import NewickIO

from pairbayes.core.errors import PairbayesError
from pairbayes.core.limits import MAX_TREE_CHARACTERS, MAX_TREE_TIPS
from pairbayes.core.names import normalize_text
from pairbayes.ingest.readers.text import open_text
from pairbayes.stats.tables import Floats, Integers

_QUOTED_OR_COMMENT = re.compile(r"((?<![^\s(),\]])'(?:[^']|'')*+')|\[[^\[\]]*+\]")
_FIELD = re.compile(r"'(?:[^']|'')*+'|:(?P<length>[^(),;]*)|(?P<label>[^\s(),:;][^(),:;]*)")


class Tree(NamedTuple):
    """The nodes of a tree. Node 0 is the root, and a parent precedes its children."""

    parents: Integers
    lengths: Floats  # Of the branch above each node; NaN where the file gives none.
    tips: Integers  # Node indices.


def read_newick(path: str) -> tuple[Tree, list[str]]:
    """Return the only tree of the Newick file `path`, and the names of its tips."""
    with open_text(path, None) as file:
        text = file.read(MAX_TREE_CHARACTERS + 1)
    if len(text) > MAX_TREE_CHARACTERS:
        raise PairbayesError(f"the file has more than {MAX_TREE_CHARACTERS:,} characters. Give one tree.")
    clades, parents = [_parse_newick(text)], [0]
    for index, clade in enumerate(clades):  # Breadth-first, since Biopython's traversals are recursive.
        clades += clade.clades
        parents += [index] * len(clade.clades)
    tips = [index for index, clade in enumerate(clades) if not clade.clades]
    # None becomes NaN. Neighbour joining can give negative lengths.
    lengths = np.array([clade.branch_length for clade in clades], float).clip(0)
    return Tree(np.array(parents), lengths, np.array(tips)), [clades[index].name or "" for index in tips]


def _parse_newick(text: str) -> Any:
    """Return the root clade of `text`."""
    text = _QUOTED_OR_COMMENT.sub(r"\1", text.replace("\n", "")).strip()
    if not text.startswith("("):
        raise PairbayesError(f"expected Newick, which starts with '('; got {text[:20]!r}. Export the tree as Newick.")
    text = _FIELD.sub(_normalize_field, text)
    structure = _FIELD.sub("", text)
    if (tree_count := structure.rstrip("; \t").count(";") + 1) > 1:
        raise PairbayesError(f"the file has {tree_count:,} trees; expected 1. Give the best or the consensus tree.")
    if (tip_count := structure.count(",") + 1) > MAX_TREE_TIPS:
        raise PairbayesError(f"the tree has {tip_count:,} tips; the limit is {MAX_TREE_TIPS:,}. Prune it.")
    if re.search(r"\)\s*\(", structure):
        raise PairbayesError("invalid Newick: two subtrees have no comma between them.")
    try:
        return next(NewickIO.parse(StringIO(text))).root
    except NewickIO.NewickError as error:
        raise PairbayesError(f"invalid Newick: {str(error)[:80]}") from None


def _normalize_field(match: re.Match[str]) -> str:
    """Quote a label or reformat a length. Biopython reads `E coli` as `coli`, and the end of `:1.e-6` as a label."""
    if label := match["label"]:
        return "'" + label.strip().strip('"').replace("'", "''") + "'"
    if match["length"] is None:
        return match[0]
    try:
        length = float(match["length"].strip() or "nan")
    except ValueError:
        raise PairbayesError(
            f"invalid Newick: the branch length {match['length'][:20]!r} is not a number. Quote names that contain ':'."
        ) from None
    return f":{length!r}" if np.isfinite(length) else ""


def match_tips(tip_names: Sequence[str], record_ids: Sequence[str]) -> Integers:
    """Return the row of each tip in `record_ids`, or -1. Failing an exact match, `_` equals a space, as in Newick."""
    tips, ids = _index_names(tip_names, "tip"), _index_names(record_ids, "record id")
    exact_matches = {tips.pop(name): ids.pop(name) for name in tips.keys() & ids.keys()}
    rows = np.full(len(tip_names), -1)
    rows[list(exact_matches)] = list(exact_matches.values())
    spellings: dict[str, tuple[list[str], list[str]]] = {}
    for side, names in enumerate((tips, ids)):
        for name in names:
            spellings.setdefault(name.replace("_", " "), ([], []))[side].append(name)
    for tip_spellings, id_spellings in spellings.values():
        if len(tip_spellings) * len(id_spellings) > 1:
            raise PairbayesError(
                f"the tips {tip_spellings!r:.80} and the record ids {id_spellings!r:.80} differ only in '_' and "
                "spaces, so their match is ambiguous. Spell them alike."
            )
        if tip_spellings and id_spellings:
            rows[tips[tip_spellings[0]]] = ids[id_spellings[0]]
    return rows


def _index_names(names: Sequence[str], noun: str) -> dict[str, int]:
    """Return the index of each non-empty name; raise if one is repeated."""
    names = [normalize_text(name or "") for name in names]
    for name, count in Counter(filter(None, names)).most_common(1):
        if count > 1:
            raise PairbayesError(f"the {noun} {name!r:.60} occurs {count:,} times; expected unique names.")
    return {name: index for index, name in enumerate(names) if name}


def prune_tree(tree: Tree, tips: Integers) -> Tree:
    """Return the subtree that spans the nodes `tips`. The two branches of a node with one child are merged."""
    parents, lengths = tree.parents.tolist(), tree.lengths.tolist()
    child_counts = [0] * len(parents)
    for tip in tips.tolist():
        child_counts[tip] = 2  # A node stays if its count is at least 2.
    for node in range(len(parents) - 1, 0, -1):
        child_counts[parents[node]] += child_counts[node] > 0
    for node in range(1, len(parents)):
        if child_counts[parent := parents[node]] == 1:
            parents[node], lengths[node] = parents[parent], lengths[node] + lengths[parent]
    is_kept = np.array(child_counts) >= 2
    new_indices = (np.cumsum(is_kept) - 1).clip(0)
    return Tree(new_indices[parents][is_kept], np.array(lengths)[is_kept], new_indices[tips])
