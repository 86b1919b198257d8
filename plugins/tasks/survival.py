"""Right-censored time to an event. Predictions are S(t) on one grid of times, for every family."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from advisor.plugin import (
    LOWER,
    Array,
    Arrays,
    Cells,
    Column,
    Columns,
    DataError,
    Estimate,
    Family,
    Json,
    Keys,
    LinearForm,
    Metric,
    Name,
    Outcome,
    Place,
    Positive,
    Predictor,
    Proportion,
    Sampler,
    Scorer,
    Signal,
    SpecError,
    StudyFacts,
    Task,
    listing,
    one_or_more,
    rounded,
    shared_values,
)

from ..common.curves import (
    Steps,
    any_event,
    breslow,
    competing,
    cox_coefficient,
    incidence,
    outcome,
    proportional_curves,
)
from . import binary, censored, charts, riley, signal
from .certificates import hoeffding
from .competing import CAUSES, FORMULA, cumulative_incidence
from .events import event_labels
from .incomplete import selective_gaps
from .ranked import RankingReporter
from .wording import calibration_advice, interval, risk_departure

GRID_POINTS, _STEPS = 10, 60
_RISK_OVER_SHARE = 0.55  # a little over half, since some are censored earlier
_RATIO = "observed_over_expected"


def _harrell(task: "Survival", y: Outcome, curves: Array, decision: Json) -> float:
    return censored.concordance(y.values, task.risk(curves))


def _uno(task: "Survival", y: Outcome, curves: Array, decision: Json) -> float:
    return censored.uno_concordance(y.values, task.risk(curves), task.grid[-1])


def _integrated_brier(task: "Survival", y: Outcome, curves: Array, decision: Json) -> float:
    """The Brier score's mean over the grid of times, by the trapezoid rule (Graf et al. 1999)."""
    scores = censored.brier(y.values, curves[:, task.on_grid], task.grid)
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


def _event_share(counts: Json) -> float:
    return float(counts.get("prevalence") or counts["events"] / counts["rows"])


class SurvivalKeys(Keys):
    time: Annotated[Columns, Field(max_length=2)] = None
    event: Column = None
    positive: Name | None = None
    events: dict[Name, Annotated[Literal["event", "competing", "censored"], LOWER]] | None = None
    horizons: Annotated[list[Positive], one_or_more(Positive), Field(min_length=1, max_length=20)] | None = None


class SurvivalSampler(Sampler["Survival"]):
    expects = ("events", "prevalence", "follow_up", "horizon", "auc", "r2")
    predicts, unit = "risk", ""

    def counts(self, y: Outcome) -> Json:
        follow_up, horizons = math.fsum(y.values["time"]) / len(y), self.task.horizons
        counts = {
            "events": int(y.values["event"].sum()),
            "follow_up": follow_up,
            "horizon": horizons[len(horizons) // 2],
        }
        free, weights = censored.status_at(y.values, np.array([counts["horizon"]]))
        counts["risk"] = round(float(np.mean(weights * ~free)), 3)
        return counts | ({"competing": int(competing(y.values).sum())} if self.task.competes else {})

    @classmethod
    def planned(cls, expected: Json, keys: SurvivalKeys) -> Json:
        if "prevalence" in expected:
            if "events" in expected:
                raise SpecError("expected.events", "give either `events` or `prevalence`")
            expected = expected | {"events": max(1, round(expected["prevalence"] * expected.get("rows", 0)))}
        elif "rows" not in expected:
            raise SpecError("expected.prevalence", "without `rows`, give the share of patients who have the event")
        elif not 0 < expected.get("events", 0) <= expected["rows"]:
            raise SpecError("expected.events", "give the number of events, which is at most the number of rows")
        return ({"horizon": sorted(keys.horizons)[len(keys.horizons) // 2]} if keys.horizons else {}) | expected

    @classmethod
    def effective_size(cls, counts: Json) -> float:
        return float(round(counts["rows"] * min(1, 2 * _event_share(counts)), 6))

    @classmethod
    def spread(cls, counts: Json) -> float:
        """√(p(1 − p)) of the risk by the middle horizon. By default that is about when half the events have come."""
        risk = _RISK_OVER_SHARE * _event_share(counts)
        if counts.keys() >= {"horizon", "follow_up"}:
            risk = 1 - math.exp(-_event_share(counts) / counts["follow_up"] * counts["horizon"])
        risk = min(max(counts.get("risk", risk), 0.005), 0.995)
        return math.sqrt(risk * (1 - risk))

    @classmethod
    def signal(cls, counts: Json) -> Signal:
        return signal.of_concordance(counts, 0.7, lambda c: riley.r2_from_concordance(c, _event_share(counts)))

    @classmethod
    def minimum_sample(cls, counts: Json, parameters: int) -> Json:
        follow_up = counts.get("follow_up") or counts.get("horizon") or 1.0
        rate, horizon = _event_share(counts) / follow_up, counts.get("horizon") or follow_up
        r2 = riley.r2_from_concordance(counts["auc"], _event_share(counts)) if "auc" in counts else counts.get("r2")
        return riley.survival(parameters, counts["rows"], rate, follow_up, horizon, r2)

    def strata(self, y: Outcome) -> Array:
        event, time = y.values["event"], y.values["time"]
        return 20 * competing(y.values) + 10 * event + np.quantile(time[event], [0.2, 0.4, 0.6, 0.8]).searchsorted(time)

    def required_rows(self, y: Outcome) -> dict[str, Array]:
        other = competing(y.values)
        return {"an event": y.values["event"]} | ({"a competing event": other} if other.any() else {})


class SurvivalPredictor(Predictor["Survival"]):
    """With competing events each cause gets its own fit, and a prediction is 1 − the cumulative incidence."""

    reversed_hint = 'If `predict` is higher for longer survival, declare output="time"; if lower, output="risk".'

    @cached_property
    def _rises(self) -> Array:
        """Turns curves into their first value, each rise, and minus their last value."""
        return np.diff(np.eye(len(self.task.times)), prepend=0.0, append=0.0)

    @cached_property
    def _most_rise(self) -> Array:
        return np.eye(len(self.task.times) + 1)[0] + 1e-9

    def link(self, family: Family, estimator: Any, X: Any, y: Outcome) -> Arrays:
        """An estimator without curves gets them from a Cox model on its own output."""
        if hasattr(estimator, "predict_survival") or hasattr(estimator, "predict_survival_function"):
            return {}
        score = np.asarray(estimator.predict(X), dtype=float)
        centre, scale = score.mean(), (score.std() or 1.0) * (1 if family.output == "risk" else -1)
        coefficient = cox_coefficient(y.values, (score - centre) / scale, penalty=1.0)
        # The declared direction stands even if this fold disagrees.
        slope = (coefficient if coefficient > 0.01 else 0.01) / scale
        baseline = breslow(y.values, slope * (score - centre))
        return {"line": np.array([centre, slope]), "times": baseline.times, "hazard": baseline.values}

    def predict(self, estimator: Any, link: Arrays, X: Any) -> Array:
        if link:
            centre, slope = link["line"]
            log_hazard = slope * (np.asarray(estimator.predict(X), dtype=float) - centre)
            return proportional_curves(Steps(link["times"], link["hazard"]), log_hazard, self.task.times)
        if hasattr(estimator, "predict_survival"):
            curves = np.asarray(estimator.predict_survival(X, self.task.times), dtype=float)
        elif hasattr(estimator, "unique_times_"):  # scikit-survival's quicker form
            values = np.insert(estimator.predict_survival_function(X, return_array=True), 0, 1.0, axis=1)
            curves = Steps(estimator.unique_times_, values.T).at(self.task.times).T
        else:
            steps = estimator.predict_survival_function(X)
            curves = np.array(
                [Steps(step.x, np.append(1.0, step.a * step.y + step.b)).at(self.task.times) for step in steps]
            )
        if curves.shape[1] != len(self.task.times) or np.count_nonzero(curves @ self._rises > self._most_rise):
            raise ValueError("survival curves must fall from 1 towards 0, with one value for each time")
        return curves

    def in_unit_of_epsilon(self, predictions: Array, y: Outcome) -> Array:
        horizons = self.task.horizons
        return predictions[:, self.task.times == horizons[len(horizons) // 2]]

    def uninformed(self, y: Outcome) -> Array:
        return 1 - incidence(y.values).at(self.task.times)

    def ranked_by(self, score: Array) -> Array | None:
        return np.outer(-score, np.ones(len(self.task.times)))

    @cached_property
    def _steps(self) -> Array:
        steps = np.array(self.task.definition["steps"])
        return np.union1d(steps[steps < self.task.times[-1]], self.task.times)

    def causes(self) -> list["Survival"]:
        if not self.task.competes:
            return [self.task]
        shared: Json = self.task.definition | {"competing": [], "horizons": self._steps.tolist()}
        return [type(self.task)(shared | {"score": score}) for score in CAUSES.values()]

    def by_cause(self, y: Outcome) -> list[Outcome]:
        if not self.task.competes:
            return [y]
        return [replace(y, values=outcome(y.values[cause], y.values["time"])) for cause in CAUSES]

    def combine(self, outputs: list[Array]) -> Array:
        if not self.task.competes:
            return outputs[0]
        return 1 - cumulative_incidence(*outputs)[:, self._steps.searchsorted(self.task.times)]

    def on_terms_of(self, other: "Survival") -> "Survival":
        return other


class SurvivalScorer(Scorer["Survival"]):
    loss_name = "log loss over time"
    metrics: ClassVar[Mapping[str, Metric]] = {
        "harrell_c": Metric("Harrell's C", _harrell, chance=0.5, counted=True),
        "uno_c": Metric("Uno's C", _uno, chance=0.5, counted=True),
        "integrated_brier": Metric("integrated Brier score", _integrated_brier, higher_is_better=False),
    }

    def losses(self, y: Outcome, predictions: Array) -> Array:
        free, weights = censored.status_at(y.values, self.task.grid)
        curves = predictions[..., self.task.on_grid]
        return (weights * binary.log_loss(np.where(free, curves, 1 - curves))).mean(axis=-1)

    def residuals(self, y: Outcome, predictions: Array) -> Array:
        free, weights = censored.status_at(y.values, self.task.grid)
        return np.sqrt(weights) * (predictions[..., self.task.on_grid] - free)

    def _calibration_slope(self, y: Outcome, survival: Array, time: float) -> float:
        """The Cox coefficient of ln(−ln S) (van Houwelingen 2000); with competing events, the slope at `time`."""
        if self.task.competes:
            return censored.at_horizon(y.values, survival, time)["calibration_slope"]
        return cox_coefficient(y.values, np.log(-np.log(np.clip(survival, 1e-9, 1 - 1e-9))))

    def statistics(self, y: Outcome, predictions: Array, decision: Json) -> dict[Place, float]:
        middle = len(self.task.grid) // 2
        slope = self._calibration_slope(y, predictions[:, self.task.on_grid[middle]], self.task.grid[middle])
        figures: dict[Place, float] = {("calibration", "slope"): slope}
        for horizon in self.task.horizons:
            scores = censored.at_horizon(y.values, predictions[:, self.task.times.searchsorted(horizon)], horizon)
            figures |= {("horizons", f"{horizon:.10g}", name): value for name, value in scores.items()}
        return figures | {("calibration", _RATIO): figures["horizons", self.task.middle, _RATIO]}

    def proportions(self, y: Outcome, predictions: Array, decision: Json) -> dict[Place, Proportion]:
        found: dict[Place, Proportion] = {}
        for horizon in self.task.horizons:
            expected, place = 1 - predictions[:, self.task.times.searchsorted(horizon)].mean(), f"{horizon:.10g}"
            found["horizons", place, "observed_risk"] = Proportion(len(y))
            found["horizons", place, _RATIO] = Proportion(len(y), expected)
        return found | {("calibration", _RATIO): found["horizons", self.task.middle, _RATIO]}

    def drift_scores(self, y: Outcome) -> Array:
        """Martingale residuals, as in the log-rank test, which shorter follow-up does not shift."""
        return (y.values["event"] - breslow(y.values).at(y.values["time"]))[:, None]

    def unscorable(self, y: Outcome) -> list[str]:
        refused, usable = _unscorable(y.values, self.task.horizons)
        problem = f"Horizon {listing(f'{time:g}' for time in refused)} cannot be scored in this cohort; {usable}."
        notes = [problem] if refused else []
        if self.task.grid[-1] >= y.values["time"].max():
            notes.append(
                f"Follow-up ends at about {rounded(y.values['time'].max()):g}, so scores over time stop there."
            )
        return notes

    def certificate(self, y: Outcome, predictions: Array, decision: Json, delta: float) -> Json:
        # Censoring weights are estimated and unbounded, so each censored patient counts as the worse of both fates.
        bounds = {}
        for horizon in self.task.horizons:
            survival = predictions[:, self.task.times.searchsorted(horizon)]
            worst = np.where(y.values["event"], survival, np.maximum(survival, 1 - survival))
            losses = np.where((y.values["time"] > horizon) | competing(y.values), 1 - survival, worst) ** 2
            bounds[f"{horizon:.10g}"] = hoeffding(float(losses.mean()), len(y), delta / len(self.task.horizons))
        listed = ", ".join(f"{bound:.3f} at time {time}" for time, bound in bounds.items())
        return {
            "brier_upper_bound": bounds,
            "statement": f"whatever became of the censored patients, its Brier score is at most {listed} (Hoeffding)",
        }


class SurvivalReporter(RankingReporter["Survival"]):
    def table(self, predictions: Array, decision: Json) -> Arrays:
        task = self.task
        at = {f"{horizon:.10g}": predictions[:, task.times.searchsorted(horizon)] for horizon in task.horizons}
        curves = {f"survival_{time}": own for time, own in at.items() if not task.competes}
        risks = {f"risk_{time}": 1 - own for time, own in at.items() if task.competes or task.definition["asked"]}
        return {"risk": task.risk(predictions), **curves, **risks}

    def describe(self, decision: Json) -> Json:
        return {"time_range": [rounded(self.task.grid[0]), rounded(self.task.grid[-1])]}

    def advice(self, estimates: Mapping[Place, Estimate], decision: Json) -> list[str]:
        times, lines = [f"{horizon:.10g}" for horizon in self.task.horizons], []
        for time in times:
            names = "auc", "brier", "predicted_risk", "observed_risk"
            auc, brier, predicted, observed = (estimates["horizons", time, name] for name in names)
            if None not in (auc.value, brier.value):
                risks = f"risk predicted {predicted.value:.0%}, observed {observed.value:.0%}"
                lines.append(f"By time {time}: AUC {interval(auc)}, Brier {brier.value:.3f}; {risks}.")
        ratios = {time: own for time in times if (own := estimates["horizons", time, _RATIO]).value is not None}
        faults = {time: risk_departure(own, f" by time {time}") for time, own in ratios.items()}
        shown = sorted(ratios, key=lambda time: (not faults[time], time != self.task.middle))[:1]
        level = "".join(f"{interval(ratios[time])} by time {time}" for time in shown) or "not estimable"
        judged = [ratios[time] for time in shown] or [estimates["calibration", _RATIO]]
        found, slope = [faults[time] for time in shown], estimates["calibration", "slope"]
        note = ["Risks are cumulative incidences, which allow for the competing events."] * self.task.competes
        return [*note, *lines[:3], calibration_advice(f"observed over expected {level}", judged, found, slope)]

    def charts(self, y: Outcome, predictions: Array) -> list[Json]:
        curves, risk = predictions[:, self.task.on_grid], self.task.risk(predictions)
        return [
            charts.risk_groups(y.values, risk, curves, self.task.grid, y.patient),
            charts.brier(y.values, curves, self.task.grid),
        ]

    def linear_form(self) -> LinearForm:
        plain = "S(t) = S₀(t) ^ exp(score), and risk is the mean of 1 − S(t) over the times marked as on the grid"
        scores = [self.task.definition.get("score", "log hazard ratio")]
        return LinearForm(scores, FORMULA if self.task.competes else plain)

    def linear_constants(self, origin: Array, score: float) -> Json:
        baseline = zip(self.task.times.tolist(), (origin ** math.exp(-score)).tolist(), strict=True)
        return {"baseline": [{"time": t, "survival": value, "on_grid": t in self.task.grid} for t, value in baseline]}


class Survival(Task):
    name = "survival"
    description = "time to an event, right-censored"
    quantities = ("time",)
    Keys, Sampler, Predictor = SurvivalKeys, SurvivalSampler, SurvivalPredictor
    Scorer, Reporter = SurvivalScorer, SurvivalReporter

    def __init__(self, definition: Json) -> None:
        super().__init__(definition)
        self.competes = bool(definition.get("competing"))
        self.grid = np.array(definition["grid"])
        self.horizons: list[float] = definition["horizons"]
        self.times = np.union1d(self.grid, self.horizons)
        # Models are compared on the grid alone, so asking for other horizons never changes the model.
        self.on_grid = self.times.searchsorted(self.grid)

    @property
    def middle(self) -> str:
        """The middle horizon, as a result spells it."""
        return f"{self.horizons[len(self.horizons) // 2]:.10g}"

    def on_grid_of(self, times: Array) -> "Survival":
        """The same task, with predictions at these times."""
        return type(self)(self.definition | {"grid": times.tolist(), "horizons": []})

    def risk(self, curves: Array) -> Array:
        """The chance of an event, averaged over the grid."""
        return 1 - curves[:, self.on_grid].mean(axis=1)

    @classmethod
    def known(cls, columns: Mapping[str, Cells]) -> Array:
        # "None" is a usual way to say that no event happened.
        return ~columns["time"].blank() & (~columns["event"].blank() | (columns["event"].keys() == "none"))

    @classmethod
    def define(cls, columns: Mapping[str, Cells], keys: SurvivalKeys, study: StudyFacts) -> Self:
        options = keys.model_dump(exclude_none=True)
        definition = event_labels(columns["event"], columns["time"], options) | {"asked": "horizons" in options}
        y = cls(definition | {"grid": [], "horizons": []}).encode(columns).values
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
        return cls(definition | {"grid": grid, "horizons": sorted(set(horizons))})

    def encode(self, columns: Mapping[str, Cells]) -> Outcome:
        time, keys = columns["time"].numbers(), columns["event"].keys()
        columns["time"].refuse(time < 0, "is a negative time")
        event, other, alive = (np.isin(keys, self.definition[kind]) for kind in ("event", "competing", "censored"))
        columns["event"].refuse(~(event | other | alive), "means neither event nor censoring")
        return Outcome(outcome(event, time, other if self.competes else None))

    def selective_gaps(self, columns: Mapping[str, Cells], known: Array) -> str | None:
        return selective_gaps(columns["time"], columns["event"], known, self.definition)

    def leakage_targets(self, y: Outcome) -> list[Array]:
        return [y.values["time"], y.values["event"], *[any_event(y.values)["event"]] * bool(competing(y.values).any())]

    def follow_up(self, y: Outcome) -> Array | None:
        return y.values["time"]

    def censored_at(self, y: Outcome, elapsed: Array) -> Outcome:
        then = y.values.copy()
        for name in set(y.values.dtype.names or ()) - {"time"}:
            then[name] &= y.values["time"] <= elapsed
        then["time"] = np.minimum(y.values["time"], elapsed)
        return replace(y, values=then)
