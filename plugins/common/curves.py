"""Survival curves and hazards from right-censored times. At a tie, events come before censorings."""

import math
from dataclasses import dataclass

import numpy as np

from advisor.plugin import Array

OUTCOME = np.dtype([("event", bool), ("time", float)])


def outcome(event: Array, time: Array, competing: Array | None = None) -> Array:
    """Event and time as one array, in scikit-survival's layout. Estimators never see the third field."""
    y = np.empty(len(time), OUTCOME if competing is None else [*OUTCOME.descr, ("competing", bool)])
    y["event"], y["time"] = event, time
    if competing is not None:
        y["competing"] = competing
    return y


def competing(y: Array) -> Array:
    """Which rows ended in another event, after which this one cannot happen."""
    return y["competing"] if "competing" in (y.dtype.names or ()) else np.zeros(len(y), bool)


def any_event(y: Array) -> Array:
    return outcome(y["event"] | y["competing"], y["time"]) if "competing" in (y.dtype.names or ()) else y


@dataclass(frozen=True)
class Steps:
    """A right-continuous step function; `values[0]` holds before the first time."""

    times: Array
    values: Array

    def at(self, times: Array | float) -> Array:
        return self.values[self.times.searchsorted(times, "right")]

    def before(self, times: Array) -> Array:
        return self.values[self.times.searchsorted(times, "left")]


def _tally(y: Array, risk: Array | None = None) -> tuple[Array, Array, Array]:
    """The distinct times, with the events at each and the total risk of those still followed."""
    times, position = np.unique(y["time"], return_inverse=True)
    return times, np.bincount(position, y["event"]), np.bincount(position, risk)[::-1].cumsum()[::-1]


def kaplan_meier(y: Array) -> Steps:
    """S(t) = Π (1 − events / at risk) over the times up to t (Kaplan and Meier 1958)."""
    times, events, at_risk = _tally(y)
    return Steps(times, np.append(1.0, np.cumprod(1 - events / at_risk)))


def incidence(y: Array) -> Steps:
    """F(t) = Σ S(s⁻) · events / at risk, with S free of any event (Aalen and Johansen 1978)."""
    times, events, at_risk = _tally(y)
    return Steps(times, np.append(0.0, np.cumsum(kaplan_meier(any_event(y)).values[:-1] * events / at_risk)))


def censoring(y: Array) -> Steps:
    """G(t), the chance of not being censored by t."""
    times, events, at_risk = _tally(any_event(y))
    staying = np.append(at_risk[1:], 0)
    return Steps(
        times, np.append(1.0, np.cumprod(np.where(at_risk > events, staying / np.maximum(at_risk - events, 1), 1)))
    )


def breslow(y: Array, log_hazard: Array | None = None) -> Steps:
    """H₀(t) = Σ events / Σ exp(`log_hazard`) of those at risk (Breslow 1972); Nelson-Aalen's without `log_hazard`."""
    times, events, at_risk = _tally(y, None if log_hazard is None else relative_hazard(log_hazard))
    return Steps(times[events > 0], np.append(0.0, np.cumsum(events / at_risk)[events > 0]))


def relative_hazard(log_hazard: Array) -> Array:
    return np.exp(np.minimum(np.maximum(log_hazard, -30), 30))


def proportional_curves(baseline: Steps, log_hazard: Array, times: Array) -> Array:
    return np.exp(relative_hazard(log_hazard)[:, None] * -baseline.at(times))


def cox_coefficient(y: Array, score: Array, penalty: float = 0.0) -> float:
    """The Cox coefficient of one covariate, by Newton's method. NaN if there is no finite one."""
    order = np.argsort(-y["time"], kind="stable")
    backwards, event, score = -y["time"][order], y["event"][order], score[order] - score.mean()
    last_at_risk = backwards.searchsorted(backwards[event], "right") - 1
    powers, coefficient = np.array([np.ones(len(score)), score, score**2]), 0.0
    for _ in range(30):
        total, first, second = (powers * relative_hazard(coefficient * score)).cumsum(axis=1)[:, last_at_risk]
        information = np.sum(second / total - (first / total) ** 2) + penalty
        if not information > 1e-12:
            break
        step = (np.sum(score[event] - first / total) - penalty * coefficient) / information
        coefficient += min(max(step, -2.0), 2.0)
        if abs(step) < 1e-4:
            return float(coefficient)
    return math.nan
