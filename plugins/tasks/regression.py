"""A continuous outcome. Predictions have one column."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np

from advisor.plugin import Array, Arrays, Cells, DataError, Json, Metric, SpecError, Task, rounded

from . import charts, riley
from .certificates import hoeffding
from .ranked import Ranked
from .wording import calibration_advice, interval


def _r2(task: Task, y: Array, predictions: Array, decision: Json) -> float:
    variance = y.var()
    return float(1 - task.losses(y, predictions).mean() / variance) if variance > 0 else math.nan


def _rmse(task: Task, y: Array, predictions: Array, decision: Json) -> float:
    return math.sqrt(task.losses(y, predictions).mean())


def _mae(task: Task, y: Array, predictions: Array, decision: Json) -> float:
    return float(np.abs(predictions[:, 0] - y).mean())


class Regression(Ranked):
    name = "regression"
    description = "a continuous outcome"
    measured, expects = ("target",), ("mean", "sd", "r2")
    reversed_hint = "`predict` must be on the scale of y."
    loss_name = "squared error"
    metrics: ClassVar[Mapping[str, Metric]] = {
        "r2": Metric("R²", _r2, chance=0.0, bounds=(-math.inf, 1)),
        "rmse": Metric("RMSE", _rmse, higher_is_better=False, bounds=(0, math.inf)),
        "mae": Metric("MAE", _mae, higher_is_better=False, bounds=(0, math.inf)),
    }

    @classmethod
    def define(cls, columns: Mapping[str, Cells], options: Json) -> Self:
        span = float(np.ptp(columns["target"].numbers()))
        if span == 0:
            raise DataError(f"Column '{columns['target'].name}' has the same value in every row.")
        return cls({"span": rounded(span, math.ceil), "positive": bool(columns["target"].numbers().min() >= 0)})

    def encode(self, columns: Mapping[str, Cells]) -> Array:
        return columns["target"].numbers()

    def aspects(self, y: Array) -> list[Array]:
        return [y]

    def signs(self, y: Array) -> Array:
        return np.sort(y).searchsorted(y)[:, None] + np.sort(y).searchsorted(y, "right")[:, None] * 1.0

    @classmethod
    def planned(cls, expected: Json) -> Json:
        if len(given := expected.keys() & {"mean", "sd"}) == 1:
            raise SpecError(f"expected.{given.pop()}", "`mean` and `sd` are only of use together")
        return expected

    def counts(self, y: Array) -> Json:
        ordered = np.sort(y)  # so that not even the rounding depends on row order
        return {"mean": float(ordered.mean()), "sd": float(ordered.std(ddof=1))}

    @classmethod
    def effective_size(cls, counts: Json) -> float:
        return float(counts["rows"])

    @classmethod
    def minimum_sample(cls, counts: Json, parameters: int) -> Json:
        return riley.continuous(parameters, counts["rows"], counts.get("mean"), counts.get("sd"), counts.get("r2"))

    def strata(self, y: Array) -> Array:
        return np.searchsorted(np.quantile(y, np.linspace(0, 1, 11)[1:-1]), y)

    def predict(self, estimator: Any, link: Arrays, X: Any) -> Array:
        return np.asarray(estimator.predict(X), dtype=float).reshape(-1, 1)

    def losses(self, y: Array, predictions: Array) -> Array:
        return np.square(predictions[..., 0] - y)

    def residuals(self, y: Array, predictions: Array) -> Array:
        return predictions - y[:, None]

    def statistics(self, y: Array, predictions: Array, decision: Json) -> dict[tuple[str, ...], float]:
        centred = predictions[:, 0] - predictions.mean()
        slope = centred @ y / (centred @ centred) if np.ptp(centred) > 0 else math.nan
        # A ratio of means says nothing about an outcome that can be negative.
        has_ratio = self.definition.get("positive", y.min() >= 0) and predictions.mean() > 0
        return {
            ("calibration", "slope"): slope,
            ("calibration", "intercept"): y.mean() - predictions.mean(),
            ("calibration", "observed_over_expected"): y.mean() / predictions.mean() if has_ratio else math.nan,
        }

    def advice(self, record: Json) -> list[str]:
        slope, bias, ratio = (record["calibration"][key] for key in ("slope", "intercept", "observed_over_expected"))
        digits = max(0, 1 - math.floor(math.log10((bias["high"] or 0) - (bias["low"] or 0) or 1)))
        level, fault = f"observed minus expected {interval(bias, digits)}, where 0 is ideal", None
        if bias["low"] is not None and not bias["low"] <= 0 <= bias["high"]:
            fault = f"predictions are too {'high' if bias['high'] < 0 else 'low'} on average"
        level += "" if ratio["value"] is None else f"; observed over expected {interval(ratio)}"
        return [calibration_advice(level, [], [fault], slope)]

    def charts(self, y: Array, predictions: Array, patients: Array) -> list[Json]:
        return charts.residuals(y, predictions[:, 0], patients)

    def linear_scores(self) -> list[str]:
        return ["predicted value"]

    def linear_formula(self) -> str:
        return "prediction = score"

    def certificate(self, y: Array, predictions: Array, decision: Json, delta: float) -> Json:
        # Hoeffding's bound needs a bounded loss, with a cap that was fixed before this cohort was seen.
        cap = self.definition["span"]
        capped = float(np.minimum(np.abs(predictions[:, 0] - y), cap).mean())
        bound = cap * hoeffding(capped / cap, len(y), delta)
        return {
            "cap": cap,
            "capped_mae": capped,
            "capped_mae_upper_bound": bound,
            "statement": f"its mean absolute error, counting no error above the training range of {cap:.4g}, "
            f"is at most {bound:.4g} (Hoeffding)",
        }

    def table(self, predictions: Array, decision: Json) -> Arrays:
        return {"prediction": predictions[:, 0]}
