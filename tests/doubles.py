"""Third-party families, well and badly behaved."""

import json

import numpy as np

from advisor.plugin import Family, Formula


class Centroids:
    """A nearest-centroid classifier that calls `on_fit(X, y, context)` first."""

    def __init__(self, params, context, on_fit):
        self.params, self.context, self.on_fit = params, context, on_fit

    def fit(self, X, y, **extra):
        self.on_fit(self, X, y, **extra)
        self.state = {"direction": X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)}
        return self

    def predict_proba(self, X):
        p = 1 / (1 + np.exp(-X @ self.state["direction"] * self.params.get("size", 1) ** 0.2))
        return np.column_stack([1 - p, p])

    def get_state(self):
        return self.state

    def set_state(self, state):
        self.state = state


def family(name="double", on_fit=lambda *arguments, **extra: None, formula="d + 1", **declared):
    return Family(
        name=name,
        tasks=["classification"],
        build=lambda params, context: Centroids(params, context, on_fit),
        capacity=Formula(formula),
        **declared,
    )


class Log:
    """Lines written by fits in worker processes."""

    def __init__(self, folder):
        self.path = folder / "fits.log"
        self.path.write_text("")

    def write(self, entry):
        with self.path.open("a") as file:
            file.write(json.dumps(entry) + "\n")

    def read(self):
        return [json.loads(line) for line in self.path.read_text().splitlines()]
