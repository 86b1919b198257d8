"""Predicted risks of one yes-or-no event, and what acting on them achieves.

A class, a level or above, and an event by a horizon are all such events.
"""

import math
from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import BeforeValidator, Field

from advisor.plugin import Array, Estimate, Json, Keys, Place, Proportion, Share, effective_rows

_THRESHOLDS = np.array([0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9])
_ODDS_APART = 7
"""How far from the observed risk a threshold is still listed."""


class Threshold(Keys):
    probability: Share | None = None
    sensitivity: Annotated[float, Field(gt=0, le=1)] | None = None


def _one_threshold(value: Any) -> Any:
    if isinstance(value, dict) and sum(each is not None for each in value.values()) != 1:
        raise ValueError("give either a probability or {sensitivity: 0.9}")
    return value if isinstance(value, dict | Threshold) else {"probability": value}


ThresholdKey = Annotated[Threshold, BeforeValidator(_one_threshold, Threshold | Share)] | None


def rule_in_words(wanted: Json) -> str:
    return f"chosen for a sensitivity of {wanted['sensitivity']:g}" if "sensitivity" in wanted else "as the spec asks"


class Risks(NamedTuple):
    happened: Array
    predicted: Array
    weight: Array
    """For sampling and for censoring; 0 where it is not known whether the event happened."""
    patient: Array

    @property
    def observed(self) -> float:
        return float(self.weight @ self.happened / self.weight.sum()) if self.weight.any() else math.nan

    def threshold(self, wanted: Json) -> float:
        """The one asked for, or that expected to reach a sensitivity: the k-th lowest of n misses k/(n + 1)."""
        if "sensitivity" not in wanted:
            return float(wanted["probability"])
        cases = np.flatnonzero(self.happened & (self.weight > 0))
        if not len(cases):
            return 0.0
        cases = cases[np.argsort(self.predicted[cases], kind="stable")]
        weight = self.weight[cases]
        missed = weight.cumsum() / weight.sum() / (1 + 1 / effective_rows(weight))
        return float(self.predicted[cases[max(0, missed.searchsorted(1 - wanted["sensitivity"] + 1e-9, "right") - 1)]])

    def _among(self, threshold: float) -> dict[str, Array]:
        called = self.predicted >= threshold
        return {"sensitivity": self.happened, "specificity": ~self.happened, "ppv": called, "npv": ~called}

    def at(self, threshold: float) -> dict[str, float]:
        """Sensitivity TP/(TP+FN), specificity TN/(TN+FP), PPV TP/(TP+FP), NPV TN/(TN+FN), and net benefit."""
        right = self.weight * ((self.predicted >= threshold) == self.happened)
        rates = {
            name: float(right @ rows / total) if (total := self.weight @ rows) else math.nan
            for name, rows in self._among(threshold).items()
        }
        return rates | {"net_benefit": self.net_benefit(threshold)}

    def trials(self, threshold: float) -> dict[str, Proportion]:
        """Behind each of the four rates."""
        return {name: Proportion(effective_rows(self.weight[rows])) for name, rows in self._among(threshold).items()}

    def _gains(self, threshold: float, everyone: bool) -> Array:
        harm = threshold / max(1 - threshold, 1e-9)
        return np.where(self.happened, 1.0, -harm) * (everyone | (self.predicted >= threshold))

    def net_benefit(self, threshold: float, everyone: bool = False) -> float:
        """TP/n − FP/n · t/(1 − t), treating when p ≥ t, or treating `everyone` (Vickers and Elkin 2006)."""
        total = self.weight.sum()
        return float(self.weight @ self._gains(threshold, everyone) / total) if total else math.nan

    def net_benefit_estimate(self, threshold: float, everyone: bool) -> Estimate:
        value = self.net_benefit(threshold, everyone)
        apart = np.bincount(self.patient, self.weight * (self._gains(threshold, everyone) - value))
        half = 1.96 * math.sqrt(apart @ apart) / self.weight.sum()
        return Estimate(value=value, low=value - half, high=value + half)


def net_benefits(events: Mapping[str, Risks]) -> dict[Place, Estimate]:
    """For each event, at the round thresholds near its observed risk."""
    found: dict[Place, Estimate] = {}
    for name, own in events.items():
        if 0 < (risk := own.observed) < 1:
            apart = np.abs(np.log(_THRESHOLDS / (1 - _THRESHOLDS) * (1 - risk) / risk))
            for threshold in _THRESHOLDS[apart <= max(math.log(_ODDS_APART), apart.min())].tolist():
                for policy, everyone in (("model", False), ("treat_all", True)):
                    found["net_benefit", name, f"{threshold:g}", policy] = own.net_benefit_estimate(threshold, everyone)
    return found
