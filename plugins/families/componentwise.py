"""scikit-survival's componentwise boosting, read at several numbers of rounds."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sksurv.ensemble import ComponentwiseGradientBoostingSurvivalAnalysis

from advisor.plugin import Array

from ..common.curves import outcome
from .likelihood import Response
from .linear import Ridge, Solved

_RATE = 0.3


class Componentwise(Ridge):
    path = "rounds"

    def fit_path(self, X: Array, y: Array, values: Sequence[Any]) -> list[Self]:  # type: ignore[override]
        """The library's risk sets know neither weights nor delayed entry."""
        return super().fit_path(X, y, values)

    def fit(self, X: Array, y: Array) -> Self:  # type: ignore[override]
        self.state = self.fit_path(X, y, [self.params[self.path]])[0].state
        return self

    def solve(self, X: Array, response: Response, values: Sequence[float]) -> Solved:
        # Its steps are least squares on the gradient, which is smaller the rarer events are.
        y, rate = outcome(*response.target[:2]), min(1.0, _RATE / response.information())
        model = ComponentwiseGradientBoostingSurvivalAnalysis(learning_rate=rate, warm_start=True)
        for rounds in values:
            intercept, *coef = model.set_params(n_estimators=rounds).fit(X, y).coef_
            state = {"coef": np.array(coef)[:, None], "intercept": np.array([intercept])}
            yield state, (X @ state["coef"] + intercept).T
