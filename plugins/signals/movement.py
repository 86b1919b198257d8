"""A small right-or-wrong classifier for one movement, whose size is its degrees of freedom times their relations."""

from collections.abc import Sequence

import numpy as np

from advisor.plugin import Array, Arrays

from ..families.likelihood import Response
from ..families.linear import Ridge, Solved
from ..families.penalised import ridge_path
from ..reducers.criteria import standardised, variances


class Movement(Ridge):
    """Ridge on the `freedoms` channels that say most about the outcome, each reduced to `relations` components.

    `X` is (rows, channels, measures). A relation is a principal component of one channel's measures, so the model has
    freedoms × relations coefficients.
    """

    path = "penalty"

    def expand(self, X: Array, state: Arrays) -> Array:
        scaled = ((X[:, state["channels"]] - state["centre"]) / state["scale"]).clip(-5, 5)
        return np.einsum("ncm,cmr->ncr", scaled, state["relations"]).reshape(len(X), -1)

    def solve(self, X: Array, response: Response, values: Sequence[float]) -> Solved:
        scaled, residuals = standardised(X), response.slopes(response.null_scores())[0].T
        telling = variances(scaled.reshape(len(X), -1), residuals)[1].reshape(X.shape[1:]).sum(axis=1)
        channels = np.argsort(-telling, kind="stable")[: self.params["freedoms"]]
        kept, spread = scaled[:, channels], X[:, channels].std(axis=0)
        axes = np.linalg.eigh(np.einsum("ncm,nck->cmk", kept, kept))[1]
        basis = {
            "channels": channels,
            "centre": X[:, channels].mean(axis=0),
            "scale": np.where(spread > 1e-12, spread, np.inf),
            "relations": np.ascontiguousarray(axes[:, :, ::-1][:, :, : self.params["relations"]]),
        }
        for coef, intercept, scores in ridge_path(self.expand(X, basis), response, values, as_df=False):
            yield {**basis, "coef": coef, "intercept": intercept}, scores
