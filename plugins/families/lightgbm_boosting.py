"""LightGBM, fitted once and read at several numbers of rounds. Its state is its own text format."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

import lightgbm
import numpy as np

from advisor.plugin import Array, Arrays, Context, Params

from .likelihood import BINOMIAL, GAUSSIAN, MULTINOMIAL, Response
from .model import ScoreModel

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

    def scores(self, X: Array) -> Array:
        return np.reshape(self._booster.predict(X, raw_score=True, num_threads=1), (len(X), -1))
