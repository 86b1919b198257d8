"""Survival curves and hazards from right-censored times, which may have weights and delayed entry.

At a tie, events come before censorings, and both before entries.
"""

import math
from dataclasses import dataclass

import numpy as np

from advisor.plugin import Array, Outcome


def outcome(event: Array, time: Array, **further: Array | None) -> Array:
    """Event and time as one array, in scikit-survival's layout.

    `further` fields, which estimators never see, are `competing`, `weight` and `entry`.
    """
    given = {name: own for name, own in further.items() if own is not None}
    y = np.empty(len(time), [("event", bool), ("time", float), *((name, own.dtype) for name, own in given.items())])
    for name, own in {"event": event, "time": time, **given}.items():
        y[name] = own
    return y


def observed(y: Outcome) -> Array:
    """A survival outcome as one array, with its weights and times of entry, as this module's functions take it."""
    if y.weight is None and y.entry is None:
        return y.values
    fields = {name: y.values[name] for name in y.values.dtype.names or ()}
    return outcome(**fields, weight=None if y.weight is None else y.relative_weight, entry=y.entry)


def _field(y: Array, name: str) -> Array | None:
    return y[name] if name in (y.dtype.names or ()) else None


def weights(y: Array) -> Array:
    return np.ones(len(y)) if (own := _field(y, "weight")) is None else own


def entries(y: Array) -> Array | None:
    return _field(y, "entry")


def competing(y: Array) -> Array:
    """Which rows ended in another event, after which this one cannot happen."""
    return np.zeros(len(y), bool) if (own := _field(y, "competing")) is None else own


def any_event(y: Array) -> Array:
    if (other := _field(y, "competing")) is None:
        return y
    return outcome(y["event"] | other, y["time"], weight=_field(y, "weight"), entry=entries(y))


@dataclass(frozen=True)
class Steps:
    """A right-continuous step function; `values[0]` holds before the first time."""

    times: Array
    values: Array

    def at(self, times: Array | float) -> Array:
        return self.values[self.times.searchsorted(times, "right")]

    def before(self, times: Array) -> Array:
        return self.values[self.times.searchsorted(times, "left")]


def still_to_enter(y: Array, mass: Array, times: Array) -> Array:
    """For each time, the sum of `mass` over the rows that are not at risk until after it. Rows are on its last axis."""
    if (entry := entries(y)) is None:
        return np.zeros(1)
    order = np.argsort(-entry, kind="stable")
    sums = np.insert(mass[..., order].cumsum(axis=-1), 0, 0.0, axis=-1)
    return sums[..., (-entry[order]).searchsorted(-times, "right")]


def _tally(y: Array, risk: Array | float = 1.0) -> tuple[Array, Array, Array]:
    """The distinct times, with the events at each and the total risk of those who are followed then."""
    (times, position), mass = np.unique(y["time"], return_inverse=True), weights(y) * risk
    own = np.bincount(position, mass)
    at_risk = np.maximum(own[::-1].cumsum()[::-1] - still_to_enter(y, mass, times), own)
    return times, np.bincount(position, weights(y) * y["event"]), at_risk


def kaplan_meier(y: Array) -> Steps:
    """S(t) = Π (1 − events / at risk) over the times up to t (Kaplan and Meier 1958)."""
    times, events, at_risk = _tally(y)
    return Steps(times, np.append(1.0, np.cumprod(1 - events / at_risk)))


def incidence(y: Array) -> Steps:
    """F(t) = Σ S(s⁻) · events / at risk, with S free of any event (Aalen and Johansen 1978)."""
    times, events, at_risk = _tally(y)
    return Steps(times, np.append(0.0, np.cumsum(kaplan_meier(any_event(y)).values[:-1] * events / at_risk)))


def censoring(y: Array) -> Steps:
    """G(t), the chance that someone who is event-free just after t is under observation then.

    It is the share of rows at risk over Kaplan and Meier's S(t), which allows for delayed entry too (Geskus 2011).
    """
    free, total, entry = kaplan_meier(any_event(y)), weights(y).sum(), entries(y)
    times = free.times if entry is None else np.union1d(free.times, entry)
    leaving = np.bincount(times.searchsorted(y["time"]), weights(y), len(times))
    staying = np.append(leaving[::-1].cumsum()[::-1], 0) - still_to_enter(y, weights(y), np.append(times, np.inf))
    alive = np.append(1.0, free.at(times))
    # Once nobody is left there is nobody to stand for, and the weight 1/G is 0.
    return Steps(times, np.where((alive > 0) & (staying > 1e-9), staying / total / np.maximum(alive, 1e-300), np.inf))


def breslow(y: Array, log_hazard: Array | None = None) -> Steps:
    """H₀(t) = Σ events / Σ exp(`log_hazard`) of those at risk (Breslow 1972); Nelson-Aalen's without `log_hazard`."""
    times, events, at_risk = _tally(y, 1.0 if log_hazard is None else relative_hazard(log_hazard))
    return Steps(times[events > 0], np.append(0.0, np.cumsum(events / at_risk)[events > 0]))


def martingale_residuals(y: Array) -> Array:
    """Each row's events, less those that the pooled hazard expects while it is followed."""
    hazard, entry = breslow(y), entries(y)
    return y["event"] - hazard.at(y["time"]) + (0.0 if entry is None else hazard.at(entry))


def relative_hazard(log_hazard: Array) -> Array:
    return np.exp(np.minimum(np.maximum(log_hazard, -30), 30))


def proportional_curves(baseline: Steps, log_hazard: Array, times: Array) -> Array:
    return np.exp(relative_hazard(log_hazard)[:, None] * -baseline.at(times))


def cox_coefficient(y: Array, score: Array, penalty: float = 0.0) -> float:
    """The Cox coefficient of one covariate, by Newton's method. NaN if there is no finite one."""
    order = np.argsort(-y["time"], kind="stable")
    y, score = y[order], score[order] - score.mean()
    event, weight = y["event"], weights(y)
    times, counted = y["time"][event], weight[event]
    last_at_risk = (-y["time"]).searchsorted(-times, "right") - 1
    powers, coefficient = np.array([weight, weight * score, weight * score**2]), 0.0
    for _ in range(30):
        mass = powers * relative_hazard(coefficient * score)
        total, first, second = mass.cumsum(axis=1)[:, last_at_risk] - still_to_enter(y, mass, times)
        if (
            total.min(initial=1) <= 0
            or not (information := counted @ (second / total - (first / total) ** 2) + penalty) > 1e-12
        ):
            break
        step = (counted @ (score[event] - first / total) - penalty * coefficient) / information
        coefficient += min(max(step, -2.0), 2.0)
        if abs(step) < 1e-4:
            return float(coefficient)
    return math.nan
