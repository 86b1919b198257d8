"""LightGBM, fitted once and read at several numbers of rounds. Its state is its own text format."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import lightgbm
import numpy as np

from advisor.plugin import Array, Arrays, Context, Json, Params, Tensor

from .likelihood import BINOMIAL, GAUSSIAN, MULTINOMIAL, Response
from .model import ScoreModel
from .tree_builder import sum_of_trees

_OBJECTIVES = {GAUSSIAN: "regression", BINOMIAL: "binary", MULTINOMIAL: "multiclass"}


class LightGbm(ScoreModel):
    path = "rounds"

    def __init__(self, params: Params, context: Context) -> None:
        super().__init__(params, replace(context, ordered=False))  # it has no cumulative link

    def solve(self, X: Array, response: Response, values: Sequence[int]) -> Iterable[tuple[Arrays, Array]]:
        settings = {
            "objective": _OBJECTIVES[response.kind],
            "num_class": len(response.start),
            "num_leaves": self.params["leaves"],
            "min_data_in_leaf": min(self.params["min_leaf"], max(2, len(X) // 10)),
            "learning_rate": 0.05,
            "lambda_l2": 2 * response.information(),
            "feature_fraction": 0.6,
            "bagging_fraction": 0.7,
            "bagging_freq": 1,
            "seed": self.context.seed,
            "deterministic": True,
            "force_col_wise": True,
            "num_threads": 1,
            "verbosity": -1,
        }
        labels = response.target.argmax(axis=0) if response.kind == MULTINOMIAL else response.target[0]
        booster = lightgbm.train(settings, lightgbm.Dataset(X, labels, weight=response.weight), max(values))
        for rounds in values:
            # Only a hazard needs the training rows' scores.
            yield {"text": np.frombuffer(booster.model_to_string(rounds).encode(), np.uint8)}, np.empty(0)

    @cached_property
    def _booster(self) -> lightgbm.Booster:
        return lightgbm.Booster(model_str=self.state["text"].tobytes().decode())

    def _trees(self) -> Arrays:
        """In the layout of the built-in trees. Each round has a tree for each output."""
        dumped, nodes, roots = self._booster.dump_model(), list[tuple[Json, int]](), list[int]()
        outputs, rows = dumped["num_tree_per_iteration"], list[Any]()
        for number, tree in enumerate(dumped["tree_info"]):
            roots.append(len(nodes))
            nodes.append((tree["tree_structure"], number % outputs))
            while len(rows) < len(nodes):
                node, output = nodes[len(rows)]
                rows.append((node.get("split_feature", -1), len(nodes), 0))
                nodes += [(node[side], output) for side in ("left_child", "right_child") if side in node]
        return {
            "nodes": np.array(rows),
            "thresholds": np.array([node.get("threshold", 0.0) for node, _ in nodes]),
            "values": np.array([node.get("leaf_value", 0.0) * (np.arange(outputs) == own) for node, own in nodes]),
            "roots": np.array(roots),
        }

    def scores(self, X: Array | Tensor) -> Array:
        if isinstance(X, Tensor):
            return sum_of_trees(X, self._trees())
        return np.reshape(self._booster.predict(X, raw_score=True, num_threads=1), (len(X), -1))
