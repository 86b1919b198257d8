"""From validated candidates to two fitted recommendations and their corrected estimates."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from advisor.errors import AdvisorError, listing
from advisor.fitting.budget import Budget
from advisor.fitting.scheduler import Scheduler, Stop
from advisor.plugin import Array, Arrays, Estimate, Json, Place
from advisor.screening.candidates import Candidate
from advisor.screening.screen import Screen
from advisor.search.search import Search
from advisor.search.validation import Validated
from advisor.verdict.choosing import Chooser, draw_resamples
from advisor.verdict.correction import SIDE_RESAMPLES, Contest, Correction
from advisor.verdict.estimates import beats_chance
from advisor.verdict.final_fit import fit_finally


@dataclass(frozen=True)
class Choice:
    weights: dict[Candidate, float]
    decision: Json
    estimate: Estimate
    fitted: dict[Candidate, Arrays]
    """Final fits, among them those of its members."""


@dataclass(frozen=True, kw_only=True)
class Verdict:
    metric: str
    recommended: Choice
    simplest: Choice
    simplest_within_noise: bool
    better_than_chance: bool
    estimates: dict[Place, Estimate]
    out_of_fold: Array
    pooling: Json
    """How a patient's files make one prediction, with its estimate; empty if they do not."""
    stopped: dict[Candidate, Stop]
    hurried: bool
    """Whether the budget left time for only part of the bootstrap."""
    correction: Correction
    chosen: Array
    """The recommended blend's weights in each resample."""
    blended: Array
    """Its out-of-fold predictions, with the final weights."""


def adapted_verdict(
    first: Verdict, screen: Screen, found: Search, scheduler: Scheduler, budget: Budget
) -> Verdict | None:
    """The verdict among the candidates that can adapt to a person's own rows; None if there are none."""
    adaptable = [replace(each, predictions=each.adapted) for each in found.validated if each.adapted is not None]
    if not adaptable or budget.for_refit() <= 0:
        return None
    return reach_verdict(first.metric, screen, replace(found, validated=adaptable), scheduler, budget, first)


def reach_verdict(
    metric: str | None,
    screen: Screen,
    found: Search,
    scheduler: Scheduler,
    budget: Budget,
    first: Verdict | None = None,
    wider: Contest | None = None,
) -> Verdict:
    """Choose the blend and the simplest model, fit them on all rows, and correct their scores for the choosing.

    If these candidates are themselves the outcome of a choice, `wider` repeats both choices in each resample.
    """
    workload = scheduler.workload
    dataset, task = workload.dataset, workload.dataset.task
    metrics, name = task.scorer.metrics, metric or task.scorer.default
    resamples = wider.correction.resamples if wider else draw_resamples(workload, screen, budget, len(found.validated))

    @lru_cache(maxsize=1)
    def chooser(*among: Validated) -> Chooser:
        return Chooser(list(among), workload, screen, resamples)

    def needs(among: list[Validated]) -> list[Candidate]:
        blend, simple, _ = chooser(*among).final
        return [among[position].candidate for position in np.flatnonzero(blend + simple)]

    final = fit_finally(found.validated, needs, scheduler, budget, first.recommended.fitted if first else {})
    if not final.eligible:
        raise nothing_finished(found.stopped | final.stopped)
    last = chooser(*final.eligible)
    blend, simple, within_noise = last.final

    # Which candidates a budget let be refitted depends on all rows, so the correction then chooses among them all.
    again = last if budget.for_refit() > 0 or workload.folds.tested is not None else chooser(*found.validated)
    correction, blends = (wider.correction, wider.chosen) if wider else (again.correction, again.repeated[0])

    def choice(weights: Array, correction: Correction, chosen: Array) -> tuple[Choice, Array]:
        blended = last.correction.blended(weights)
        estimate = correction.estimate(metrics[name], chosen, blended)
        return Choice(last.members(weights), correction.decision(blended), estimate, final.fitted), blended

    recommended, blended = choice(blend, correction, blends)
    judged = task.scorer.default if metrics[name].chance is None else name
    details: dict[Place, Estimate] = {
        ("metrics", each): recommended.estimate
        if each == name
        else correction.estimate(own, blends if each == judged else blends[:SIDE_RESAMPLES], blended)
        for each, own in metrics.items()
    }
    details |= correction.details(blends, blended, recommended.decision)
    return Verdict(
        metric=name,
        recommended=recommended,
        simplest=choice(simple, again.correction, again.repeated[1][:SIDE_RESAMPLES])[0],
        simplest_within_noise=within_noise,
        better_than_chance=beats_chance(metrics[judged], details["metrics", judged]),
        estimates=details,
        out_of_fold=correction.cross_fitted(blends),
        pooling=correction.per_patient(metrics[name], blends, blended) if dataset.layouts and task.learns else {},
        stopped=final.stopped,
        hurried=len(resamples.counts) < screen.effort.resamples,
        correction=correction,
        chosen=blends,
        blended=blended,
    )


def nothing_finished(stopped: dict[Candidate, Stop]) -> AdvisorError:
    reasons = {candidate.recipe.family: stop.reason for candidate, stop in stopped.items()}
    causes = listing(f"{family} ({reason})" for family, reason in reasons.items())
    return AdvisorError(f"No candidate finished: {causes}.")
