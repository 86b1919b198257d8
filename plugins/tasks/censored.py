"""Scores for right-censored outcomes. Each is NaN where it does not exist."""

import math

import numpy as np

from advisor.plugin import Array

from ..common.curves import censoring, competing
from . import binary


def concordance(y: Array, risk: Array, weights: Array | None = None) -> float:
    """Harrell's C: of the pairs whose order of events is known, the share in which the earlier has the higher risk.

    Equal risks count half. An event is earlier than a censoring at the same time; two events at one time are not
    compared. `weights` apply to a pair through its event. After a competing event at s the event never comes, and
    that patient pairs with an event at t ≥ s with the weight G(t)/G(s), the chance that they would still have been
    followed (Wolbers et al. 2014).
    """
    from .pairs import mass_beaten  # a plan scores nothing, and is spared loading numba

    weight = np.ones(len(y)) if weights is None else weights
    order = np.lexsort((~y["event"], y["time"]))
    time, events = y["time"][order], np.flatnonzero(y["event"][order])
    first_later = events[time[events].searchsorted(time[events], "right") - 1] + 1
    own, weight = risk[order][events], weight[order][events]
    beaten, pairs = mass_beaten(own, first_later, risk[order], np.ones(len(y))), 1.0 * (len(y) - first_later)
    if (others := order[competing(y)[order]][::-1]).size:
        followed = censoring(y).before
        mass, first_earlier = 1 / followed(y["time"][others]), (-y["time"][others]).searchsorted(-time[events], "right")
        beaten += followed(time[events]) * mass_beaten(own[::-1], first_earlier[::-1], risk[others], mass)[::-1]
        pairs += followed(time[events]) * np.append(mass[::-1].cumsum()[::-1], 0)[first_earlier]
    return float(weight @ beaten / (weight @ pairs)) if weight @ pairs > 0 else math.nan


def uno_concordance(y: Array, risk: Array, until: float) -> float:
    """Uno's C (Uno et al. 2011): Harrell's over events up to `until`, each pair weighted by 1/G(T⁻)² of its event."""
    return concordance(y, risk, (y["time"] <= until) / censoring(y).before(y["time"]) ** 2)


def status_at(y: Array, times: Array) -> tuple[Array, Array]:
    """For each row and time: whether it is still event-free, and Graf's weight, which is 0 once it is censored."""
    uncensored = censoring(y)
    followed, staying = y["time"][:, None] > times, uncensored.at(times)
    had_event = ((y["event"] | competing(y)) / uncensored.before(y["time"]))[:, None]
    weights = np.where(followed, 1 / np.where(staying > 0, staying, np.inf), had_event)
    return followed | competing(y)[:, None], weights


def brier(y: Array, survival: Array, times: Array) -> Array:
    """The Brier score at each of `times`: the mean of w · (S(t) − 1[event-free at t])² (Graf et al. 1999).

    `survival` is (rows, times), and w is from `status_at`. It is NaN past the end of follow-up.
    """
    free, weights = status_at(y, times)
    return np.where(times < y["time"].max(), np.mean(weights * (survival - free) ** 2, axis=0), np.nan)


def at_horizon(y: Array, survival: Array, time: float) -> dict[str, float]:
    """The AUC, Brier score and calibration of the risk 1 − `survival` of an event by `time`.

    Each is its uncensored formula on the rows whose status is known, weighted by `status_at` (Blanche et al. 2013).
    """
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
    scores["observed_over_expected"] = scores["observed_risk"] / max(scores["predicted_risk"], 1e-12)
    # With no event by then there is nothing to rank, but a risk that was predicted has still not come true.
    always = ("observed_risk", "predicted_risk", "observed_over_expected") if time < y["time"].max() else ()
    return {name: float(value) if scorable or name in always else math.nan for name, value in scores.items()}
