"""Right-censored time to an event. Predictions are S(t) on one grid of times, for every family."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from advisor.plugin import (
    Array,
    Arrays,
    Cells,
    DataError,
    Family,
    Json,
    Metric,
    Proportion,
    SpecError,
    Task,
    listing,
    rounded,
    shared_values,
)

from ..common.curves import Steps, any_event, breslow, competing, cox_coefficient, outcome, proportional_curves
from . import binary, censored, charts, riley
from .certificates import hoeffding
from .events import event_labels
from .incomplete import selective_gaps
from .ranked import Ranked
from .wording import calibration_advice, interval, risk_departure

GRID_POINTS, _STEPS = 10, 60
_RATIO = "observed_over_expected"


def _harrell(task: "Survival", y: Array, curves: Array, decision: Json) -> float:
    return censored.concordance(y, task.risk(curves))


def _uno(task: "Survival", y: Array, curves: Array, decision: Json) -> float:
    return censored.uno_concordance(y, task.risk(curves), task.grid[-1])


def _integrated_brier(task: "Survival", y: Array, curves: Array, decision: Json) -> float:
    scores = censored.brier(y, curves[:, task.on_grid], task.grid)
    scores, times = scores[~np.isnan(scores)], task.grid[~np.isnan(scores)]
    if len(scores) < 2:
        return float(scores[0]) if len(scores) else math.nan
    return float(np.trapezoid(scores, times) / np.ptp(times))


def _unscorable(y: Array, horizons: list[float]) -> tuple[list[float], str]:
    """The horizons with no event before them or nobody followed past them, and the range that would do."""
    first, last = y["time"][y["event"]].min(initial=math.inf), y["time"].max()
    ends = f"{rounded(first, math.ceil):g} to just under {rounded(last, math.floor):g}"
    usable = f"usable horizons run from {ends}" if first < last else "no horizon is usable"
    return [horizon for horizon in horizons if not first <= horizon < last], usable


def _round_times(y: Array, times: Array) -> list[float]:
    """Round numbers near these times that can still be scored, so that no report gives one patient's own time."""
    for towards in (round, math.ceil, math.floor):
        times = np.array([t if _unscorable(y, [rounded(t, towards)])[0] else rounded(t, towards) for t in times])
    return np.unique(times).tolist()


def _shared_times(y: Array, times: Array, shares: Array) -> list[float]:
    """These quantiles of the times, each as the mean of five. Unlike rounding, that is the same in any unit."""
    exact = np.quantile(times, shares, method="lower")
    shared = shared_values(exact[:, None], times[:, None], np.arange(len(times)))
    return _round_times(y, exact) if np.isnan(shared).any() else np.unique(shared).tolist()


class Survival(Ranked):
    name = "survival"
    description = "time to an event, right-censored"
    roles = ("time", "event")
    options = ("positive", "events", "horizons")
    measured, expects = ("time",), ("events", "follow_up", "horizon", "auc", "r2")
    reversed_hint = 'If `predict` is higher for longer survival, declare output="time"; if lower, output="risk".'
    loss_name = "log loss over time"
    metrics: ClassVar[Mapping[str, Metric]] = {
        "harrell_c": Metric("Harrell's C", _harrell, chance=0.5, counted=True),
        "uno_c": Metric("Uno's C", _uno, chance=0.5, counted=True),
        "integrated_brier": Metric("integrated Brier score", _integrated_brier, higher_is_better=False),
    }

    def __init__(self, definition: Json) -> None:
        super().__init__(definition)
        self.grid = np.array(definition["grid"])
        self.horizons: list[float] = definition["horizons"]
        self.times = np.union1d(self.grid, self.horizons)
        # Models are compared on the grid alone, so asking for other horizons never changes the model.
        self.on_grid = self.times.searchsorted(self.grid)

    @classmethod
    def restore(cls, definition: Json) -> "Survival":
        from .competing import CompetingRisks

        return (CompetingRisks if definition["competing"] else Survival)(definition)

    def on_grid_of(self, times: Array) -> "Survival":
        """The same task, with predictions at these times."""
        return self.restore(self.definition | {"grid": times.tolist(), "horizons": []})

    @classmethod
    def known(cls, columns: Mapping[str, Cells]) -> Array:
        # "None" is a usual way to say that no event happened.
        return ~columns["time"].blank() & (~columns["event"].blank() | (columns["event"].keys() == "none"))

    @classmethod
    def define(cls, columns: Mapping[str, Cells], options: Json) -> "Survival":
        definition = event_labels(columns["event"], columns["time"], options) | {"asked": "horizons" in options}
        y = cls(definition | {"grid": [], "horizons": []}).encode(columns)
        # Stop while enough patients are still followed for a Brier score in every resample.
        last = np.sort(y["time"])[-max(3, len(y) // 20)]
        event_times = y["time"][y["event"] & (y["time"] < last)]
        if not len(event_times):
            raise DataError(
                f"Column '{columns['event'].name}' has no event before the last few patients' follow-up ends."
            )
        grid = _shared_times(y, event_times, np.arange(1, GRID_POINTS + 1) / GRID_POINTS)
        horizons = options.get("horizons") or _round_times(
            y, np.quantile(event_times, [0.25, 0.5, 0.75], method="lower")
        )
        refused, usable = _unscorable(y, horizons)
        if refused:
            raise SpecError("horizons", f"{listing(f'{time:g}' for time in refused)} cannot be scored; {usable}")
        if definition["competing"]:
            ended = y["time"][any_event(y)["event"]]
            definition["steps"] = _shared_times(y, ended, np.linspace(0, 1, _STEPS))
        return cls.restore(definition | {"grid": grid, "horizons": sorted(set(horizons))})

    def encode(self, columns: Mapping[str, Cells]) -> Array:
        time, keys = columns["time"].numbers(), columns["event"].keys()
        columns["time"].refuse(time < 0, "is a negative time")
        event, other, alive = (np.isin(keys, self.definition[kind]) for kind in ("event", "competing", "censored"))
        columns["event"].refuse(~(event | other | alive), "means neither event nor censoring")
        return outcome(event, time, other if self.definition["competing"] else None)

    def aspects(self, y: Array) -> list[Array]:
        return [y["time"], y["event"], *[any_event(y)["event"]] * bool(competing(y).any())]

    def selective_gaps(self, columns: Mapping[str, Cells], known: Array) -> str | None:
        return selective_gaps(columns["time"], columns["event"], known, self.definition)

    def follow_up(self, y: Array) -> Array | None:
        return y["time"]

    def known_after(self, y: Array, elapsed: Array) -> Array:
        then = y.copy()
        for name in set(y.dtype.names or ()) - {"time"}:
            then[name] &= y["time"] <= elapsed
        then["time"] = np.minimum(y["time"], elapsed)
        return then

    def signs(self, y: Array) -> Array:
        """Martingale residuals, as in the log-rank test, which shorter follow-up does not shift."""
        return (y["event"] - breslow(y).at(y["time"]))[:, None]

    def counts(self, y: Array) -> Json:
        follow_up, horizon = math.fsum(y["time"]) / len(y), self.horizons[len(self.horizons) // 2]
        return {"events": int(y["event"].sum()), "follow_up": follow_up, "horizon": horizon}

    @classmethod
    def planned(cls, expected: Json) -> Json:
        if not 0 < expected.get("events", 0) <= expected["rows"]:
            raise SpecError("expected.events", "give the number of events, which is at most the number of rows")
        return expected

    @classmethod
    def effective_size(cls, counts: Json) -> float:
        return float(min(counts["rows"], 2 * counts["events"]))

    @classmethod
    def minimum_sample(cls, counts: Json, parameters: int) -> Json:
        follow_up = counts.get("follow_up") or counts.get("horizon") or 1.0
        rate, horizon = counts["events"] / counts["rows"] / follow_up, counts.get("horizon") or follow_up
        share = counts["events"] / counts["rows"]
        r2 = riley.r2_from_concordance(counts["auc"], share) if "auc" in counts else counts.get("r2")
        return riley.survival(parameters, counts["rows"], rate, follow_up, horizon, r2)

    def strata(self, y: Array) -> Array:
        return 10 * y["event"] + np.quantile(y["time"][y["event"]], [0.2, 0.4, 0.6, 0.8]).searchsorted(y["time"])

    def essentials(self, y: Array) -> dict[str, Array]:
        return {"an event": y["event"]}

    def link(self, family: Family, estimator: Any, X: Any, y: Array) -> Arrays:
        """An estimator without curves gets them from a Cox model on its own output."""
        if hasattr(estimator, "predict_survival") or hasattr(estimator, "predict_survival_function"):
            return {}
        score = np.asarray(estimator.predict(X), dtype=float)
        centre, scale = score.mean(), (score.std() or 1.0) * (1 if family.output == "risk" else -1)
        coefficient = cox_coefficient(y, (score - centre) / scale, penalty=1.0)
        # The declared direction stands even if this fold disagrees.
        slope = (coefficient if coefficient > 0.01 else 0.01) / scale
        baseline = breslow(y, slope * (score - centre))
        return {"line": np.array([centre, slope]), "times": baseline.times, "hazard": baseline.values}

    def predict(self, estimator: Any, link: Arrays, X: Any) -> Array:
        if link:
            centre, slope = link["line"]
            log_hazard = slope * (np.asarray(estimator.predict(X), dtype=float) - centre)
            return proportional_curves(Steps(link["times"], link["hazard"]), log_hazard, self.times)
        if hasattr(estimator, "predict_survival"):
            curves = np.asarray(estimator.predict_survival(X, self.times), dtype=float)
        elif hasattr(estimator, "unique_times_"):  # scikit-survival's quicker form
            values = np.insert(estimator.predict_survival_function(X, return_array=True), 0, 1.0, axis=1)
            curves = Steps(estimator.unique_times_, values.T).at(self.times).T
        else:
            steps = estimator.predict_survival_function(X)
            curves = np.array(
                [Steps(step.x, np.append(1.0, step.a * step.y + step.b)).at(self.times) for step in steps]
            )
        if curves.shape[1] != len(self.times) or (np.diff(curves, prepend=1.0, append=0.0) > 1e-9).any():
            raise ValueError("survival curves must fall from 1 towards 0, with one value for each time")
        return curves

    def risk(self, curves: Array) -> Array:
        """The chance of an event, averaged over the grid."""
        return 1 - curves[:, self.on_grid].mean(axis=1)

    def losses(self, y: Array, predictions: Array) -> Array:
        free, weights = censored.status_at(y, self.grid)
        curves = predictions[..., self.on_grid]
        return (weights * binary.log_loss(np.where(free, curves, 1 - curves))).mean(axis=-1)

    def residuals(self, y: Array, predictions: Array) -> Array:
        free, weights = censored.status_at(y, self.grid)
        return np.sqrt(weights) * (predictions[..., self.on_grid] - free)

    def _calibration_slope(self, y: Array, survival: Array, time: float) -> float:
        return cox_coefficient(y, np.log(-np.log(np.clip(survival, 1e-9, 1 - 1e-9))))

    def statistics(self, y: Array, predictions: Array, decision: Json) -> dict[tuple[str, ...], float]:
        middle = len(self.grid) // 2
        slope = self._calibration_slope(y, predictions[:, self.on_grid[middle]], self.grid[middle])
        figures: dict[tuple[str, ...], float] = {("calibration", "slope"): slope}
        for horizon in self.horizons:
            scores = censored.at_horizon(y, predictions[:, self.times.searchsorted(horizon)], horizon)
            figures |= {("horizons", f"{horizon:.10g}", name): value for name, value in scores.items()}
        return figures | {("calibration", _RATIO): figures["horizons", self._middle, _RATIO]}

    @property
    def _middle(self) -> str:
        return f"{self.horizons[len(self.horizons) // 2]:.10g}"

    def proportions(self, y: Array, predictions: Array, decision: Json) -> dict[tuple[str, ...], Proportion]:
        found: dict[tuple[str, ...], Proportion] = {}
        for horizon in self.horizons:
            expected, place = 1 - predictions[:, self.times.searchsorted(horizon)].mean(), f"{horizon:.10g}"
            found["horizons", place, "observed_risk"] = Proportion(len(y))
            found["horizons", place, _RATIO] = Proportion(len(y), expected)
        return found | {("calibration", _RATIO): found["horizons", self._middle, _RATIO]}

    def describe(self, decision: Json) -> Json:
        return {"time_range": [rounded(self.grid[0]), rounded(self.grid[-1])]}

    def advice(self, record: Json) -> list[str]:
        lines = [
            f"By time {time}: AUC {interval(scores['auc'])}, Brier {scores['brier']['value']:.3f}; "
            f"risk predicted {scores['predicted_risk']['value']:.0%}, observed {scores['observed_risk']['value']:.0%}."
            for time, scores in record["horizons"].items()
            if None not in (scores["auc"]["value"], scores["brier"]["value"])
        ]
        ratios = {time: own[_RATIO] for time, own in record["horizons"].items() if own[_RATIO]["value"] is not None}
        faults = {time: risk_departure(own, f" by time {time}") for time, own in ratios.items()}
        shown = sorted(ratios, key=lambda time: (not faults[time], time != self._middle))[:1]
        level = "".join(f"{interval(ratios[time])} by time {time}" for time in shown) or "not estimable"
        judged = [ratios[time] for time in shown] or [record["calibration"][_RATIO]]
        found, slope = [faults[time] for time in shown], record["calibration"]["slope"]
        return [*lines[:3], calibration_advice(f"observed over expected {level}", judged, found, slope)]

    def charts(self, y: Array, predictions: Array, patients: Array) -> list[Json]:
        curves, risk = predictions[:, self.on_grid], self.risk(predictions)
        return [charts.risk_groups(y, risk, curves, self.grid, patients), charts.brier(y, curves, self.grid)]

    def ranked_by(self, score: Array) -> Array | None:
        return np.outer(-score, np.ones(len(self.times)))

    def on_terms_of(self, other: Task) -> Task:
        return other

    def linear_scores(self) -> list[str]:
        return [self.definition.get("score", "log hazard ratio")]

    def linear_formula(self) -> str:
        return "S(t) = S₀(t) ^ exp(score), and risk is the mean of 1 − S(t) over the times marked as on the grid"

    def linear_constants(self, origin: Array, score: float) -> Json:
        baseline = zip(self.times.tolist(), (origin ** math.exp(-score)).tolist(), strict=True)
        return {"baseline": [{"time": t, "survival": value, "on_grid": t in self.grid} for t, value in baseline]}

    def check_scorable(self, y: Array) -> list[str]:
        refused, usable = _unscorable(y, self.horizons)
        problem = f"Horizon {listing(f'{time:g}' for time in refused)} cannot be scored in this cohort; {usable}."
        notes = [problem] if refused else []
        if self.grid[-1] >= y["time"].max():
            notes.append(f"Follow-up ends at about {rounded(y['time'].max()):g}, so scores over time stop there.")
        return notes

    def certificate(self, y: Array, predictions: Array, decision: Json, delta: float) -> Json:
        # Censoring weights are estimated and unbounded, so each censored patient counts as the worse of both fates.
        bounds = {}
        for horizon in self.horizons:
            survival = predictions[:, self.times.searchsorted(horizon)]
            worst = np.where(y["event"], survival, np.maximum(survival, 1 - survival))
            losses = np.where((y["time"] > horizon) | competing(y), 1 - survival, worst) ** 2
            bounds[f"{horizon:.10g}"] = hoeffding(float(losses.mean()), len(y), delta / len(self.horizons))
        listed = ", ".join(f"{bound:.3f} at time {time}" for time, bound in bounds.items())
        return {
            "brier_upper_bound": bounds,
            "statement": f"whatever became of the censored patients, its Brier score is at most {listed} (Hoeffding)",
        }

    def table(self, predictions: Array, decision: Json) -> Arrays:
        at = {f"{horizon:.10g}": predictions[:, self.times.searchsorted(horizon)] for horizon in self.horizons}
        risks = {f"risk_{time}": 1 - survival for time, survival in at.items()} if self.definition["asked"] else {}
        return {"risk": self.risk(predictions), **{f"survival_{time}": value for time, value in at.items()}, **risks}
