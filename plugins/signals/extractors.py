"""Reducers of recordings that learn nothing."""

from collections.abc import Iterable
from itertools import combinations_with_replacement

import numpy as np

from advisor.plugin import Array

from ..common.building import Extractor
from .features import (
    CHANNEL_NAMES,
    JOINT_MEASURES,
    JOINT_NAMES,
    channel_features,
    kinematics,
    ring_features,
    tangent_covariance,
)
from .pinch import MEASURE_NAMES, aperture, pinch_features


def evenly_spaced(count: int, of: int) -> Array:
    """Which sensors of a ring stay when there are fewer."""
    return np.unique(np.arange(count) * of // count)


def _by_sensor(sensors: Iterable[str]) -> list[str]:
    return [f"{sensor} {name}" for sensor in sensors for name in CHANNEL_NAMES]


class Sensors(Extractor):
    """(rows, sensors, features), from the middle `samples` of each recording; 0 means all of it."""

    def transform(self, X: Array) -> Array:
        kept, length = evenly_spaced(self.params["channels"], X[0].shape[1]), self.params["samples"]
        cuts = [
            slice(max(0, (len(each) - length) // 2), (len(each) + length) // 2) if length else slice(None) for each in X
        ]
        features = ring_features if self.params.get("ring") else channel_features
        return np.array([features(each[cut, kept].astype(float)) for each, cut in zip(X, cuts, strict=True)])


class TimeDomain(Sensors):
    def transform(self, X: Array) -> Array:
        return super().transform(X).reshape(len(X), -1)

    def get_feature_names_out(self) -> list[str]:
        sensors = self.context.channels.get("signal", ())
        return _by_sensor(sensors[at] for at in evenly_spaced(self.params["channels"], len(sensors)) if sensors)


class Covariance(Extractor):
    def transform(self, X: Array) -> Array:
        recordings, upper = (each.astype(float) for each in X), np.triu_indices(X[0].shape[1])
        return np.array([np.append(channel_features(each), tangent_covariance(each)[upper]) for each in recordings])

    def get_feature_names_out(self) -> list[str]:
        pairs = combinations_with_replacement(sensors := self.context.channels.get("signal", ()), 2)
        return _by_sensor(sensors) + [f"log covariance of {first} and {second}" for first, second in pairs]


class Kinematics(Extractor):
    def transform(self, X: Array) -> Array:
        return np.array([kinematics(each.astype(float)) for each in X])

    def get_feature_names_out(self) -> list[str]:
        channels = self.context.channels.get("signal", ())
        return [*(f"{each} {name}" for name in JOINT_NAMES for each in channels), "log duration"]


class Joints(Kinematics):
    """(rows, channels, measures): the same figures, channel by channel."""

    def transform(self, X: Array) -> Array:
        return super().transform(X)[:, :-1].reshape(len(X), JOINT_MEASURES, -1).transpose(0, 2, 1)


class Pinch(Extractor):
    def transform(self, X: Array) -> Array:
        return np.array([pinch_features(aperture(each, list(self.context.channels["signal"]))) for each in X])

    def get_feature_names_out(self) -> list[str]:
        return ["pinches", *(f"{of} of {name}" for of in ("mean", "SD") for name in MEASURE_NAMES)]
