"""The three networks of Shelomentseva (2022): an ordinary CNN, a Bayesian one, and a deeper mixture of both."""

import numpy as np
import torch
from torch import Tensor, nn

from advisor.plugin import Array, Arrays

from ..common.uncertainty import split_entropy
from ..networks.variational import Gaussian
from .training import ImageClassifier


class _Standardise(nn.Module):
    """Mostly removes each picture's own tint, which varies with the stain and the lamp."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.norm = nn.BatchNorm2d(channels, affine=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.norm(x - 0.8 * x.mean((2, 3), keepdim=True)).contiguous(memory_format=torch.channels_last)


class Cnn(ImageClassifier):
    """One convolution and pooling, a dense layer and dropout. Its weights are fixed, so it has no epistemic term."""

    bayesian: tuple[bool, ...] = (False,)
    """For each convolution."""
    bayesian_output = False

    def _layer(self, layer: nn.Module, bayesian: bool) -> nn.Module:
        return Gaussian(layer, self.params["prior"], self.params.get("sampling", "activations")) if bayesian else layer

    def make(self) -> nn.Module:
        (channels, side, _), filters, deep = self.shape, self.params["filters"], len(self.bayesian) > 1
        layers: list[nn.Module] = [_Standardise(channels)]
        for depth, bayesian in enumerate(self.bayesian):
            # The first layer strides, which loses nothing that the pooling after it would keep.
            width, first = filters * min(1 + depth, 3), depth == 0
            convolution = nn.Conv2d(channels, width, 5 if first else 3, 2 if first else 1, 2 if first else 1)
            shrink = 8 if not deep else 2 if depth < 4 else 1
            layers += [self._layer(convolution, bayesian), nn.MaxPool2d(shrink, ceil_mode=True), nn.ReLU()]
            channels, side = width, -(-side // (shrink * (2 if first else 1)))
        dropout = [] if self.bayesian_output and not deep else [nn.Dropout(0.2)]
        head = [
            nn.Linear(channels * side**2, 32),
            nn.ReLU(),
            *dropout,
            self._layer(nn.Linear(32, self.classes), self.bayesian_output),
        ]
        network = nn.Sequential(*layers, nn.Flatten(), *head)
        network.register_buffer("log_prior", torch.zeros(self.classes))
        return network

    def augmented(self, batch: Tensor, random: np.random.Generator) -> Tensor:
        if not self.params["turns"]:
            return batch
        turned = batch.rot90(int(random.integers(4)), (-2, -1))
        return turned.flip(-1) if random.random() < 0.5 else turned

    def activations(self, x: Tensor) -> Tensor:
        # The first convolution, before pooling: the deeper maps are too coarse to hold a bacillus.
        return self.network[:2](x)[0].relu()

    def baseline(self, x: Tensor) -> Tensor:
        """The picture's own mean colour. Black would be a far stronger signal than anything in it."""
        return x.mean((2, 3), keepdim=True).expand_as(x)

    def predict_extra(self, X: Array) -> Arrays:
        return split_entropy(self.draws(X))


class BayesianCnn(Cnn):
    bayesian, bayesian_output = (True,), True


class HybridCnn(Cnn):
    """Five convolutions, two of them Bayesian, with four poolings."""

    bayesian, bayesian_output = (True, True, False, False, False), True
