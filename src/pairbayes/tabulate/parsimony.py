"""The changes of a binary variable on the branches of a tree, by Fitch parsimony."""

import numpy as np
from numpy.typing import NDArray

from pairbayes.core.jit import kernel
from pairbayes.stats.tables import Integers
from pairbayes.tabulate.phylogeny import Tree

CHANGE_LEVELS = ("loss", "none", "gain")
NO_CHANGE, UNKNOWN_CHANGE = 1, 3


def reconstruct_changes(tree: Tree, tip_states: NDArray[np.int8]) -> NDArray[np.uint8]:
    """Return the code of the change on the branch above each node but the root.

    `tip_states` is -1 or 1 for each of `tree.tips`, or 0 if missing. A node takes the majority state of its children,
    and its parent's state in a tie. That minimises the number of changes, polytomies included, and treats all children
    and both states alike. The code is UNKNOWN_CHANGE above a subtree with no observed tip, and where the change
    depends on a tie at the root.
    """
    codes = np.empty(len(tree.parents), np.uint8)
    _fill_changes(tree.parents, tree.tips, tip_states, codes)
    return codes[1:]


@kernel("void(int64[::1], int64[::1], int8[::1], uint8[::1])")
def _fill_changes(parents: Integers, tips: Integers, tip_states: NDArray[np.int8], codes: NDArray[np.uint8]) -> None:
    votes, is_observed = np.zeros(len(parents), np.int32), np.zeros(len(parents), np.bool_)
    for index in range(len(tips)):
        votes[tips[index]], is_observed[tips[index]] = tip_states[index], tip_states[index] != 0
    for node in range(len(parents) - 1, 0, -1):
        votes[parents[node]] += max(-1, min(votes[node], 1))
        is_observed[parents[node]] |= is_observed[node]
    states = np.sign(votes)
    for node in range(1, len(parents)):
        parent_state = states[parents[node]]
        state = states[node] = states[node] if states[node] else parent_state
        is_unknown = (not is_observed[node]) | ((parent_state == 0) & (state != 0))
        codes[node] = UNKNOWN_CHANGE if is_unknown else NO_CHANGE + (state - parent_state) // 2
