"""Right-censored time to an event. Predictions are S(t) on one grid of times, for every family."""

import math
from collections.abc import Callable, Mapping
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
    LinearForm,
    Metric,
    Name,
    OptionalColumns,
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
    floats,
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
    kaplan_meier,
    martingale_residuals,
    observed,
    outcome,
    proportional_curves,
)
from . import binary, censored, charts, riley, signal, updating
from .calibration_curves import calibration_index
from .certificates import hoeffding
from .competing import CAUSES, FORMULA, cumulative_incidence
from .delayed_entry import entries_of, never_observed, refuse_thin_start
from .events import event_labels
from .incomplete import selective_gaps
from .ranked import RankingReporter
from .risks import Risks, ThresholdKey, net_benefits, rule_in_words
from .weighting import WeightKey, weighting_counts, weightless, weights_of, worth
from .wording import calibration_advice, interval, net_benefit_table, rates, risk_departure, table_of

GRID_POINTS, _STEPS = 10, 60
_RISK_OVER_SHARE = 0.55  # a little over half, since some are censored earlier
_RATIO = "observed_over_expected"
_ROUGHNESS = 1.0
"""Holds an updated baseline level at times where the new cohort has no events yet, or no follow-up left."""


def _harrell(task: "Survival", y: Outcome, curves: Array, decision: Json) -> float:
    return censored.concordance(observed(y), task.risk(curves))


def _uno(task: "Survival", y: Outcome, curves: Array, decision: Json) -> float:
    return censored.uno_concordance(observed(y), task.risk(curves), task.grid[-1])


def _integrated_brier(task: "Survival", y: Outcome, curves: Array, decision: Json) -> float:
    """The Brier score's mean over the grid of times, by the trapezoid rule (Graf et al. 1999)."""
    scores = censored.brier(observed(y), curves[:, task.on_grid], task.grid)
    scores, times = scores[~np.isnan(scores)], task.grid[~np.isnan(scores)]
    if len(scores) < 2:
        return float(scores[0]) if len(scores) else math.nan
    return float(np.trapezoid(scores, times) / np.ptp(times))


def _unscorable(y: Array, horizons: list[float]) -> tuple[list[float], str]:
    """The horizons with no event before them or nobody followed past them, and the range that would do."""
    first, last = y["time"][y["event"]].min(initial=math.inf), y["time"].max()
    end = f"{last:g}" if censored.closes(y) else f"just under {rounded(last, math.floor):g}"
    usable = (
        f"usable horizons run from {rounded(first, math.ceil):g} to {end}" if first < last else "no horizon is usable"
    )
    return [each for each in horizons if not (first <= each and censored.is_followed_to(y, each))], usable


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


def _time_watched(y: Outcome) -> Array:
    return y.values["time"] - (0.0 if y.entry is None else y.entry)


def _event_share(counts: Json) -> float:
    return float(counts.get("prevalence") or counts["events"] / counts["rows"])


class SurvivalKeys(WeightKey):
    time: Annotated[Columns, Field(max_length=2)] = None
    event: Column = None
    entry: OptionalColumns = None
    threshold: ThresholdKey = None
    positive: Name | None = None
    events: dict[Name, Annotated[Literal["event", "competing", "censored"], LOWER]] | None = None
    horizons: Annotated[list[Positive], one_or_more(Positive), Field(min_length=1, max_length=20)] | None = None


class SurvivalSampler(Sampler["Survival"]):
    expects = ("events", "prevalence", "follow_up", "horizon", "auc", "r2")
    predicts, unit = "risk", ""

    def counts(self, y: Outcome) -> Json:
        follow_up, horizons = math.fsum(_time_watched(y)) / len(y), self.task.horizons
        counts = {
            "events": int(y.values["event"].sum()),
            "follow_up": follow_up,
            "horizon": horizons[len(horizons) // 2],
        }
        free, weights = censored.status_at(observed(y), np.array([counts["horizon"]]))
        counts["risk"] = round(float(np.mean(weights * ~free)), 3)
        if y.entry is not None:  # Riley's criteria take a constant hazard from the time of entry
            counts["horizon"] -= min(rounded(y.entry.min(), math.floor), 0.99 * counts["horizon"])
        return (
            counts | weighting_counts(y) | ({"competing": int(competing(y.values).sum())} if self.task.competes else {})
        )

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
        coefficient = cox_coefficient(observed(y), (score - centre) / scale, penalty=1.0)
        # The declared direction stands even if this fold disagrees.
        slope = (coefficient if coefficient > 0.01 else 0.01) / scale
        baseline = breslow(observed(y), slope * (score - centre))
        return {"line": np.array([centre, slope]), "times": baseline.times, "hazard": baseline.values}

    def predict(self, estimator: Any, link: Arrays, X: Any) -> Array:
        if link:
            centre, slope = link["line"]
            log_hazard = slope * (floats(estimator.predict(X)) - centre)
            return proportional_curves(Steps(link["times"], link["hazard"]), log_hazard, self.task.times)
        if hasattr(estimator, "predict_survival"):
            curves = floats(estimator.predict_survival(X, self.task.times))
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
        return 1 - incidence(observed(y)).at(self.task.times)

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

    def updates(self, y: Outcome, predictions: Array, X: Array) -> list[Json]:
        """The event by each time is one yes-or-no outcome, weighted for censoring (Scheike et al. 2008)."""
        rows, times = observed(y), self.task.times
        free, weight = censored.status_at(rows, times)
        weight = weight * censored.is_followed_to(rows, times) / len(times)
        revision = updating.Revision(
            updating.LOG_LOG, 1 - predictions, ~free, weight, "the baseline hazard", _ROUGHNESS
        )
        return [each | {"times": times.tolist()} for each in revision.steps(X)]

    def updated(self, predictions: Array, X: Array, update: Json) -> Array:
        level = np.interp(self.task.times, update["times"], update["level"])
        return np.minimum.accumulate(1 - updating.apply(updating.LOG_LOG, 1 - predictions, X, update, level), axis=1)


class SurvivalScorer(Scorer["Survival"]):
    loss_name = "log loss over time"
    averages = ("observed_risk", "predicted_risk", _RATIO)
    metrics: ClassVar[Mapping[str, Metric]] = {
        "harrell_c": Metric("Harrell's C", _harrell, chance=0.5, counted=True),
        "uno_c": Metric("Uno's C", _uno, chance=0.5, counted=True),
        "integrated_brier": Metric("integrated Brier score", _integrated_brier, higher_is_better=False),
    }

    def losses(self, y: Outcome, predictions: Array) -> Array:
        free, weights = censored.status_at(observed(y), self.task.grid)
        curves = predictions[..., self.task.on_grid]
        return (weights * binary.log_loss(np.where(free, curves, 1 - curves))).mean(axis=-1)

    def residuals(self, y: Outcome, predictions: Array) -> Array:
        free, weights = censored.status_at(observed(y), self.task.grid)
        return np.sqrt(weights) * (predictions[..., self.task.on_grid] - free)

    def _calibration_slope(self, y: Outcome, survival: Array, time: float) -> float:
        """The Cox coefficient of ln(−ln S) (van Houwelingen 2000); with competing events, the slope at `time`."""
        if self.task.competes:
            return censored.at_horizon(observed(y), survival, time)["calibration_slope"]
        return cox_coefficient(observed(y), np.log(-np.log(np.clip(survival, 1e-9, 1 - 1e-9))))

    def decide(self, y: Outcome, predictions: Array) -> Json:
        if not (wanted := self.task.definition.get("threshold")):
            return {}
        chosen = {time: own.threshold(wanted) for time, own in self.task.risks(y, predictions).items()}
        return {"thresholds": chosen, "rule": rule_in_words(wanted)}

    def _decided(self, y: Outcome, predictions: Array, decision: Json, of: Callable[[Risks, float], Any]) -> Any:
        """What `of` gives at each horizon's threshold, by place. The middle one's stands under `threshold` too."""
        found: dict[Place, Any] = {}
        for time, risks in self.task.risks(y, predictions).items() if decision else ():
            for name, value in of(risks, decision["thresholds"][time]).items():
                found["horizons", time, name] = value
                found |= {("threshold", name): value} if time == self.task.middle else {}
        return found

    def estimates(self, y: Outcome, predictions: Array) -> dict[Place, Estimate]:
        events = self.task.risks(y, predictions)
        found: dict[Place, Estimate] = {
            ("horizons", time, "ici"): calibration_index(*own) for time, own in events.items()
        }
        return found | {("calibration", "ici"): found["horizons", self.task.middle, "ici"]} | net_benefits(events)

    def statistics(self, y: Outcome, predictions: Array, decision: Json) -> dict[Place, float]:
        middle = len(self.task.grid) // 2
        slope = self._calibration_slope(y, predictions[:, self.task.on_grid[middle]], self.task.grid[middle])
        figures: dict[Place, float] = {("calibration", "slope"): slope}
        for horizon in self.task.horizons:
            scores = censored.at_horizon(observed(y), predictions[:, self.task.times.searchsorted(horizon)], horizon)
            figures |= {("horizons", f"{horizon:.10g}", name): value for name, value in scores.items()}
        figures |= self._decided(y, predictions, decision, Risks.at)
        return figures | {("calibration", _RATIO): figures["horizons", self.task.middle, _RATIO]}

    def proportions(self, y: Outcome, predictions: Array, decision: Json) -> dict[Place, Proportion]:
        found: dict[Place, Proportion] = self._decided(y, predictions, decision, Risks.trials)
        for time, own in self.task.risks(y, predictions).items():
            found["horizons", time, "observed_risk"] = Proportion(worth(y))
            expected = censored.expected_risk(observed(y), own.predicted, own.weight)
            found["horizons", time, _RATIO] = Proportion(worth(y), expected)
        return found | {("calibration", _RATIO): found["horizons", self.task.middle, _RATIO]}

    def drift_scores(self, y: Outcome) -> Array:
        """Martingale residuals, as in the log-rank test, which shorter follow-up does not shift."""
        return martingale_residuals(observed(y))[:, None]

    def unscorable(self, y: Outcome) -> list[str]:
        refused, usable = _unscorable(y.values, self.task.horizons)
        problem = f"Horizon {listing(f'{time:g}' for time in refused)} cannot be scored in this cohort; {usable}."
        notes = [problem] if refused else []
        if not censored.is_followed_to(y.values, self.task.grid[-1]):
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
        called = {f"high_risk_{time}": 1 - at[time] >= cut for time, cut in decision.get("thresholds", {}).items()}
        return {"risk": task.risk(predictions), **curves, **risks, **called}

    def describe(self, decision: Json) -> Json:
        described: Json = {"time_range": [rounded(self.task.grid[0]), rounded(self.task.grid[-1])]}
        if not (cuts := decision.get("thresholds")):
            return described
        return described | {
            "threshold": {"value": cuts[self.task.middle], "rule": decision["rule"], "by_horizon": cuts}
        }

    def advice(self, estimates: Mapping[Place, Estimate], decision: Json) -> list[str]:
        times, lines = [f"{horizon:.10g}" for horizon in self.task.horizons], []
        for time in times:
            names = "auc", "brier", "predicted_risk", "observed_risk"
            auc, brier, predicted, seen = (estimates["horizons", time, name] for name in names)
            if None not in (auc.value, brier.value):
                risks = f"risk predicted {predicted.value:.0%}, observed {seen.value:.0%}"
                lines.append(f"By time {time}: AUC {interval(auc)}, Brier {brier.value:.3f}; {risks}.")
        ratios = {time: own for time in times if (own := estimates["horizons", time, _RATIO]).value is not None}
        faults = {time: risk_departure(own, f" by time {time}") for time, own in ratios.items()}
        shown = sorted(ratios, key=lambda time: (not faults[time], time != self.task.middle))[:1]
        level = "".join(f"{interval(ratios[time])} by time {time}" for time in shown) or "not estimable"
        judged = [ratios[time] for time in shown] or [estimates["calibration", _RATIO]]
        found, slope = [faults[time] for time in shown], estimates["calibration", "slope"]
        note = ["Risks are cumulative incidences, which allow for the competing events."] * self.task.competes
        if cuts := decision.get("thresholds"):
            cut = f"{cuts[self.task.middle]:.3g} by time {self.task.middle} ({decision['rule']})"
            benefit = interval(estimates["threshold", "net_benefit"], 3)
            lines = [*lines[:3], f"From a risk of {cut}: {rates(estimates, 'threshold')}, net benefit {benefit}."]
        return [
            *note,
            *lines[: 3 + bool(cuts)],
            calibration_advice(f"observed over expected {level}", judged, found, slope),
        ]

    def charts(self, y: Outcome, predictions: Array) -> list[Json]:
        curves, risk = predictions[:, self.task.on_grid], self.task.risk(predictions)
        events = {f"by time {time}": own for time, own in self.task.risks(y, predictions).items() if own.observed > 0}
        # The horizons that a spec names each get figures of their own.
        groups = (
            {f" {name}": {name: own} for name, own in events.items()} if self.task.definition["asked"] else {"": events}
        )
        return [
            *(charts.calibration(own, f"Calibration{when}") for when, own in groups.items()),
            *(charts.decision_curve(own, f"Decision curve{when}") for when, own in groups.items()),
            charts.risk_groups(observed(y), risk, curves, self.task.grid, y.patient),
            charts.brier(observed(y), curves, self.task.grid),
        ]

    def tables(self, estimates: Mapping[Place, Estimate], decision: Json) -> list[Json]:
        times, cuts = [f"{horizon:.10g}" for horizon in self.task.horizons], decision.get("thresholds", {})
        found = table_of("At each horizon (95% interval)", estimates, {f"by time {t}": ("horizons", t) for t in times})
        found["rows"] += [["threshold of risk", *(f"{cut:.3g}" for cut in cuts.values())]] * bool(cuts)
        return [found, net_benefit_table(estimates, "by time {}")]

    def observed(self, y: Outcome) -> list[tuple[str, str]]:
        rows, watched = observed(y), _time_watched(y)
        ended, other = any_event(y.values)["event"], competing(y.values)
        kinds = {
            "events": y.values["event"],
            **({"competing events": other} if other.any() else {}),
            "censored": ~ended,
        }
        followed = kaplan_meier(outcome(~ended, watched))
        halved = followed.times[followed.values[1:] <= 0.5][:1, None]
        median = f"{shared_values(halved, watched[:, None], y.patient)[0, 0]:.3g}" if halved.size else "not reached"
        return [
            *((name, f"{own.sum():,} ({own.mean():.1%})") for name, own in kinds.items()),
            ("median follow-up, by reverse Kaplan-Meier", median),
            (
                "total follow-up",
                f"{float(f'{watched.sum():.4g}'):,g}" if watched.sum() < 1e5 else f"{watched.sum():,.0f}",
            ),
            *(
                (f"risk by time {time:.10g}", f"{incidence(rows).at(time):.1%}")
                for time in self.task.horizons
                if censored.is_followed_to(rows, time)
            ),
        ]

    def headline(self) -> str:
        return f"{'risk' if self.task.competes or self.task.definition['asked'] else 'survival'}_{self.task.middle}"

    def shown(self) -> dict[str, str]:
        kind = self.headline().partition("_")[0]
        label = "Risk by time" if kind == "risk" else "Chance of no event by time"
        return {f"{kind}_{horizon:.10g}": f"{label} {horizon:.10g}" for horizon in self.task.horizons}

    def linear_form(self) -> LinearForm:
        plain = (
            "S(t) = S₀(t) ^ exp(score) is the chance of being event-free at time t, and the risk by then is 1 − S(t)"
        )
        scores, name = [self.task.definition.get("score", "log hazard ratio")], "Cox regression"
        if self.task.competes:
            return LinearForm(scores, FORMULA, 1, f"cause-specific {name}", "hazard ratio")
        return LinearForm(scores, plain, 1, name, "hazard ratio")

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

    def risks(self, y: Outcome, curves: Array) -> dict[str, Risks]:
        """The event by each horizon. Past the end of follow-up no row has weight."""
        rows, horizons = observed(y), np.array(self.horizons)
        free, weight = censored.status_at(rows, horizons)
        weight, risk = (
            weight * censored.is_followed_to(rows, horizons),
            1 - curves[:, self.times.searchsorted(horizons)],
        )
        return {
            f"{time:.10g}": Risks(~free[:, at], risk[:, at], weight[:, at], y.patient)
            for at, time in enumerate(horizons)
        }

    @classmethod
    def unusable(cls, columns: Mapping[str, Cells]) -> dict[str, Array]:
        return weightless(columns) | never_observed(columns)

    @classmethod
    def known(cls, columns: Mapping[str, Cells]) -> Array:
        # "None" is a usual way to say that no event happened.
        return ~columns["time"].blank() & (~columns["event"].blank() | (columns["event"].keys() == "none"))

    @classmethod
    def define(cls, columns: Mapping[str, Cells], keys: SurvivalKeys, study: StudyFacts) -> Self:
        options = keys.model_dump(exclude_none=True)
        definition = event_labels(columns["event"], columns["time"], options) | {"asked": "horizons" in options}
        definition |= {"threshold": options["threshold"]} if "threshold" in options else {}
        definition |= {"dated": True} if keys.entry and len(keys.time or ()) == 2 else {}
        y = observed(cls(definition | {"grid": [], "horizons": []}).encode(columns))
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
        values = outcome(event, time, competing=other if self.competes else None)
        y = Outcome(values, weight=weights_of(columns), entry=entries_of(columns))
        if y.entry is not None:
            refuse_thin_start(observed(y), columns["entry"].name)
        return y

    def selective_gaps(self, columns: Mapping[str, Cells], known: Array) -> str | None:
        return selective_gaps(columns["time"], columns["event"], known, self.definition)

    def leakage_targets(self, y: Outcome) -> list[Array]:
        return [y.values["time"], y.values["event"], *[any_event(y.values)["event"]] * bool(competing(y.values).any())]

    def follow_up(self, y: Outcome) -> Array | None:
        return y.values["time"]

    def censored_at(self, y: Outcome, elapsed: Array) -> Outcome:
        """With delayed entry `elapsed` counts from entry, unless the time's own origin is a date."""
        then = y.values.copy()
        elapsed = elapsed if y.entry is None or self.definition.get("dated") else y.entry + elapsed
        for name in set(y.values.dtype.names or ()) - {"time"}:
            then[name] &= y.values["time"] <= elapsed
        then["time"] = np.minimum(y.values["time"], elapsed)
        return replace(y, values=then, entry=None if y.entry is None else np.minimum(y.entry, then["time"]))
