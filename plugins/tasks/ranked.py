"""What the three table tasks' reporters share."""

from typing import TypeVar

from advisor.plugin import Array, Arrays, Context, Outcome, Reporter

TaskType = TypeVar("TaskType")


class RankingReporter(Reporter[TaskType]):
    """A reporter whose features are ranked by a Bayesian linear model."""

    def rank_features(self, X: Array, y: Outcome, context: Context, worth: float, resamples: list[Array]) -> Arrays:
        from ..families.ranking import rank_features

        return rank_features(X, y.values, context, worth, resamples)
