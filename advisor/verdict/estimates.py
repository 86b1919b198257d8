"""Scores with their 95% intervals, and their places in a result."""

import math
from collections.abc import Sequence

import numpy as np

from advisor.plugin import Array, Json, Metric, Task
from advisor.verdict.resampling import resample

Place = tuple[str, ...]
Z_95, _RESAMPLES = 1.96, 200


def all_scores(task: Task, y: Array, predictions: Array, decision: Json) -> dict[Place, float]:
    scores: dict[Place, float] = {
        ("metrics", name): metric.score(task, y, predictions, decision) for name, metric in task.metrics.items()
    }
    return scores | task.statistics(y, predictions, decision)


def wilson(share: float, trials: float) -> tuple[float, float]:
    centre = (share + Z_95**2 / (2 * trials)) / (1 + Z_95**2 / trials)
    half = Z_95 * math.sqrt(share * (1 - share) / trials + Z_95**2 / (4 * trials**2)) / (1 + Z_95**2 / trials)
    return centre - half, centre + half


def figure(samples: Sequence[float] | Array, value: float | None = None, trials: float = 0, unit: float = 1.0) -> Json:
    """A value (by default the samples' median) with the samples' central 95%; None for what does not exist.

    A bootstrap of a proportion near 0 or 1 collapses to a point, so the interval of one with so many `trials` is at
    least Wilson's. The figure may be such a proportion divided by `unit`.
    """
    finite = np.asarray(samples, dtype=float)
    finite = finite[np.isfinite(finite)]
    enough = len(finite) >= len(samples) / 2
    if value is None and enough:
        value = float(finite.mean() if trials else np.median(finite))
    if value is None or not math.isfinite(value):
        return {"value": None, "low": None, "high": None}
    if not enough:
        return {"value": float(value), "low": None, "high": None}
    ends, unit = [value, *np.quantile(finite, [0.025, 0.975], method="weibull")], max(unit, 1e-12)
    if trials:
        ends += [min(max(end, 0), 1) / unit for end in wilson(min(value * unit, 1), trials)]
    low, high = min(ends), max(ends)
    return {"value": float(value), "low": float(low), "high": float(high)}


def informative_rows(task: Task, y: Array) -> float:
    """The rows, or twice those of the scarcest essential kind; unlike the screen's m, it allows a kind to be absent."""
    return float(min([len(y), *(2 * rows.sum() for rows in task.essentials(y).values())]))


def trials_behind(metric: Metric, m: float) -> float:
    """A rank statistic of m effective rows is taken to be no more precise than a proportion of 2m."""
    return 2 * m if metric.counted else 0


def beats_chance(metric: Metric, estimate: Json) -> bool:
    assert metric.chance is not None
    end = estimate["low" if metric.higher_is_better else "high"]
    return end is not None and bool(end > metric.chance if metric.higher_is_better else end < metric.chance)


def falls_short(metric: Metric, claimed: Json, seen: Json, z: float = Z_95) -> bool:
    """Whether a score is more than `z` standard errors of the difference worse than was claimed."""
    if None in (claimed["low"], seen["low"]):
        return False
    good, bad = ("high", "low") if metric.higher_is_better else ("low", "high")
    error = math.hypot(claimed[bad] - claimed["value"], seen[good] - seen["value"]) / Z_95
    return bool((claimed["value"] - seen["value"]) * (1 if metric.higher_is_better else -1) > z * error)


def nest(figures: dict[Place, Json], into: Json) -> Json:
    for (*sections, name), each in figures.items():
        section = into
        for key in sections:
            section = section.setdefault(key, {})
        section[name] = each
    return into


def bootstrap_scores(task: Task, metric: Metric, y: Array, predictions: Array, decision: Json, groups: Array) -> Json:
    """The score of predictions that these rows had no part in choosing, with its interval over patients."""
    resamples = resample(groups, [], _RESAMPLES, 0)
    samples = [metric.score(task, y[r], predictions[r], decision) for r in map(resamples.drawn, range(_RESAMPLES))]
    m = informative_rows(task, y) * len(np.unique(groups)) / len(groups)
    return figure(samples, metric.score(task, y, predictions, decision), trials_behind(metric, m))
