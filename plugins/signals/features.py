"""Recordings of any length, as rows of a table. A recording is (samples, channels)."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from advisor.plugin import Array

WINDOW, _BANDS = 50, 4
CHANNEL_NAMES = (
    *("relative MAV", "relative RMS", "relative waveform length", "share of MAV", "mean MAV of all sensors"),
    *("variation of MAV", "zero crossings", "slope sign changes"),
    *(f"power in band {band + 1} of {_BANDS}" for band in range(_BANDS)),
    *("correlation with the sensor before", "correlation with the second before"),
)
JOINT_NAMES = ("mean", "p5", "p95", "change from the start", "log SD", "log speed")
CHANNEL_FEATURES, JOINT_MEASURES = len(CHANNEL_NAMES), len(JOINT_NAMES)
OWN_FEATURES, NEIGHBOURS = 12, 5
"""Of `ring_features`: those of a sensor alone, and then those with the next ones in the ring."""
_STEADY = [0, 1, 2, 3, 4, 6, 7, 8, 9, 10, 11]
"""The `channel_features` that concern one sensor, less its variation between windows."""


def time_domain(windows: Array) -> Array:
    """MAV, RMS, waveform length, zero crossings and slope sign changes of the last axis, on a new last one."""
    steps = np.diff(windows)
    changes = [(each[..., 1:] * each[..., :-1] < 0).sum(axis=-1) for each in (windows, steps)]
    sizes = np.abs(windows).mean(axis=-1), np.sqrt(np.square(windows).mean(axis=-1)), np.abs(steps).sum(axis=-1)
    return np.stack([*sizes, *changes], axis=-1)


def windows_of(recording: Array) -> Array:
    """(windows, channels, samples), half overlapping, with each channel's offset removed."""
    centred = recording - recording.mean(axis=0)
    padded = np.pad(centred, ((0, max(0, WINDOW - len(centred))), (0, 0)), "wrap")
    return sliding_window_view(padded, WINDOW, axis=0)[:: WINDOW // 2]


def _log(values: Array) -> Array:
    return np.log(values + 1e-3 * values.mean() + 1e-30)


def channel_features(recording: Array) -> Array:
    """(channels, features). Sizes are relative to the mean channel's, which removes the gain of person and skin."""
    windows = windows_of(recording)
    measures = time_domain(windows)
    sizes = _log(measures[..., :3])
    typical = sizes.mean(axis=0)
    power = np.square(np.abs(np.fft.rfft(windows * np.hanning(WINDOW)))).mean(axis=0)[:, 1:]
    bands = _log(np.array([band.mean(axis=1) for band in np.array_split(power, _BANDS, axis=1)]).T)
    flat = windows.transpose(1, 0, 2).reshape(windows.shape[1], -1)
    unit = flat / (np.linalg.norm(flat, axis=1, keepdims=True) + 1e-30)
    return np.column_stack(
        [
            typical - typical.mean(axis=0),
            np.exp(typical[:, 0]) / np.exp(typical[:, 0]).mean(),
            np.full(len(typical), typical[:, 0].mean()),
            sizes[..., 0].std(axis=0),
            measures[..., 3:].mean(axis=0) / WINDOW,
            bands - bands.mean(axis=1, keepdims=True),
            *((unit * np.roll(unit, apart, axis=0)).sum(axis=1) for apart in (1, 2)),
        ]
    )


def kinematics(recording: Array) -> Array:
    """Level, range, posture and smoothness of each channel of a movement, and its duration."""
    # Angles in degrees jump by a full turn at ±180.
    if np.abs(recording).max() <= 180.5:
        recording = np.unwrap(recording, period=360, axis=0)
        recording = recording - 360 * np.floor((np.median(recording, axis=0) + 90) / 360)
    speed = np.abs(np.diff(recording, axis=0, append=recording[-1:])).mean(axis=0)
    low, high = np.quantile(recording, [0.05, 0.95], axis=0)
    middle = np.array_split(recording, 3)[1 if len(recording) > 2 else 0].mean(axis=0)
    spread = _log(recording.std(axis=0))
    return np.concatenate(
        [recording.mean(axis=0), low, high, middle - recording[0], spread, _log(speed), [np.log(len(recording))]]
    )


def tangent_covariance(recording: Array) -> Array:
    """The log of the channels' covariance matrix, which is scaled to lose the gain of person and skin.

    This is the tangent space at the identity, in which a straight line between covariances stays among them.
    """
    covariance = np.atleast_2d(np.cov(recording.T))
    values, axes = np.linalg.eigh(covariance / (np.diag(covariance).mean() + 1e-30))
    return (axes * np.log(values.clip(0) + 1e-3)) @ axes.T


def ring_features(recording: Array) -> Array:
    """(channels, features): each sensor's amplitude, spectrum and kurtosis, and its tangent covariance with others."""
    own, centred = np.arange(recording.shape[1])[:, None], recording - recording.mean(axis=0)
    unit = centred / (centred.std(axis=0) + 1e-30)
    return np.column_stack(
        [
            channel_features(recording)[:, _STEADY],
            np.log(np.square(np.square(unit)).mean(axis=0).clip(min=1)),
            tangent_covariance(recording)[own, (own + np.arange(NEIGHBOURS)) % len(own)],
        ]
    )
