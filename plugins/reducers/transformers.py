"""Principal components, and what every transformer here shares: a fitted state of plain arrays."""

from typing import Self

import numpy as np

from advisor.plugin import Array, Arrays, Context, Params

from ..capacity.spectra import components_for, decompose


class Transformer:
    def __init__(self, params: Params, context: Context) -> None:
        self.params, self.context = params, context
        self.state: Arrays = {}

    def get_state(self) -> Arrays:
        return self.state

    def set_state(self, state: Arrays) -> None:
        self.state = state


class PrincipalComponents(Transformer):
    """Keeps a number of `components`, or as many as explain a share of the training rows' `variance`."""

    def fit(self, X: Array, y: Array) -> Self:
        centre = X.mean(axis=0)
        spectrum, axes, _ = decompose(X - centre)
        count = self.params.get("components") or components_for(self.params["variance"], spectrum)
        self.state = {"centre": centre, "axes": axes[:, :count] / np.sqrt(spectrum[:count] / len(X))}
        return self

    def transform(self, X: Array) -> Array:
        return (X - self.state["centre"]) @ self.state["axes"]
