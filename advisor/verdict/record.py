"""One outcome's section of `result.json`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from advisor.errors import listing
from advisor.fitting.jobs import Workload
from advisor.plugin import Estimate, Json, Place, Task
from advisor.results.run import (
    ChosenModel,
    Comparison,
    Design,
    FeatureRanking,
    Flow,
    LearningCurve,
    Member,
    RunSection,
    Scope,
    Selection,
    Subgroup,
)
from advisor.results.screen import CandidateFate, Setting
from advisor.screening.candidates import Candidate
from advisor.screening.pareto import undominated
from advisor.screening.record import candidate_fates, screen_summary
from advisor.screening.screen import Screen
from advisor.search.search import Search
from advisor.verdict.cost_front import CostFront
from advisor.verdict.estimates import described, observed, reported
from advisor.verdict.halves import instability_chart
from advisor.verdict.instability import Observed
from advisor.verdict.keeping import PORTABLE, notes_of
from advisor.verdict.references import Reference
from advisor.verdict.sites import FEWEST_SITES, site_spread
from advisor.verdict.verdict import Choice, Verdict

_NOT_PROPOSED = {"status": "skipped", "reason": "inside the region, but the search did not propose it"}


@dataclass(frozen=True, kw_only=True)
class Findings:
    """What the stages of a run found for one outcome."""

    workload: Workload
    screen: Screen
    search: Search
    verdict: Verdict
    adapted: Verdict | None
    linear: Reference | None
    points: Reference | None
    ranking: FeatureRanking
    curve: LearningCurve | None
    observed: Observed
    front: CostFront | None
    baseline: Comparison | None
    selection: list[Selection]
    scopes: list[Scope]
    subgroups: list[Subgroup]
    late: bool
    choices: dict[str, Choice]
    """The models that the run keeps, by the names that `--model` takes."""
    intervals: bool
    warnings: Sequence[str]


def stated(task: Task, notes: Json, decision: Json) -> Json:
    """What a result says of a final fit's `equation`, or of its `card`."""
    if not (card := notes.get("card")):
        return {"equation": notes["equation"]} if "equation" in notes else {}
    columns = task.reporter.table(np.array(card["predictions"]), decision)
    values = {"points": card["totals"]} | {name: own.tolist() for name, own in columns.items() if own.dtype.kind == "f"}
    return {
        "items": card["items"],
        "risks": [dict(zip(values, row, strict=True)) for row in zip(*values.values(), strict=True)],
    }


def run_section(found: Findings) -> RunSection:
    verdict, screen, folds, dataset = found.verdict, found.screen, found.workload.folds, found.workload.dataset
    task, stopped, resamples = dataset.task, found.search.stopped | verdict.stopped, verdict.correction.resamples
    y, shown = verdict.correction.y, np.flatnonzero(resamples.judged[: len(folds.scored)])
    scored: dict[Candidate, Json] = {}
    for each in (each for each in found.search.validated if each.candidate not in stopped):
        own = y[resamples.choosing], each.predictions[resamples.choosing]
        score = task.scorer.score(verdict.metric, *own, task.scorer.decide(*own))
        scored[each.candidate] = {"loss": each.loss, "score": score if math.isfinite(score) else None, "gap": each.gap}
    fates = {each: {"status": "validated", "reason": None, **own} for each, own in scored.items()}
    fates |= {each: {"status": stop.status, "reason": stop.reason} for each, stop in stopped.items()}
    candidates = []
    for screened in screen.families:
        unsized: Json = {"family": screened.family.name, "params": {}, "capacity": None, "reason": screened.reason}
        candidates += candidate_fates(screen, screened, fates, _NOT_PROPOSED) or [
            CandidateFate(**unsized, status="skipped")
        ]

    candidates += [CandidateFate(**each.record(), **own) for each, own in fates.items() if each.recipe.imputed]

    def chosen(choice: Choice, estimates: dict[Place, Estimate], **further: object) -> ChosenModel:
        members = [Member(**c.record(), **scored.get(c, {}), weight=weight) for c, weight in choice.weights.items()]
        told = reported(task, estimates, choice.decision) | stated(task, notes_of(choice), choice.decision) | further
        return ChosenModel(members=members, estimate=choice.estimate, **told)

    def beside(reference: Reference | None) -> ChosenModel | None:
        if not reference:
            return None
        choice, validated, estimates = reference
        scored.setdefault(validated.candidate, {"loss": validated.loss})
        return chosen(
            choice, estimates, **({"advice": task.reporter.advice(estimates, choice.decision)} if estimates else {})
        )

    ranked = sorted(scored, key=lambda candidate: candidate.capacity_ratio)
    front = [ranked[at] for at in undominated([(scored[c]["loss"], c.capacity_ratio, c.cost) for c in ranked])]
    cut = found.late or verdict.hurried or any(stop.by_budget for stop in stopped.values())
    optional: Json = {
        "per_patient": verdict.pooling,
        "adapted": found.adapted and chosen(found.adapted.recommended, found.adapted.estimates),
        "learning_curve": found.curve,
        "baseline": found.baseline,
        "cost_front": found.front and found.front.points(verdict.recommended.estimate),
        "observed_distance": found.observed.distance,
        "growth": verdict.correction.growth,
        "points": beside(found.points),
    }
    notes, decision = list(found.warnings), verdict.recommended.decision
    if (portable := found.choices.get(PORTABLE)) and portable.weights != verdict.recommended.weights:
        optional[PORTABLE] = chosen(portable, {})
    if found.intervals and (halves := found.choices["recommended"].halves):
        optional["instability"] = instability_chart(
            task, halves, decision, dataset.y.patient[found.workload.shown_rows]
        )
    if dataset.design and folds.design == "site":
        sites = [each for each in found.subgroups if each.column == dataset.design.name]
        optional["sites"] = site_spread(sites, task.scorer.metrics[verdict.metric])
        notes += [f"Fewer than {FEWEST_SITES} sites have a score, so their spread is unknown."] * (
            not optional["sites"]
        )
    return RunSection(
        outcome=dataset.name,
        metric=verdict.metric,
        metric_label=task.scorer.metrics[verdict.metric].label,
        estimate=verdict.recommended.estimate,
        better_than_chance=verdict.better_than_chance,
        fits=found.search.fits + len(verdict.recommended.fitted) + found.observed.fits,
        trials=found.search.trials,
        proposals=found.search.proposals,
        folds=folds.count,
        repeats=folds.repeats,
        validation=Design(design=folds.design, rows_scored=len(shown)),
        loss=task.scorer.loss_name,
        cut_by_budget=cut,
        warnings=[*dataset.warnings, *folds.warnings, *screen.warnings, *_trouble(candidates, cut), *notes],
        recommended=chosen(verdict.recommended, {}),
        simplest=chosen(verdict.simplest, {}, within_noise=verdict.simplest_within_noise),
        flow=Flow(rows=len(dataset.y) + sum(dataset.left_out.values()), left_out=dataset.left_out),
        observed=observed(task, dataset.y),
        front=[Setting(**candidate.record(), **scored[candidate]) for candidate in front],
        screen=screen_summary(screen),
        candidates=candidates,
        linear=beside(found.linear),
        ranking=found.ranking,
        selection=found.selection,
        scopes=found.scopes,
        subgroups=found.subgroups,
        **described(task, y[shown], verdict.out_of_fold[shown], verdict.estimates, decision),
        **{name: each for name, each in optional.items() if each},
    )


def _trouble(candidates: list[CandidateFate], cut_by_budget: bool) -> list[str]:
    warnings = ["The budget cut this run short, so a run without it may give another result."] * cut_by_budget
    for status, verb in (("failed", "failed"), ("unfinished", "did not finish")):
        families: dict[str, list[str]] = {}
        for family, reason in {c.family: c.reason for c in reversed(candidates) if c.status == status}.items():
            families.setdefault(str(reason), []).insert(0, f"'{family}'")
        warnings += [f"Settings of {listing(names)} {verb}: {reason}." for reason, names in sorted(families.items())]
    return warnings
