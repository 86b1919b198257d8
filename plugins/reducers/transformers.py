"""PCA and univariate selection, with a fitted state of plain arrays."""

from typing import Self

import numpy as np

from advisor.plugin import Array, Arrays

from ..curves import breslow
from ..spectra import decompose


class _Transformer:
    state: Arrays

    def get_state(self) -> Arrays:
        return self.state

    def set_state(self, state: Arrays) -> None:
        self.state = state


class PrincipalComponents(_Transformer):
    def __init__(self, count: int) -> None:
        self.count = count

    def fit(self, X: Array, y: Array) -> Self:
        centre = X.mean(axis=0)
        spectrum, axes, _ = decompose(X - centre)
        self.state = {"centre": centre, "axes": axes[:, : self.count] / np.sqrt(spectrum[: self.count] / len(X))}
        return self

    def transform(self, X: Array) -> Array:
        return (X - self.state["centre"]) @ self.state["axes"]


class UnivariateSelection(_Transformer):
    """Ranks columns by the F statistic, or for survival by correlation with the log-rank scores."""

    def __init__(self, count: int, task: str) -> None:
        self.count, self.task = count, task

    def fit(self, X: Array, y: Array) -> Self:
        if self.task == "classification":
            members = y == np.unique(y)[:, None]
            contrasts = members / np.sqrt(members.sum(axis=1, keepdims=True))
        else:
            contrasts = (y["event"] - breslow(y).at(y["time"]) if self.task == "survival" else y)[None]
        centred = X - X.mean(axis=0)
        explained = np.square(contrasts @ centred).sum(axis=0) / (np.square(centred).sum(axis=0) + 1e-12)
        self.state = {"kept": np.sort(np.argsort(-explained, kind="stable")[: self.count])}
        return self

    def transform(self, X: Array) -> Array:
        return X[:, self.state["kept"]]
