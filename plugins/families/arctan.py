"""Ayupov's (2015) network: one hidden layer, gradient descent, and a restart whenever progress stalls."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from advisor.plugin import Array, Arrays

from .likelihood import Response
from .model import ScoreModel

Curve = Callable[[Array], Array]
ACTIVATIONS: dict[str, tuple[Curve, Curve]] = {
    "arctan": (np.arctan, lambda s: 1 / (1 + s * s)),
    "tanh": (np.tanh, lambda s: 1 - np.tanh(s) ** 2),
    # Centred, which the output's bias absorbs.
    "logistic": (lambda s: np.tanh(s / 2) / 2, lambda s: (1 - np.tanh(s / 2) ** 2) / 4),
}
"""Each function, and its derivative."""

_POPULATION, _GENERATIONS, _PATIENCE = 31, 50, 8
_MOST_STEPS, _STALL_STEPS, _STALL, _SETTLINGS = 400, 10, 1e-4, 3
_GRADIENT_COST = 2
"""In evaluations of the loss."""


class Landscape:
    """The penalised mean loss over flat weight vectors. It counts what has been spent on it."""

    def __init__(self, X: Array, response: Response, hidden: int, activation: str, penalty: float) -> None:
        self.inputs, self.response = with_constant(X), response
        self.curve, self.slope = ACTIVATIONS[activation]
        self.shapes = (self.inputs.shape[1], hidden), (len(response.start), hidden + 1)
        decay = np.full(self.shapes[1], penalty * response.information() ** 0.5 / len(X))
        self.decay = np.append(np.full(self.shapes[0], decay[0, 0]), decay * (np.arange(hidden + 1) < hidden))
        self.spent = 0

    def layers(self, weights: Array) -> tuple[Array, Array]:
        first, second = self.shapes
        return weights[: first[0] * first[1]].reshape(first), weights[first[0] * first[1] :].reshape(second)

    def state(self, weights: Array) -> Arrays:
        return dict(zip(("first", "second"), self.layers(weights), strict=True))

    def start(self, random: np.random.Generator) -> Array:
        weights = random.normal(0, self.inputs.shape[1] ** -0.5, len(self.decay))
        self.layers(weights)[1][:, -1] = self.response.start
        return weights

    def _forward(self, weights: Array) -> tuple[float, Array, Array, Array]:
        first, second = self.layers(weights)
        sums = self.inputs @ first
        active = self.curve(sums)
        scores = second[:, :-1] @ active.T + second[:, -1:]
        descent = np.empty_like(scores)
        loss = self.response.descend(scores, descent, np.empty_like(scores))
        return loss / len(sums) + self.decay @ weights**2 / 2, sums, active, descent

    def losses(self, population: Array) -> Array:
        self.spent += len(population)
        return np.array([self._forward(weights)[0] for weights in population])

    def gradient(self, weights: Array) -> tuple[float, Array]:
        self.spent += _GRADIENT_COST
        loss, sums, active, descent = self._forward(weights)
        pull = np.empty_like(weights)
        first, second = self.layers(pull)
        first[:] = self.inputs.T @ (descent.T @ self.layers(weights)[1][:, :-1] * self.slope(sums))
        second[:, :-1], second[:, -1] = descent @ active, descent.sum(axis=1)
        return loss, self.decay * weights - pull / len(sums)

    def descend(self, weights: Array) -> tuple[float, Array]:
        """Until progress stalls. The rate is Barzilai and Borwein's, halved whenever a step would raise the loss."""
        (loss, gradient), rate = self.gradient(weights), 1.0
        history = [loss]
        while len(history) < _MOST_STEPS and not (
            len(history) > _STALL_STEPS and history[-1 - _STALL_STEPS] - loss < _STALL
        ):
            new_loss, new_gradient = self.gradient(trial := weights - rate * gradient)
            if new_loss < loss:
                bend = gradient @ (gradient - new_gradient)
                rate = min(rate * (gradient @ gradient) / bend if bend > 0 else 2 * rate, 100.0)
                weights, loss, gradient = trial, new_loss, new_gradient
            else:
                rate /= 2
            history.append(loss)
        return loss, weights


def with_constant(X: Array) -> Array:
    return np.hstack([X, np.ones((len(X), 1))])


def genetic_restart(landscape: Landscape, weights: Array, random: np.random.Generator) -> tuple[Array, list[float]]:
    """The best of a population bred from perturbations of these weights, and each generation's best loss."""
    from ..common.evolution import evolve

    spread = np.geomspace(0.03, 1, _POPULATION - 1)[:, None] * max(weights.std(), 0.1)
    first = np.vstack([weights, weights + spread * random.normal(size=(_POPULATION - 1, len(weights)))])

    def breed(mothers: Array, fathers: Array, random: np.random.Generator) -> Array:
        crossed = np.where(random.random(mothers.shape) < 0.5, mothers, fathers)
        mutated = random.random(mothers.shape) < 1 / len(weights)
        return crossed + mutated * random.choice(spread.ravel(), mothers.shape) * random.normal(size=mothers.shape)

    return evolve(first, landscape.losses, breed, _GENERATIONS, _PATIENCE, int(random.integers(2**31)))


class ArctanNetwork(ScoreModel):
    """`restart` is "ga" or "random". Either goes on until `evaluations` of the loss have been spent on restarts."""

    path = "penalty"

    def solve(self, X: Array, response: Response, values: Sequence[float]) -> Iterable[tuple[Arrays, Array]]:
        if self.params["activation"] not in ACTIVATIONS or self.params["restart"] not in ("ga", "random"):
            raise ValueError(f"`activation` is one of {', '.join(ACTIVATIONS)}, and `restart` is ga or random")
        for penalty in values:
            random = np.random.default_rng(self.context.seed)
            landscape = Landscape(X, response, self.params["hidden"], self.params["activation"], penalty)
            best = landscape.descend(landscape.start(random))
            for _ in range(_SETTLINGS):
                if response.settle(self._scores(X, landscape.state(best[1])).T):
                    best = landscape.descend(best[1])
            limit = landscape.spent + self.params["evaluations"]
            while landscape.spent < limit:
                genetic = self.params["restart"] == "ga"
                start = genetic_restart(landscape, best[1], random)[0] if genetic else landscape.start(random)
                best = min(best, landscape.descend(start), key=lambda found: found[0])
            state = landscape.state(best[1])
            yield state, self._scores(X, state).T

    def _scores(self, X: Array, state: Arrays) -> Array:
        active = ACTIVATIONS[self.params["activation"]][0](with_constant(X) @ state["first"])
        return with_constant(active) @ state["second"].T

    def scores(self, X: Array) -> Array:
        return self._scores(X, self.state)
