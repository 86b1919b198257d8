"""From validated candidates to two fitted recommendations and their corrected estimates."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from advisor.errors import AdvisorError, listing
from advisor.fitting.budget import Budget
from advisor.fitting.scheduler import Scheduler, Stop
from advisor.plugin import Array, Arrays, Estimate, Json, Outcome, Place, Task
from advisor.screening.candidates import Candidate
from advisor.screening.screen import Screen
from advisor.search.search import Search
from advisor.search.validation import Validated
from advisor.verdict.correction import Correction
from advisor.verdict.estimates import beats_chance
from advisor.verdict.final_fit import fit_finally
from advisor.verdict.resampling import MOST_UNITS, resample, resample_split
from advisor.verdict.selection import Contenders, Selector

_FINAL_BAGS, _BAGS_A_RESAMPLE, _FEWEST_RESAMPLES = 60, 5, 40
# A limit on memory, in products of two candidates' residuals.
_MOST_PRODUCTS = 40_000_000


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
) -> Verdict:
    """Choose the blend and the simplest model, fit them on all rows, and correct their scores for the choosing."""
    workload = scheduler.workload
    dataset, task, folds = workload.dataset, workload.dataset.task, workload.folds
    y, metrics, name = dataset.y[folds.repeated], task.scorer.metrics, metric or task.scorer.default
    units = int(np.clip(_MOST_PRODUCTS / (1 + len(found.validated) ** 2), 40, MOST_UNITS))
    count = max(_FEWEST_RESAMPLES, int(screen.effort.resamples * budget.verdict_share))
    drawing = task.sampler.required_rows(y).values(), count, workload.seed, units
    tested = None if folds.tested is None else folds.tested[folds.repeated]
    resamples = resample(y.patient, *drawing) if tested is None else resample_split(y.patient, tested, *drawing)

    @lru_cache(maxsize=1)
    def selector_over(among: tuple[Validated, ...]) -> Selector:
        independent_rows = resamples.choosing.sum() / folds.repeats / screen.design_effect
        return Selector(_contenders(among, task, y), resamples.unit_of, independent_rows, workload.seed)

    def choose(among: list[Validated], counts: Array, bags: int) -> tuple[Array, Array, Array]:
        selector = selector_over(tuple(among))
        blends = selector.blend(counts, bags) if task.learns else selector.best(counts)
        simplest, within_noise = selector.simplest(counts, blends)
        return blends, np.eye(len(among))[simplest], within_noise

    def choose_finally(among: list[Validated]) -> list[Array]:
        return [each[0] for each in choose(among, resamples.whole[None], _FINAL_BAGS)]

    def needs(among: list[Validated]) -> list[Candidate]:
        blend, simple, _ = choose_finally(among)
        return [among[position].candidate for position in np.flatnonzero(blend + simple)]

    final = fit_finally(found.validated, needs, scheduler, budget, first.recommended.fitted if first else {})
    if not final.eligible:
        raise _nothing_finished(found.stopped | final.stopped)
    blend, simple, within_noise = choose_finally(final.eligible)

    # Which candidates a budget let be refitted depends on all rows, so the correction then chooses among them all.
    among = final.eligible if budget.for_refit() > 0 else found.validated
    blends, simplests, _ = choose(among, resamples.counts, _BAGS_A_RESAMPLE)
    if tested is not None:  # the test rows had no say, so the final choice itself is what they score
        among, blends, simplests = final.eligible, np.tile(blend, (count, 1)), np.tile(simple, (count, 1))
    m = screen.profile.m * resamples.judged.sum() / folds.repeats / len(dataset.y)
    correction = Correction(task, y, np.array([each.predictions for each in among]), resamples, m)

    def choice(weights: Array, chosen: Array) -> tuple[Choice, Array]:
        ranked = {final.eligible[at]: float(weights[at]) for at in np.argsort(-weights, kind="stable") if weights[at]}
        blended = task.predictor.blend(np.array([each.predictions for each in ranked]), np.array(list(ranked.values())))
        members = {each.candidate: weight for each, weight in ranked.items()}
        estimate = correction.estimate(metrics[name], chosen, blended)
        return Choice(members, correction.decision(blended), estimate, final.fitted), blended

    recommended, blended = choice(blend, blends)
    details = correction.details(blends, blended, recommended.decision) | {("metrics", name): recommended.estimate}
    judged = task.scorer.default if metrics[name].chance is None else name
    if judged != name:
        details["metrics", judged] = correction.estimate(metrics[judged], blends, blended)
    return Verdict(
        metric=name,
        recommended=recommended,
        simplest=choice(simple, simplests)[0],
        simplest_within_noise=bool(within_noise),
        better_than_chance=beats_chance(metrics[judged], details["metrics", judged]),
        estimates=details,
        out_of_fold=correction.cross_fitted(blends),
        pooling=correction.per_patient(metrics[name], blends, blended) if dataset.layouts and task.learns else {},
        stopped=final.stopped,
        hurried=count < screen.effort.resamples,
        correction=correction,
        chosen=blends,
        blended=blended,
    )


def _contenders(validated: tuple[Validated, ...], task: Task, y: Outcome) -> Contenders:
    predictions, families = np.array([each.predictions for each in validated]), [v.candidate.family for v in validated]
    paths = [each.candidate.recipe.without(each.candidate.family.path).key for each in validated]
    typical = np.median(predictions.mean(axis=1), axis=0)
    return Contenders(
        task.scorer.residuals(y, predictions),
        task.scorer.residuals(y, np.broadcast_to(typical, predictions.shape[1:])),
        np.unique(paths, return_inverse=True)[1],
        np.unique([family.name for family in families], return_inverse=True)[1],
        np.array([family.prior for family in families]),
        np.array([each.candidate.capacity_ratio for each in validated]),
    )


def _nothing_finished(stopped: dict[Candidate, Stop]) -> AdvisorError:
    reasons = {candidate.recipe.family: stop.reason for candidate, stop in stopped.items()}
    causes = listing(f"{family} ({reason})" for family, reason in reasons.items())
    return AdvisorError(f"No candidate finished: {causes}.")
