"""The part of a task that scores predictions."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from advisor.plugin.outcome import Outcome
from advisor.plugin.types import Array, Estimate, Json, Part, Place, TaskType


@dataclass(frozen=True)
class Metric:
    """A score that `metric:` can name.

    >>> bias = Metric("bias", lambda task, y, predictions, decision: np.mean(predictions[:, 0] - y.values))
    """

    label: str
    score: Callable[[Any, Outcome, Array, Json], float]
    """Of the task, the outcome, the predictions and the decision rule. NaN where it does not exist."""
    higher_is_better: bool = True
    chance: float | None = None
    """The score of an uninformed model, if that is the same for all data."""
    bounds: tuple[float, float] = (0.0, 1.0)
    counted: bool = False
    """Whether it is a share of rows or of pairs, which few rows can make perfect by luck."""


class Proportion(NamedTuple):
    """A statistic that is a share of `trials` rows, divided by `unit`."""

    trials: float
    unit: float = 1.0


class Scorer(Part[TaskType], ABC):
    """A task's scores. A subclass gives `metrics` and `losses`; the host adds intervals and corrects for selection."""

    metrics: ClassVar[Mapping[str, Metric]]
    """The first is the default, and must have a `chance`."""
    loss_name: ClassVar[str] = "loss"
    averages: ClassVar[Collection[str]] = ()
    """The last names of those `statistics` that no choice can flatter, whose values are taken from all rows."""

    @property
    def default(self) -> str:
        return next(iter(self.metrics))

    def score(self, metric: str, y: Outcome, predictions: Array, decision: Json) -> float:
        """The value of the metric of this name."""
        return self.metrics[metric].score(self.task, y, predictions, decision)

    @abstractmethod
    def losses(self, y: Outcome, predictions: Array) -> Array:
        """Each row's loss times its weight, 0 or more. Several models' predictions may be stacked on leading axes."""

    def residuals(self, y: Outcome, predictions: Array) -> Array:
        """Errors, linear in the predictions, whose sum of squares over the last axis a blend minimises."""
        errors = predictions - y.values[:, None]
        return errors if y.weight is None else errors * np.sqrt(y.weight)[:, None]

    def decide(self, y: Outcome, predictions: Array) -> Json:
        """The decision rule, such as a threshold. The bootstrap chooses it again in each resample."""
        return {}

    def statistics(self, y: Outcome, predictions: Array, decision: Json) -> dict[Place, float]:
        """Further figures, each under its place in the result."""
        return {}

    def estimates(self, y: Outcome, predictions: Array) -> dict[Place, Estimate]:
        """Figures that bring their own intervals, and are computed once from all held-out predictions."""
        return {}

    def proportions(self, y: Outcome, predictions: Array, decision: Json) -> dict[Place, Proportion]:
        """Those of `statistics` that are shares of rows, whose intervals must not collapse at 0 or 1."""
        return {}

    def drift_scores(self, y: Outcome) -> Array:
        """A (rows, k) matrix whose column means differ between two sets of patients only if their outcomes do."""
        return np.empty((len(y), 0))

    def unscorable(self, y: Outcome) -> list[str]:
        """Warnings about what cannot be scored in a new cohort."""
        return []

    def certificate(self, y: Outcome, predictions: Array, decision: Json, delta: float) -> Json | None:
        """Bounds that hold with confidence 1 − `delta` on independent patients, with a `statement` in words."""
        return None
