"""Multiple-instance learning on a head's spots: a row's evidence for a class is that of its most telling spots."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from advisor.plugin import Array

from ..networks.base import tensor
from ..tasks.updating import SOFTMAX, Revision
from .sizes import BRIGHT_SPOTS, DARK_SPOTS, SPOT_MEMBERS
from .training import BalancedClassifier

_NOISE, _SLICES_SD = 0.6, 1.2


class _Scorer(nn.Module):
    """Each member's score of each class, for spots of one kind: a linear term, and one hidden layer."""

    def __init__(self, features: int, width: int, classes: int) -> None:
        super().__init__()
        self.linear, self.hidden = (nn.Linear(features, SPOT_MEMBERS * size) for size in (classes, width))
        self.output = nn.Parameter(0.1 * torch.randn(SPOT_MEMBERS, width, classes))

    def forward(self, spots: Tensor) -> Tensor:
        hidden = functional.gelu(self.hidden(spots)).unflatten(-1, (SPOT_MEMBERS, -1))
        linear = self.linear(spots).unflatten(-1, (SPOT_MEMBERS, -1))
        return linear + torch.einsum("...mh,mhc->...mc", hidden, self.output)


class SpotNet(nn.Module):
    """Takes (rows, neighbours, slices, spots, features). The middle neighbour is the row itself."""

    centre: Tensor
    scale: Tensor
    slope: Tensor

    def __init__(self, spots: int, features: int, width: int, classes: int) -> None:
        super().__init__()
        self.kinds = nn.ModuleList(_Scorer(features, width, classes) for _ in (BRIGHT_SPOTS, DARK_SPOTS))
        self.register_buffer("centre", torch.zeros(spots, features))
        self.register_buffer("scale", torch.ones(spots, features))
        self.register_buffer("log_prior", torch.zeros(classes))
        self.register_buffer("slope", torch.ones(1))

    def scores(self, x: Tensor) -> Tensor:
        """As (rows, neighbours, slices, spots, members, classes). Dark spots start with less say: most are fluid."""
        x = ((x - self.centre) / self.scale).clamp(-5, 5)
        pairs = zip(self.kinds, x.split([BRIGHT_SPOTS, DARK_SPOTS], -2), strict=True)
        bright, dark = (kind(own) for kind, own in pairs)
        return torch.cat([bright, dark - 2], 3)

    def members(self, x: Tensor) -> Tensor:
        """Logits as (rows, neighbours, members, classes)."""
        return self.scores(x).logsumexp((2, 3))

    def in_context(self, x: Tensor) -> Tensor:
        """Logits as (rows, members, classes). Half of the say is the row's own, and half the slices' around it."""
        apart = torch.arange(x.shape[1], device=x.device) - x.shape[1] // 2
        weights = ((-((apart / _SLICES_SD) ** 2) / 2).softmax(0) + (apart == 0)) / 2
        return self.members(x).movedim(1, -1) @ weights

    def forward(self, x: Tensor) -> Tensor:
        return self.slope * self.in_context(x).mean(1)


def _left_out_by(y: Array, groups: Array, seed: int) -> Array:
    """For each row, the member that does not see its patient. Patients with like outcomes are dealt out in turn."""
    patient = np.unique(groups, return_inverse=True)[1]
    order = np.lexsort([np.random.default_rng(seed).random(patient.max() + 1), np.bincount(patient, y)])
    return (order.argsort() % SPOT_MEMBERS)[patient]


class MultipleInstance(BalancedClassifier):
    """Each member leaves out other patients, and their logits set the level and the slope of the risks."""

    rate, batch = 2e-2, 128

    def make(self) -> nn.Module:
        return SpotNet(self.shape[-2], self.shape[-1], self.params["width"], self.classes)

    def train(self, X: Array, y: Array, groups: Array, stops: Sequence[int]) -> Iterator[None]:
        """On each row alone: its neighbours have their own labels."""
        own = X[:, [X.shape[1] // 2]]
        for kind in () if self.is_trained else (slice(BRIGHT_SPOTS), slice(BRIGHT_SPOTS, None)):
            spots = tensor(own[..., kind, :]).flatten(0, -2)
            self.network.centre[kind], self.network.scale[kind] = spots.mean(0), spots.std(0) + 1e-3
        self._unseen = np.eye(SPOT_MEMBERS, dtype=bool)[_left_out_by(y, groups, self.context.seed)]
        for _ in super().train(own, y, groups, stops):
            self._calibrate(X, y)
            yield

    @torch.no_grad()
    def _calibrate(self, X: Array, y: Array) -> None:
        logits = torch.cat([self.network.in_context(tensor(each)) for each in np.array_split(X, 1 + len(X) // 256)])
        held_out = SOFTMAX.mean((logits + self.network.log_prior).cpu().numpy()[self._unseen].astype(float))
        found = Revision(SOFTMAX, held_out, np.eye(self.classes)[y], np.ones(1)).recalibration()
        self.network.slope.fill_(found["slope"])
        self.network.log_prior.mul_(found["slope"]).add_(tensor(found["level"]))

    def augmented(self, batch: Tensor, random: np.random.Generator) -> Tensor:
        return batch + _NOISE * self.network.scale * torch.randn_like(batch)

    def loss(self, batch: Tensor, labels: Tensor, rows: Array) -> Tensor:
        """Each member learns for itself, so that their mean is steadier than any."""
        logits = self.network.members(batch)[:, 0].mT
        losses = functional.cross_entropy(logits, labels[:, None].expand(-1, SPOT_MEMBERS), reduction="none")
        return (losses * tensor(~self._unseen[rows])).mean()

    @torch.no_grad()
    def spot_shares(self, row: Array, label: int) -> Array:
        """One row's own spots, as (slices, spots): the share of each in the evidence for a class."""
        scores = self.network.scores(tensor(row))[0, row.shape[1] // 2, ..., label]
        return (scores - scores.logsumexp((0, 1))).exp().mean(-1).cpu().numpy()
