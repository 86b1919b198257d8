"""From validated candidates to two fitted recommendations and their corrected estimates."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import cache

import numpy as np

from advisor.errors import AdvisorError, listing
from advisor.fitting.budget import Budget
from advisor.fitting.scheduler import Scheduler, Stop
from advisor.plugin import Array, Arrays, Json
from advisor.screening.candidates import Candidate
from advisor.screening.screen import Screen
from advisor.search.search import Search
from advisor.search.validation import Validated
from advisor.verdict.correction import Correction
from advisor.verdict.figures import beats_chance, nest
from advisor.verdict.refit import refit
from advisor.verdict.resampling import resample
from advisor.verdict.selection import Selector

MOST_CONTENDERS = 240
_CHUNK = 100


@dataclass(frozen=True)
class Choice:
    weights: dict[Candidate, float]
    decision: Json
    estimate: Json
    out_of_fold: Array


@dataclass(frozen=True)
class Verdict:
    metric: str
    recommended: Choice
    simplest: Choice
    simplest_within_noise: bool
    better_than_chance: bool
    statistics: Json
    fitted: dict[Candidate, Arrays]
    stopped: dict[Candidate, Stop]


def reach_verdict(metric_name: str | None, screen: Screen, found: Search, scheduler: Scheduler, budget: Budget) -> Verdict:
    workload, m = scheduler.workload, screen.profile.m
    dataset, task, repeats = workload.dataset, workload.dataset.task, workload.folds.repeats
    y, groups = np.tile(dataset.y, repeats), np.tile(dataset.groups, repeats)
    resamples = resample(groups, task.essentials(y).values(), screen.effort.resamples, workload.seed)
    everyone = np.ones_like(resamples.counts[:1])

    @cache
    def selector_over(contenders: tuple[Validated, ...]) -> Selector:
        residuals = task.residuals(y, np.array([each.predictions for each in contenders]))
        sizes = Counter(each.candidate.recipe.family for each in contenders)
        prior = np.array([1 / sizes[each.candidate.recipe.family] for each in contenders])
        return Selector(residuals, resamples.unit_of, prior, np.array([each.candidate.load for each in contenders]), m)

    def choose(contenders: list[Validated], counts: Array) -> tuple[Array, Array, Array]:
        selector = selector_over(tuple(contenders))
        blends = selector.blend(counts)
        simplest, within_noise = selector.simplest(counts, blends)
        return blends, np.eye(len(contenders))[simplest], within_noise

    def needs(contenders: list[Validated]) -> list[Candidate]:
        blends, simplest, _ = choose(contenders, everyone)
        return [contenders[position].candidate for position in np.flatnonzero(blends[0] + simplest[0])]

    final = refit(found.validated, needs, scheduler, budget)
    if not final.eligible:
        raise _nothing_finished(screen, found.stopped | final.stopped)
    blend, simple, within_noise = (each[0] for each in choose(final.eligible, everyone))

    # A choice among whatever a budget let be refitted has seen all rows, so the correction uses every contender.
    contenders = final.eligible if budget.for_refit() > 0 else found.validated
    chunks = [choose(contenders, resamples.counts[at : at + _CHUNK]) for at in range(0, len(resamples.counts), _CHUNK)]
    blends, simplests, _ = (np.concatenate(parts) for parts in zip(*chunks, strict=True))
    correction = Correction(task, y, np.array([each.predictions for each in contenders]), resamples, m)
    default_name = next(iter(task.metrics))
    name = metric_name or default_name
    metric = task.metrics[name]

    def choice(weights: Array, chosen: Array) -> Choice:
        members = {final.eligible[at]: float(weights[at]) for at in np.flatnonzero(weights)}
        out_of_fold = task.blend(np.array([each.predictions for each in members]), np.array(list(members.values())))
        total = math.fsum(members.values())
        ranked = {each.candidate: members[each] / total for each in sorted(members, key=lambda each: -members[each])}
        return Choice(ranked, task.decide(y, out_of_fold), correction.estimate(metric, chosen), correction.cross_fitted(chosen))

    recommended = choice(blend, blends)
    details = correction.details(blends, blends.mean(axis=0), recommended.decision)
    details["metrics", name] = recommended.estimate
    if metric.chance is None:
        details["metrics", default_name] = correction.estimate(task.metrics[default_name], blends)
    judged = default_name if metric.chance is None else name
    return Verdict(
        name,
        recommended,
        choice(simple, simplests),
        bool(within_noise),
        beats_chance(task.metrics[judged], details["metrics", judged]),
        nest(details, task.describe(recommended.decision)),
        final.fitted,
        final.stopped,
    )


def _nothing_finished(screen: Screen, stopped: dict[Candidate, Stop]) -> AdvisorError:
    reasons = {candidate.recipe.family: stop.reason for candidate, stop in stopped.items()}
    causes = listing(f"{family} ({reason})" for family, reason in reasons.items())
    return AdvisorError(f"No candidate finished: {causes}.")
