"""Instability and shortfall from sizes alone. `python -m benchmarks calibrate` fits the constants on real tables."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from advisor.plugin import Calibration, Json, Signal
from advisor.screening.pac import Distance, normal_quantile

LAWS_FILE = Path(__file__).with_name("laws.json")
LAWS: Json = json.loads(LAWS_FILE.read_text())
MEAN_ALONE = 0.5
"""The variance of a model that knows only the outcome's mean, in coefficients: the median of a χ² on one degree."""


def _law(terms: Sequence[float], coefficients: Sequence[float]) -> float:
    return math.exp(sum(term * coefficient for term, coefficient in zip(terms, coefficients, strict=True)))


@dataclass(frozen=True)
class Situation:
    """All that the forecast knows of a study. A model's variance is counted in coefficients of a linear model."""

    rows: float
    """Independent rows, for each model that is fitted."""
    m: float
    features: float
    spread: float
    """The outcome's standard deviation, in the unit of ε."""
    signal: Signal | None
    chosen: float = 0.0
    """The capacity spent on choosing which features to measure."""

    def grown(self, factor: float) -> "Situation":
        return replace(self, rows=self.rows * factor, m=self.m * factor)

    @property
    def case(self) -> str:
        return "score unknown" if self.signal is None or self.signal.assumed else "score known"

    @property
    def _explained(self) -> float:
        return min(max(self.signal.explained, 0.02), 0.95) if self.signal else 0.3

    @cached_property
    def _size_and_rarity(self) -> tuple[float, float]:
        return math.log(self.rows / 200), math.log(min(max(self.m / self.rows, 0.03), 1))

    @property
    def variance_terms(self) -> list[float]:
        (size, rarity), explained = self._size_and_rarity, self._explained
        own = [rarity] if self.case == "score unknown" else [rarity * explained, explained, explained**2]
        return [1, size, 1 / (self.features + 1), *own]

    @property
    def setting_terms(self) -> Sequence[float]:
        return self._size_and_rarity

    @property
    def shortfall_terms(self) -> list[float]:
        return [1, math.log(self.m / 200), 1 / (self.features + 1), math.log(self._explained / (1 - self._explained))]

    @cached_property
    def _setting_factor(self) -> float:
        return _law(self.setting_terms, LAWS["setting"]["terms"])

    def blend_variance(self) -> float:
        """Of the default blend, beyond that of the mean."""
        return _law(self.variance_terms, LAWS["blend"][self.case]["variance"])

    def width(self, columns: float) -> float:
        """More columns than rows span no more directions."""
        return min(max(columns, 1), self.rows, 300) / 15

    def setting_variance(self, capacity: float, calibration: Calibration | None = None, columns: float = 15) -> float:
        """Of one setting, whose capacity is V/C."""
        scale, exponent, by_width = calibration[:3] if calibration else (*LAWS["setting"]["average family"], 0)
        return float(
            scale * (capacity + self.chosen) ** exponent * self.width(columns) ** by_width * self._setting_factor
        )

    def family_variance(self, factor: float, is_linear: bool) -> float:
        """Of one family's own blend, from its `factor` over the default one. Least squares bounds a linear one."""
        return min(factor * self.blend_variance(), self.features if is_linear else math.inf)

    def typical(self, variance: float) -> float:
        """The median distance. It levels off at the outcome's own spread."""
        return self.spread / math.sqrt(1 + self.rows / (MEAN_ALONE + variance))

    def blend_distance(self, variance: float) -> Distance:
        own = self.setting_distance(variance)
        return replace(own, freedom=min(own.freedom, LAWS["blend"][self.case]["freedom"]))

    def setting_distance(self, variance: float) -> Distance:
        """The fewer coefficients a model has, the more its distance differs from one study to the next."""
        few, many = LAWS["setting"]["freedom"]
        return Distance(self.typical(variance), 1 / min(few / (MEAN_ALONE + variance) + 1 / many, 1))

    def shortfall(self, delta: float, factor: float = 1.0, shrunk: float = 1.0) -> float | None:
        """What is exceeded with probability δ, for a model that misses `factor` times what the default blend does."""
        if self.signal is None:
            return None
        law = LAWS["shortfall"]
        missed = factor * _law(self.shortfall_terms, law["odds"]) * math.exp(law["sd"] * normal_quantile(delta))
        return self.signal.score - self.signal.score_with(1 / (1 + missed), shrunk)
