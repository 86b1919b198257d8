"""Linear, logistic and Cox models, penalised or Bayesian, and additive splines."""

from collections.abc import Iterable, Sequence

import numpy as np

from advisor.plugin import Array, Arrays

from ..capacity.spectra import decompose
from .likelihood import Response
from .model import ScoreModel
from .penalised import ridge_path, sparse_path
from .robust_transform import fit_robust_transform, robust_transform

Solved = Iterable[tuple[Arrays, Array]]


class Ridge(ScoreModel):
    """Ridge on the features that `expand` gives."""

    path = "df"

    def prepare(self, X: Array, response: Response) -> Arrays:
        return {}

    def expand(self, X: Array, state: Arrays) -> Array:
        return X

    def solve(self, X: Array, response: Response, values: Sequence[float]) -> Solved:
        basis = self.prepare(X, response)
        for coef, intercept, scores in ridge_path(self.expand(X, basis), response, values):
            yield {**basis, "coef": coef, "intercept": intercept}, scores

    def scores(self, X: Array) -> Array:
        return self.once(self.expand, X) @ self.state["coef"] + self.state["intercept"]

    def additive_scores(self, X: Array) -> Array:
        mean, sd = self.state.get("unit", (0.0, 1.0))
        return mean + sd * self.scores(X)

    def equation(self) -> tuple[Array, Array]:
        mean, sd = self.state.get("unit", (0.0, 1.0))
        return sd * self.state["coef"].T, mean + sd * self.state["intercept"]


class ElasticNet(Ridge):
    def solve(self, X: Array, response: Response, values: Sequence[float]) -> Solved:
        for coef, intercept, scores in sparse_path(X, response, values, self.params.get("l1_share", 1.0)):
            yield {"coef": coef, "intercept": intercept}, scores


class Lasso(ElasticNet):
    path = "nonzeros"


class Splines(Ridge):
    """A line for each column, plus piecewise-linear bends at its quantiles; `bend` is their prior size."""

    def prepare(self, X: Array, response: Response) -> Arrays:
        state = fit_robust_transform(X, self.context.shared)
        graded, count = robust_transform(X, state)[:, state["graded"]], self.params["knots"]
        knots = np.quantile(graded, (np.arange(count) + 0.5) / count, axis=0)
        knots = knots.round(2) if self.context.shared else knots
        # Each bend loses its linear part, so that a small `bend` leaves a straight line.
        hinges, centred = np.abs(graded[:, None] - knots), graded - graded.mean(axis=0)
        lean = np.einsum("ikj,ij->kj", hinges, centred) / (np.square(centred).sum(axis=0) + 1e-12)
        return state | {"knots": knots, "lean": lean}

    def expand(self, X: Array, state: Arrays) -> Array:
        transformed = robust_transform(X, state)
        graded = transformed[:, None, state["graded"]]
        hinges = (np.abs(graded - state["knots"]) - graded * state["lean"]).reshape(len(X), -1)
        return np.hstack([transformed, hinges * (2 * self.params["bend"] / np.sqrt(len(state["knots"])))])


class BayesianLogistic(Ridge):
    """A normal prior on transformed features, a Laplace posterior, and predictions averaged over it."""

    path = "prior_sd"

    def expand(self, X: Array, state: Arrays) -> Array:
        return robust_transform(X, state)

    def solve(self, X: Array, response: Response, values: Sequence[float]) -> Solved:
        basis = fit_robust_transform(X, self.context.shared)
        transformed = robust_transform(X, basis)
        fits = ridge_path(transformed, response, [sd**-2 for sd in values], as_df=False)
        _, axes, components = decompose(transformed)
        for sd, (coef, intercept, scores) in zip(values, fits, strict=True):
            covariance = [laplace_covariance(components, curvature, sd) for curvature in response.slopes(scores)[1]]
            yield (
                {**basis, "coef": coef, "intercept": intercept, "axes": axes, "covariance": np.array(covariance)},
                scores,
            )

    def scores(self, X: Array) -> Array:
        transformed = robust_transform(X, self.state)
        seen = transformed @ self.state["axes"]
        # Directions that training never spanned keep the prior's variance.
        unseen = self.params["prior_sd"] ** 2 * (np.square(transformed).sum(axis=1) - np.square(seen).sum(axis=1))
        variance = (seen @ self.state["covariance"] * seen).sum(axis=2).T + unseen[:, None]
        # MacKay's closed form for the posterior mean of a sigmoid.
        return (transformed @ self.state["coef"] + self.state["intercept"]) / np.sqrt(1 + np.pi / 8 * variance)


def laplace_covariance(X: Array, curvature: Array, prior_sd: float) -> Array:
    """The inverse of X' diag(p(1-p)) X + I/s²."""
    return np.linalg.inv((X.T * curvature) @ X + np.eye(X.shape[1]) / prior_sd**2)
