"""The Bayesian ranking of features, as it stands in a result."""

import numpy as np

from advisor.fitting.budget import Budget
from advisor.fitting.describing import extracts_table
from advisor.fitting.jobs import ALL_ROWS, Ranking
from advisor.fitting.pipeline import Step
from advisor.fitting.saving import from_array
from advisor.fitting.scheduler import JobSet, Scheduler
from advisor.results.run import FeatureRanking, RankedFeature
from advisor.screening.screen import Screen
from advisor.verdict.estimates import Z_95
from advisor.verdict.verdict import Verdict

TOP = 5


def rank_features(screen: Screen, verdict: Verdict, scheduler: Scheduler, budget: Budget) -> FeatureRanking:
    form, profile = scheduler.workload.dataset.task.reporter.linear_form(), screen.profile
    members = verdict.recommended.weights
    extracting = next((c.recipe for c in members if any(extracts_table(Step(*each)) for each in c.reduction)), None)
    if not extracting and not profile.d:
        return FeatureRanking(features=[], stability=None, reason="the model takes no table of features")
    job = JobSet(
        [Ranking(extracting, 1 / screen.design_effect)], 1e-9 * profile.n * profile.d * profile.rank, share=1.0
    )
    scheduler.run([job], budget.for_refit)
    if job.stop or "mean" not in (found := job.results[ALL_ROWS]):
        return FeatureRanking(features=[], stability=None, reason=job.stop.reason if job.stop else "this task has none")
    scale, ranks = form.sign * np.where(found["step"] > 0, found["step"], 1), found["resampled_ranks"]
    means, sds, names = found["mean"] * scale, found["sd"] * np.abs(scale), from_array(found["names"])
    outputs, ends = form.scores, np.quantile(ranks, [0.05, 0.95], axis=0, method="nearest")
    features = [
        RankedFeature(
            feature=names[at],
            rank=rank,
            value=float(means[at]),
            low=float(means[at] - Z_95 * sds[at]),
            high=float(means[at] + Z_95 * sds[at]),
            per="step" if found["step"][at] else "SD",
            of=outputs[found["output"][at]],
            rank_low=int(ends[0, at]),
            rank_high=int(ends[1, at]),
            in_top_five=float(np.mean(ranks[:, at] <= TOP)),
        )
        for rank, at in enumerate(np.argsort(-np.abs(means / sds), kind="stable"), 1)
    ]
    return FeatureRanking(features=features, stability=found["stability"][0], resamples=len(ranks))
