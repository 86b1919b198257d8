"""The two choices, a blend and the simplest model within noise of it, made for many weightings of the rows at once.

A blend mixes two parts. The stack is greedy selection on squared error, averaged over Bayesian-bootstrap weightings.
The anchor is each path's best setting, weighted by its family's prior and only mildly by its loss. The less evidence
there is that anything explains the outcome, the more the stack's weights are noise, and the larger the anchor's share.
"""

from dataclasses import dataclass

import numpy as np

from advisor.plugin import Array

MOST_MEMBERS = 8
_STACK_STEPS, _PARTS = 10, 50
_TEMPERATURE = 12.0
"""The lead in log-likelihood that multiplies a path's weight in the anchor by e."""
_EVEN_EVIDENCE = 100.0
"""The best candidate's lead in log-likelihood over knowing nothing at which anchor and stack count alike."""
_NOISE_Z = 1.96


@dataclass(frozen=True)
class Contenders:
    residuals: Array
    """(candidates, rows, columns)"""
    null_residuals: Array
    """Of predicting the same for every row."""
    path: Array
    """A number shared by the candidates on one path."""
    family: Array
    prior: Array
    capacity_ratio: Array


def within_noise(excess: Array, squares: Array, units: Array, z: float = _NOISE_Z) -> Array:
    """Whether a sum of paired differences in loss, with this sum of squares, is within `z` standard errors of zero."""
    return excess <= z * np.sqrt(np.maximum(squares - excess**2 / units, 0))


class Selector:
    """Works on sums of residual products within each unit, so its cost hardly grows with the rows."""

    def __init__(self, contenders: Contenders, unit_of: Array, independent_rows: float, seed: int) -> None:
        self._of, self._rows, self._seed = contenders, independent_rows, seed
        count, units = len(contenders.residuals), unit_of.max() + 1
        self._scale = scale = np.sqrt(np.square(contenders.residuals).sum(axis=(1, 2)).min()) or 1.0
        self._products = np.empty((count, units, count), np.float32)
        for unit in range(units):
            own = (
                (contenders.residuals[:, unit_of == unit] / scale).clip(-1e3, 1e3).astype(np.float32).reshape(count, -1)
            )
            np.matmul(own, own.T.copy(), out=self._products[:, unit])
        self._gram = self._products.sum(axis=1, dtype=float)
        self._own = np.einsum("cuc->uc", self._products).copy()
        self._null = np.bincount(unit_of, np.square(contenders.null_residuals / scale).sum(axis=1))

    def best(self, counts: Array) -> Array:
        return np.eye(len(self._gram))[(counts @ self._own).argmin(axis=1)]

    def blend(self, counts: Array, bags: int) -> Array:
        """Weights over the candidates, for each row of `counts`, which says how often each unit was drawn."""
        counts = counts.astype(np.float32)
        losses = np.maximum(counts @ self._own, 1e-12)
        explained = np.log(np.maximum(counts @ self._null / losses.min(axis=1), 1))
        share = 1 / (1 + (self._rows / 2 * explained[:, None] / _EVEN_EVIDENCE) ** 2)
        mixed = share * self._anchor(losses) + (1 - share) * self._stack(counts, losses, bags)
        return self._thin(self._one_a_path(mixed))

    def _anchor(self, losses: Array) -> Array:
        of, scores = self._of, np.full(losses.shape, -np.inf)
        behind = self._rows / 2 * np.log(losses / losses.min(axis=1, keepdims=True))
        each = np.arange(len(losses))
        for path in np.unique(of.path):
            members = np.flatnonzero(of.path == path)
            best = members[losses[:, members].argmin(axis=1)]
            siblings = len(np.unique(of.path[of.family == of.family[members[0]]]))
            scores[each, best] = np.log(of.prior[best] / siblings) - behind[each, best] / _TEMPERATURE
        weights = np.exp(scores - scores.max(axis=1, keepdims=True))
        return weights / weights.sum(axis=1, keepdims=True)

    def _stack(self, counts: Array, losses: Array, bags: int) -> Array:
        random, of = np.random.default_rng(self._seed), self._of
        weightings = np.repeat(counts, bags, axis=0)
        weightings = random.standard_gamma(weightings, dtype=np.float32)
        # A family of low prior sits out of some bags, unless it holds the best single model.
        invited = random.random((len(weightings), of.family.max() + 1))[:, of.family] < of.prior / min(
            1, of.prior.max()
        )
        invited |= of.family == np.repeat(of.family[losses.argmin(axis=1)], bags)[:, None]
        own = np.where(invited, weightings @ self._own, np.inf)
        chosen, pull, each = np.zeros_like(own), np.zeros_like(own), np.arange(len(own))
        for _ in range(_STACK_STEPS):
            best = (own + 2 * pull).argmin(axis=1)
            chosen[each, best] += 1
            for candidate in np.unique(best):
                takers = np.flatnonzero(best == candidate)
                pull[takers] += weightings[takers] @ self._products[candidate]
        return chosen.reshape(len(counts), bags, -1).mean(axis=1) / _STACK_STEPS

    def _one_a_path(self, weights: Array) -> Array:
        """Each path's weight, on its setting nearest to their mean. Its neighbours would add time and little else."""
        merged, each = np.zeros_like(weights), np.arange(len(weights))
        for members in (np.flatnonzero(self._of.path == path) for path in np.unique(self._of.path)):
            gram, total = self._gram[np.ix_(members, members)], weights[:, members].sum(axis=1, keepdims=True)
            nearest = (total * gram.diagonal() - 2 * weights[:, members] @ gram).argmin(axis=1)
            merged[each, members[nearest]] = total[:, 0]
        return merged

    def _thin(self, weights: Array) -> Array:
        """The blend of few members whose predictions are nearest to those of `weights`. No outcome enters."""
        target, own = weights @ self._gram, np.where(weights > 0, self._gram.diagonal(), np.inf)
        chosen, pull, each = np.zeros(own.shape), np.zeros_like(own), np.arange(len(own))
        for step in range(1, _PARTS + 1):
            closed = (chosen == 0) & (np.count_nonzero(chosen, axis=1) >= MOST_MEMBERS)[:, None]
            best = np.where(closed, np.inf, own + 2 * pull - 2 * step * target).argmin(axis=1)
            chosen[each, best] += 1
            pull += self._gram[best]
        return chosen / _PARTS

    def _blend_losses(self, blends: Array) -> Array:
        blended = np.zeros((len(blends), len(self._own)))
        for candidate in np.flatnonzero(blends.any(axis=0)):
            using = blends[:, candidate] > 0
            blended[using] += blends[using, candidate, None] * (
                blends[using].astype(np.float32) @ self._products[candidate].T
            )
        return blended

    def squared_errors(self, blends: Array) -> Array:
        """Of each blend, in each unit."""
        return self._blend_losses(blends) * self._scale**2

    @property
    def null_errors(self) -> Array:
        """The squared errors of predicting the same for every row, in each unit."""
        return self._null * self._scale**2

    def simplest(self, counts: Array, blends: Array) -> tuple[Array, Array]:
        """The candidate of least capacity ratio whose loss is not clearly above the blend's, and whether there is one.

        If there is none, the candidate with the least loss stands in.
        """
        own, blended = self._own.astype(float), self._blend_losses(blends)
        excess = counts @ own - (counts * blended).sum(axis=1, keepdims=True)
        squares = counts @ own**2 - 2 * (counts * blended) @ own + (counts * blended**2).sum(axis=1, keepdims=True)
        within = within_noise(excess - 1e-6, squares, counts.sum(axis=1, keepdims=True))
        found = np.asarray(within.any(axis=1))
        return np.where(
            found, np.where(within, self._of.capacity_ratio, np.inf).argmin(axis=1), excess.argmin(axis=1)
        ), found
