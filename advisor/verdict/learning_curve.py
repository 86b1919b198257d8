"""Would more patients help? The recommended model is validated on parts of each training fold, and extrapolated."""

import numpy as np

from advisor.fitting.budget import Budget
from advisor.fitting.jobs import Job
from advisor.fitting.scheduler import JobSet, Scheduler
from advisor.plugin import Array, Estimate
from advisor.results.run import CurvePoint, LearningCurve, Projection
from advisor.verdict.resampling import resample
from advisor.verdict.verdict import Verdict

SHARES = (0.25, 0.5, 1.0)
MULTIPLES = (2, 4)
# The shortfall from the best possible score is taken to fall as a power of the sample size. Three noisy points cannot
# settle the exponent, so the interval spans the range from nonparametric to parametric convergence.
_EXPONENT, _EXPONENT_RANGE = 0.75, (0.4, 1.1)
_RESAMPLES = 200


def learning_curve(verdict: Verdict, scheduler: Scheduler, budget: Budget) -> LearningCurve:
    workload, weights, estimate = scheduler.workload, verdict.recommended.weights, verdict.recommended.estimate
    dataset, folds, task = workload.dataset, workload.folds, workload.dataset.task
    if folds.design != "cross-validation":
        return LearningCurve(reason="it needs cross-validation")
    sets = {
        share: [JobSet([Job((c.recipe,), fold, share) for fold in range(folds.count)], c.cost) for c in weights]
        for share in SHARES
    }
    every = [each for members in sets.values() for each in members]
    scheduler.run(every, budget.for_refit)
    if stop := next((each.stop for each in every if each.stop), None):
        return LearningCurve(reason=stop.reason)
    if estimate.value is None or estimate.low is None or estimate.high is None:
        return LearningCurve(reason="the score itself has no interval")

    def blended(members: list[JobSet]) -> Array:
        predictions = np.empty((len(members), len(dataset.y), verdict.out_of_fold.shape[1]))
        for own, member in zip(predictions, members, strict=True):
            for fold, result in member.results.items():
                own[folds.held_out(fold)] = result["held_out"][0]
        return task.predictor.blend(predictions, np.array(list(weights.values())))

    metric, curves = task.scorer.metrics[verdict.metric], [blended(members) for members in sets.values()]
    sizes = np.array(SHARES) * (1 - 1 / folds.count)

    def scores(rows: Array) -> Array:
        return np.array(
            [metric.score(task, dataset.y[rows], each[rows], verdict.recommended.decision) for each in curves]
        )

    def gains(points: Array, exponent: float) -> Array:
        shortfall = sizes**-exponent - np.mean(sizes**-exponent)
        slope = shortfall @ points / (shortfall @ shortfall)
        slope = min(slope, 0) if metric.higher_is_better else max(slope, 0)  # more patients do not hurt
        return slope * (np.array(MULTIPLES) ** -exponent - sizes[-1] ** -exponent)

    resamples = resample(dataset.y.patient, task.sampler.required_rows(dataset.y).values(), _RESAMPLES, workload.seed)
    exponents = np.linspace(*_EXPONENT_RANGE, _RESAMPLES)
    measured = scores(np.arange(len(dataset.y)))
    spreads = np.nanquantile(
        [gains(scores(resamples.drawn(n)), e) for n, e in enumerate(exponents)], [0.025, 0.975], axis=0
    )
    projected = []
    for multiple, gain, (least, most) in zip(MULTIPLES, gains(measured, _EXPONENT), spreads.T, strict=True):
        below = np.hypot(estimate.value - estimate.low, max(gain - least, 0))
        above = np.hypot(estimate.high - estimate.value, max(most - gain, 0))
        value, low, high = np.clip(estimate.value + gain + np.array([0, -below, above]), *metric.bounds)
        change = Estimate(value=gain, low=min(least, gain), high=max(most, gain))
        projected.append(Projection(rows=multiple * len(dataset.y), value=value, low=low, high=high, gain=change))
    points = [CurvePoint(rows=round(size * len(dataset.y)), score=s) for size, s in zip(sizes, measured, strict=True)]
    return LearningCurve(measured=points, projected=projected)
