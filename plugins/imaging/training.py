"""Minibatch training and prediction for the image networks."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from advisor.plugin import Array

from ..networks.base import TorchClassifier, device, tensor
from ..networks.variational import uncertain_layers
from .sizes import BATCH

_DRAWS, _FINAL_DRAWS = 4, 32


class BalancedClassifier(TorchClassifier):
    """Batches hold the classes equally, and the predicted odds are corrected back to the training prevalence."""

    path, batch = "steps", BATCH

    @abstractmethod
    def augmented(self, batch: Tensor, random: np.random.Generator) -> Tensor: ...

    def kl_weight(self, rows: int) -> float:
        return 1 / rows

    def loss(self, batch: Tensor, labels: Tensor, rows: Array) -> Tensor:
        return functional.cross_entropy(self.network(batch), labels)

    def train(self, X: Array, y: Array, groups: Array, stops: Sequence[int]) -> Iterator[None]:
        random, network, (steps,) = np.random.default_rng(self.context.seed), self.network.train(), stops
        shares = np.bincount(y, minlength=self.classes) / len(y)
        network.log_prior.copy_(tensor(np.log(shares)))
        for layer in () if self.is_trained else network.modules():
            if isinstance(layer, nn.Conv2d | nn.Conv3d) and layer.bias is not None:
                # torch's default shrinks the signal at each layer, and leaves narrow ones dead.
                nn.init.kaiming_normal_(layer.weight)
                nn.init.zeros_(layer.bias)
        optimiser = torch.optim.AdamW(
            network.parameters(), self.peak_rate, weight_decay=0.0 if uncertain_layers(network) else 0.05
        )
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, self.peak_rate, total_steps=steps, pct_start=0.2)
        for step, rows in enumerate(
            random.choice(len(y), (steps, self.batch), p=1 / shares[y] / len(y) / self.classes)
        ):
            loss = self.loss(self.augmented(tensor(X[rows]), random), torch.as_tensor(y[rows], device=device()), rows)
            # The prior comes in gradually, or it would silence the network before it had learned anything.
            loss = loss + min(1, 2 * step / steps) * self.kl_weight(len(y)) * sum(
                layer.kl() for layer in uncertain_layers(network)
            )
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
        yield

    @torch.no_grad()
    def draws(self, X: Array) -> Array:
        """Class probabilities as (draws, rows, classes); one draw if the weights are fixed."""
        layers = [layer for layer in uncertain_layers(self.network) if layer.prior != "sparse"]
        found = []
        for batch in np.array_split(X, 1 + len(X) // 64):
            generator, inputs = torch.Generator().manual_seed(self.context.seed), tensor(batch)
            for layer in layers:
                layer.generator = generator
            count = 1 if not layers else _FINAL_DRAWS if self.context.final else _DRAWS
            found.append(
                torch.stack([(self.network(inputs) + self.network.log_prior).softmax(1) for _ in range(count)])
            )
        return torch.cat(found, 1).cpu().numpy().astype(float)

    def predict_proba(self, X: Array) -> Array:
        return self.draws(X).mean(axis=0)


class ImageClassifier(BalancedClassifier):
    """One that sees the pixels, so that Score-CAM can say where it looks."""

    @abstractmethod
    def activations(self, x: Tensor) -> Tensor:
        """One row's feature maps for Score-CAM, as (channels, [slices,] height, width) over the whole input."""

    def baseline(self, x: Tensor) -> Tensor:
        """What a masked part of the input is replaced by."""
        return torch.zeros_like(x)
