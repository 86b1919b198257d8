"""Cuts hand landmarks into pinches, with a two-state machine."""

from collections.abc import Sequence

import numpy as np

from advisor.plugin import Array

CLOSED_BELOW, OPEN_ABOVE = 0.25, 0.6
LANDMARKS = ("thumb_tip", "index_tip", "wrist", "middle_mcp")
MEASURE_NAMES = ("least aperture", "amplitude", "frames", "peak speed", "peaks in speed")
MEASURES = len(MEASURE_NAMES)


def has_landmarks(channels: Sequence[str]) -> bool:
    return all(f"{name}_{axis}" in channels for name in LANDMARKS for axis in "xy")


def aperture(recording: Array, channels: Sequence[str]) -> Array:
    """The distance from thumb to index finger, in palm lengths."""
    if not has_landmarks(channels):
        raise ValueError(f"a pinch needs the channels _x and _y of {', '.join(LANDMARKS)}")
    axes = [axis for axis in "xyz" if all(f"{name}_{axis}" in channels for name in LANDMARKS)]
    thumb, index, wrist, knuckle = (recording[:, [channels.index(f"{name}_{a}") for a in axes]] for name in LANDMARKS)
    return np.linalg.norm(thumb - index, axis=1) / np.maximum(np.linalg.norm(wrist - knuckle, axis=1), 1e-9)


def repetitions(opening: Array) -> list[slice]:
    """The spans from the last open frame before each closing to the first open one after it."""
    found, start, closed = [], 0, False
    for frame, value in enumerate(opening):
        if value > OPEN_ABOVE:
            found += [slice(start, frame + 1)] * closed
            start, closed = frame, False
        closed |= bool(value < CLOSED_BELOW)
    return found


def _measures(opening: Array) -> list[float]:
    speed = np.abs(np.diff(opening, prepend=opening[0]))
    peaks = (speed[1:-1] > speed[:-2]) & (speed[1:-1] >= speed[2:]) & (speed[1:-1] > 0.2 * speed.max())
    return [opening.min(), np.ptp(opening), len(opening), speed.max(), peaks.sum()]


def pinch_features(opening: Array) -> Array:
    """The count of pinches, and the mean and SD of their measures; with none completed, those of the whole attempt."""
    cuts = repetitions(opening)
    each = np.array([_measures(opening[cut]) for cut in cuts or [slice(None)]])
    return np.concatenate([[len(cuts)], each.mean(axis=0), each.std(axis=0)])
