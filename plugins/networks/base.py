"""Seeding, devices and saved state for torch estimators."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from copy import copy, deepcopy
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor, nn

from advisor.plugin import Array, Arrays, Context, Params

_SHAPE = "(input shape)"


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def tensor(values: Array) -> Tensor:
    return torch.as_tensor(np.asarray(values, dtype=np.float32), device=device())


class TorchClassifier(ABC):
    path: ClassVar[str]
    network: Any
    rate, is_trained = 3e-3, False

    def __init__(self, params: Params, context: Context) -> None:
        self.params, self.context = params, context
        self.classes = max(2, context.outputs)
        self.shape: tuple[int, ...] = ()

    @abstractmethod
    def make(self) -> nn.Module:
        """An untrained network for inputs of `self.shape`."""

    @abstractmethod
    def train(self, X: Array, y: Array, groups: Array, stops: Sequence[int]) -> Iterator[None]:
        """Train `self.network`, yielding at each stop with the network ready to predict."""

    def fit(self, X: Array, y: Array, groups: Array) -> Self:
        self.network = self.fit_path(X, y, [self.params[self.path]], groups)[0].network
        return self

    def fit_path(self, X: Array, y: Array, values: Sequence[int], groups: Array) -> list[Self]:
        torch.manual_seed(self.context.seed)
        torch.backends.cudnn.deterministic = True
        self.shape, fitted = X.shape[1:], []
        self.network = self.make().to(device())
        for _ in self.train(X, y, groups, values):
            fitted.append(copy(self))
            fitted[-1].network = deepcopy(self.network).eval()
        return fitted

    def continued(self, X: Array, y: Array, groups: Array) -> Self:
        """A copy that has trained on from these weights, more gently, with new rows."""
        torch.manual_seed(self.context.seed)
        further = copy(self)
        further.network, further.is_trained = deepcopy(self.network), True
        for _ in further.train(X, y, groups, [max(20, self.params[self.path] // 2)]):
            further.network.eval()
        return further

    @property
    def peak_rate(self) -> float:
        return self.rate / (3 if self.is_trained else 1)

    def get_state(self) -> Arrays:
        weights = {name: value.cpu().numpy() for name, value in self.network.state_dict().items()}
        return weights | {_SHAPE: np.array(self.shape)}

    def set_state(self, state: Arrays) -> None:
        self.shape = tuple(state[_SHAPE].tolist())
        self.network = self.make()
        self.network.load_state_dict({name: torch.tensor(value) for name, value in state.items() if name != _SHAPE})
        self.network.to(device()).eval()
