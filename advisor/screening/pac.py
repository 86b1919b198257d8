"""The PAC relation between capacity V, sample size m, error ε and failure probability δ.

With its constant C only estimated, ε ranks models and guarantees nothing.
"""

import math
from dataclasses import dataclass

import numpy as np

from advisor.plugin import Array


@dataclass(frozen=True)
class Agnostic:
    """C m = (V + ln(1/δ)) / ε², for labels with noise."""

    delta: float
    text = "C·m = (V + ln(1/δ)) / ε²"

    def sample(self, capacity: float, epsilon: float, constant: float = 1.0) -> float:
        return (capacity - math.log(self.delta)) / (constant * epsilon**2)

    def epsilon(self, capacity: float, m: float, constant: float = 1.0) -> float:
        return math.sqrt((capacity - math.log(self.delta)) / (constant * m))

    def rate(self, capacity: float, epsilon: float) -> float:
        """dε/dδ at fixed V and m: what more confidence costs in accuracy."""
        return -self.capacity_slope(capacity, epsilon) / self.delta

    def capacity_slope(self, capacity: float, epsilon: float) -> float:
        """dε/dV"""
        return epsilon / (2 * (capacity - math.log(self.delta)))


@dataclass(frozen=True)
class Realisable:
    """C m = (V ln(1/ε) + ln(1/δ)) / ε, which presumes that some model makes no errors."""

    delta: float
    text = "C·m = (V·ln(1/ε) + ln(1/δ)) / ε"

    def sample(self, capacity: float, epsilon: float, constant: float = 1.0) -> float:
        return (-capacity * math.log(epsilon) - math.log(self.delta)) / (constant * epsilon)

    def epsilon(self, capacity: float, m: float, constant: float = 1.0) -> float:
        # In u = ln ε the equation is convex and rising, so Newton's method from ε = 1 falls to the root.
        u = 0.0
        for _ in range(100):
            scaled = constant * m * math.exp(u)
            step = (scaled + capacity * u + math.log(self.delta)) / (scaled + capacity)
            if step < 1e-13:
                break
            u -= step
        return math.exp(u)

    def rate(self, capacity: float, epsilon: float) -> float:
        return -epsilon / (self.delta * (capacity * (1 - math.log(epsilon)) - math.log(self.delta)))


Relation = Agnostic | Realisable
RELATIONS: dict[str, type[Agnostic] | type[Realisable]] = {"agnostic": Agnostic, "realisable": Realisable}


def implied_constant(capacities: Array, m: Array | float, gaps: Array, delta: float = 0.05) -> float:
    """The C at which ε² of the agnostic relation is centred on these gaps.

    It is their mode on a log scale: gaps near zero are sampling noise, and would drag a mean or a median.
    """
    logs = np.log((capacities + math.log(1 / delta)) / (m * gaps))
    centre = np.median(logs)
    for _ in range(50):
        centre = np.average(logs, weights=np.exp(-(((logs - centre) / 0.6) ** 2) / 2) + 1e-300)
    return float(np.exp(centre))
