"""Counting concordant pairs in n log n."""

import numpy as np

from advisor.plugin import Array

from ..common.compiling import compiled


@compiled()
def _sweep(lower: Array, upper: Array, firsts: Array, ranks: Array, mass: Array, tree: Array, beaten: Array) -> None:
    """From the last row back, a Fenwick tree holds the mass at each rank."""
    entered = len(ranks)
    for at in range(len(firsts) - 1, -1, -1):
        while entered > firsts[at]:
            entered -= 1
            node = ranks[entered] + 1
            while node < len(tree):
                tree[node] += mass[entered]
                node += node & -node
        for node in (lower[at], upper[at]):
            while node > 0:
                beaten[at] += tree[node] / 2
                node -= node & -node


def mass_beaten(own: Array, firsts: Array, risk: Array, mass: Array) -> Array:
    """For each of `own`, the mass of the lower risks from its position in the rising `firsts` on; ties count half."""
    ranks = np.unique(np.append(own, risk), return_inverse=True)[1]
    mine, beaten = ranks[: len(own)], np.zeros(len(own))
    _sweep(mine, mine + 1, np.ascontiguousarray(firsts), ranks[len(own) :], mass, np.zeros(len(ranks) + 1), beaten)
    return beaten
