"""The PAC relation between the typical distance of a study's model, ε and δ; and the gap that a capacity predicts."""

import math
from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist

import numpy as np

from advisor.plugin import Array

RELATION = "ε² = typical² · χ²(1 − δ; k) / χ²(½; k)"
_NORMAL, _GAP_OFFSET = NormalDist(), math.log(20)


@lru_cache
def normal_quantile(delta: float) -> float:
    """What a standard normal variable exceeds with probability δ."""
    return -_NORMAL.inv_cdf(delta)


@dataclass(frozen=True)
class Distance:
    """How far a study's predictions lie from the average study's. Its square is a scaled χ² on `freedom` degrees."""

    typical: float
    """The median."""
    freedom: float

    def _root(self, delta: float) -> tuple[float, float]:
        # Wilson and Hilferty (1931): the cube root of a χ² is close to normal.
        variance = 2 / (9 * self.freedom)
        step = math.sqrt(variance) / (1 - variance)
        return max(1 + normal_quantile(delta) * step, 1e-3), step

    def epsilon(self, delta: float) -> float:
        """The distance that a study stays within with probability 1 − δ."""
        return float(self.typical * self._root(delta)[0] ** 1.5)

    def rate(self, delta: float) -> float:
        """dε/dδ: what more confidence costs in distance."""
        root, step = self._root(delta)
        return -1.5 * self.typical * math.sqrt(root) * step / _NORMAL.pdf(normal_quantile(delta))


def predicted_gap(capacity: float, capacity_ratio: float) -> float:
    """(V + ln 20) / (C m): the (validation − training) / (validation + training) loss that C is fitted to."""
    return capacity_ratio * (1 + _GAP_OFFSET / capacity)


def implied_constant(capacities: Array, m: Array | float, gaps: Array) -> float:
    """The C at which the predicted gaps are centred on these.

    It is their mode on a log scale: gaps near zero are sampling noise, and would drag a mean or a median.
    """
    logs = np.log((capacities + _GAP_OFFSET) / (m * gaps))
    centre = np.median(logs)
    for _ in range(50):
        centre = np.average(logs, weights=np.exp(-(((logs - centre) / 0.6) ** 2) / 2) + 1e-300)
    return float(np.exp(centre))
