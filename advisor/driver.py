"""The order of a run's stages. Each takes the values before it, and changes none."""

import time

from advisor.data.study import Study
from advisor.fitting.budget import Budget
from advisor.fitting.jobs import Workload
from advisor.runs.assembly import Finished, assemble, finish
from advisor.runs.launching import Resources
from advisor.runs.measuring import unvalidated, with_measurements
from advisor.runs.planning import Plan, plan_outcome
from advisor.runs.run import Run
from advisor.search.precompute import extract_features
from advisor.search.search import search
from advisor.verdict.comparisons import compare_selections
from advisor.verdict.learning_curve import learning_curve
from advisor.verdict.ranking import rank_features
from advisor.verdict.record import Findings
from advisor.verdict.references import best_linear, compare_with_baseline
from advisor.verdict.subgroups import score_subgroups
from advisor.verdict.verdict import adapted_verdict, reach_verdict


def run_study(study: Study, resources: Resources, end: float) -> Run:
    """Train every outcome of a study, sharing the time until `end`, which is on the clock of `time.monotonic`."""
    plans, finished = [plan_outcome(study, dataset) for dataset in study.datasets], list[Finished]()
    for done, plan in enumerate(plans):
        now = time.monotonic()
        finished.append(_run_outcome(study, plan, resources, now + (end - now) / (len(plans) - done)))
    run = assemble(study, resources.plugins, finished)
    return run if plans[0].dataset.task.learns else with_measurements(run, study)


def _run_outcome(study: Study, plan: Plan, resources: Resources, end: float) -> Finished:
    spec, screen, dataset, scheduling = study.spec, plan.screen, plan.dataset, resources.scheduling(study.spec)
    if plan.folds is None:
        return unvalidated(study, plan)
    budget = Budget.until(end, len(dataset.y) * plan.folds.repeats)
    workload = Workload(dataset, plan.folds, spec.seed, dataset.blocks, study.registry)
    workload, unavailable = extract_features(screen, workload, scheduling, budget)
    with scheduling(workload) as scheduler:
        found = search(spec, screen, unavailable, scheduler, budget, resources.progress)
        verdict = reach_verdict(spec.metric, screen, found, scheduler, budget)
        adapted = adapted_verdict(verdict, screen, found, scheduler, budget)
        linear = best_linear(spec, found, verdict, scheduler, budget)
        ranking = rank_features(screen, verdict, scheduler, budget)
        curve = learning_curve(verdict, scheduler, budget) if spec.learning_curve else None
    findings = Findings(
        workload=workload,
        screen=screen,
        search=found,
        verdict=verdict,
        adapted=adapted,
        linear=linear,
        ranking=ranking,
        curve=curve,
        baseline=compare_with_baseline(spec, plan.baseline, workload, verdict, scheduling, budget),
        selection=compare_selections(found.validated, verdict) if budget.for_refit() > 0 else [],
        subgroups=score_subgroups(plan.subgroups, workload, verdict),
        late=budget.for_refit() <= 0,
    )
    return finish(study, findings)
