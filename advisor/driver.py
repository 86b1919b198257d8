"""The order of a run's stages. Each takes the values before it, and changes none."""

import time

from advisor.data.study import Study
from advisor.fitting.budget import Budget
from advisor.fitting.jobs import Workload
from advisor.fitting.scheduler import Stop
from advisor.runs.assembly import assemble, finish
from advisor.runs.launching import Resources
from advisor.runs.measuring import unvalidated, with_measurements
from advisor.runs.planning import Plan, plan_outcome
from advisor.runs.run import Run
from advisor.screening.candidates import Candidate
from advisor.search.budgets import search_budgets
from advisor.search.precompute import extract_features
from advisor.search.search import search
from advisor.verdict.comparisons import compare_selections
from advisor.verdict.cost_front import choose_level
from advisor.verdict.instability import Observed, observe_distance
from advisor.verdict.keeping import PORTABLE, with_halves
from advisor.verdict.learning_curve import learning_curve
from advisor.verdict.portable import portable_choice
from advisor.verdict.ranking import rank_features
from advisor.verdict.record import Findings
from advisor.verdict.references import best_linear, best_points, compare_with_baseline
from advisor.verdict.scopes import compare_scopes
from advisor.verdict.subgroups import score_subgroups
from advisor.verdict.verdict import adapted_verdict, reach_verdict


def run_study(study: Study, resources: Resources, end: float) -> Run:
    """Train every outcome of a study, sharing the time until `end`, which is on the clock of `time.monotonic`."""
    plans, findings = [plan_outcome(study, dataset) for dataset in study.datasets], list[Findings]()
    if plans[0].folds is None:
        return with_measurements(assemble(study, resources.plugins, [unvalidated(study, plans[0])]), study)
    for done, plan in enumerate(plans):
        now = time.monotonic()
        findings.append(_run_outcome(study, plan, resources, now + (end - now) / (len(plans) - done)))
    study, finished = finish(study, findings)
    run = assemble(study, resources.plugins, finished)
    return run if plans[0].dataset.task.learns else with_measurements(run, study)


def _run_outcome(study: Study, plan: Plan, resources: Resources, end: float) -> Findings:
    spec, screen, dataset, scheduling = study.spec, plan.screen, plan.dataset, resources.scheduling(study.spec)
    assert plan.folds
    budget = Budget.until(end, len(dataset.y) * plan.folds.repeats)
    workload = Workload(dataset, plan.folds, spec.seed, dataset.blocks, study.registry)
    front, unavailable = None, dict[Candidate, Stop]()
    if not (plan.prices and plan.prices.sensors):
        workload, unavailable = extract_features(screen, workload, scheduling, budget)
    if plan.prices:
        levels = search_budgets(
            spec, plan.prices, screen, workload, unavailable, scheduling, budget, resources.progress
        )
        front = choose_level(levels, dataset.task.scorer.metrics[spec.metric or dataset.task.scorer.default], budget)
        workload, screen = front.chosen.workload, front.chosen.screen
    with scheduling(workload) as scheduler:
        found = (
            front.chosen.search if front else search(spec, screen, unavailable, scheduler, budget, resources.progress)
        )
        verdict = reach_verdict(spec.metric, screen, found, scheduler, budget, wider=front.contest if front else None)
        adapted = adapted_verdict(verdict, screen, found, scheduler, budget)
        linear = best_linear(spec, found, verdict, scheduler, budget)
        points = best_points(spec, verdict, scheduler, budget) if spec.points else None
        choices = {"recommended": verdict.recommended, "simplest": verdict.simplest}
        choices |= {name: each.choice for name, each in (("linear", linear), ("points", points)) if each}
        portable = None if dataset.layouts else portable_choice(verdict, screen, found, scheduler, budget)
        choices |= {PORTABLE: portable} if portable else {PORTABLE: linear.choice} if linear else {}
        choices = with_halves(choices, spec.intervals, scheduler, budget)
        ranking = rank_features(screen, verdict, scheduler, budget)
        curve = learning_curve(verdict, scheduler, budget) if spec.learning_curve else None
        observed = observe_distance(verdict, scheduler, budget) if screen.forecast else Observed()
    lacking = ["The points score"] * (spec.points and not points)
    lacking += [
        f"The intervals of the {name} model" for name, own in choices.items() if spec.intervals and not own.halves
    ]
    return Findings(
        workload=workload,
        screen=screen,
        search=found,
        verdict=verdict,
        adapted=adapted,
        linear=linear,
        points=points,
        choices=choices | ({"adapted": adapted.recommended} if adapted else {}),
        intervals=spec.intervals,
        warnings=[f"{each} could not be fitted, for lack of time or of patients." for each in lacking],
        ranking=ranking,
        curve=curve,
        observed=observed,
        front=front,
        baseline=compare_with_baseline(spec, plan.baseline, workload, verdict, scheduling, budget),
        selection=compare_selections(found.validated, verdict) if budget.for_refit() > 0 else [],
        scopes=compare_scopes(screen, found.validated, verdict) if budget.for_refit() > 0 else [],
        subgroups=score_subgroups(plan.subgroups, plan.asked_subgroups, workload, verdict),
        late=budget.for_refit() <= 0,
    )
