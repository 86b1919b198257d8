"""Minimum sample sizes for developing a prediction model (Riley et al. 2019, 2020), with p candidate parameters."""

import math
from statistics import NormalDist

import numpy as np

from advisor.plugin import Json, SpecError

from .binary import logistic_fit

SHRINKAGE = 0.9
# What Riley et al. suggest when nothing is known: 15% of the variation that could be explained.
DEFAULT_SHARE = 0.15


def affordable_parameters(n: int, r2: float) -> int:
    """The most parameters that n rows support at a shrinkage S of 0.9: p = n (S − 1) ln(1 − R²/S)."""
    return math.floor(n * _parameters_a_row(SHRINKAGE, r2))


def _parameters_a_row(shrinkage: float, r2: float) -> float:
    return (shrinkage - 1) * math.log(1 - r2 / shrinkage)


def _likelihood_criteria(p: int, n: int, r2: float | None, r2_max: float) -> Json:
    assumed = r2 or DEFAULT_SHARE * r2_max
    if assumed >= min(r2_max, SHRINKAGE):
        raise SpecError("expected.r2", f"a Cox-Snell R² must be below {min(r2_max, SHRINKAGE):.3f} for this outcome")
    criteria = {
        "shrinkage": math.ceil(p / _parameters_a_row(SHRINKAGE, assumed)),
        "optimism": math.ceil(p / _parameters_a_row(assumed / (assumed + 0.05 * r2_max), assumed)),
    }
    return {
        "criteria": criteria,
        "affordable_parameters": affordable_parameters(n, assumed),
        "r2_max": r2_max,
        "assumes": f"a Cox-Snell R² of {assumed:.3f}" + ("" if r2 else " (15% of its maximum)"),
    }


def binary(p: int, n: int, prevalence: float, r2: float | None) -> Json:
    """The rows for a shrinkage of 0.9, an optimism of 0.05 in Nagelkerke's R², and the overall risk within 0.05."""
    f = prevalence
    sizes = _likelihood_criteria(p, n, r2, 1 - math.exp(2 * (f * math.log(f) + (1 - f) * math.log(1 - f))))
    sizes["criteria"]["overall_risk"] = math.ceil((1.96 / 0.05) ** 2 * f * (1 - f))
    needed = max(sizes["criteria"].values())
    return {"n": needed, "events": math.ceil(needed * f), **sizes}


def survival(p: int, n: int, rate: float, follow_up: float, horizon: float, r2: float | None) -> Json:
    """As `binary`, with the risk at `horizon` of an exponential model with this event `rate` and mean `follow_up`."""
    e = rate * follow_up
    sizes = _likelihood_criteria(p, n, r2, 1 - math.exp(2 * (e * math.log(e) - e)))

    def risk(patients: int, z: float) -> float:
        return 1 - math.exp(-(rate + z * math.sqrt(rate / (patients * follow_up))) * horizon)

    # The risk curve is concave, so the lower end of its interval is the further one.
    slack = math.log(1 + 0.05 * math.exp(min(rate * horizon, 50))) / horizon
    sizes["criteria"]["overall_risk"] = math.ceil(rate / follow_up * (1.96 / slack) ** 2)
    needed = max(sizes["criteria"].values())
    interval = [risk(needed, -1.96), risk(needed, 1.96)]
    return {"n": needed, "events": math.ceil(needed * e), "risk_interval": interval, **sizes}


def continuous(p: int, n: int, mean: float | None, sd: float | None, r2: float | None) -> Json:
    """The rows for a shrinkage of 0.9, an optimism of 0.05 in R², and the residual SD and the mean within 10%."""
    from bisect import bisect_left

    assumed = r2 or DEFAULT_SHARE

    def shrinks_little(rows: int, parameters: int) -> bool:
        apparent = (assumed * (rows - parameters - 1) + parameters) / (rows - 1)
        return 1 + (parameters - 2) / (rows * math.log(1 - apparent)) >= SHRINKAGE

    def pins_mean(rows: int) -> bool:
        z, freedom = 1.959964, rows - p - 1
        t = z + (z**3 + z) / (4 * freedom)  # Student's quantile, to 1e-4 at the 233 or more degrees that occur
        return t * math.sqrt((sd or 0) ** 2 * (1 - assumed) / rows) <= 0.1 * abs(mean or 0)

    sizes = range(p + 2, 10**9)
    criteria = {
        "shrinkage": sizes[bisect_left(sizes, True, key=lambda rows: shrinks_little(rows, p))],
        "optimism": math.ceil(1 + p * (1 - assumed) / 0.05 - 1e-9),
        "residual_sd": 234 + p,
    }
    # A margin of 10% of the mean says nothing about an outcome that is centred near zero.
    if mean and sd and abs(mean) > 0.1 * sd:
        sizes = range(234 + p, 10**9)
        criteria["mean"] = sizes[bisect_left(sizes, True, key=pins_mean)]
    return {
        "n": max(criteria.values()),
        "criteria": criteria,
        "affordable_parameters": bisect_left(range(1, n - 1), True, key=lambda count: not shrinks_little(n, count)),
        "assumes": f"an adjusted R² of {assumed:.2f}",
    }


def r2_from_auc(auc: float, prevalence: float) -> float:
    """The Cox-Snell R² of a logistic model on scores that are normal in both classes, by quadrature."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    scores = np.concatenate([nodes, nodes + math.sqrt(2) * NormalDist().inv_cdf(auc)])
    weights = np.concatenate([weights * (1 - prevalence), weights * prevalence]) / weights.sum()
    event, design = np.repeat([0.0, 1.0], len(nodes)), np.array([np.ones(len(scores)), scores])
    logit = logistic_fit(design, event, weights, 0.0) @ design
    null = prevalence * math.log(prevalence) + (1 - prevalence) * math.log(1 - prevalence)
    return 1 - math.exp(2 * (null - weights @ (event * logit - np.logaddexp(0, logit))))


def r2_from_concordance(concordance: float, event_share: float) -> float:
    """The Cox-Snell R² of a survival model with this Harrell's C, by way of Royston's D (Riley et al. 2019)."""
    separation = 5.5 * (concordance - 0.5) + 10.26 * (concordance - 0.5) ** 3
    # O'Quigley's R², which is per event, simplifies to v / (1 + v) for a prognostic index of variance v.
    return 1 - (1 + separation**2 * math.pi / 8) ** -event_share
