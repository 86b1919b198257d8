"""A task holds everything that differs between kinds of outcome, so that the stages need no branches."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from advisor.plugin.cells import Cells
from advisor.plugin.components import Context, Family
from advisor.plugin.types import Array, Arrays, Json


@dataclass(frozen=True)
class Metric:
    label: str
    score: Callable[[Any, Array, Array, Json], float]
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


class Task(ABC):
    """One outcome of a study. Predictions are always a matrix with a row for each row of the data."""

    name: ClassVar[str]
    description: ClassVar[str] = ""
    roles: ClassVar[Sequence[str]] = ("target",)
    """The spec keys that name the outcome's columns."""
    options: ClassVar[Sequence[str]] = ()
    """The task-specific spec keys that it accepts."""
    measured: ClassVar[Sequence[str]] = ()
    """The roles whose columns hold quantities, among which a code such as 999 is looked for."""
    expects: ClassVar[Sequence[str]] = ()
    """The keys under `expected:` that it uses, besides the sizes of the table."""
    metrics: ClassVar[Mapping[str, Metric]]
    """The first is the default, and must have a `chance`."""
    loss_name: ClassVar[str]
    reversed_hint: ClassVar[str] = ""
    """What to tell an author whose estimator's output points the wrong way."""
    blends: ClassVar[bool] = True
    """If False, the single best candidate is recommended."""

    def __init__(self, definition: Json) -> None:
        self.definition = definition
        """JSON that rebuilds this object: labels, a time grid."""

    @classmethod
    def restore(cls, definition: Json) -> "Task":
        return cls(definition)

    # Reading the outcome

    @classmethod
    def suits(cls, columns: Mapping[str, Cells]) -> bool:
        """Whether `advisor init` should propose this task for these outcome columns."""
        return True

    @classmethod
    def known(cls, columns: Mapping[str, Cells]) -> Array:
        """Which rows have an outcome."""
        return ~np.any([cells.blank() for cells in columns.values()], axis=0)

    @classmethod
    @abstractmethod
    def define(cls, columns: Mapping[str, Cells], options: Json) -> "Task":
        """Set the task up from the training outcome and the spec's `options`.

        These also hold its `metric`, whether it has `files`, and a number for each row's patient as `patients`.
        """

    @abstractmethod
    def encode(self, columns: Mapping[str, Cells]) -> Array:
        """The `y` that estimators get."""

    def aspects(self, y: Array) -> list[Array]:
        """What no single column should tell by itself: classes as integers or truth values, quantities as floats."""
        return []

    def selective_gaps(self, columns: Mapping[str, Cells], known: Array) -> str | None:
        """If the rows with only part of an outcome differ from those with all of it: how, and what to do."""
        return None

    def follow_up(self, y: Array) -> Array | None:
        """How long each row was watched, if the outcome takes time to show."""
        return None

    def known_after(self, y: Array, elapsed: Array) -> Array:
        """The outcome as it stood when each row had been watched for this long."""
        return y

    def signs(self, y: Array) -> Array:
        """A matrix whose column means are equal in two parts of a cohort unless their outcomes differ."""
        return np.empty((len(y), 0))

    # Planning, from counts alone

    @abstractmethod
    def counts(self, y: Array) -> Json:
        """Summaries of the outcome that do not depend on row order, named as under a spec's `expected:`."""

    @classmethod
    def planned(cls, expected: Json) -> Json:
        """The counts of a study that a spec only describes, under `expected:`. Raise if a key is lacking or unused."""
        return expected

    @classmethod
    @abstractmethod
    def effective_size(cls, counts: Json) -> float:
        """m for independent rows."""

    @classmethod
    def outputs(cls, counts: Json) -> int:
        return 1

    @classmethod
    def minimum_sample(cls, counts: Json, parameters: int) -> Json:
        """Published minimum sample sizes: `n`, `criteria`, `affordable_parameters` and `assumes`, if there are any."""
        return {}

    # Validating

    @abstractmethod
    def strata(self, y: Array) -> Array:
        """An integer for each row; folds are balanced on it."""

    def essentials(self, y: Array) -> dict[str, Array]:
        """Named sets of rows that every fold and every resample must draw on."""
        return {}

    def causes(self, y: Array | None = None) -> list[tuple["Task", Any]]:
        """The tasks, with their outcomes, that each get a fit of their own; several for competing events."""
        return [(self, y)]

    def combine(self, outputs: list[Array]) -> Array:
        """The outputs of those fits as one."""
        return outputs[0]

    def link(self, family: Family, estimator: Any, X: Any, y: Array) -> Arrays:
        """Whatever must be learned from the training rows to turn this estimator's output into predictions."""
        return {}

    @abstractmethod
    def predict(self, estimator: Any, link: Arrays, X: Any) -> Array: ...

    def summarise(self, output: Array, blocks: Arrays) -> Array:
        """The matrix of predictions, where `predict` gives something bulkier."""
        return output

    def blend(self, predictions: Array, weights: Array) -> Array:
        """Combine predictions stacked on the first axis."""
        return np.tensordot(weights, predictions, 1)

    @abstractmethod
    def losses(self, y: Array, predictions: Array) -> Array:
        """Each row's loss, for predictions that may be stacked on leading axes."""

    @abstractmethod
    def residuals(self, y: Array, predictions: Array) -> Array:
        """Errors, linear in the predictions, whose sum of squares over the last axis a blend minimises."""

    def blend_extras(self, predictions: Array, weights: Array, extras: list[Arrays]) -> Arrays:
        """The blend's extra columns: each is averaged over the members that give it."""
        averaged = {}
        for name in dict.fromkeys(name for columns in extras for name in columns):
            givers = [position for position, columns in enumerate(extras) if name in columns]
            averaged[name] = np.average([extras[position][name] for position in givers], 0, weights[givers])
        return averaged

    def pooling(self, y: Array, patients: list[Array]) -> tuple[str, Array] | None:
        """How a patient's rows make one prediction, and each patient's outcome; None if there is no such."""
        if all((y[rows] == y[rows[0]]).all() for rows in patients):
            return "mean", y[[rows[0] for rows in patients]]
        return None

    def pool(self, rule: str, predictions: Array) -> Array:
        return predictions.mean(axis=0)

    # Judging

    def decide(self, y: Array, predictions: Array) -> Json:
        """Choose the decision rule, such as a threshold. The bootstrap redoes this in each resample."""
        return {}

    def statistics(self, y: Array, predictions: Array, decision: Json) -> dict[tuple[str, ...], float]:
        """Further figures, each under its place in the result, such as `("calibration", "slope")`."""
        return {}

    def proportions(self, y: Array, predictions: Array, decision: Json) -> dict[tuple[str, ...], Proportion]:
        """The statistics that are shares of rows, whose intervals must not collapse at 0 or 1."""
        return {}

    def describe(self, decision: Json) -> Json:
        """What the result should state beside the statistics."""
        return {}

    def advice(self, record: Json) -> list[str]:
        """Sentences on the statistics in a result."""
        return []

    def charts(self, y: Array, predictions: Array, patients: Array) -> list[Json]:
        """Pictures of held-out predictions, as `docs/plugin-api.md` lays them out. A point needs five patients."""
        return []

    def ranked_by(self, score: Array) -> Array | None:
        """Predictions in the order of an existing score, if the default metric depends on nothing but order."""
        return None

    def on_terms_of(self, other: "Task") -> "Task":
        """The task to predict with, so that this model's losses compare with those of a model of the other."""
        return self

    def rank_features(self, X: Array, y: Array, context: Context, worth: float, resamples: list[Array]) -> Arrays:
        """Each column's posterior `mean` and `sd` for one `output`, its `resampled_ranks`, and their `stability`."""
        return {}

    def linear_scores(self) -> list[str]:
        """What each score of a linear model measures."""
        return []

    @property
    def linear_sign(self) -> int:
        """-1 if those scores are the negatives of an estimator's."""
        return 1

    def linear_formula(self) -> str:
        """How those scores become predictions."""
        return ""

    def linear_constants(self, origin: Array, score: float) -> Json:
        """What else that formula needs, given one row's predictions and its first score."""
        return {}

    def check_scorable(self, y: Array) -> list[str]:
        """Notes on what cannot be scored in a new cohort."""
        return []

    @abstractmethod
    def certificate(self, y: Array, predictions: Array, decision: Json, delta: float) -> Json:
        """Bounds that hold for a frozen model on these independent patients, with a `statement` in words."""

    @abstractmethod
    def table(self, predictions: Array, decision: Json) -> Arrays:
        """The columns that `predict` writes."""
