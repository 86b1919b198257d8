"""Survival with competing events. Each cause gets its own fit, and a prediction is 1 - the cumulative incidence."""

from typing import Any

import numpy as np

from advisor.plugin import Array, Arrays, Json, Task

from ..common.curves import outcome
from . import censored
from .survival import Survival

_CAUSES = {"event": "log hazard ratio of the event", "competing": "log hazard ratio of a competing event"}


class CompetingRisks(Survival):
    def __init__(self, definition: Json) -> None:
        super().__init__(definition)
        steps = np.array(definition["steps"])
        self.steps = np.union1d(steps[steps < self.times[-1]], self.times)

    def counts(self, y: Array) -> Json:
        return super().counts(y) | {"competing": int(y["competing"].sum())}

    def strata(self, y: Array) -> Array:
        return super().strata(y) + 20 * y["competing"]

    def essentials(self, y: Array) -> dict[str, Array]:
        return super().essentials(y) | ({"a competing event": y["competing"]} if y["competing"].any() else {})

    def causes(self, y: Array | None = None) -> list[tuple[Task, Any]]:
        shared: Json = self.definition | {"competing": [], "grid": self.grid.tolist(), "horizons": self.steps.tolist()}
        return [
            (Survival(shared | {"score": score}), None if y is None else outcome(y[cause], y["time"]))
            for cause, score in _CAUSES.items()
        ]

    def combine(self, outputs: list[Array]) -> Array:
        """Those who leave in each step are shared between the causes by their hazards in it."""
        own, other = np.maximum(np.diff(-np.log(np.maximum(outputs, 1e-300)), prepend=0.0), 0)
        leaving = -np.diff(outputs[0] * outputs[1], prepend=1.0)
        incidence = np.cumsum(leaving * own / np.maximum(own + other, 1e-300), axis=1)
        return 1 - incidence[:, self.steps.searchsorted(self.times)]

    def _calibration_slope(self, y: Array, survival: Array, time: float) -> float:
        return censored.at_horizon(y, survival, time)["calibration_slope"]

    def linear_formula(self) -> str:
        return (
            "For each cause, H(t) = −ln S₀(t) × exp(score). Between listed times exp(−H₁ − H₂) falls, and the event "
            "takes the share ΔH₁ / (ΔH₁ + ΔH₂) of that fall; the cumulative incidence is the sum of those shares"
        )

    def advice(self, record: Json) -> list[str]:
        return ["Risks are cumulative incidences, which allow for the competing events.", *super().advice(record)]

    def table(self, predictions: Array, decision: Json) -> Arrays:
        at = {f"risk_{time:.10g}": 1 - predictions[:, self.times.searchsorted(time)] for time in self.horizons}
        return {"risk": self.risk(predictions), **at}
