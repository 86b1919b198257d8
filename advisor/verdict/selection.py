"""The two choices, a blend and the simplest model within noise of it, made for many weightings of the rows at once."""

import numpy as np

from advisor.plugin import Array

MOST_MEMBERS = 12
TEMPERATURE = 4.0
_STEPS, _PARTS = 60, 20
_NOISE_Z = 1.96


class Selector:
    """Works on sums of residual products within each unit, so its cost hardly grows with the rows."""

    def __init__(self, residuals: Array, unit_of: Array, prior: Array, loads: Array, m: float) -> None:
        count = len(residuals)
        self.prior, self.loads, self.m = prior / prior.sum(), loads, m
        residuals = residuals / (np.sqrt(np.square(residuals).sum(axis=(1, 2)).min()) or 1.0)
        residuals = residuals.clip(-1e3, 1e3).astype(np.float32)
        self._products = np.empty((unit_of.max() + 1, count, count), np.float32)
        for unit, products in enumerate(self._products):
            own = residuals[:, unit_of == unit].reshape(count, -1)
            np.matmul(own, own.T, out=products)
        self._sizes = np.bincount(unit_of)

    def blend(self, counts: Array) -> Array:
        gram = np.tensordot(counts.astype(np.float32), self._products, 1)
        own = np.einsum("bcc->bc", gram)
        weights, pulled = np.zeros_like(own), np.zeros_like(own)
        each = np.arange(len(counts))
        for step in range(_PARTS):
            best = (2 * pulled + own).argmin(axis=1)
            weights[each, best] += 1
            pulled += gram[each, best]
        return weights / _PARTS

    def simplest(self, counts: Array, blends: Array) -> tuple[Array, Array]:
        """The candidate of least load whose loss is not clearly above the blend's, and whether there is one.

        If there is none, the candidate with the least loss stands in.
        """
        counts, blends = counts.astype(np.float32), blends.astype(np.float32)
        own = np.einsum("ucc->uc", self._products)
        pairs = (blends[:, :, None] * blends[:, None, :]).reshape(len(blends), -1)
        blended = pairs @ self._products.reshape(len(own), -1).T
        excess = counts @ own - (counts * blended).sum(axis=1, keepdims=True)
        squares = counts @ own**2 - 2 * (counts * blended) @ own + (counts * blended**2).sum(axis=1, keepdims=True)
        noise = np.sqrt(np.maximum(squares - excess**2 / counts.sum(axis=1, keepdims=True), 0))
        within = excess <= _NOISE_Z * noise + 1e-6
        found = within.any(axis=1)
        return np.where(found, np.where(within, self.loads, np.inf).argmin(axis=1), excess.argmin(axis=1)), found
