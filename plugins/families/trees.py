"""A small tree, and forests."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from advisor.plugin import Array, Arrays, Outcome, effective_rows, repeated_rows

from ..common.curves import Steps, breslow, observed
from .model import MeanModel
from .sizes import FOREST_TREES, MOST_ROWS_A_TREE
from .tree_builder import TreeBuilder, TreeSettings, sum_of_trees

_FIRST_RELEASE_TREES = 300
"""For refitting a stored recipe that does not say."""


class Forest(MeanModel):
    """Grown once to the smallest `node_size`; a larger one reads the same trees less deep.

    For survival each node holds observed over expected events in a few periods, and splits maximise the log-rank
    score summed over the periods. The cost is then linear in rows, not in rows times event times.
    """

    path = "node_size"
    random_cuts = False

    def settings(self, rows: int, node_size: int, l2: float) -> tuple[int, TreeSettings]:
        trees = self.params.get("trees", _FIRST_RELEASE_TREES) if self.context.final else FOREST_TREES
        return trees, TreeSettings(
            depth=self.params["depth"],
            node_size=node_size,
            min_leaf=self.params.get("min_leaf", 1),
            l2=l2,
            random_cuts=self.random_cuts,
            feature_share=self.params["feature_share"],
            rows=min(rows, MOST_ROWS_A_TREE),
            replace=not self.random_cuts or rows > MOST_ROWS_A_TREE,
        )

    def states(self, X: Array, y: Outcome, values: Sequence[int]) -> Iterable[Arrays]:
        if self.context.task == "survival":
            state, events, exposure = _events_by_period(y, self.params["periods"])
            gradient, curvature, l2 = events - exposure, exposure, 1.0 / len(exposure)
        else:
            targets = self.targets(y.values).T
            state = {"mean": np.average(targets, axis=1, weights=y.weight)}
            gradient, curvature, l2 = targets - state["mean"][:, None], np.ones(targets.shape), 0.02
        trees, settings = self.settings(len(X), min(values), l2)
        if y.weight is not None:
            # A leaf of one row ignores its weight, so each tree gets a sample that is drawn like the population.
            rows, drawn = (
                repeated_rows(y.weight, self.context.seed),
                min(settings.rows, round(effective_rows(y.weight))),
            )
            X, gradient, curvature, settings = (
                X[rows],
                gradient[:, rows],
                curvature[:, rows],
                replace(settings, rows=drawn),
            )
        builder = TreeBuilder(X, len(gradient), trees, settings, self.context.seed)
        gradient, curvature = np.ascontiguousarray(gradient), np.ascontiguousarray(curvature)
        for _ in range(trees):
            builder.grow(gradient, curvature)
        return [state | builder.state()] * len(values)

    def _departure(self, X: Array) -> Array:
        return sum_of_trees(X, self.state, self.params["node_size"]) / len(self.state["roots"])

    def predict_means(self, X: Array) -> Array:
        return self.state["mean"] + self._departure(X)

    @cached_property
    def _with_products(self) -> Arrays:
        """The trees, with each node's hazard ratios followed by their products in pairs."""
        ratios = 1 + self.state["values"]
        return self.state | {"values": np.hstack([ratios, _products(ratios)])}

    def predict_survival(self, X: Array, times: Array) -> Array:
        """The mean of the trees' curves, taking their cumulative hazards to be gamma distributed.

        The curve of their mean hazard would overstate the risk wherever the trees disagree.
        """
        hazard = _by_period(Steps(self.state["times"], self.state["hazard"]).at(times), self.state["cuts"])
        if "average" not in self.params:  # a forest that was stored in format 1 by the first release
            return np.exp(-(1 + self._departure(X)) @ hazard)
        moments = sum_of_trees(X, self._with_products, self.params["node_size"]) / len(self.state["roots"])
        mean = np.maximum(moments[:, : len(hazard)] @ hazard, 1e-12)
        scale = np.maximum(moments[:, len(hazard) :] @ _products(hazard.T).T / mean - mean, 1e-9)
        return np.minimum.accumulate(np.exp(-mean * np.log1p(scale) / scale), axis=1)


def _products(rows: Array) -> Array:
    return (rows[:, :, None] * rows[:, None]).reshape(len(rows), -1)


def _events_by_period(y: Outcome, periods: int) -> tuple[Arrays, Array, Array]:
    """The pooled hazard, and each row's observed and expected events in periods of equally many events."""
    baseline, event = breslow(observed(y)), y.values["event"]
    hazard = baseline.at(y.values["time"])
    inner = np.quantile(hazard[event], np.arange(1, periods) / periods, method="lower")
    cuts = np.concatenate([[0.0], inner, [np.inf]])
    events = event & (hazard > cuts[:-1, None]) & (hazard <= cuts[1:, None])
    expected = _by_period(hazard, cuts) - (0.0 if y.entry is None else _by_period(baseline.at(y.entry), cuts))
    return {"times": baseline.times, "hazard": baseline.values, "cuts": cuts}, events, expected


def _by_period(hazard: Array, cuts: Array) -> Array:
    return np.clip(hazard, cuts[:-1, None], cuts[1:, None]) - cuts[:-1, None]


class ExtraTrees(Forest):
    random_cuts = True


class Tree(Forest):
    def settings(self, rows: int, node_size: int, l2: float) -> tuple[int, TreeSettings]:
        leaf = self.params["min_leaf"]
        return 1, TreeSettings(depth=self.params["depth"], node_size=node_size, min_leaf=leaf, l2=1.0, rows=rows)
