"""Fits a frozen model's predictions to a new cohort (Steyerberg et al. 2004): their level, their slope, then all.

On the scale of a link the new predictions are level + slope × the old + X·coef. A ridge penalty on `coef` shrinks the
refit towards the old model. The equations are the canonical ones, so mean predicted equals mean observed.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from advisor.plugin import Array, Json

from ..capacity.spectra import decompose

_DEPARTURES = (0.05, 0.25, 1.0)
"""Prior variances of all that a refit adds to a score."""
_MOST_AXES, _SLOPE_PENALTY, _EDGE, _NUDGE = 100, 1.0, 1e-6, 1e-5


class Link(NamedTuple):
    score: Callable[[Array], Array]
    mean: Callable[[Array], Array]


def _softmax(scores: Array) -> Array:
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def _inside(risks: Array) -> Array:
    return np.clip(risks, _EDGE, 1 - _EDGE)


IDENTITY = Link(lambda values: values, lambda scores: scores)
LOGIT = Link(lambda p: np.log(_inside(p) / (1 - _inside(p))), lambda scores: 0.5 + 0.5 * np.tanh(scores / 2))
LOG_LOG = Link(lambda p: np.log(-np.log1p(-_inside(p))), lambda scores: -np.expm1(-np.exp(np.minimum(scores, 30))))
SOFTMAX = Link(lambda p: np.log(np.maximum(p, 1e-12)), _softmax)


def apply(link: Link, predicted: Array, X: Array, update: Json, level: Array | None = None) -> Array:
    """The updated means. `level` replaces the update's own, one for each column."""
    added = X @ np.array(update["coef"]) if update["coef"] else 0.0
    return link.mean((update["level"] if level is None else level) + update["slope"] * link.score(predicted) + added)


@dataclass(frozen=True)
class Revision:
    """`predicted` and `observed` are (rows, columns), and `weight` broadcasts to them."""

    link: Link
    predicted: Array
    observed: Array
    weight: Array
    level_name: str = "the intercept"
    roughness: float = 0.0
    """A penalty on the differences between neighbouring columns' levels."""

    def recalibration(self) -> Json:
        """The `level` and the `slope` alone."""
        return self._fit(f"{self.level_name} and the slope", np.empty((len(self.predicted), 0)), None)

    def steps(self, X: Array) -> list[Json]:
        """The level alone; with the slope; and, if there are columns, with ever larger changes to their effects."""
        centre = X.mean(axis=0)
        axes = decompose(X - centre)[1][:, :_MOST_AXES] if X.size else np.empty((0, 0))
        turned = (X - centre) @ axes
        found = [self._fit(self.level_name, np.empty((len(X), 0)), 1.0), self.recalibration()]
        for variance in _DEPARTURES if axes.size else ():
            own = self._fit("every effect, shrunk towards the old model", turned, None, X.var(axis=0).sum() / variance)
            coef = axes @ np.array(own["coef"])
            found.append(own | {"coef": coef.tolist(), "level": (own["level"] - centre @ coef).tolist()})
        return found

    def _fit(self, change: str, X: Array, slope: float | None, penalty: float = 0.0) -> Json:
        """Newton's steps, each by conjugate gradients. The unknowns are the levels, the change of slope, and `coef`."""
        from scipy.sparse.linalg import LinearOperator, cg

        old, columns = self.link.score(self.predicted), self.predicted.shape[1]
        middle, outputs = old.mean(axis=0), columns if self.link is SOFTMAX else 1
        centred, gaps = (old - middle) * (slope is None), np.diff(np.eye(columns), axis=0)
        start, rough = middle + (1.0 if slope is None else slope) * (old - middle), self.roughness * gaps.T @ gaps
        ridge = np.concatenate([np.full(columns, 1e-6), [_SLOPE_PENALTY], np.full(X.shape[1] * outputs, penalty)])

        def added(unknowns: Array) -> Array:
            return unknowns[:columns] + unknowns[columns] * centred + X @ unknowns[columns + 1 :].reshape(-1, outputs)

        def pull(errors: Array, unknowns: Array) -> Array:
            errors = self.weight * errors
            by_column = X.T @ (errors if outputs > 1 else errors.sum(axis=1, keepdims=True))
            levels = errors.sum(axis=0) + rough @ unknowns[:columns]
            return np.concatenate([levels, [np.sum(errors * centred)], by_column.ravel()]) + ridge * unknowns

        def bend(step: Array) -> Array:
            moved = steepness * added(step)
            return pull(moved - means * moved.sum(axis=1, keepdims=True) if outputs > 1 else moved, step)

        unknowns, hessian = np.zeros(len(ridge)), LinearOperator((len(ridge),) * 2, bend, dtype=float)
        for _ in range(40):
            means = self.link.mean(scores := start + added(unknowns))
            steepness = means if outputs > 1 else (self.link.mean(scores + _NUDGE) - means) / _NUDGE
            step = cg(hessian, -pull(means - self.observed, unknowns), rtol=1e-2, maxiter=40)[0]
            size = np.sqrt(np.square(added(step)).mean())
            unknowns += step / (1.0 if self.link is IDENTITY else max(1.0, size / 0.7))
            if size < 1e-3:
                break
        slope = float(1 + unknowns[columns]) if slope is None else slope
        if slope < 0:  # an old model is never turned round
            return self._fit(change, X, 0.0, penalty)
        level, coef = unknowns[:columns] + (1 - slope) * middle, unknowns[columns + 1 :].reshape(-1, outputs)
        return {"change": change, "level": level.tolist(), "slope": slope, "coef": coef.tolist()}
