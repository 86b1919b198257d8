"""The 95% intervals of cross-validated figures, whose error is more than that of a sample of new patients."""

import math
from collections.abc import Sequence

import numpy as np

from advisor.plugin import Array, Estimate, Metric
from advisor.verdict.estimates import Z_95, interval_estimate, wilson

# Variances beyond a plain bootstrap's, as shares of it. `docs/method.md` says how they were chosen.
_WORSE, _WORSE_IF_WEAK, _BETTER_IF_WEAK, _WORSE_IF_UNBOUNDED = 0.2, 0.1, 1.3, 0.25
_GAIN, _GAIN_IF_WEAK, _STATISTIC = 0.2, 1.2, 0.35
_HALF_WEAK = 4.0
"""The lead over knowing nothing, in standard errors, at which a signal counts as half weak."""


def standard_error(samples: Sequence[float] | Array, patients: int) -> float:
    """From a bootstrap's scores, enlarged for few patients as Student's t would be; NaN if most do not exist."""
    finite = np.asarray(samples)[np.isfinite(samples)]
    return float(finite.std() * (1 + 1.7 / patients)) if len(finite) >= len(samples) / 2 else math.nan


def weakness(lead: float, error: float) -> float:
    """From 1, where the model has learned nothing but this sample's accidents, to 0.

    An accident that all folds share is both learned and scored, so it moves a cross-validated score twice.
    """
    return 1 / (1 + (max(lead, 0) / max(error, 1e-12) / _HALF_WEAK) ** 2)


def score_interval(metric: Metric, value: float, plain: float, error: float, lead: float | None, m: float) -> Estimate:
    """Around the corrected `value`, given the `plain` score's standard `error` among `m` effective rows.

    `lead` is how far it is ahead of knowing nothing; None if the rows had no part in training.
    """
    if not math.isfinite(value + error):
        return interval_estimate([math.nan], value)
    lowest, highest = metric.bounds
    weak, sign = 0.0 if lead is None else weakness(lead, error), 1 if metric.higher_is_better else -1
    worse, better = 1 + _WORSE * (lead is not None) + _WORSE_IF_WEAK * weak, 1 + _BETTER_IF_WEAK * weak
    if math.isinf(highest - lowest):  # a sample that missed the rare large errors looks both better and more certain
        worse += _WORSE_IF_UNBOUNDED * (1 - weak)
    below, above = (worse, better)[::sign]
    perfect = metric.bounds[metric.higher_is_better]
    if metric.counted:
        # Near perfection a bootstrap collapses, and the score is then no more precise than a share of 2m trials.
        missed = abs(perfect - plain)
        trials = 2 * m * (1 + m * missed)
        trials = min(trials, missed * (1 - missed) / error**2) if error and 0 < missed < 1 else trials
        ends = [wilson(value, trials / below)[0], wilson(value, trials / above)[1]]
    else:
        steps = Z_95 * error * np.array([-math.sqrt(below), math.sqrt(above)])
        ends = list(value + steps)
        if math.isfinite(perfect) and plain != perfect:  # what is left to perfection varies in proportion
            ends = list(perfect + (value - perfect) * np.exp(np.minimum(steps / (plain - perfect), 20)))
    low, high = np.clip([min(ends[0], value), max(ends[1], value)], lowest, highest)
    return Estimate(value=value, low=low, high=high)


def gain_interval(gain: float, error: float, is_cross_validated: bool) -> Estimate:
    """Around the difference of two scores on the same rows."""
    if not math.isfinite(gain + error):
        return interval_estimate([math.nan], gain)
    half = Z_95 * error * math.sqrt(1 + is_cross_validated * (_GAIN + _GAIN_IF_WEAK * weakness(abs(gain), error)))
    return Estimate(value=gain, low=gain - half, high=gain + half)


def statistic_interval(
    samples: Sequence[float] | Array,
    inflation: float,
    trials: float = 0,
    unit: float = 1.0,
    *,
    value: float | None = None,
) -> Estimate:
    """From a figure's value in each resample, where it varies `inflation` times as much as between samples.

    `trials`, `unit` and `value` are as for `interval_estimate`.
    """
    whole = interval_estimate(samples, value, trials, unit)
    if whole.value is None or whole.low is None:
        return whole
    # Each side has its own deviation, which the few wild values of a slope do not enter.
    apart = np.clip(np.asarray(samples)[np.isfinite(samples)], whole.low, whole.high) - whole.value
    sides = np.sqrt(2 * np.square([np.minimum(apart, 0), np.maximum(apart, 0)]).mean(axis=1)) * [-1, 1]
    # A share needs no more, since it is given at least Wilson's interval.
    ends = whole.value + Z_95 * sides * math.sqrt(1 + _STATISTIC * (inflation > 1 and not trials)) / inflation
    return interval_estimate(np.clip(ends, whole.low, whole.high), whole.value, trials, unit)
