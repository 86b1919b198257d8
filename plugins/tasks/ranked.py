"""What the table tasks' reporters share."""

from typing import TypeVar

from advisor.plugin import Array, Arrays, Context, Outcome, Reporter

TaskType = TypeVar("TaskType")


class RankingReporter(Reporter[TaskType]):
    """A reporter whose features are ranked by a Bayesian linear model, and get intervals from a classical one."""

    def rank_features(self, X: Array, y: Outcome, context: Context, worth: float, resamples: list[Array]) -> Arrays:
        from ..families.ranking import rank_features

        return rank_features(X, y, context, worth, resamples)

    def unpenalised(self, X: Array, y: Outcome, context: Context) -> Arrays:
        from ..families.unpenalised import unpenalised_fit

        return unpenalised_fit(X, y, context)
