"""How good a subset of columns is, by the criteria of Kozhara and Korniienko, for any kind of outcome."""

import numpy as np

from advisor.plugin import Array, Outcome

from ..common.curves import martingale_residuals, observed


def targets_of(y: Array, task: str, entry: Array | None = None) -> Array:
    """The outcome as numeric columns: an indicator a class, the value, or the martingale residual."""
    if task == "classification":
        return (y[:, None] == np.unique(y)).astype(float)
    return (martingale_residuals(observed(Outcome(y, entry=entry))) if task == "survival" else y)[:, None]


def standardised(X: Array) -> Array:
    """Mean 0 and variance 1; a constant column becomes zeros."""
    centred = X - X.mean(axis=0)
    return centred / np.where(np.ptp(X, axis=0) > 1e-12, centred.std(axis=0), np.inf)


def variances(X: Array, targets: Array) -> tuple[Array, Array]:
    """Each column's within-class and between-class variance. In general: what the targets leave, and explain."""
    centred, contrasts = X - X.mean(axis=0), targets - targets.mean(axis=0)
    between = np.square(contrasts @ (np.linalg.pinv(contrasts, 1e-9) @ centred)).mean(axis=0)
    return np.square(centred).mean(axis=0) - between, between


class EnsembleQuality:
    """QCFE: the mean correlation of a subset with the outcome, less `alpha` times the mean among its members."""

    def __init__(self, X: Array, targets: Array, alpha: float) -> None:
        scaled = standardised(X)
        self._columns, self._alpha = np.ascontiguousarray(scaled.T) / np.sqrt(len(X)), alpha
        self.relevance = np.sqrt(variances(scaled, targets)[1])

    def __call__(self, subsets: Array) -> Array:
        size, members = subsets.shape[1], self._columns[subsets]
        redundancy = np.triu(np.abs(members @ members.transpose(0, 2, 1)), 1).sum(axis=(1, 2))
        return self.relevance[subsets].mean(axis=1) - self._alpha * redundancy / max(1, size * (size - 1) / 2)

    def greedy(self, size: int, first: int) -> list[int]:
        """A subset grown from one column, each time by the best addition for the final size."""
        chosen, gain = [first], self.relevance.copy()
        while len(chosen) < size:
            gain -= 2 * self._alpha / (size - 1) * np.abs(self._columns @ self._columns[chosen[-1]])
            gain[chosen[-1]] = -np.inf
            chosen.append(int(gain.argmax()))
        return chosen
