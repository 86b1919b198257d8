"""A continuous outcome. Predictions have one column."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np

from advisor.plugin import (
    Array,
    Cells,
    DataError,
    Estimate,
    Json,
    LinearForm,
    Metric,
    Outcome,
    Place,
    Sampler,
    Scorer,
    Signal,
    SpecError,
    StudyFacts,
    Task,
    rounded,
)

from . import charts, riley, signal
from .certificates import hoeffding
from .ranked import RankingReporter
from .wording import calibration_advice, interval


def _r2(task: Task, y: Outcome, predictions: Array, decision: Json) -> float:
    """1 − mean squared error / variance of y."""
    variance = y.values.var()
    return float(1 - task.scorer.losses(y, predictions).mean() / variance) if variance > 0 else math.nan


def _rmse(task: Task, y: Outcome, predictions: Array, decision: Json) -> float:
    return math.sqrt(task.scorer.losses(y, predictions).mean())


def _mae(task: Task, y: Outcome, predictions: Array, decision: Json) -> float:
    return float(np.abs(predictions[:, 0] - y.values).mean())


class RegressionSampler(Sampler[Task]):
    expects = ("mean", "sd", "r2")

    @classmethod
    def planned(cls, expected: Json, keys: Any) -> Json:
        if len(given := expected.keys() & {"mean", "sd"}) == 1:
            raise SpecError(f"expected.{given.pop()}", "`mean` and `sd` are only of use together")
        return expected

    def counts(self, y: Outcome) -> Json:
        ordered = np.sort(y.values)  # so that not even the rounding depends on row order
        return {"mean": float(ordered.mean()), "sd": float(ordered.std(ddof=1))}

    @classmethod
    def signal(cls, counts: Json) -> Signal:
        return signal.of_r2(counts, 0.4)

    @classmethod
    def minimum_sample(cls, counts: Json, parameters: int) -> Json:
        return riley.continuous(parameters, counts["rows"], counts.get("mean"), counts.get("sd"), counts.get("r2"))


class RegressionScorer(Scorer[Task]):
    loss_name = "squared error"
    metrics: ClassVar[Mapping[str, Metric]] = {
        "r2": Metric("R²", _r2, chance=0.0, bounds=(-math.inf, 1)),
        "rmse": Metric("RMSE", _rmse, higher_is_better=False, bounds=(0, math.inf)),
        "mae": Metric("MAE", _mae, higher_is_better=False, bounds=(0, math.inf)),
    }

    def losses(self, y: Outcome, predictions: Array) -> Array:
        return np.square(predictions[..., 0] - y.values)

    def statistics(self, y: Outcome, predictions: Array, decision: Json) -> dict[Place, float]:
        """The least-squares slope of y on the predictions, and the difference and the ratio of their means."""
        centred = predictions[:, 0] - predictions.mean()
        slope = centred @ y.values / (centred @ centred) if np.ptp(centred) > 0 else math.nan
        # A ratio of means says nothing about an outcome that can be negative.
        has_ratio = self.task.definition.get("positive", y.values.min() >= 0) and predictions.mean() > 0
        return {
            ("calibration", "slope"): slope,
            ("calibration", "intercept"): y.values.mean() - predictions.mean(),
            ("calibration", "observed_over_expected"): y.values.mean() / predictions.mean() if has_ratio else math.nan,
        }

    def drift_scores(self, y: Outcome) -> Array:
        ordered = np.sort(y.values)
        return (ordered.searchsorted(y.values) + ordered.searchsorted(y.values, "right"))[:, None].astype(float)

    def certificate(self, y: Outcome, predictions: Array, decision: Json, delta: float) -> Json:
        # Hoeffding's bound needs a bounded loss, with a cap that was fixed before this cohort was seen.
        cap = self.task.definition["span"]
        capped = float(np.minimum(np.abs(predictions[:, 0] - y.values), cap).mean())
        bound = cap * hoeffding(capped / cap, len(y), delta)
        return {
            "cap": cap,
            "capped_mae": capped,
            "capped_mae_upper_bound": bound,
            "statement": f"its mean absolute error, counting no error above the training range of {cap:.4g}, "
            f"is at most {bound:.4g} (Hoeffding)",
        }


class RegressionReporter(RankingReporter[Task]):
    def advice(self, estimates: Mapping[Place, Estimate], decision: Json) -> list[str]:
        slope, bias, ratio = (estimates["calibration", key] for key in ("slope", "intercept", "observed_over_expected"))
        digits = max(0, 1 - math.floor(math.log10((bias.high or 0) - (bias.low or 0) or 1)))
        level, fault = f"observed minus expected {interval(bias, digits)}, where 0 is ideal", None
        if bias.low is not None and bias.high is not None and not bias.low <= 0 <= bias.high:
            fault = f"predictions are too {'high' if bias.high < 0 else 'low'} on average"
        level += "" if ratio.value is None else f"; observed over expected {interval(ratio)}"
        return [calibration_advice(level, [], [fault], slope)]

    def charts(self, y: Outcome, predictions: Array) -> list[Json]:
        return charts.residuals(y.values, predictions[:, 0], y.patient)

    def linear_form(self) -> LinearForm:
        return LinearForm(["predicted value"], "prediction = score")


class Regression(Task):
    name = "regression"
    description = "a continuous outcome"
    quantities = ("target",)
    Sampler, Scorer, Reporter = RegressionSampler, RegressionScorer, RegressionReporter

    @classmethod
    def define(cls, columns: Mapping[str, Cells], keys: Any, study: StudyFacts) -> Self:
        span = float(np.ptp(columns["target"].numbers()))
        if span == 0:
            raise DataError(f"Column '{columns['target'].name}' has the same value in every row.")
        return cls({"span": rounded(span, math.ceil), "positive": bool(columns["target"].numbers().min() >= 0)})

    def encode(self, columns: Mapping[str, Cells]) -> Outcome:
        return Outcome(columns["target"].numbers())
