"""One compiled tree builder for single trees, forests and boosting, on features cut into at most 64 bins.

Trees are plain arrays. `nodes` rows are (feature, left child, size); the right child follows the left, and a leaf has
feature -1. A node's value is sum(gradient) / (sum(curvature) + l2) for each output.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import boolean
from numba.extending import intrinsic

from advisor.plugin import Array, Arrays, Tensor, lookup

from ..common.compiling import compiled
from .likelihood import Response

BINS = 64  # the bins that a node occupies then fit one machine word
_BLOCK, _SWEPT_NODES, _NO_ROWS, _ROUNDS_A_SETTLING = 256, 64, np.empty((0, 0)), 12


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


@compiled(error_model="numpy", inline="always")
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


@compiled(error_model="numpy")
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
    columns: Array,
    nodes: Array,
    thresholds: Array,
    values: Array,
    roots: Array,
    node_size: int,
    scratch: Array,
    out: Array,
) -> None:
    """Add each tree's value to `out` (outputs, rows), treating nodes smaller than `node_size` as leaves.

    `scratch` is for where each of a block of rows has got to, and which still move. Each of a tree's first nodes takes
    a whole column at once, several rows an instruction. Below those the rows descend level by level, without branches.
    """
    at, active = scratch[0], scratch[1]
    for first in range(0, out.shape[1], len(at)):
        count, offset = np.uint64(min(len(at), out.shape[1] - first)), np.uint64(first)
        for root in roots:
            for i in range(count):
                at[i] = root
            node, end, moving = root, root + 1, np.uint64(0)
            while node < end and not moving:
                if nodes[node, 0] >= 0 and nodes[node, 2] >= node_size:
                    column, cut = columns[nodes[node, 0], first:], thresholds[node]
                    here, step = np.uint32(node), np.uint32(nodes[node, 1] - node)
                    for i in range(count):
                        at[i] += np.uint32(at[i] == here) * np.uint32(step + np.uint32(column[i] > cut))
                    end = nodes[node, 1] + 2
                    if node - root >= min(_SWEPT_NODES, count // np.uint64(4)):
                        moving = count
                node += 1
            for i in range(moving):
                active[i] = i
            while moving:
                still = np.uint64(0)
                for place in range(moving):
                    row = active[place]
                    own = at[row]
                    feature = nodes[own, 0]
                    inner = (feature >= 0) & (nodes[own, 2] >= node_size)
                    below = nodes[own, 1] + (columns[np.uint64(max(feature, 0)), offset + row] > thresholds[own])
                    at[row], active[still] = own + inner * (below - own), row
                    still += np.uint64(inner)
                moving = still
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


@compiled()
def _add_tree(
    gradient: Array, curvature: Array, data: Any, trees: Any, scratch: Any, roots: Array, tree: int, scores: Array
) -> None:
    """Sample rows, grow a tree on them, and add it to the `scores` of all rows, if there are any."""
    columns, bins, edges, appeal, slopes, rows, rules, random = data
    count, (order, sums, spans, at) = int(rules[8]), scratch
    _sample(gradient, curvature, slopes, rows, count, rules[9] > 0, random)
    roots[tree + 1] = _grow(
        bins, edges, appeal, slopes, rows, count, rules, random, *trees, roots[tree], order, sums, spans
    )
    add_trees(columns, *trees, roots[tree : tree + 1], 0, at, scores)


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
        edges, bins = np.full((len(columns), BINS), np.inf), np.empty(columns.shape, np.uint8)
        _bin(columns, np.sort(columns, axis=1), edges, bins)
        self.is_coarse = np.isfinite(edges[:, BINS - 2])
        """For each column, whether it fills every bin."""
        # Rare indicator columns are drawn less often, or one category with 50 levels would crowd out the rest.
        commonest = np.maximum((bins == 0).mean(axis=1), (bins == 1).mean(axis=1))
        indicator = np.isinf(edges[:, 1]) & (settings.feature_share < 1)
        self.appeal = np.where(indicator, np.minimum(1, 6 * (1 - commonest)), 1.0)
        """The chance that a column is tried when its turn comes."""
        tries = max(1, round(settings.feature_share * self.appeal.sum()))
        limits = settings.depth, max(settings.node_size, 2 * settings.min_leaf), settings.min_leaf, settings.l2
        growth = settings.random_cuts, tries, settings.rate, settings.must_gain
        rules = np.array([*limits, *growth, settings.rows, settings.replace], dtype=float)
        most = 2 * min(2**settings.depth, settings.rows // settings.min_leaf + 1)
        self.nodes, self.thresholds = np.empty((trees * most, 3), np.int32), np.empty(trees * most)
        self.values, self.roots, self.trees = np.empty((trees * most, outputs)), np.zeros(trees + 1, np.int64), 0
        slopes, rows = np.ones((len(X), 1 + 2 * outputs)), np.arange(len(X), dtype=np.uint32)
        random, sums = np.random.SeedSequence(seed).generate_state(1, np.uint64), np.zeros((BINS + 2, 1 + 2 * outputs))
        self._workspace = (
            (columns, bins, edges, self.appeal, slopes, rows, rules, random),
            (self.nodes, self.thresholds, self.values),
            (np.arange(len(columns)), sums, np.empty((most, 3), np.int64), np.empty((2, _BLOCK), np.uint32)),
            self.roots,
        )

    def grow(self, gradient: Array, curvature: Array, scores: Array = _NO_ROWS) -> None:
        _add_tree(gradient, curvature, *self._workspace, self.trees, scores)
        self.trees += 1

    def boost(self, response: Response, scores: Array, until: int) -> None:
        """Add trees until there are `until`, each a Newton step on `scores`, which it updates."""
        gradient, curvature = np.empty_like(scores), np.empty_like(scores)
        while self.trees < until:
            if self.trees % _ROUNDS_A_SETTLING == 0:
                response.settle(scores)
            response.descend(scores, gradient, curvature)
            self.grow(gradient, curvature, scores)

    def gains(self) -> Array:
        """For each column, the squared differences that its cuts have made between rows."""
        inner = self.nodes[: self.roots[self.trees]]
        column, left, size = inner[inner[:, 0] >= 0].T
        apart = np.square(self.values[left] - self.values[left + 1]).sum(axis=1)
        return np.bincount(column, apart * self.nodes[left, 2] * self.nodes[left + 1, 2] / size, len(self.appeal))

    def state(self) -> Arrays:
        end = self.roots[self.trees]
        return {
            "nodes": self.nodes[:end],
            "thresholds": self.thresholds[:end],
            "values": self.values[:end],
            "roots": self.roots[: self.trees],
        }


def sum_of_trees(X: Array | Tensor, state: Arrays, node_size: int = 0) -> Array:
    """(rows, outputs)"""
    if isinstance(X, Tensor):
        feature, left, size = state["nodes"].T
        ends = X.leaves(np.where(size < node_size, -1, feature), left, state["thresholds"], state["roots"])
        is_end = (feature < 0) | (size < node_size)
        return lookup(state["values"] * is_end[:, None], ends).sum(axis=1)
    out = np.zeros((state["values"].shape[1], len(X)))
    trees = state["nodes"], state["thresholds"], state["values"], state["roots"]
    add_trees(np.ascontiguousarray(X.T), *trees, node_size, np.empty((2, _BLOCK), np.uint32), out)
    return out.T
