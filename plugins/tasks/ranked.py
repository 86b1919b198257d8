"""What the three table tasks share."""

from advisor.plugin import Array, Arrays, Context, Task


class Ranked(Task):
    def rank_features(self, X: Array, y: Array, context: Context, worth: float, resamples: list[Array]) -> Arrays:
        from ..families.ranking import rank_features

        return rank_features(X, y, context, worth, resamples)
