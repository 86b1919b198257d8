"""A prototypical network (Snell et al. 2017) on (rows, sensors, features), which one example a class can adapt."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from advisor.plugin import Array

from ..networks.base import TorchClassifier, device, tensor
from .mirroring import find_mirroring, mirrored

_SHOTS, _QUERIES, _NOISE, _OWN_SHARE, _MIRRORED_SHARE = 5, 4, 0.45, 0.8, 0.25


def class_logits(queries: Tensor, prototypes: Tensor) -> Tensor:
    return -(queries[..., :, None, :] - prototypes[..., None, :, :]).square().sum(-1)


class Embedding(nn.Module):
    centre: Tensor
    scale: Tensor
    prototypes: Tensor

    def __init__(self, sensors: int, features: int, relations: int, classes: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Flatten(-2),
            nn.Linear(sensors * features, relations),
            nn.GELU(),
            nn.Dropout(0.1),
            nn.Linear(relations, relations // 2),
        )
        self.register_buffer("centre", torch.zeros(features))
        self.register_buffer("scale", torch.ones(features))
        self.register_buffer("prototypes", torch.zeros(classes, relations // 2))

    def forward(self, X: Tensor) -> Tensor:
        return self.layers((X - self.centre) / self.scale)


class Prototypical(TorchClassifier):
    path = "episodes"

    def make(self) -> nn.Module:
        return Embedding(self.shape[0], self.shape[1], self.params["relations"], self.classes)

    def train(self, X: Array, y: Array, groups: Array, stops: Sequence[int]) -> Iterator[None]:
        random, inputs, network = np.random.default_rng(self.context.seed), tensor(X), self.network
        if not self.is_trained:
            network.centre, network.scale = inputs.mean((0, 1)), inputs.std((0, 1)) + 1e-6
        # If anyone wore the ring the other way round, so may the next person: each is then shown both ways.
        ways = inputs[None]
        if found := find_mirroring(X, y, groups):
            both = np.array([X, mirrored(X, found.axis)])
            ways = tensor(np.where(found.rows[:, None, None], both[::-1], both))
        everyone = [np.flatnonzero(y == label) for label in range(self.classes)]
        people = [
            [own if len(own := rows[groups[rows] == person]) else rows for rows in everyone]
            for person in np.unique(groups)
        ]
        optimiser = torch.optim.AdamW(network.parameters(), self.peak_rate, weight_decay=0.1)
        average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(0.98))
        truth = torch.arange(self.classes, device=device()).repeat(_SHOTS + 1, _QUERIES - 1)
        for episode in range(1, max(stops) + 1):
            # (person, example, class): each person is classified by their own first examples, and by the others'.
            drawn = [people[person] for person in random.integers(len(people), size=_SHOTS + 1)]
            picks = random.random((_SHOTS + 1, self.classes, _QUERIES))
            rows = np.array(
                [
                    [own[(p * len(own)).astype(int)] for own, p in zip(*pair, strict=True)]
                    for pair in zip(drawn, picks, strict=True)
                ]
            )
            way = (random.random((_SHOTS + 1, 1, 1)) < _MIRRORED_SHARE).astype(int) if found else 0
            batch = ways[way, rows.transpose(0, 2, 1)]
            # Noise for each recording, and offsets that make up a new person and their way of making each gesture.
            noise = sum(torch.randn_like(like) for like in (batch, batch[:, :1, :1], batch[:, :1]))
            embedded = network.train()(batch + _NOISE * network.scale * noise)
            queries, means = embedded[:, 1:].flatten(1, 2), embedded.mean(1)
            others = (means.sum(0) - means) / _SHOTS
            logits = torch.cat([class_logits(queries, support) for support in (embedded[:, 0], others)])
            loss = functional.cross_entropy(logits.mT, truth.repeat(2, 1), label_smoothing=0.02)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            average.update_parameters(network)
            if episode in stops:
                self.network = average.module
                with torch.no_grad():
                    embedded = self.network.eval()(inputs)
                self.network.prototypes = torch.stack([embedded[rows].mean(0) for rows in everyone])
                yield

    @torch.no_grad()
    def predict_proba(self, X: Array) -> Array:
        return class_logits(self.network(tensor(X)), self.network.prototypes).softmax(-1).cpu().numpy()

    @torch.no_grad()
    def predict_adapted(self, X: Array, support: Array, labels: Array) -> Array:
        """One person's own examples mostly replace the prototypes; a class without any keeps the general one."""
        embedded, prototypes = self.network(tensor(support)), self.network.prototypes.clone()
        for label in np.unique(labels):
            prototypes[label] = prototypes[label].lerp(embedded[labels == label].mean(0), _OWN_SHARE)
        return class_logits(self.network(tensor(X)), prototypes).softmax(-1).cpu().numpy()
