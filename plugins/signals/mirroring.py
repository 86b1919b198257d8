"""Finds who wore a ring of sensors the other way round, as on the other arm, from their labelled recordings."""

from dataclasses import dataclass

import numpy as np

from advisor.plugin import Array

from .features import NEIGHBOURS, OWN_FEATURES

_CLEARLY_NEARER = 0.75
"""The share of a person's squared distance from the others that mirroring must get below."""


def mirrored(X: Array, axis: int) -> Array:
    """`ring_features` as they would be had sensor i lain where sensor `axis` - i does."""
    sensors, apart = X.shape[-2], np.append(np.zeros(OWN_FEATURES, int), np.arange(NEIGHBOURS))
    return X[..., (axis - np.arange(sensors)[:, None] - apart) % sensors, np.arange(len(apart))]


@dataclass(frozen=True)
class Mirroring:
    axis: int
    rows: Array
    """Whether each row is of someone who is the mirror image of most."""


def find_mirroring(X: Array, y: Array, groups: Array) -> Mirroring | None:
    """The axis about which some people are far more like the rest. None if there is none, or the input is no ring."""
    if X.shape[2] != OWN_FEATURES + NEIGHBOURS:
        return None
    # Each person's mean in each class, against the mean of the others in that class.
    X, person = X / (X.std(axis=(0, 1)) + 1e-9), np.unique(groups, return_inverse=True)[1]
    (owner, label), cell = np.unique([person, y], axis=1, return_inverse=True)
    means = np.array([X[cell.ravel() == at].mean(axis=0) for at in range(len(label))])
    totals, counts = np.array([means[label == each].sum(axis=0) for each in range(y.max() + 1)]), np.bincount(label)
    others, usable = (totals[label] - means) / np.maximum(counts[label] - 1, 1)[:, None, None], counts[label] > 1

    def distances(own: Array) -> Array:
        return np.bincount(owner, np.square(own - others).sum(axis=(1, 2)) * usable)

    plain, turned = distances(means), np.array([distances(mirrored(means, axis)) for axis in range(X.shape[1])])
    # One class is no evidence: it may be the mirror image of another.
    nearer = (turned < _CLEARLY_NEARER * plain) & (np.bincount(owner, usable) > 1)
    axis = int(((plain - turned) * nearer).sum(axis=1).argmax())
    return Mirroring(axis, nearer[axis, person]) if nearer.any() else None
