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
    Predictor,
    Sampler,
    Scorer,
    Signal,
    SpecError,
    StudyFacts,
    Task,
    rounded,
    shared_values,
)

from . import charts, riley, signal, updating
from .calibration_curves import calibration_index
from .certificates import hoeffding
from .ranked import RankingReporter
from .weighting import WeightedTargetKeys, mean, weighting_counts, weightless, weights_of
from .wording import calibration_advice, digits_for, interval, table_of


def _r2(task: Task, y: Outcome, predictions: Array, decision: Json) -> float:
    """1 − mean squared error / variance of y."""
    variance = mean((y.values - mean(y.values, y)) ** 2, y) * (np.ptp(y.values) > 0)
    return float(1 - task.scorer.losses(y, predictions).mean() / variance) if variance > 0 else math.nan


def _rmse(task: Task, y: Outcome, predictions: Array, decision: Json) -> float:
    return math.sqrt(task.scorer.losses(y, predictions).mean())


def _mae(task: Task, y: Outcome, predictions: Array, decision: Json) -> float:
    return mean(np.abs(predictions[:, 0] - y.values), y)


class RegressionSampler(Sampler[Task]):
    expects = ("mean", "sd", "r2")

    @classmethod
    def planned(cls, expected: Json, keys: Any) -> Json:
        if len(given := expected.keys() & {"mean", "sd"}) == 1:
            raise SpecError(f"expected.{given.pop()}", "`mean` and `sd` are only of use together")
        return expected

    def counts(self, y: Outcome) -> Json:
        ordered = np.sort(y.values)  # so that not even the rounding depends on row order
        return {"mean": float(ordered.mean()), "sd": float(ordered.std(ddof=1))} | weighting_counts(y)

    @classmethod
    def signal(cls, counts: Json) -> Signal:
        return signal.of_r2(counts, 0.4)

    @classmethod
    def minimum_sample(cls, counts: Json, parameters: int) -> Json:
        return riley.continuous(parameters, counts["rows"], counts.get("mean"), counts.get("sd"), counts.get("r2"))


class RegressionPredictor(Predictor[Task]):
    def updates(self, y: Outcome, predictions: Array, X: Array) -> list[Json]:
        noise = float(np.std(y.values - predictions[:, 0])) or 1.0  # so that the penalties have no unit
        own = predictions / noise, y.values[:, None] / noise, y.relative_weight[:, None]
        return [
            each | {name: (noise * np.array(each[name])).tolist() for name in ("level", "coef")}
            for each in updating.Revision(updating.IDENTITY, *own).steps(X)
        ]

    def updated(self, predictions: Array, X: Array, update: Json) -> Array:
        return updating.apply(updating.IDENTITY, predictions, X, update)


class RegressionScorer(Scorer[Task]):
    loss_name = "squared error"
    averages = ("observed_over_expected", "intercept")
    metrics: ClassVar[Mapping[str, Metric]] = {
        "r2": Metric("R²", _r2, chance=0.0, bounds=(-math.inf, 1)),
        "rmse": Metric("RMSE", _rmse, higher_is_better=False, bounds=(0, math.inf)),
        "mae": Metric("MAE", _mae, higher_is_better=False, bounds=(0, math.inf)),
    }

    def losses(self, y: Outcome, predictions: Array) -> Array:
        return y.relative_weight * np.square(predictions[..., 0] - y.values)

    def statistics(self, y: Outcome, predictions: Array, decision: Json) -> dict[Place, float]:
        """The least-squares slope of y on the predictions, and the difference and the ratio of their means."""
        observed, expected = mean(y.values, y), mean(predictions[:, 0], y)
        centred = predictions[:, 0] - expected
        slope = mean(centred * y.values, y) / mean(centred**2, y) if np.ptp(centred) > 0 else math.nan
        # A ratio of means says nothing about an outcome that can be negative.
        has_ratio = self.task.definition.get("positive", y.values.min() >= 0) and expected > 0
        return {
            ("calibration", "slope"): slope,
            ("calibration", "intercept"): observed - expected,
            ("calibration", "observed_over_expected"): observed / expected if has_ratio else math.nan,
        }

    def estimates(self, y: Outcome, predictions: Array) -> dict[Place, Estimate]:
        return {("calibration", "ici"): calibration_index(y.values, predictions[:, 0], y.relative_weight, y.patient)}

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
        level, fault = f"observed minus expected {interval(bias, digits_for(bias))}, where 0 is ideal", None
        if bias.low is not None and bias.high is not None and not bias.low <= 0 <= bias.high:
            fault = f"predictions are too {'high' if bias.high < 0 else 'low'} on average"
        level += "" if ratio.value is None else f"; observed over expected {interval(ratio)}"
        return [calibration_advice(level, [], [fault], slope)]

    def charts(self, y: Outcome, predictions: Array) -> list[Json]:
        return charts.residuals(y, predictions[:, 0])

    def tables(self, estimates: Mapping[Place, Estimate], decision: Json) -> list[Json]:
        digits = digits_for(estimates["calibration", "intercept"])
        return [table_of("Calibration", estimates, {"estimate (95% interval)": ("calibration",)}, digits)]

    def observed(self, y: Outcome) -> list[tuple[str, str]]:
        quartiles = shared_values(np.quantile(y.values, [[0.5], [0.25], [0.75]]), y.values[:, None], y.patient)[:, 0]
        return [
            ("mean (SD)", f"{y.values.mean():.4g} ({y.values.std(ddof=1):.3g})"),
            ("median (quartiles)", "{:.4g} ({:.4g} to {:.4g})".format(*quartiles)),
        ]

    def linear_form(self) -> LinearForm:
        return LinearForm(["predicted value"], "prediction = score", 1, "linear regression", "difference in the mean")


class Regression(Task):
    name = "regression"
    description = "a continuous outcome"
    quantities = ("target",)
    Keys, Sampler, Predictor = WeightedTargetKeys, RegressionSampler, RegressionPredictor
    Scorer, Reporter = RegressionScorer, RegressionReporter

    @classmethod
    def unusable(cls, columns: Mapping[str, Cells]) -> dict[str, Array]:
        return weightless(columns)

    @classmethod
    def define(cls, columns: Mapping[str, Cells], keys: Any, study: StudyFacts) -> Self:
        span = float(np.ptp(columns["target"].numbers()))
        if span == 0:
            raise DataError(f"Column '{columns['target'].name}' has the same value in every row.")
        return cls({"span": rounded(span, math.ceil), "positive": bool(columns["target"].numbers().min() >= 0)})

    def encode(self, columns: Mapping[str, Cells]) -> Outcome:
        return Outcome(columns["target"].numbers(), weight=weights_of(columns))
