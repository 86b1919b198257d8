"""Kernel machines and nearest neighbours: the families that work from distances between patients."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.linalg import cho_factor, cho_solve, cholesky, solve_triangular

from advisor.plugin import Array, Arrays, Outcome

from .likelihood import Response
from .linear import Ridge, Solved
from .model import MeanModel
from .penalised import ridge_path
from .robust_transform import fit_robust_transform, robust_transform
from .sizes import MOST_NEIGHBOUR_ROWS, MOST_RELEVANCE_ROWS, landmark_count


def squared_distances(A: Array, B: Array) -> Array:
    distances = A @ (-2 * B.T)
    distances += np.square(A).sum(axis=1)[:, None]
    distances += np.square(B).sum(axis=1)
    return np.maximum(distances, 0, out=distances)


def _matern(A: Array, B: Array) -> Array:
    """(1 + distance) · exp(−distance), in place, since fresh memory would cost as much as the arithmetic."""
    distance = squared_distances(A, B)
    decay = np.negative(np.sqrt(distance, out=distance))
    distance += 1
    distance *= np.exp(decay, out=decay)
    return distance


def _some_rows(rows: int, most: int, seed: int) -> Array:
    return np.sort(np.random.default_rng(seed).permutation(rows)[:most])


class Kernel(Ridge):
    """A Matérn 3/2 kernel. Each `focus` round rescales the columns by how much a first fit depends on them.

    Half a round more is a look at each column alone beforehand. That suits noisy outcomes, and its fits are smoother.
    """

    def expand(self, X: Array, state: Arrays) -> Array:
        return _matern(robust_transform(X, state) * state["stretch"], state["landmarks"])

    def solve(self, X: Array, response: Response, values: Sequence[float]) -> Solved:
        basis = fit_robust_transform(X, self.context.shared)
        transformed, judged = robust_transform(X, basis), _some_rows(len(X), MOST_RELEVANCE_ROWS, self.context.seed)
        landmarks = landmark_count(self.context.task, len(X), X.shape[1], self.params.get("detail", 1))
        chosen = _some_rows(len(X), landmarks, self.context.seed)
        residuals = response.slopes(response.null_scores())[0].T[judged]
        rounds, looks_first = divmod(self.params["focus"], 1)
        stretch = _marginal_relevance(transformed[judged], residuals) if looks_first else np.ones(X.shape[1])
        for _ in range(int(rounds)):
            scales = _unit_spread(stretch, transformed)
            stretch = _relevance(transformed[judged], residuals, scales, 0.4 if looks_first else 0.1)
        stretch = _unit_spread(stretch, transformed) / self.params["width"]
        basis |= {"stretch": stretch, "landmarks": transformed[chosen] * stretch}
        similarity = _matern(transformed * stretch, basis["landmarks"])
        # Nyström features: exact when every row is a landmark.
        root = cholesky(similarity[chosen] + 1e-9 * np.eye(len(chosen)), lower=True, check_finite=False)
        features = solve_triangular(root, similarity.T, lower=True, check_finite=False).T
        for coef, intercept, scores in ridge_path(features, response, values):
            dual = solve_triangular(root, coef, lower=True, trans="T", check_finite=False)
            yield {**basis, "coef": dual, "intercept": intercept}, scores


def _unit_spread(stretch: Array, X: Array) -> Array:
    return stretch / (np.sqrt(stretch**2 @ X.var(axis=0)) or 1.0)


def _marginal_relevance(X: Array, residuals: Array) -> Array:
    strength = np.sqrt(np.square((X - X.mean(axis=0)).T @ residuals).sum(axis=1) / np.maximum(X.var(axis=0), 0.3))
    return np.sqrt(strength / (strength.mean() or 1.0) + 0.3)


def _relevance(X: Array, residuals: Array, stretch: Array, penalty: float) -> Array:
    """The root mean square slope along each column of a kernel ridge fit."""
    scaled = X * stretch
    distance = np.sqrt(squared_distances(scaled, scaled))
    decay = np.exp(-distance)
    system = cho_factor((1 + distance) * decay + penalty * np.eye(len(X)), check_finite=False)
    squared_slopes = np.full(X.shape[1], 1e-30)
    for dual in cho_solve(system, residuals, check_finite=False).T:
        slopes = decay @ (dual[:, None] * scaled) - (decay @ dual)[:, None] * scaled
        squared_slopes += np.square(slopes * stretch).mean(axis=0)
    return np.sqrt(squared_slopes)


class Neighbours(MeanModel):
    path = "k"

    def states(self, X: Array, y: Outcome, values: Sequence[int]) -> Iterable[Arrays]:
        basis, chosen = (
            fit_robust_transform(X, self.context.shared),
            _some_rows(len(X), MOST_NEIGHBOUR_ROWS, self.context.seed),
        )
        kept = {"rows": robust_transform(X[chosen], basis), "targets": self.targets(y.values)[chosen]}
        return [basis | kept | ({} if y.weight is None else {"weight": y[chosen].relative_weight})] * len(values)

    def predict_means(self, X: Array) -> Array:
        targets = self.state["targets"]
        weight = self.state.get("weight", np.ones(len(targets)))[:, None]
        distances = squared_distances(robust_transform(X, self.state), self.state["rows"])
        k = min(self.params["k"], len(targets))
        # All rows tied with the k-th count, so that row order cannot matter; half a row of the mean avoids certainty.
        near = distances <= np.partition(distances, k - 1, axis=1)[:, k - 1 : k] + 1e-9
        return (near @ (weight * targets) + 0.5 * (weight * targets).mean(axis=0)) / (near @ weight + 0.5)
