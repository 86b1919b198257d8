"""pymoo's population searches, with a whole generation scored in one call."""

from collections.abc import Callable
from typing import Any

import numpy as np
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.core.infill import InfillCriterion
from pymoo.core.population import Population
from pymoo.core.problem import Problem
from pymoo.core.termination import NoTermination

from advisor.plugin import Array

Breed = Callable[[Array, Array, np.random.Generator], Array]
"""Children of the rows of two arrays of parents, crossed and mutated."""

_TOURNAMENT = 3


class _Mating(InfillCriterion):  # type: ignore[misc]
    def __init__(self, breed: Breed) -> None:
        super().__init__()
        self._breed = breed

    def _do(self, problem: Any, pop: Any, n_offsprings: int, random_state: Any = None, **_: Any) -> Any:
        # Survival leaves the population sorted, so a tournament's winner is its lowest position.
        winners = random_state.integers(len(pop), size=(2, n_offsprings, _TOURNAMENT)).min(axis=2)
        genomes = pop.get("X")
        return Population.new(X=self._breed(genomes[winners[0]], genomes[winners[1]], random_state))


def evolve(
    first: Array, loss: Callable[[Array], Array], breed: Breed, generations: int, patience: int, seed: int
) -> tuple[Array, list[float]]:
    """The best genome, and the best loss of each generation. Parents compete with their children, so it never rises.

    It stops early after `patience` generations without a gain.
    """
    algorithm = GA(len(first), sampling=first, mating=_Mating(breed), eliminate_duplicates=False)
    algorithm.setup(Problem(n_var=first.shape[1]), seed=seed, termination=NoTermination())
    history = until_stalled(algorithm, loss, generations, patience)
    return algorithm.opt[0].X, history


def until_stalled(
    algorithm: Any, loss: Callable[[Array], Array], generations: int, patience: int, factor: float = 1.0
) -> list[float]:
    """Each generation's best loss, while it is below `factor` times that of `patience` generations before."""
    history: list[float] = []
    while len(history) < generations and (len(history) <= patience or history[-1] < history[-1 - patience] * factor):
        generation = algorithm.ask()
        generation.set("F", loss(generation.get("X"))[:, None])
        algorithm.tell(infills=generation)
        history.append(float(algorithm.opt[0].F[0]))
    return history
