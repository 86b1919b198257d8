"""The part of a task that turns estimators' output into predictions, and combines them."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from advisor.plugin.components import Family
from advisor.plugin.outcome import Outcome
from advisor.plugin.tracing import floats
from advisor.plugin.types import Array, Arrays, Json, Part, TaskType


class Predictor(Part[TaskType]):
    """Makes a task's predictions, a matrix with a row for each row. By default `estimator.predict` is its column."""

    reversed_hint: ClassVar[str] = "`predict` must be on the scale of y."
    """What to tell an author whose estimator's output points the wrong way."""
    blocks: ClassVar[Sequence[str]] = ()
    """The blocks that `summarise` needs and that no estimator sees."""

    def link(self, family: Family, estimator: Any, X: Any, y: Outcome) -> Arrays:
        """Arrays that `predict` needs, learned from the training rows `X` once the estimator is fitted."""
        return {}

    def predict(self, estimator: Any, link: Arrays, X: Any) -> Array:
        """The fitted estimator's output for the rows `X`."""
        return floats(estimator.predict(X)).reshape(-1, 1)

    def summarise(self, output: Array, blocks: Arrays) -> Array:
        """The matrix of predictions, where `predict` gives something bulkier, such as masks."""
        return output

    def causes(self) -> list[Any]:
        """The tasks that each get a fit of their own: this one, or one for each competing cause."""
        return [self.task]

    def by_cause(self, y: Outcome) -> list[Outcome]:
        """The outcome that each of `causes` is fitted to."""
        return [y]

    def combine(self, outputs: list[Array]) -> Array:
        """The outputs of `causes` as one."""
        return outputs[0]

    def blend(self, predictions: Array, weights: Array) -> Array:
        """The weighted mean of several models' predictions, stacked on the first axis."""
        return (weights @ predictions.reshape(len(weights), -1)).reshape(predictions.shape[1:])

    def blend_extras(self, predictions: Array, weights: Array, extras: list[Arrays]) -> Arrays:
        """A blend's extra columns. Each is averaged over the members whose `extras` have it."""
        averaged = {}
        for name in dict.fromkeys(name for columns in extras for name in columns):
            givers = [position for position, columns in enumerate(extras) if name in columns]
            averaged[name] = np.average([extras[position][name] for position in givers], 0, weights[givers])
        return averaged

    def in_unit_of_epsilon(self, predictions: Array, y: Outcome) -> Array:
        """The columns that ε is about, of predictions or of their differences, in its unit.

        `y` is the training outcome.
        """
        return predictions / (y.values.std() if y.values.dtype.kind in "fiub" else 1.0)

    def pooling(self, y: Outcome, patients: list[Array]) -> tuple[str, Outcome] | None:
        """The rule that pools each patient's rows, and each patient's outcome; None if patients have no one outcome."""
        if all((y.values[rows] == y.values[rows[0]]).all() for rows in patients):
            return "mean", y[np.array([rows[0] for rows in patients])]
        return None

    def pool(self, rule: str, predictions: Array) -> Array:
        """One patient's predictions as one row, by a rule from `pooling`."""
        return predictions.mean(axis=0)

    def uninformed(self, y: Outcome) -> Array | None:
        """The prediction of a model that ignores the features, trained on `y`. It levels the folds for a ranking."""
        return None

    def ranked_by(self, score: Array) -> Array | None:
        """Predictions in the order of an existing score; None unless the default metric depends on order alone."""
        return None

    def updates(self, y: Outcome, predictions: Array, X: Array) -> list[Json]:
        """Ever larger changes that fit a model's `predictions` to new rows, whose encoded table is `X`.

        Each has its `change` in words, and says that an estimator's score s becomes `slope` × s + X @ `coef`, plus a
        `level`. Where there is one level for each score it is the intercept's; otherwise `linear_constants` has it.
        """
        return []

    def updated(self, predictions: Array, X: Array, update: Json) -> Array:
        """The predictions after one of `updates`."""
        return predictions

    def on_terms_of(self, other: TaskType) -> TaskType:
        """The task to predict with, so that this model's losses compare with those of a model of `other`."""
        return self.task
