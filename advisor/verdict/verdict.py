"""From validated candidates to two fitted recommendations and their corrected estimates."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from advisor.errors import AdvisorError, listing
from advisor.fitting.budget import Budget
from advisor.fitting.pipeline import components
from advisor.fitting.scheduler import Scheduler, Stop
from advisor.plugin import Array, Arrays, Json, Task
from advisor.screening.candidates import Candidate
from advisor.screening.screen import Screen
from advisor.search.search import Search
from advisor.search.validation import Validated
from advisor.verdict.correction import Correction
from advisor.verdict.estimates import beats_chance, nest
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
    estimate: Json


@dataclass(frozen=True)
class Verdict:
    metric: str
    recommended: Choice
    simplest: Choice
    simplest_within_noise: bool
    better_than_chance: bool
    statistics: Json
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


def reach_verdict(
    metric_name: str | None,
    screen: Screen,
    found: Search,
    scheduler: Scheduler,
    budget: Budget,
    fitted: dict[Candidate, Arrays],
) -> Verdict:
    workload = scheduler.workload
    dataset, task, folds = workload.dataset, workload.dataset.task, workload.folds
    y, groups = folds.repeated(dataset.y), folds.repeated(dataset.groups)
    units = int(np.clip(_MOST_PRODUCTS / (1 + len(found.validated) ** 2), 40, MOST_UNITS))
    count = max(_FEWEST_RESAMPLES, int(screen.effort.resamples * budget.verdict_share))
    drawing = task.essentials(y).values(), count, workload.seed, units
    tested = None if folds.tested is None else folds.repeated(folds.tested)
    resamples = resample(groups, *drawing) if tested is None else resample_split(groups, tested, *drawing)

    @lru_cache(maxsize=1)
    def selector_over(among: tuple[Validated, ...]) -> Selector:
        independent_rows = resamples.choosing.sum() / folds.repeats / screen.design_effect
        return Selector(_contenders(among, task, y), resamples.unit_of, independent_rows, workload.seed)

    def choose(among: list[Validated], counts: Array, bags: int) -> tuple[Array, Array, Array]:
        selector = selector_over(tuple(among))
        blends = selector.blend(counts, bags) if task.blends else selector.best(counts)
        simplest, within_noise = selector.simplest(counts, blends)
        return blends, np.eye(len(among))[simplest], within_noise

    def choose_finally(among: list[Validated]) -> list[Array]:
        return [each[0] for each in choose(among, resamples.whole[None], _FINAL_BAGS)]

    def needs(among: list[Validated]) -> list[Candidate]:
        blend, simple, _ = choose_finally(among)
        return [among[position].candidate for position in np.flatnonzero(blend + simple)]

    final = fit_finally(found.validated, needs, scheduler, budget, fitted)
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
    default_name = next(iter(task.metrics))
    name = metric_name or default_name

    def choice(weights: Array, chosen: Array) -> tuple[Choice, Array]:
        ranked = {final.eligible[at]: float(weights[at]) for at in np.argsort(-weights, kind="stable") if weights[at]}
        blended = task.blend(np.array([each.predictions for each in ranked]), np.array(list(ranked.values())))
        members = {each.candidate: weight for each, weight in ranked.items()}
        estimate = correction.estimate(task.metrics[name], chosen, blended)
        return Choice(members, correction.decision(blended), estimate), blended

    recommended, blended = choice(blend, blends)
    details = correction.details(blends, blended, recommended.decision) | {("metrics", name): recommended.estimate}
    judged = default_name if task.metrics[name].chance is None else name
    if judged != name:
        details["metrics", judged] = correction.estimate(task.metrics[judged], blends, blended)
    return Verdict(
        name,
        recommended,
        choice(simple, simplests)[0],
        bool(within_noise),
        beats_chance(task.metrics[judged], details["metrics", judged]),
        nest(details, task.describe(recommended.decision)),
        correction.cross_fitted(blends),
        correction.per_patient(task.metrics[name], groups, blends, blended) if dataset.layouts and task.blends else {},
        final.stopped,
        count < screen.effort.resamples,
        correction,
        blends,
        blended,
    )


def _contenders(validated: tuple[Validated, ...], task: Task, y: Array) -> Contenders:
    predictions, recipes = (
        np.array([each.predictions for each in validated]),
        [each.candidate.recipe for each in validated],
    )
    families = [components(recipe, task.name)[0] for recipe in recipes]
    paths = [recipe.without(family.path).key for recipe, family in zip(recipes, families, strict=True)]
    typical = np.median(predictions.mean(axis=1), axis=0)
    return Contenders(
        task.residuals(y, predictions),
        task.residuals(y, np.broadcast_to(typical, predictions.shape[1:])),
        np.unique(paths, return_inverse=True)[1],
        np.unique([family.name for family in families], return_inverse=True)[1],
        np.array([family.prior for family in families]),
        np.array([each.candidate.capacity_ratio for each in validated]),
    )


def _nothing_finished(stopped: dict[Candidate, Stop]) -> AdvisorError:
    reasons = {candidate.recipe.family: stop.reason for candidate, stop in stopped.items()}
    causes = listing(f"{family} ({reason})" for family, reason in reasons.items())
    return AdvisorError(f"No candidate finished: {causes}.")
