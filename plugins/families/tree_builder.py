"""One compiled tree builder for single trees, forests and boosting, on features cut into at most 64 bins.

Trees are plain arrays. `nodes` rows are (feature, left child, size); the right child follows the left, and a leaf has
feature -1. A node's value is sum(gradient) / (sum(curvature) + l2) for each output.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import boolean
from numba.extending import intrinsic

from advisor.plugin import Array, Arrays

from ..common.compiling import compiled
from .likelihood import derivatives

BINS = 64  # the bins that a node occupies then fit one machine word
_BLOCK = 256


def _counting_zeros(instruction: str) -> Any:
    """LLVM's count of a word's leading (`ctlz`) or trailing (`cttz`) zero bits, for use in compiled code."""

    def typed(typing: Any, word: Any) -> Any:
        def generate(context: Any, code: Any, signature: Any, arguments: Any) -> Any:
            return getattr(code, instruction)(arguments[0], context.get_constant(boolean, False))

        return word(word), generate

    return intrinsic(typed)


leading_zeros, trailing_zeros = _counting_zeros("ctlz"), _counting_zeros("cttz")


@compiled()
def _bin(columns: Array, ordered: Array, edges: Array, bins: Array) -> None:
    count, rows = columns.shape
    for j in range(count):
        distinct = 1
        for i in range(1, rows):
            distinct += ordered[j, i] > ordered[j, i - 1]
        used, last = 0, 0
        for i in range(1, rows):
            if ordered[j, i] > ordered[j, i - 1]:
                distinct -= 1
                if used < BINS - 1 and (distinct < BINS - used or (i - last) * (BINS - used) >= rows - last):
                    # Just past the middle, where a new value often lies exactly and rounding would pick its side.
                    edges[j, used] = ordered[j, i - 1] + 0.50001 * (ordered[j, i] - ordered[j, i - 1])
                    used, last = used + 1, i
        for i in range(rows):
            position, step = 0, BINS // 2
            while step:
                position += step * (columns[j, i] > edges[j, position + step - 1])
                step //= 2
            bins[j, i] = position


@compiled(inline="always")
def _uniform(random: Array) -> float:
    """A linear congruential draw in [0, 1), far cheaper than NumPy's inside a loop."""
    random[0] = random[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return float(random[0] >> np.uint64(11)) / 2.0**53


@compiled(fastmath=True, error_model="numpy", inline="always")
def _best_cut(
    column: Array,
    edges: Array,
    rows: Array,
    slopes: Array,
    start: int,
    stop: int,
    sums: Array,
    rules: Array,
    random: Array,
) -> tuple[float, int]:
    """The gain and the bin of the best (or a random) cut of one column; bin -1 if it is constant here.

    `slopes` rows follow `rows`: (1, gradient, curvature, gradient, ...). `sums` is scratch: a zeroed histogram,
    then the node's totals, then a running sum.
    """
    width, min_leaf, l2, total, left = slopes.shape[1], rules[2], rules[3], BINS, BINS + 1
    occupied = np.uint64(0)
    for i in range(np.uint64(start), np.uint64(stop)):
        position = column[rows[i]]
        occupied |= np.uint64(1) << np.uint64(position)
        sums[position, 0] += 1.0
        sums[position, 1] += slopes[i, 1]
        sums[position, 2] += slopes[i, 2]
    for k in range(3, width, 2):
        for i in range(np.uint64(start), np.uint64(stop)):
            sums[column[rows[i]], k] += slopes[i, k]
            sums[column[rows[i]], k + 1] += slopes[i, k + 1]
    highest = BINS - 1 - np.int64(leading_zeros(occupied))
    lowest = np.int64(trailing_zeros(occupied))
    drawn = np.int64(-1)
    if rules[4] and highest > lowest:
        # Half the random cuts are even in rank, which suits skewed columns, and half in value, which isolates outliers.
        where = _uniform(random)
        drawn = lowest + int(where * (highest - lowest))
        if _uniform(random) < 0.5:
            value, drawn = edges[lowest] + where * (edges[highest - 1] - edges[lowest]), lowest
            while drawn < highest - 1 and edges[drawn] + edges[drawn + 1] < 2 * value:
                drawn += 1
    best, cut = 0.0, -1 if lowest == highest else 0
    for k in range(width):
        sums[left, k] = 0.0
    while occupied:
        position = np.int64(trailing_zeros(occupied))
        occupied &= occupied - np.uint64(1)
        for k in range(width):
            sums[left, k] += sums[position, k]
            sums[position, k] = 0.0
        if not occupied or sums[left, 0] < min_leaf or stop - start - sums[left, 0] < min_leaf:
            continue
        following = np.int64(trailing_zeros(occupied))
        if drawn < 0 or position <= drawn < following:
            gain = 0.0
            for k in range(1, width, 2):
                gain += sums[left, k] ** 2 / (sums[left, k + 1] + l2)
                gain += (sums[total, k] - sums[left, k]) ** 2 / (sums[total, k + 1] - sums[left, k + 1] + l2)
            if gain > best:
                best, cut = gain, int((position + following - 1) // 2 if drawn < 0 else drawn)
    return best, cut


@compiled(fastmath=True, error_model="numpy")
def _grow(
    bins: Array,
    edges: Array,
    appeal: Array,
    slopes: Array,
    rows: Array,
    count: int,
    rules: Array,
    random: Array,
    nodes: Array,
    thresholds: Array,
    values: Array,
    root: int,
    order: Array,
    sums: Array,
    spans: Array,
) -> int:
    """Grow one tree breadth first on `rows[:count]`, from node `root`. Returns the next free node."""
    depth_limit, node_size, l2, tries, rate = rules[0], rules[1], rules[3], rules[5], rules[6]
    spans[0, 0], spans[0, 1], spans[0, 2] = 0, count, 0
    node, free = root, root + 1
    while node < free:
        start, stop, depth = spans[node - root, 0], spans[node - root, 1], spans[node - root, 2]
        unsplit, pure = 0.0, True
        for k in range(1, slopes.shape[1], 2):
            gradient, curvature = 0.0, 0.0
            for i in range(start, stop):
                gradient += slopes[i, k]
                curvature += slopes[i, k + 1]
                pure &= slopes[i, k] == slopes[start, k]
            sums[BINS, k], sums[BINS, k + 1] = gradient, curvature
            values[node, k // 2] = rate * gradient / (curvature + l2)
            unsplit += gradient**2 / (curvature + l2)
        feature, cut, best, tried = -1, 0, unsplit * rules[7], 0
        if depth < depth_limit and stop - start >= node_size and not pure:
            for place in range(len(order)):
                other = place + int(_uniform(random) * (len(order) - place))
                order[place], order[other] = order[other], order[place]
                if appeal[order[place]] < 1 and _uniform(random) >= appeal[order[place]]:
                    continue
                gain, position = _best_cut(
                    bins[order[place]], edges[order[place]], rows, slopes, start, stop, sums, rules, random
                )
                if gain > best * (1 + 1e-9):
                    feature, cut, best = order[place], position, gain
                tried += position >= 0
                if tried >= tries:
                    break
        nodes[node, 0], nodes[node, 1], nodes[node, 2] = feature, free, stop - start
        thresholds[node] = 0.0
        if feature >= 0:
            thresholds[node], middle = edges[feature, cut], start
            for i in range(start, stop):
                row = rows[i]
                rows[i], rows[middle] = rows[middle], row
                for k in range(1, slopes.shape[1]):
                    slopes[i, k], slopes[middle, k] = slopes[middle, k], slopes[i, k]
                middle += bins[feature, row] <= cut
            spans[free - root, 0], spans[free - root, 1], spans[free - root, 2] = start, middle, depth + 1
            spans[free + 1 - root, 0], spans[free + 1 - root, 1], spans[free + 1 - root, 2] = middle, stop, depth + 1
            free += 2
        node += 1
    return free


@compiled()
def add_trees(
    columns: Array, nodes: Array, thresholds: Array, values: Array, roots: Array, node_size: int, at: Array, out: Array
) -> None:
    """Add each tree's value to `out` (outputs, rows), treating nodes smaller than `node_size` as leaves.

    A block of rows descends level by level, without branches; `at` is scratch for where each has got to.
    """
    for first in range(0, out.shape[1], len(at)):
        count, offset = np.uint64(min(len(at), out.shape[1] - first)), np.uint64(first)
        for root in roots:
            # Every row meets the same root, so that step reads one column straight through.
            moving = nodes[root, 0] >= 0 and nodes[root, 2] >= node_size
            column, cut = columns[max(nodes[root, 0], 0), first:], thresholds[root] if moving else np.inf
            left = nodes[root, 1] if moving else root
            for i in range(count):
                at[i] = left + (column[i] > cut)
            while moving:
                moving = False
                for i in range(count):
                    node = at[i]
                    feature = nodes[node, 0]
                    inner = (feature >= 0) & (nodes[node, 2] >= node_size)
                    child = nodes[node, 1] + (columns[np.uint64(max(feature, 0)), offset + i] > thresholds[node])
                    at[i] = node = np.uint32(node + inner * (child - node))
                    moving |= inner & (nodes[node, 0] >= 0)
            for k in range(len(out)):
                for i in range(count):
                    out[k, offset + i] += values[at[i], k]


@compiled()
def _sample(
    gradient: Array, curvature: Array, slopes: Array, rows: Array, count: int, replace: bool, random: Array
) -> None:
    """Put a sample of `count` rows first in `rows`, and their slopes beside them."""
    for i in range(count):
        if replace:
            rows[i] = int(_uniform(random) * len(rows))
        else:
            other = i + int(_uniform(random) * (len(rows) - i))
            rows[i], rows[other] = rows[other], rows[i]
        for k in range(len(gradient)):
            slopes[i, 2 * k + 1], slopes[i, 2 * k + 2] = gradient[k, rows[i]], curvature[k, rows[i]]


@dataclass(frozen=True, kw_only=True)
class TreeSettings:
    depth: int
    node_size: int = 2
    min_leaf: int = 1
    l2: float
    random_cuts: bool = False
    feature_share: float = 1.0
    rate: float = 1.0
    rows: int
    replace: bool = False
    must_gain: bool = False


class TreeBuilder:
    """Adds trees, one at a time, to a growing set of arrays."""

    def __init__(self, X: Array, outputs: int, trees: int, settings: TreeSettings, seed: int) -> None:
        columns = np.ascontiguousarray(X.T)
        self.columns, self.settings = columns, settings
        self.edges, self.bins = np.full((len(columns), BINS), np.inf), np.empty(columns.shape, np.uint8)
        _bin(columns, np.sort(columns, axis=1), self.edges, self.bins)
        # Rare indicator columns are drawn less often, or one category with 50 levels would crowd out the rest.
        commonest = np.maximum((self.bins == 0).mean(axis=1), (self.bins == 1).mean(axis=1))
        indicator = np.isinf(self.edges[:, 1]) & (settings.feature_share < 1)
        self.appeal = np.where(indicator, np.minimum(1, 6 * (1 - commonest)), 1.0)
        tries = max(1, round(settings.feature_share * self.appeal.sum()))
        limits = settings.depth, max(settings.node_size, 2 * settings.min_leaf), settings.min_leaf, settings.l2
        self.rules = np.array([*limits, settings.random_cuts, tries, settings.rate, settings.must_gain], dtype=float)
        most = 2 * min(2**settings.depth, settings.rows // settings.min_leaf + 1)
        self.nodes, self.thresholds = np.empty((trees * most, 3), np.int32), np.empty(trees * most)
        self.values, self.roots = np.empty((trees * most, outputs)), np.zeros(trees + 1, np.int64)
        self.slopes, self.rows = np.ones((len(X), 1 + 2 * outputs)), np.arange(len(X), dtype=np.uint32)
        self.scratch = np.arange(len(columns)), np.zeros((BINS + 2, 1 + 2 * outputs)), np.empty((most, 3), np.int64)
        self.random, self.trees = np.random.SeedSequence(seed).generate_state(1, np.uint64), 0

    def grow(self, gradient: Array, curvature: Array) -> None:
        _sample(gradient, curvature, self.slopes, self.rows, self.settings.rows, self.settings.replace, self.random)
        data = self.bins, self.edges, self.appeal, self.slopes, self.rows, self.settings.rows, self.rules, self.random
        root = self.roots[self.trees]
        self.trees += 1
        self.roots[self.trees] = _grow(*data, self.nodes, self.thresholds, self.values, root, *self.scratch)

    def boost(self, kind: int, target: Array, scores: Array, until: int) -> None:
        """Add trees until there are `until`, each a Newton step on `scores`, which it updates."""
        gradient, curvature = np.empty_like(scores), np.empty_like(scores)
        trees, at = (self.nodes, self.thresholds, self.values), np.empty(_BLOCK, np.uint32)
        for tree in range(self.trees, until):
            derivatives(kind, target, scores, gradient, curvature)
            self.grow(gradient, curvature)
            add_trees(self.columns, *trees, self.roots[tree : tree + 1], 0, at, scores)

    def state(self) -> Arrays:
        end = self.roots[self.trees]
        return {
            "nodes": self.nodes[:end],
            "thresholds": self.thresholds[:end],
            "values": self.values[:end],
            "roots": self.roots[: self.trees],
        }


def sum_of_trees(X: Array, state: Arrays, node_size: int = 0) -> Array:
    """(rows, outputs)"""
    out = np.zeros((state["values"].shape[1], len(X)))
    trees = state["nodes"], state["thresholds"], state["values"], state["roots"]
    add_trees(np.ascontiguousarray(X.T), *trees, node_size, np.empty(_BLOCK, np.uint32), out)
    return out.T
