"""Scores for right-censored outcomes. Each is NaN where it does not exist."""

import math

import numpy as np

from advisor.plugin import Array

from ..curves import censoring, competing
from . import binary

_BLOCK = 256


def concordance(y: Array, risk: Array, weights: Array | None = None) -> float:
    """Harrell's C: of the pairs whose order of events is known, the share in which the earlier has the higher risk.

    Equal risks count half. An event is earlier than a censoring at the same time; two events at one time are not
    compared. `weights` apply to a pair through its earlier member. After a competing event the event never comes
    (Wolbers et al. 2009).
    """
    time = np.where(competing(y), np.inf, y["time"])
    order = np.lexsort((~y["event"], time))
    time, risk = time[order], risk[order]
    events = np.flatnonzero(y["event"][order])
    first_later = events[time[events].searchsorted(time[events], "right") - 1] + 1
    twice_beaten = np.empty(len(events))
    # Each block compares with its near successors pair by pair, and with the far ones by bisection.
    for start in range(0, len(events), _BLOCK):
        block = slice(start, start + _BLOCK)
        own, begins = risk[events[block]], first_later[block]
        near, far = np.arange(begins[0], begins[-1]), np.sort(risk[begins[-1] :])
        later = near >= begins[:, None]
        twice_beaten[block] = (
            (later & (own[:, None] > risk[near])).sum(axis=1)
            + (later & (own[:, None] >= risk[near])).sum(axis=1)
            + far.searchsorted(own, "left")
            + far.searchsorted(own, "right")
        )
    weight = np.ones(len(events)) if weights is None else weights[order][events]
    pairs = weight @ (len(time) - first_later)
    return float(weight @ twice_beaten / (2 * pairs)) if pairs > 0 else math.nan


def uno_concordance(y: Array, risk: Array, until: float) -> float:
    """Uno's C over events up to `until`, each weighted by 1/G², with G taken just before the event."""
    return concordance(y, risk, (y["time"] <= until) / censoring(y).before(y["time"]) ** 2)


def status_at(y: Array, times: Array) -> tuple[Array, Array]:
    """For each row and time: whether it is still event-free, and Graf's weight, which is 0 once it is censored."""
    uncensored = censoring(y)
    followed, staying = y["time"][:, None] > times, uncensored.at(times)
    had_event = ((y["event"] | competing(y)) / uncensored.before(y["time"]))[:, None]
    weights = np.where(followed, 1 / np.where(staying > 0, staying, np.inf), had_event)
    return followed | competing(y)[:, None], weights


def brier(y: Array, survival: Array, times: Array) -> Array:
    """The inverse-probability-of-censoring Brier score at each time, NaN past the end of follow-up."""
    free, weights = status_at(y, times)
    return np.where(times < y["time"].max(), np.mean(weights * (survival - free) ** 2, axis=0), np.nan)


def at_horizon(y: Array, survival: Array, time: float) -> dict[str, float]:
    """Discrimination, accuracy and calibration of the predicted risk of an event by `time`."""
    free, weights = (column[:, 0] for column in status_at(y, np.array([time])))
    known, risk = weights > 0, 1 - survival
    scorable = time < y["time"].max() and (known & ~free).any()
    scores = {
        "auc": binary.auc(~free[known], risk[known], weights[known]),
        "brier": np.mean(weights * (survival - free) ** 2),
        "calibration_slope": binary.calibration(~free[known], risk[known], weights[known])[0] if scorable else 0.0,
        "observed_risk": np.mean(weights * ~free),  # equals 1 - Kaplan-Meier, or Aalen-Johansen
        "predicted_risk": risk.mean(),
    }
    return {name: float(value) if scorable else math.nan for name, value in scores.items()}
