"""Synthetic recordings. Each function writes files into a folder and returns the manifest's rows."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path

import numpy as np

from advisor.plugin import Array

from ..signals.pinch import LANDMARKS
from .pictures import Rows


def _save(values: Array, channels: Sequence[str], path: Path) -> str:
    np.savetxt(path, values, "%.4g", ",", header=",".join(channels), comments="")
    return path.name


def emg(folder: Path) -> Rows:
    random, rows, gestures = np.random.default_rng(0), [], ["rest", "fist", "flexion", "extension"]
    shared = random.normal(0, 0.5, (len(gestures), 8))
    for subject in range(10):
        own = shared + random.normal(0, 0.4, shared.shape) + random.normal(0, 0.5)
        for session, repetition, (number, gesture) in product((1, 2), (1, 2), enumerate(gestures)):
            values = random.normal(0, 10, (random.integers(200, 260), 8)) * np.exp(
                own[number] + random.normal(0, 0.15, 8)
            )
            path = _save(
                values, [f"emg{n}" for n in range(1, 9)], folder / f"s{subject}_{session}_{repetition}_{gesture}.csv"
            )
            rows.append(
                {
                    "path": path,
                    "subject": f"s{subject}",
                    "session": session,
                    "repetition": repetition,
                    "gesture": gesture,
                }
            )
    return rows


def rehab(folder: Path) -> Rows:
    random, rows = np.random.default_rng(0), []
    channels = [f"{name}_{axis}" for name in LANDMARKS for axis in "xy"]
    for subject, (movement, frames), number in product(range(10), (("slow_pinch", 40), ("quick_pinch", 16)), range(8)):
        correct, phase = number % 2, np.linspace(0, 6 * np.pi, int(3 * frames * random.uniform(0.8, 1.2)))
        # A wrong pinch fails to close, or shakes.
        gap, tremor = np.abs(random.normal([0.08, 0.01] if correct else [0.2, 0.025], [0.05, 0.008]))
        opening = gap + (0.9 - gap) * (1 + np.cos(phase)) / 2 + random.normal(0, tremor, len(phase))
        points = np.stack([1.4j - opening / 2, 1.4j + opening / 2, 0 * phase, 1j + 0 * phase], axis=1)
        points = points * random.uniform(60, 120) * np.exp(1j * random.uniform(-1, 1)) + 200 + 200j
        path = _save(points.view(float), channels, folder / f"s{subject}_{movement}_{number}.csv")
        rows.append({"path": path, "subject": f"s{subject}", "movement": movement, "correct": correct})
    return rows
