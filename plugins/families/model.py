"""What the built-in estimators share: a path of fits in one call, and a fitted state of plain arrays."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from advisor.plugin import Array, Arrays, Context, Outcome, Params

from ..common.curves import Steps, breslow, observed, proportional_curves
from .likelihood import COX, GAUSSIAN, ORDINAL, Response, in_order_of_time, mean_and_sd

_AGAINST = np.array([1.0, -1.0])
"""From the log-odds of the second of two classes, those against each."""


class PathModel(ABC):
    path: ClassVar[str]

    def __init__(self, params: Params, context: Context) -> None:
        self.params, self.context = params, context
        self.state: Arrays = {}
        self._shared: list[Array] | None = None

    def fit(self, X: Array, y: Array, sample_weight: Array | None = None, entry: Array | None = None) -> Self:
        self.state = self.fit_path(X, y, [self.params[self.path]], sample_weight, entry)[0].state
        return self

    def fit_path(
        self, X: Array, y: Array, values: Sequence[Any], sample_weight: Array | None = None, entry: Array | None = None
    ) -> list[Self]:
        """One fitted estimator for each value of the path's hyperparameter."""
        X, outcome = in_order_of_time(X, Outcome(y, weight=sample_weight, entry=entry), self.context)
        fitted = [type(self)({**self.params, self.path: value}, self.context) for value in values]
        shared: list[Array] | None = [] if len(values) > 1 else None
        for model, state in zip(fitted, self.states(X, outcome, values), strict=True):
            model.state, model._shared = state, shared
        return fitted

    def once(self, compute: Callable[[Array, Arrays], Array], X: Array) -> Array:
        """`compute(X, state)`, where that is the same all along a path, whose fits are asked about `X` in turn."""
        if self._shared is None:
            return compute(X, self.state)
        if not self._shared or not np.array_equal(self._shared[0], X):
            self._shared[:] = X.copy(), compute(X, self.state)
        return self._shared[1]

    @abstractmethod
    def states(self, X: Array, y: Outcome, values: Sequence[Any]) -> Iterable[Arrays]:
        """Fit, given values in their declared order and survival rows in order of time."""

    def get_state(self) -> Arrays:
        return self.state

    def set_state(self, state: Arrays) -> None:
        self.state = state


class ScoreModel(PathModel):
    """A model of a mean, log-odds or log hazard; the same scores serve every task."""

    @abstractmethod
    def solve(self, X: Array, response: Response, values: Sequence[Any]) -> Iterable[tuple[Arrays, Array]]:
        """For each value, the state and the training rows' scores as (outputs, rows)."""

    @abstractmethod
    def scores(self, X: Array) -> Array:
        """(rows, outputs)"""

    def states(self, X: Array, y: Outcome, values: Sequence[Any]) -> Iterable[Arrays]:
        response = Response.of(y, self.context)
        for state, scores in self.solve(X, response, values):
            if response.kind == GAUSSIAN:
                state["unit"] = np.array(mean_and_sd(y))
            elif response.kind == COX:
                baseline = breslow(observed(y), scores[0])
                state |= {"times": baseline.times, "hazard": baseline.values}
            elif response.kind == ORDINAL:
                state["cuts"] = response.best_cuts(scores)
            yield state

    def predict(self, X: Array) -> Array:
        mean, sd = self.state["unit"]
        return mean + sd * self.scores(X)[:, 0]

    def predict_proba(self, X: Array) -> Array:
        scores = self.scores(X)
        if "cuts" in self.state:
            return np.diff(0.5 + 0.5 * np.tanh((self.state["cuts"] - scores) / 2), prepend=0.0, append=1.0)
        if scores.shape[1] == 1:
            return 1 / (1 + np.exp(np.minimum(scores * _AGAINST, 700)))
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def predict_survival(self, X: Array, times: Array) -> Array:
        return proportional_curves(Steps(self.state["times"], self.state["hazard"]), self.scores(X)[:, 0], times)


class MeanModel(PathModel):
    """A model that averages the outcomes of similar training rows."""

    @abstractmethod
    def predict_means(self, X: Array) -> Array:
        """(rows, targets)"""

    def targets(self, y: Array) -> Array:
        """(rows, targets): the outcome, or an indicator of each class but the first of two."""
        return y[:, None].astype(float) if self.context.outputs == 1 else np.eye(self.context.outputs)[y]

    def predict(self, X: Array) -> Array:
        return self.predict_means(X)[:, 0]

    def predict_proba(self, X: Array) -> Array:
        means = self.predict_means(X).clip(0, 1)
        return np.concatenate([1 - means, means], axis=1) if means.shape[1] == 1 else means
