"""Gradient boosting: a cautious kind for noisy outcomes, and a fine one for those with little noise."""

from collections.abc import Iterable, Sequence

import numpy as np

from advisor.plugin import Array, Arrays

from .likelihood import Response
from .model import ScoreModel
from .sizes import BOOSTING_SUBSAMPLE, FINE_RATE, FINE_SUBSAMPLE, MOST_FINE_ROWS, MOST_ROWS_A_TREE
from .tree_builder import TreeBuilder, TreeSettings, sum_of_trees

_PILOT_ROUNDS, _MOST_REFINED, _SEGMENTS = 12, 3, 4


class Boosting(ScoreModel):
    """Newton boosting on subsamples; one fit is read at every number of `rounds`."""

    path = "rounds"

    def solve(self, X: Array, response: Response, values: Sequence[int]) -> Iterable[tuple[Arrays, Array]]:
        settings = TreeSettings(
            depth=self.params["depth"],
            min_leaf=max(2, min(len(X) // 60, 10)),
            l2=self.params["l2"] * response.information(),
            random_cuts=self.params["cuts"] == "random",
            feature_share=self.params["feature_share"],
            rate=self.params["rate"],
            rows=min(max(2, round(BOOSTING_SUBSAMPLE * len(X))), MOST_ROWS_A_TREE),
        )
        builder, scores = (
            TreeBuilder(X, len(response.start), max(values), settings, self.context.seed),
            response.null_scores(),
        )
        for rounds in values:
            builder.boost(response, scores, rounds)
            yield builder.state() | {"start": response.start}, scores

    def scores(self, X: Array) -> Array:
        return self.state["start"] + sum_of_trees(X, self.state)


class FineBoosting(Boosting):
    """Leaves of two rows, on the columns that prove to matter, the foremost of them cut four times as finely.

    With so little restraint a tree would fit a jagged shape through columns of noise, so each time the rounds double,
    a column's chance of being tried is set by what its cuts have gained.
    """

    def solve(self, X: Array, response: Response, values: Sequence[int]) -> Iterable[tuple[Arrays, Array]]:
        rows = min(max(2, round(FINE_SUBSAMPLE * len(X))), MOST_FINE_ROWS)
        settings = TreeSettings(
            depth=self.params["depth"], min_leaf=2, l2=response.information(), rate=FINE_RATE, rows=rows
        )
        pilot = TreeBuilder(X, len(response.start), _PILOT_ROUNDS, settings, self.context.seed)
        pilot.boost(response, response.null_scores(), _PILOT_ROUNDS)
        appeal = _appeal(pilot.gains())
        refined = [at for at in np.argsort(-appeal, kind="stable") if pilot.is_coarse[at]][:_MOST_REFINED]
        # A column that is held within one quarter of its values spends all its bins there.
        ends = np.quantile(X[:, refined], np.linspace(0, 1, _SEGMENTS + 1), axis=0)
        segments = np.clip(X[:, None, refined], ends[:-1], ends[1:]).reshape(len(X), -1)
        source = np.append(np.arange(X.shape[1]), np.tile(refined, _SEGMENTS)).astype(np.int32)
        builder = TreeBuilder(np.hstack([X, segments]), len(response.start), max(values), settings, self.context.seed)
        builder.appeal[:], scores, review = appeal[source], response.null_scores(), 2 * _PILOT_ROUNDS
        for rounds in values:
            while review < rounds:
                builder.boost(response, scores, review)
                builder.appeal[:], review = _appeal(np.bincount(source, builder.gains()))[source], 2 * review
            builder.boost(response, scores, rounds)
            state = builder.state()
            nodes = state["nodes"].copy()
            nodes[:, 0] = np.append(source, -1)[nodes[:, 0]]
            yield state | {"nodes": nodes, "start": response.start}, scores


def _appeal(gains: Array) -> Array:
    """1 for the columns that gain as much as is usual for a useful one, and falling steeply below that."""
    usual = gains @ gains / gains.sum() if gains.any() else 1.0
    return np.clip((gains / usual) ** 1.5, 0.02, 1)
