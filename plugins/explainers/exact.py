"""The nearest row whose linear score has risen by a given amount.

With continuous columns this is a quadratic programme with one constraint and a box, which its Lagrange multiplier
solves. Whole numbers and categories make it an integer one, which branch and bound solves.
"""

import heapq
from collections.abc import Sequence
from itertools import count

import numpy as np

from advisor.plugin import Array

from .moves import Moves

_MOST_NODES, _ROUNDS, _POINTS = 3000, 9, 48


def nearest_linear(
    moves: Moves, points: Sequence[float | Sequence[float]], sign: float, rise: float
) -> tuple[Array | None, bool]:
    """The values of the free columns, and whether they are proven nearest."""
    slopes, low, high, best_levels = np.zeros(len(moves.free)), moves.low - moves.own, moves.high - moves.own, {}
    for at, column in enumerate(moves.free):
        own = sign * np.asarray(points[column])
        if (allowed := moves.levels.get(at)) is None:
            slopes[at] = own
            continue
        # Every other level costs the same, so only the most helpful one matters: a step from 0 to 1.
        others = allowed[allowed != moves.own[at]].astype(int)
        best_levels[at] = others[own[others].argmax()] if len(others) else int(moves.own[at])
        slopes[at], low[at], high[at] = (
            own[best_levels[at]] - own[int(moves.own[at])],
            len(others) == len(allowed),
            len(others) > 0,
        )
    steps, proven = least_steps(slopes, moves.scale**-2.0, low, high, moves.whole, rise)
    if steps is None:
        return None, proven
    values = np.clip(moves.own + steps, moves.low, moves.high)
    for at, level in best_levels.items():
        values[at] = level if steps[at] else moves.own[at]
    return values, proven


def least_steps(
    slopes: Array, costs: Array, low: Array, high: Array, whole: Array, rise: float
) -> tuple[Array | None, bool]:
    """Minimises costs·steps² subject to slopes·steps ≥ rise and the box."""
    pull = slopes / costs / 2
    saturating = 2 * np.max((np.maximum(-low, high) + 1)[pull != 0] / np.abs(pull[pull != 0]), initial=1.0)

    def relaxed(low: Array, high: Array) -> tuple[float, Array, Array] | None:
        """A lower bound, and the steps on either side of the multiplier at which the rise is reached."""
        multipliers = np.append(0.0, saturating * np.geomspace(1e-20, 1, _POINTS))
        for _ in range(_ROUNDS):
            ideal = np.outer(multipliers, pull)
            steps = np.clip(np.where(whole, np.round(ideal), ideal), low, high)
            if not (enough := steps @ slopes >= rise).any():
                return None
            if (first := int(enough.argmax())) == 0:
                return costs @ steps[0] ** 2, steps[0], steps[0]
            found, multipliers = multipliers[first], np.linspace(multipliers[first - 1], multipliers[first], _POINTS)
        return costs @ steps[first] ** 2 - found * (steps[first] @ slopes - rise), steps[first - 1], steps[first]

    best, least, ticket = None, np.inf, count()
    queue = [(0.0, next(ticket), low, high)]
    for _ in range(_MOST_NODES):
        if not queue or queue[0][0] >= least * (1 - 1e-9):
            return best, True
        *_, low, high = heapq.heappop(queue)
        if (solved := relaxed(low, high)) is None:
            continue
        bound, short, enough = solved
        if costs @ enough**2 < least:
            best, least = enough, costs @ enough**2
        for at in np.flatnonzero(whole & (short != enough))[:1]:
            cut, only = min(short[at], enough[at]), np.arange(len(low)) == at
            heapq.heappush(queue, (bound, next(ticket), low, np.where(only, cut, high)))
            heapq.heappush(queue, (bound, next(ticket), np.where(only, cut + 1, low), high))
    return best, False
