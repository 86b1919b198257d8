"""Reducers that keep some of the columns. Each sees standardised training rows, without the constant columns."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Self

import numpy as np

from advisor.plugin import Array

from .criteria import EnsembleQuality, standardised, targets_of, variances
from .transformers import Transformer

INNER_FOLDS = 5
_POPULATION, _GENERATIONS, _PATIENCE = 50, 100, 25
_ELIMINATED = 0.2


class Selector(Transformer, ABC):
    @abstractmethod
    def choose(self, X: Array, targets: Array, size: int, groups: Array) -> Array:
        """The positions of at most `size` columns, which is fewer than there are."""

    def fit(self, X: Array, y: Array, groups: Array | None = None, entry: Array | None = None) -> Self:
        scaled, size = standardised(X), int(self.params["features"])
        if size < 1:
            raise ValueError("`features` must be 1 or more")
        kept = np.flatnonzero(scaled.any(axis=0)) if scaled.any() else np.arange(1)
        if size < len(kept):
            owners = np.arange(len(X)) if groups is None else groups
            kept = kept[self.choose(scaled[:, kept], targets_of(y, self.context.task, entry), size, owners)]
        self.state = {"kept": np.sort(kept)}
        return self

    def transform(self, X: Array) -> Array:
        return X[:, self.state["kept"]]

    def get_support(self, indices: bool = True) -> Array:
        return self.state["kept"]


class Variance(Selector):
    """Standardised, a column's two variances sum to 1. So the least within, the most between, their least ratio and
    the largest F statistics are one set, which sorting finds exactly."""

    def choose(self, X: Array, targets: Array, size: int, groups: Array) -> Array:
        return np.argsort(-variances(X, targets)[1].round(12), kind="stable")[:size]


class Qcfe(Selector):
    def choose(self, X: Array, targets: Array, size: int, groups: Array) -> Array:
        from ..common.evolution import evolve

        quality, columns = EnsembleQuality(X, targets, self.params["alpha"]), X.shape[1]
        first = np.random.default_rng(self.context.seed).random((_POPULATION, columns)).argsort(axis=1)[:, :size]
        # Among a thousand columns random subsets alone start too far away, so a few greedy ones join them.
        for place, column in enumerate(np.argsort(-quality.relevance)[: _POPULATION // 10]):
            first[place] = quality.greedy(size, column)

        def breed(mothers: Array, fathers: Array, random: np.random.Generator) -> Array:
            """`size` of the parents' columns, each swapped for any other with probability 1/size."""
            children, priority = np.arange(len(mothers))[:, None], random.random((len(mothers), columns))
            inherited = np.zeros(priority.shape, bool)
            inherited[children, np.hstack([mothers, fathers])] = True
            strangers = random.integers(columns, size=mothers.shape)
            promoted = np.zeros(priority.shape)
            promoted[children, strangers] = 2 * (random.random(mothers.shape) < 1 / size)
            return np.argpartition(-(priority + inherited + promoted), size - 1)[:, :size]

        return evolve(first, lambda each: -quality(each), breed, _GENERATIONS, _PATIENCE, self.context.seed)[0]


def inner_folds(groups: Array, seed: int) -> Iterator[Array]:
    """Held-out rows of folds that keep each patient whole."""
    patients = np.unique(groups, return_inverse=True)[1]
    fold_of = (np.random.default_rng(seed).permutation(patients.max() + 1) % INNER_FOLDS)[patients]
    return (fold_of == fold for fold in np.unique(fold_of))


def _centred_on_training(values: Array, held_out: Array) -> tuple[Array, Array]:
    centred = values - values[~held_out].mean(axis=0)
    return centred[~held_out], centred[held_out]


class Sequential(Selector):
    """Forward selection by the cross-validated error of least squares.

    Each fold keeps the columns orthogonal to those chosen, so one product scores every possible addition.
    """

    def choose(self, X: Array, targets: Array, size: int, groups: Array) -> Array:
        folds = [
            (*_centred_on_training(X, rows), *_centred_on_training(targets, rows))
            for rows in inner_folds(groups, self.context.seed)
        ]
        chosen: list[int] = []
        while len(chosen) < size:
            change = np.zeros(X.shape[1])
            for train, test, left, test_left in folds:
                slopes = train.T @ left / (np.einsum("ij,ij->j", train, train) + 1e-9)[:, None]
                moved = np.einsum("ij,ij->j", test, test)[:, None] * slopes**2
                change += (moved - 2 * slopes * (test.T @ test_left)).sum(axis=1) / len(test)
            change[chosen] = np.inf
            chosen.append(int(change.argmin()))
            for train, test, left, test_left in folds:
                column, test_column = train[:, chosen[-1]].copy(), test[:, chosen[-1]].copy()
                for fitted, applied in ((left, test_left), (train, test)):
                    slopes = column @ fitted / (column @ column + 1e-9)
                    fitted -= np.outer(column, slopes)
                    applied -= np.outer(test_column, slopes)
        return np.array(chosen)


def elimination(X: Array, targets: Array, size: int) -> Iterator[tuple[Array, Array]]:
    """Ever smaller subsets, from `size` columns down, with their ridge weights.

    The columns of least weight go first: a fifth at a time until `size` are left, and then one by one.
    """
    kept, penalty = np.arange(X.shape[1]), len(X) / 4
    while len(kept):
        own = X[:, kept]
        if len(kept) <= len(X):
            weights = np.linalg.solve(own.T @ own + penalty * np.eye(len(kept)), own.T @ targets)
        else:
            weights = own.T @ np.linalg.solve(own @ own.T + penalty * np.eye(len(X)), targets)
        if len(kept) <= size:
            yield kept, weights
        dropped = max(1, min(len(kept) - size, int(_ELIMINATED * len(kept))))
        kept = kept[np.sort(np.argsort(np.square(weights).sum(axis=1), kind="stable")[dropped:])]


class Rfecv(Selector):
    """Recursive elimination; cross-validation picks the size, up to `features`."""

    def choose(self, X: Array, targets: Array, size: int, groups: Array) -> Array:
        errors = np.zeros(size)
        for rows in inner_folds(groups, self.context.seed):
            (train, test), (known, unknown) = _centred_on_training(X, rows), _centred_on_training(targets, rows)
            errors += [np.square(test[:, kept] @ w - unknown).sum() for kept, w in elimination(train, known, size)]
        return list(elimination(X, targets - targets.mean(axis=0), size))[errors.argmin()][0]
