"""From validated candidates to two fitted recommendations and their corrected estimates."""

from collections.abc import Sequence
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
from advisor.verdict.estimates import is_informative
from advisor.verdict.final_fit import fit_finally
from advisor.verdict.halves import Half


@dataclass(frozen=True)
class Choice:
    weights: dict[Candidate, float]
    decision: Json
    estimate: Estimate
    fitted: dict[Candidate, Arrays]
    """Final fits, among them those of its members."""
    rechosen: Sequence[dict[Candidate, float]] = ()
    """The weights that some resamples chose instead."""
    halves: Sequence[Half] = ()
    """With `intervals`, the same model from other samples."""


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

    blended, simple_blend = last.correction.blended(blend), last.correction.blended(simple)
    details = correction.everything(name, blends, blended)
    rechosen = [again.members(each) for each in again.repeated[0][:SIDE_RESAMPLES]]
    recommended = Choice(
        last.members(blend), correction.decision(blended), details["metrics", name], final.fitted, rechosen
    )
    simple_estimate = again.correction.estimate(metrics[name], again.repeated[1][:SIDE_RESAMPLES], simple_blend)
    return Verdict(
        metric=name,
        recommended=recommended,
        simplest=Choice(last.members(simple), again.correction.decision(simple_blend), simple_estimate, final.fitted),
        simplest_within_noise=within_noise,
        better_than_chance=is_informative(task, name, details),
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
