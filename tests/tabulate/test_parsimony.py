"""Newick as tools write it, pruning, and the reconstruction against exhaustive search."""

import gzip
from itertools import product

import numpy as np
import pytest

from pairbayes.core.errors import PairbayesError
from pairbayes.tabulate.parsimony import NO_CHANGE, UNKNOWN_CHANGE, reconstruct_changes
from pairbayes.tabulate.phylogeny import Tree, match_tips, prune_tree, read_newick


@pytest.fixture
def parse_text(tmp_path):
    def read_text(text):
        (path := tmp_path / "tree.nwk").write_bytes(text.encode())
        return read_newick(str(path))

    return read_text


def describe_branches(tree, tip_names):
    """Return the length of each branch, by the sorted names of the tips below it."""
    below = [[] for _ in tree.parents]
    for node, name in zip(tree.tips, tip_names, strict=True):
        while node:
            below[node].append(name)
            node = tree.parents[node]
    return {"+".join(sorted(names)): length for names, length in zip(below[1:], tree.lengths[1:], strict=True)}


def draw_tree(rng, node_count):
    parents = np.array([0, *(rng.integers(node) for node in range(1, node_count))])
    return Tree(parents, np.ones(node_count), np.setdiff1d(np.arange(node_count), parents))


@pytest.mark.parametrize(
    "text",
    [
        "((a:1,b:2):3,c:4);",
        "((a:1,b:2):3,c:4)",
        "\ufeff[&R] ( ( a : 1 ,\r\n\tb:  2. )\r\n :3, c:0.4E+1 ) ;\r\n\r\n",
        "(('a':1,\"b\":2)95/100:3,c:4)root:0.0;",
        "((a[&rate=1,set={x,y}]:1,b:[it's; (odd)]2)0.98:3[100],c:4);",
    ],
)
def test_newick_dialects_give_the_same_tree(parse_text, text):
    assert describe_branches(*parse_text(text)) == {"a": 1, "b": 2, "a+b": 3, "c": 4}


def test_names_keep_their_punctuation(parse_text):
    _, names = parse_text("('K-12 (a:b),[c];','O''Neil',E coli 7,007,5'UTR,3'UTR,é);")
    assert names == ["K-12 (a:b),[c];", "O'Neil", "E coli 7", "007", "5'UTR", "3'UTR", "é"]


def test_gzipped_newick(tmp_path):
    (path := tmp_path / "tree.nwk.gz").write_bytes(gzip.compress(b"(a,b,c);"))
    assert read_newick(str(path))[1] == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected Newick"),
        ("#NEXUS\nbegin trees;", "expected Newick"),
        ("((a,b),c;", "invalid Newick"),
        ("(a,b)),c);", "invalid Newick"),
        ("((a,b)(c,d));", "no comma"),
        ("(a:x,b);", "'x' is not a number"),
        ("(a,b);\n(b,a);\n", "has 2 trees"),
        pytest.param("(" + "a," * 200_000 + "a);", "the limit is 200,000", id="too many tips"),
    ],
)
def test_invalid_newick_gets_a_short_error(parse_text, text, message):
    with pytest.raises(PairbayesError, match=message) as caught:
        parse_text(text)
    assert len(str(caught.value)) < 160


def test_a_deep_tree_needs_no_recursion(parse_text):
    depth = 20_000
    tree, names = parse_text("(" * depth + "t0" + "".join(f",t{index})" for index in range(1, depth + 1)))
    states = np.array([1 if int(name[1:]) < 100 else -1 for name in names], np.int8)
    codes = reconstruct_changes(prune_tree(tree, tree.tips), states)
    assert np.bincount(codes).tolist() == [0, 2 * depth - 1, 1]


def test_pruning_merges_branches_and_moves_the_root(parse_text):
    tree, names = parse_text("((((a:1,x:9):2,b:4):8,(c:16,(y:9,z:9):9):32):64,w:9);")
    tips = tree.tips[[names.index(name) for name in "abc"]]
    assert describe_branches(prune_tree(tree, tips), "abc") == {"a": 3, "b": 4, "a+b": 8, "c": 48}


def test_an_underscore_matches_a_space_unless_the_name_matches_exactly():
    rows = match_tips(["a_1", "b 1", "c_1", "c 1", "d", ""], ["c 1", "c_1", "b_1", "a 1", ""])
    assert rows.tolist() == [3, 2, 1, 0, -1, -1]
    with pytest.raises(PairbayesError, match="ambiguous"):
        match_tips(["a_b_c"], ["a b_c", "a_b c"])


@pytest.mark.parametrize("seed", range(4))
def test_changes_belong_to_a_most_parsimonious_reconstruction(seed):
    rng = np.random.default_rng(seed)
    for _ in range(50):
        tree = draw_tree(rng, 11)
        tip_states = rng.choice(np.array([-1, 0, 1], np.int8), len(tree.tips), p=[0.4, 0.2, 0.4])
        states = np.array(list(product((-1, 1), repeat=11)))
        states = states[(states[:, tree.tips] * tip_states >= 0).all(axis=1)]
        changes = (states - states[:, tree.parents])[:, 1:] // 2 + NO_CHANGE
        totals = (changes != NO_CHANGE).sum(axis=1)
        codes = reconstruct_changes(tree, tip_states)
        is_known = codes != UNKNOWN_CHANGE
        assert (changes[totals == totals.min()][:, is_known] == codes[is_known]).all(axis=1).any()
        if tip_states.all() and len(set(states[totals == totals.min(), 0])) == 1:
            assert is_known.all()
        assert (reconstruct_changes(tree, -tip_states) == np.where(is_known, 2 - codes, codes)).all()
