"""Unskews columns and softens outliers, for the families that measure distances or fit smooth curves."""

import numpy as np

from advisor.plugin import FEWEST_TO_SHOW, Array, Arrays

_BENDS = np.array([1e-3, 0.5, 2.0, 8.0, 32.0])
_LIMIT = 4.0
_ROWS_TO_JUDGE = 1000
_STATE = "taming"
"""The name that run folders store it under."""


def fit_robust_transform(X: Array, shared: bool) -> Arrays:
    """For each column, the mildest asinh bend about its short-tailed end that leaves it roughly symmetric.

    If `shared`, that end is the mean of five rows, so that an export holds no one patient's value.
    """
    low, high = X.min(axis=0), X.max(axis=0)
    graded = ((X > low) & (X < high)).any(axis=0)  # noqa: SIM300
    if shared and len(X) >= 2 * FEWEST_TO_SHOW:
        ends = np.partition(X, [FEWEST_TO_SHOW - 1, -FEWEST_TO_SHOW], axis=0)
        low, high = ends[:FEWEST_TO_SHOW].mean(axis=0), ends[-FEWEST_TO_SHOW:].mean(axis=0)
    sample = X[:: 1 + len(X) // _ROWS_TO_JUDGE]
    edge, spread = np.where(_skew(sample) > 0, low, high), np.where(graded, X.std(axis=0), 1.0)
    distance = ((sample - edge) / spread).astype(np.float32)
    skews = np.array([np.abs(_skew(np.arcsinh(distance * np.float32(bend)))) for bend in _BENDS])
    bend = _BENDS[(skews + 0.15 * np.arange(len(_BENDS))[:, None]).argmin(axis=0) * graded] / spread
    bent = np.arcsinh((sample - edge) * bend)
    scale = np.where(graded, np.maximum(bent.std(axis=0), 0.1 * bent.std(axis=0).clip(min=1e-3)), bend)
    return {_STATE: np.array([edge, bend, bent.mean(axis=0), scale]), "graded": graded}


def robust_transform(X: Array, state: Arrays) -> Array:
    edge, bend, centre, scale = state[_STATE]
    standard = (np.arcsinh((X - edge) * bend) - centre) / scale
    return standard / np.sqrt(1 + (standard / _LIMIT) ** 2)


def _skew(X: Array) -> Array:
    centred = X - X.mean(axis=0)
    squared = centred * centred
    return (squared * centred).mean(axis=0) / (squared.mean(axis=0) ** 1.5 + 1e-30)
