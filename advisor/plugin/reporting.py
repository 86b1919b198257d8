"""The part of a task that puts predictions and statistics before the user."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from advisor.plugin.components import Context
from advisor.plugin.outcome import Outcome
from advisor.plugin.types import Array, Arrays, Estimate, Json, Part, Place, TaskType


class LinearForm(NamedTuple):
    """How to read a linear model: what each score measures, and the formula that turns scores into predictions."""

    scores: Sequence[str] = ("score",)
    formula: str = ""
    sign: int = 1
    """-1 if the scores are the negatives of an estimator's."""
    name: str = "linear model"
    effect: str = "change in the score"
    """What a difference in score is called. If this ends in "ratio", it is shown as its exponential."""
    against: str = ""
    """With several scores, what the first stands for. Effects on the others are then set against it."""


class Reporter(Part[TaskType]):
    """A task's columns, sentences and charts. All but `table` are handed on, and must follow the disclosure rule."""

    def table(self, predictions: Array, decision: Json) -> Arrays:
        """The columns that `predict` writes."""
        return {"prediction": predictions[:, 0]}

    def describe(self, decision: Json) -> Json:
        """Further keys of the result, such as the threshold."""
        return {}

    def advice(self, estimates: Mapping[Place, Estimate], decision: Json) -> list[str]:
        """Sentences about the scorer's statistics, and its metrics, which stand at `("metrics", name)`."""
        return []

    def charts(self, y: Outcome, predictions: Array) -> list[Json]:
        """Charts of held-out predictions, as `docs/plugin-api.md` lays them out. A point needs five patients."""
        return []

    def tables(self, estimates: Mapping[Place, Estimate], decision: Json) -> list[Json]:
        """Tables of the scorer's statistics, each with a `title` and `rows`, of which the first is the header."""
        return []

    def observed(self, y: Outcome) -> list[tuple[str, str]]:
        """What happened to these patients, as the labelled lines of a paper's first table."""
        return []

    def headline(self) -> str:
        """The column of `table` that best sums up a prediction."""
        return "prediction"

    def shown(self) -> dict[str, str]:
        """The columns of `table` that a calculator shows, each with its label."""
        return {self.headline(): "Predicted value"}

    def linear_form(self) -> LinearForm:
        """How to read the equation of a family that is `linear`."""
        return LinearForm()

    def linear_constants(self, origin: Array, score: float) -> Json:
        """Whatever else that formula needs, given one row's predictions and its first score."""
        return {}

    def unpenalised(self, X: Array, y: Outcome, context: Context) -> Arrays:
        """The classical fit's `coef` as (scores, columns) and `covariance` as (scores, columns, columns)."""
        return {}

    def rank_features(self, X: Array, y: Outcome, context: Context, worth: float, resamples: list[Array]) -> Arrays:
        """Each column's posterior `mean` and `sd` for one `output`, its `resampled_ranks`, and their `stability`.

        A row is `worth` so many independent ones, and `resamples` hold row numbers. Empty if there is no ranking.
        """
        return {}
