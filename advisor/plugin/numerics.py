"""Small formulas that the host and the tasks both need."""

import numpy as np

from advisor.plugin.types import Array

_MOST_COPIES = 4
_KNOTS = {3: (0.1, 0.5, 0.9), 4: (0.05, 0.35, 0.65, 0.95)}


def effective_rows(weights: Array) -> float:
    """Kish's (1965) (Σw)² / Σw²: how many rows of equal weight say as much.

    >>> effective_rows(np.array([1, 1, 4]))
    2.0
    """
    return float(weights.sum() ** 2 / (weights @ weights)) if weights.any() else 0.0


def repeated_rows(weights: Array, seed: int) -> Array:
    """Row numbers, each about as often as its weight says, and at most four times as many in all.

    >>> repeated_rows(np.array([1, 3]), 0)
    array([0, 1, 1, 1])
    """
    copies = weights / max(weights.min(), weights.mean() / _MOST_COPIES)
    ends = np.floor(np.append(0, copies.cumsum()) + np.random.default_rng(seed).random()).astype(int)
    return np.repeat(np.arange(len(weights)), np.diff(ends))


def spline_knots(values: Array, count: int) -> Array:
    """Three or four knots at Harrell's quantiles; fewer where the values are tied."""
    return np.unique(np.quantile(values, _KNOTS[count], method="nearest"))


def natural_spline(x: Array, knots: Array) -> Array:
    """A restricted cubic spline's columns, x first (Harrell 2015). With fewer than three knots there is only x."""
    if len(knots) < 3:
        return x[:, None]
    cubes, span = np.maximum(x[:, None] - knots, 0) ** 3, knots[-1] - knots[0]
    shares = (knots[-1] - knots[:-2]) / (knots[-1] - knots[-2])
    return np.column_stack([x, (cubes[:, :-2] - cubes[:, -2:-1] * shares + cubes[:, -1:] * (shares - 1)) / span**2])


def round_step(size: float) -> float:
    """The one of 1, 2, 5, 10, 20 and so on, or of their tenths, that is nearest to a positive `size`.

    >>> round_step(11.3), round_step(0.04)
    (10.0, 0.05)
    """
    power = int(np.floor(np.log10(size)))
    return min((float(f"{each}e{power}") for each in (1, 2, 5, 10)), key=lambda step: abs(np.log(step / size)))
