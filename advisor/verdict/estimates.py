"""Scores with their 95% intervals, and their places in a result."""

import math
from collections.abc import Sequence

import numpy as np

from advisor.plugin import (
    FEWEST_TO_SHOW,
    Array,
    Estimate,
    Json,
    Metric,
    Outcome,
    Place,
    Proportion,
    Task,
    effective_rows,
)
from advisor.verdict.resampling import resample

Z_95, _RESAMPLES = 1.96, 200


def all_scores(task: Task, y: Outcome, predictions: Array, decision: Json) -> dict[Place, float]:
    scores: dict[Place, float] = {
        ("metrics", name): metric.score(task, y, predictions, decision) for name, metric in task.scorer.metrics.items()
    }
    return scores | task.scorer.statistics(y, predictions, decision)


def wilson(share: float, trials: float) -> tuple[float, float]:
    """Wilson's (1927) 95% interval: (p + z²/2n ± z·√(p(1 − p)/n + z²/4n²)) / (1 + z²/n)."""
    centre = (share + Z_95**2 / (2 * trials)) / (1 + Z_95**2 / trials)
    half = Z_95 * math.sqrt(share * (1 - share) / trials + Z_95**2 / (4 * trials**2)) / (1 + Z_95**2 / trials)
    return centre - half, centre + half


def interval_estimate(
    samples: Sequence[float] | Array, value: float | None = None, trials: float = 0, unit: float = 1.0
) -> Estimate:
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
        return Estimate(value=None, low=None, high=None)
    if not enough:
        return Estimate(value=value, low=None, high=None)
    ends, unit = [value, *np.quantile(finite, [0.025, 0.975], method="weibull")], max(unit, 1e-12)
    if trials:
        ends += [min(max(end, 0), 1) / unit for end in wilson(min(value * unit, 1), trials)]
    return Estimate(value=value, low=min(ends), high=max(ends))


def informative_rows(task: Task, y: Outcome) -> float:
    """The rows, or twice those of the scarcest required kind; unlike the screen's m, it allows a kind to be absent."""
    weight, kinds = y.relative_weight, task.sampler.required_rows(y).values()
    return min([effective_rows(weight), *(2 * effective_rows(weight[rows]) for rows in kinds)])


def trials_behind(metric: Metric, m: float) -> float:
    """A rank statistic of m effective rows is taken to be no more precise than a proportion of 2m."""
    return 2 * m if metric.counted else 0


def metric_proportions(task: Task, m: float) -> dict[Place, Proportion]:
    """Each metric's place, with the trials behind it among m effective rows."""
    return {("metrics", name): Proportion(trials_behind(metric, m)) for name, metric in task.scorer.metrics.items()}


def beats_chance(metric: Metric, estimate: Estimate) -> bool:
    if metric.chance is None or (end := estimate.low if metric.higher_is_better else estimate.high) is None:
        return False
    return end > metric.chance if metric.higher_is_better else end < metric.chance


def is_informative(task: Task, metric: str, estimates: dict[Place, Estimate]) -> bool:
    """Whether the metric, or the task's default if it has no chance level, is shown to be better than chance."""
    judged = task.scorer.default if task.scorer.metrics[metric].chance is None else metric
    return beats_chance(task.scorer.metrics[judged], estimates["metrics", judged])


def falls_short(metric: Metric, claimed: Estimate, seen: Estimate, z: float = Z_95) -> bool:
    """Whether a score is more than `z` standard errors of the difference worse than was claimed."""
    better, worse = (claimed, seen) if metric.higher_is_better else (seen, claimed)
    if better.value is None or better.low is None or worse.value is None or worse.high is None:
        return False
    return better.value - worse.value > z * math.hypot(better.value - better.low, worse.high - worse.value) / Z_95


def reported(task: Task, estimates: dict[Place, Estimate], decision: Json) -> Json:
    """A result's keys for a decision rule, with each estimate nested at its place."""
    fields = task.reporter.describe(decision)
    for (*sections, name), each in estimates.items():
        section = fields
        for key in sections:
            section = section.setdefault(key, {})
        section[name] = each.as_json()
    return fields


def described(task: Task, y: Outcome, predictions: Array, estimates: dict[Place, Estimate], decision: Json) -> Json:
    """All that a result says of held-out `predictions`: the `estimates`, the task's own, advice, and figures."""
    estimates, is_shared = (
        estimates | task.scorer.estimates(y, predictions),
        len(np.unique(y.patient)) >= FEWEST_TO_SHOW,
    )
    return reported(task, estimates, decision) | {
        "metric_labels": {name: each.label for name, each in task.scorer.metrics.items()},
        "advice": task.reporter.advice(estimates, decision),
        "charts": task.reporter.charts(y, predictions) if is_shared else [],
        "tables": task.reporter.tables(estimates, decision),
    }


def observed(task: Task, y: Outcome) -> dict[str, str]:
    return dict(task.reporter.observed(y)) if len(np.unique(y.patient)) >= 2 * FEWEST_TO_SHOW else {}


def bootstrap_scores(
    task: Task, metric: Metric, y: Outcome, predictions: Array, decision: Json, count: int = _RESAMPLES
) -> Estimate:
    """The score of predictions that these rows had no part in choosing, with its interval over patients."""
    resamples = resample(y.patient, [], count, 0)
    samples = [metric.score(task, y[r], predictions[r], decision) for r in map(resamples.drawn, range(count))]
    m = informative_rows(task, y) * len(np.unique(y.patient)) / len(y)
    return interval_estimate(samples, metric.score(task, y, predictions, decision), trials_behind(metric, m))
