"""The nearest row that meets a margin under any model, by pymoo's particle swarm."""

from collections.abc import Callable

import numpy as np
from pymoo.algorithms.soo.nonconvex.pso import PSO
from pymoo.core.problem import Problem
from pymoo.core.termination import NoTermination

from advisor.plugin import Array

from ..common.evolution import until_stalled
from .moves import Moves

_SCOUTS, _PATIENCE, _LINE, _TIDYING = 600, 15, 24, 6


class _Search:
    """Remembers the nearest row seen that meets the margin."""

    def __init__(self, moves: Moves, progress: Callable[[Array], Array]) -> None:
        self.moves, self._progress = moves, progress
        self.best: Array | None = None
        self.distance = np.inf

    def losses(self, positions: Array) -> Array:
        """The distance; for a row that falls short, somewhat more than it would be if the row went on far enough.

        The paper's penalty of a million times the shortfall makes a cliff along which particles barely move.
        """
        values = self.moves.valid(positions)
        distances, progress = self.moves.distances(values), self._progress(self.moves.rows(values))
        meeting = np.where(progress >= 1, distances, np.inf)
        if meeting.min() < self.distance:
            self.best, self.distance = values[meeting.argmin()], meeting.min()
        reach = np.where(progress > 0.05, distances / np.maximum(progress, 0.05) ** 1.5, 1e6 * (1 - progress))
        return np.where(progress >= 1, distances, reach) if self.best is not None else 1e6 * (1 - progress)

    def tidy(self) -> None:
        """Draws the best row back towards the patient: as a whole, and one column at a time."""
        own, shares = self.moves.own, 1 - np.geomspace(1e-3, 1, _LINE)
        for _ in range(_TIDYING if self.best is not None else 0):
            before, step = self.distance, self.best - own
            changed = np.argsort(-np.abs(step / self.moves.scale))[: min(np.count_nonzero(step), 40)]
            singly = [np.where(np.arange(len(own)) == at, shares[::-2, None], 1.0) for at in changed]
            self.losses(own + step * np.vstack([np.outer(shares, np.ones(len(own))), *singly]))
            if self.distance > before * (1 - 1e-4):
                break


def nearest_by_swarm(
    moves: Moves, progress: Callable[[Array], Array], particles: int, iterations: int, seed: int
) -> Array | None:
    """`progress` of rows is the share of the margin that they reach."""
    search, random, own = _Search(moves, progress), np.random.default_rng(seed), moves.own
    span = moves.high - moves.low
    # Scouts change few columns or many, a little or as far as the bounds allow.
    far = moves.low + span * np.clip(random.uniform(-0.2, 1.2, (_SCOUTS, len(own))), 0, 1)
    changed = random.random(far.shape) < np.geomspace(1 / len(own), 2, _SCOUTS)[:, None]
    scouts = moves.valid(own + (far - own) * changed * np.minimum(1, random.uniform(0.1, 2, (_SCOUTS, 1))))
    gains = progress(moves.rows(scouts))
    # The plane through them says which way is up, which blind sampling does not find among many columns.
    uphill = np.linalg.lstsq((scouts - own) / moves.scale, gains)[0]
    line = own + np.outer(np.geomspace(0.02, 300, 2 * _LINE), moves.scale * uphill / (np.linalg.norm(uphill) or 1))
    first = np.vstack([moves.valid(line), scouts[np.argsort(-gains)[: 2 * particles]]])
    search.losses(first)
    search.tidy()
    if search.best is not None:
        near = (
            search.best + random.normal(0, search.distance / np.sqrt(len(own)) / 2, (particles, len(own))) * moves.scale
        )
        first = np.vstack([search.best, moves.valid(near), first])
    first = first[np.argsort(search.losses(first), kind="stable")[:particles]]

    swarm = PSO(len(first), first, 0.729, 1.4945, 1.4945, False, "zero", pertube_best=False)
    # Particles may leave the box, and are then judged at its edge, where the answer often lies.
    swarm.setup(
        Problem(len(own), xl=moves.low - span - 1, xu=moves.high + span + 1), seed=seed, termination=NoTermination()
    )
    until_stalled(swarm, search.losses, iterations, _PATIENCE, 0.999)
    search.losses(own + np.outer(np.geomspace(1, 1.5, 2 * _LINE), swarm.opt[0].X - own))
    search.tidy()
    return search.best
