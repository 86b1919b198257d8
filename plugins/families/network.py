"""A network with one hidden layer, trained by Adam and read at several numbers of steps."""

from collections.abc import Iterable, Sequence

import numpy as np

from advisor.plugin import Array, Arrays

from .likelihood import Response
from .model import ScoreModel
from .robust_transform import fit_robust_transform, robust_transform
from .sizes import NETWORK_BATCH

_RATE, _MOMENTUM, _MEMORY = 0.01, 0.9, 0.99


def _inputs(X: Array, state: Arrays) -> Array:
    """Robust columns and a constant. Many columns are scaled down, so that a step has one size for any table."""
    scaled = robust_transform(X, state) / max(1.0, X.shape[1] / 8) ** 0.5
    return np.hstack([scaled, np.ones((len(X), 1))])


def _scores(inputs: Array, state: Arrays) -> Array:
    return (np.maximum(inputs @ state["first"], 0) @ state["second"] + state["bias"]).astype(float)


class Network(ScoreModel):
    path = "steps"

    def solve(self, X: Array, response: Response, values: Sequence[int]) -> Iterable[tuple[Arrays, Array]]:
        random, basis = np.random.default_rng(self.context.seed), fit_robust_transform(X, self.context.shared)
        inputs, hidden, outputs = _inputs(X, basis).astype(np.float32), self.params["hidden"], len(response.start)
        shapes = {"first": (inputs.shape[1], hidden), "second": (hidden, outputs), "bias": (outputs,)}
        ends = np.cumsum([np.prod(shape) for shape in shapes.values()])
        weights, slope, momentum, variance = np.zeros((4, ends[-1]), np.float32)

        def layers(flat: Array) -> Arrays:
            return {
                name: part.reshape(shapes[name]) for name, part in zip(shapes, np.split(flat, ends[:-1]), strict=True)
            }

        layer, slope_of = layers(weights), layers(slope)
        layer["first"][:] = random.normal(0, 0.15, shapes["first"])
        layer["second"][:] = random.normal(0, 0.1 / hidden**0.5, shapes["second"])
        layer["bias"][:] = response.start
        decay = np.full(ends[-1], self.params["decay"] * response.information() ** 0.5 / len(X), np.float32)
        decay[-outputs:] = 0
        for step in range(1, max(values) + 1):
            rows = None if len(X) < 2 * NETWORK_BATCH else np.sort(random.integers(len(X), size=NETWORK_BATCH))
            batch = inputs if rows is None else inputs[rows]
            active = np.maximum(batch @ layer["first"], 0)
            if response.level is not None and step % 10 == 0:
                response.settle(_scores(inputs, layer).T)
            own = response if rows is None else response.take(rows)
            descent = own.slopes((active @ layer["second"] + layer["bias"]).T)[0]
            descent = descent.astype(np.float32) / len(batch)
            slope_of["first"][:] = batch.T @ (np.dot(descent.T, layer["second"].T) * (active > 0))
            slope_of["second"][:], slope_of["bias"][:] = (descent @ active).T, descent.sum(axis=1)
            slope -= decay * weights + 1e-12  # keeps dead units out of the slow denormal range
            momentum += (1 - _MOMENTUM) * (slope - momentum)
            variance += (1 - _MEMORY) * (slope * slope - variance)
            rate = _RATE * (1 - _MEMORY**step) ** 0.5 / (1 - _MOMENTUM**step)
            weights += rate * momentum / (np.sqrt(variance) + 1e-6)
            if step in values:
                state = basis | layers(weights.copy())
                yield state, _scores(inputs, state).T

    def scores(self, X: Array) -> Array:
        return _scores(_inputs(X, self.state), self.state)
