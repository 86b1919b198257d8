"""An additive model with a few products of two columns, and a scale for each column that the data set."""

import numpy as np

from advisor.plugin import Array, Arrays

from .likelihood import Response
from .linear import Splines
from .sizes import BENT_COLUMNS

_ROUNDS, _PENALTY, _MOST_ROWS, _MOST_PAIRED = 2, 2.0, 2000, 8


class Pairwise(Splines):
    """Splines whose columns are rescaled by their effects in a first fit. The foremost keep their bends, and pair."""

    def prepare(self, X: Array, response: Response) -> Arrays:
        width, some = X.shape[1], slice(None, None, 1 + len(X) // _MOST_ROWS)
        state = super().prepare(X[some], response)
        terms, graded = super().expand(X[some], state), np.flatnonzero(state["graded"])
        centre, residuals = terms.mean(axis=0), response.slopes(response.null_scores())[0].T[some]
        owner = np.append(np.arange(width), np.tile(graded, len(state["knots"])))
        scales = _scales(terms - centre, residuals, owner)
        order = np.argsort(-scales[:width], kind="stable")
        pairs = order[np.array(np.triu_indices(min(width, _MOST_PAIRED), 1))]
        sizes = self.params["interaction"] * np.sqrt(scales[pairs].prod(axis=0))
        is_bent = np.isin(np.arange(width), order[state["graded"][order]][:BENT_COLUMNS])
        state |= {"graded": is_bent, **{name: state[name][:, is_bent[graded]] for name in ("knots", "lean")}}
        kept = is_bent[owner] | (np.arange(len(owner)) < width)
        return state | {"pairs": pairs, "middles": centre[pairs], "scales": np.append(scales[kept], sizes)}

    def expand(self, X: Array, state: Arrays) -> Array:
        terms = super().expand(X, state)
        factors = terms[:, state["pairs"]] - state["middles"]
        return np.concatenate([terms, factors[:, 0] * factors[:, 1]], axis=1) * state["scales"]


def _scales(terms: Array, residuals: Array, owner: Array) -> Array:
    """For each centred term, a mild power of the size of its column's effect in a ridge fit to the residuals."""
    variances, scales, width = terms.var(axis=0), np.ones(len(owner)), owner.max() + 1
    order = np.argsort(owner, kind="stable")
    by_column, firsts = terms.T[order], owner[order].searchsorted(np.arange(width))
    for _ in range(_ROUNDS):
        scaled, penalty = terms * scales, _PENALTY * scales**2 @ variances + 1e-9
        if len(owner) <= len(terms):
            coef = np.linalg.solve(scaled.T @ scaled + penalty * np.eye(len(owner)), scaled.T @ residuals)
        else:
            coef = scaled.T @ np.linalg.solve(scaled @ scaled.T + penalty * np.eye(len(terms)), residuals)
        effects = (np.add.reduceat(by_column * own[order, None], firsts) for own in coef.T * scales)
        sizes = sum(np.square(each).mean(axis=1) for each in effects) / np.maximum(variances[:width], 0.3)
        scales = (sizes / (sizes.mean() or 1.0) + 0.1)[owner] ** 0.3
    return scales
