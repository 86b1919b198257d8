"""Scores for right-censored outcomes, as `curves.observed` lays them out. Each is NaN where it does not exist."""

import math

import numpy as np

from advisor.plugin import Array

from ..common.curves import censoring, competing, entries, still_to_enter, weights
from . import binary

_FEWEST_AT_CLOSE = 3


def concordance(y: Array, risk: Array, emphasis: Array | float = 1.0) -> float:
    """Harrell's C: of the pairs whose order of events is known, the share in which the earlier has the higher risk.

    Equal risks count half. An event is earlier than a censoring at the same time; two events at one time are not
    compared, nor is anyone who had yet to enter. `emphasis` applies to a pair through its event. After a competing
    event at s the event never comes, and that patient pairs with an event at t ≥ s with the weight G(t)/G(s), the
    chance that they would still have been followed (Wolbers et al. 2014).
    """
    from .pairs import mass_beaten  # a plan scores nothing, and is spared loading numba

    order, weight = np.lexsort((~y["event"], y["time"])), weights(y)
    time, events = y["time"][order], np.flatnonzero(y["event"][order])
    first_later = events[time[events].searchsorted(time[events], "right") - 1] + 1
    own, counted = risk[order][events], (weight * emphasis)[order][events]
    beaten, pairs = mass_beaten(own, first_later, risk[order], weight[order]), _tails(weight[order])[first_later]
    if (entry := entries(y)) is not None:
        late = np.argsort(entry, kind="stable")
        beaten -= mass_beaten(own, entry[late].searchsorted(time[events]), risk[late], weight[late])
        pairs -= still_to_enter(y, weight, time[events])
    if (others := order[competing(y)[order]][::-1]).size:
        followed = censoring(y).before
        mass = weight[others] / followed(y["time"][others])
        first_earlier, still = (-y["time"][others]).searchsorted(-time[events], "right"), followed(time[events])
        still[np.isinf(still)] = 0
        beaten += still * mass_beaten(own[::-1], first_earlier[::-1], risk[others], mass)[::-1]
        pairs += still * _tails(mass)[first_earlier]
    return float(counted @ beaten / (counted @ pairs)) if counted @ pairs > 1e-9 else math.nan


def _tails(mass: Array) -> Array:
    return np.append(mass[::-1].cumsum()[::-1], 0)


def uno_concordance(y: Array, risk: Array, until: float) -> float:
    """Uno's C (Uno et al. 2011): Harrell's over events up to `until`, each pair weighted by 1/G(T⁻)² of its event."""
    return concordance(y, risk, (y["time"] <= until) / censoring(y).before(y["time"]) ** 2)


def closes(y: Array) -> bool:
    """Whether several are censored at the very last time, as at the close of a study."""
    return bool(np.sum((y["time"] == y["time"].max()) & ~y["event"] & ~competing(y)) >= _FEWEST_AT_CLOSE)


def is_followed_to(y: Array, times: Array | float) -> Array:
    """Whether anyone is known to be event-free at each time."""
    return np.less(times, y["time"].max()) | (np.equal(times, y["time"].max()) & closes(y))


def status_at(y: Array, times: Array) -> tuple[Array, Array]:
    """For each row and time: whether it is still event-free, and its own weight times Graf's.

    That is 0 once the row is censored, and before it enters.
    """
    uncensored, ended = censoring(y), y["event"] | competing(y)
    followed, staying = y["time"][:, None] > times, uncensored.at(times)
    if (closing := times == y["time"].max()).any():
        followed |= closing & ((y["time"] == y["time"].max()) & ~ended)[:, None]
        staying = np.where(closing, uncensored.before(times), staying)
    graf = np.where(followed, 1 / staying, (ended / uncensored.before(y["time"]))[:, None])
    if (entry := entries(y)) is not None:
        graf *= entry[:, None] <= times
    return followed | competing(y)[:, None], graf * weights(y)[:, None]


def brier(y: Array, survival: Array, times: Array) -> Array:
    """The Brier score at each of `times`: the mean of w · (S(t) − 1[event-free at t])² (Graf et al. 1999).

    `survival` is (rows, times), and w is from `status_at`. It is NaN past the end of follow-up.
    """
    free, weight = status_at(y, times)
    return np.where(is_followed_to(y, times), np.mean(weight * (survival - free) ** 2, axis=0), np.nan)


def expected_risk(y: Array, risk: Array, weight: Array) -> float:
    """The mean predicted risk, given the `weight` from `status_at`. Late entrants are survivors, so they need it."""
    own = weights(y) if entries(y) is None else weight
    return float(own @ risk / own.sum()) if own.any() else math.nan


def at_horizon(y: Array, survival: Array, time: float) -> dict[str, float]:
    """The AUC, Brier score and calibration of the risk 1 − `survival` of an event by `time`.

    Each is its uncensored formula on the rows whose status is known, weighted by `status_at` (Blanche et al. 2013).
    """
    free, weight = (column[:, 0] for column in status_at(y, np.array([time])))
    known, risk, is_followed = weight > 0, 1 - survival, is_followed_to(y, time)
    scorable = is_followed and (known & ~free).any()
    scores = {
        "auc": binary.auc(~free[known], risk[known], weight[known]),
        "brier": np.mean(weight * (survival - free) ** 2),
        "calibration_slope": binary.calibration(~free[known], risk[known], weight[known])[0] if scorable else 0.0,
        "observed_risk": np.mean(weight * ~free),  # equals 1 - Kaplan-Meier, or Aalen-Johansen
        "predicted_risk": expected_risk(y, risk, weight),
    }
    scores["observed_over_expected"] = scores["observed_risk"] / max(scores["predicted_risk"], 1e-12)
    # With no event by then there is nothing to rank, but a risk that was predicted has still not come true.
    always = ("observed_risk", "predicted_risk", "observed_over_expected") if is_followed else ()
    return {name: float(value) if scorable or name in always else math.nan for name, value in scores.items()}
