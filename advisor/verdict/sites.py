"""How far sites differ: a random-effects meta-analysis of each site's held-out figures (Riley et al. 2016)."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from advisor.plugin import Array, Estimate, Metric
from advisor.results.run import SiteSpread, Subgroup
from advisor.verdict.estimates import Z_95

FEWEST_SITES = 3


class Scale(NamedTuple):
    """On which a measure is taken to be normal between sites, and the way back."""

    there: Callable[[Any], Any]
    back: Callable[[Any], Any]


_PLAIN = Scale(np.asarray, np.asarray)
_LOG = Scale(lambda x: np.log(np.maximum(x, 1e-9)), np.exp)
_LOGIT = Scale(lambda x: 2 * np.arctanh(2 * np.clip(x, 0.005, 0.995) - 1), lambda x: 0.5 + 0.5 * np.tanh(x / 2))
_BELOW_ONE = Scale(lambda x: -_LOG.there(1 - np.asarray(x)), lambda x: 1 - np.exp(-x))


def between_variance(values: Array, variances: Array) -> float:
    """Paule and Mandel's (1982) τ²: that at which Cochran's Q equals its degrees of freedom."""
    from scipy.optimize import brentq

    def excess(tau2: float) -> float:
        weights = 1 / (variances + tau2)
        return float(weights @ (values - np.average(values, weights=weights)) ** 2 - (len(values) - 1))

    return float(brentq(excess, 0, 2 * values.var(ddof=1))) if excess(0) > 0 else 0.0


def _spread(measure: str, estimates: Sequence[Estimate], scale: Scale) -> list[SiteSpread]:
    from scipy.special import stdtrit

    ends = scale.there(np.array([[each.value, each.low, each.high] for each in estimates], float).reshape(-1, 3))
    # A ratio of 0, at a site with no events, has no logarithm to speak of.
    values, low, high = ends[(ends[:, 2] > ends[:, 1]) & (ends[:, 0] > -20)].T
    if (sites := len(values)) < FEWEST_SITES:
        return []
    variances = (((high - values) if scale is _LOG else (high - low) / 2) / Z_95) ** 2 + 1e-12
    tau2 = between_variance(values, variances)
    weights = 1 / (variances + tau2)
    mean, variance = np.average(values, weights=weights), 1 / weights.sum()

    def around(half: float) -> Estimate:
        return Estimate(value=scale.back(mean), low=scale.back(mean - half), high=scale.back(mean + half))

    return [
        SiteSpread(
            measure=measure,
            sites=sites,
            mean=around(stdtrit(sites - 1, 0.975) * variance**0.5),
            sd=(scale.back(mean + tau2**0.5) - scale.back(mean - tau2**0.5)) / 2,
            i2=tau2 / (tau2 + sites / (1 / variances).sum()),
            new_site=around(stdtrit(sites - 2, 0.975) * (tau2 + variance) ** 0.5),  # Higgins et al. (2009)
        )
    ]


def site_spread(sites: Sequence[Subgroup], metric: Metric) -> list[SiteSpread]:
    """For the metric and for calibration, wherever three sites have them."""
    scale = (
        _LOGIT if metric.counted else _LOG if metric.bounds[0] == 0 else _BELOW_ONE if metric.bounds[1] == 1 else _PLAIN
    )
    found = _spread(metric.label, [each.estimate for each in sites], scale)
    for name, label, scale in (
        ("observed_over_expected", "observed over expected", _LOG),
        ("slope", "calibration slope", _PLAIN),
    ):
        found += _spread(label, [each.calibration[name] for each in sites if name in each.calibration], scale)
    return found
