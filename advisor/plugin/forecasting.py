"""What a family or a task tells the forecast."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

Adaptation = Literal["simplify", "reduce the domain"]


class Trend(NamedTuple):
    """A positive figure that follows a power of the effective sample size m and of the columns d.

    >>> Trend(2.0, 1.0, 0.0).at(m=400, d=15)
    4.0
    """

    usual: float
    """Its value at m = 200 and d = 15."""
    by_size: float = 0.0
    by_width: float = 0.0

    def at(self, m: float, d: float) -> float:
        """Its value, which stops changing beyond the sizes that are calibrated."""
        size, width = self.terms(m, d)
        return self.usual * math.exp(self.by_size * size + self.by_width * width)

    @staticmethod
    def terms(m: float, d: float) -> tuple[float, float]:
        return math.log(min(max(m, 15), 2000) / 200), math.log(min(max(d, 2), 300) / 15)


class Calibration(NamedTuple):
    """How a family behaved on real tables of one kind of outcome. `docs/method.md` gives the formulas."""

    scale: float
    exponent: float
    by_width: float
    """A setting on d columns varies like a linear model of scale · (V/C)^exponent · (d/15)^by_width coefficients."""
    instability: Trend
    """The variance of the family's own blend, over that of the default blend."""
    shortfall: Trend
    """The same for the signal that it misses."""
    share: Trend
    """Its weight in a blend of all families."""


class GapLaw(NamedTuple):
    """For a family whose gap grows more slowly than its capacity, as a regularised network's does.

    >>> GapLaw(0.4, 0.25).at(1 / 16)
    0.2
    """

    scale: float
    """The gap where V/(C m) is 1."""
    exponent: float

    def at(self, capacity_ratio: float) -> float:
        return float(self.scale * capacity_ratio**self.exponent)


class Size(NamedTuple):
    """A setting in the words of a study plan, such as 8 kernels in 2D.

    >>> str(Size(8, "kernels", "in", "2D", "reduce the domain"))
    '8 kernels in 2D'
    """

    number: int
    unit: str
    preposition: str = ""
    scope: str = ""
    adaptation: Adaptation = "simplify"
    """What moving to a smaller scope is."""
    is_bayesian: bool = False
    """Such a scope is a step below another of the same capacity."""

    def __str__(self) -> str:
        return f"{self.number:,} {self.unit} {self.preposition} {self.scope}".strip()


@dataclass(frozen=True)
class Signal:
    """How well an outcome could be predicted from a very large sample."""

    score: float
    """On the task's default metric."""
    assumed: bool
    """Whether that is a usual value, the spec giving none."""
    explained: float
    """The share of the outcome's variance, or of that of its latent scale."""
    score_with: Callable[[float, float], float]
    """The score of a model that finds this share of the signal, and whose predictions are shrunk by this factor."""
    with_score: "Callable[[float], Signal] | None" = None
    """The same for another attainable score. With it, a run's estimate allows for the folds' smaller training sets."""
