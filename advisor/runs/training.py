"""Takes a study through the stages, one outcome after another."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from typing import Any

from advisor.data.dataset import Dataset
from advisor.data.designs import designed_folds
from advisor.data.folds import Folds, make_folds
from advisor.data.study import Study
from advisor.data.summaries import subgroups
from advisor.errors import InputError, listing
from advisor.fitting.budget import Budget
from advisor.fitting.executor import Executor
from advisor.fitting.jobs import Workload
from advisor.fitting.scheduler import Scheduler
from advisor.fitting.store import FitStore
from advisor.plugin import Arrays, Json, Measurement
from advisor.plugin_choice import PluginChoice
from advisor.runs.assembly import Finished, assemble, held_out_tables
from advisor.runs.measuring import unvalidated, with_measurements
from advisor.runs.model import ADAPTED, freeze_outcome
from advisor.runs.run import Run
from advisor.screening.candidates import Candidate
from advisor.screening.screen import Screen, screen_dataset
from advisor.search.precompute import extract_features
from advisor.search.search import Progress, search
from advisor.spec.model import Spec
from advisor.verdict.comparisons import selection_records
from advisor.verdict.learning_curve import learning_curve
from advisor.verdict.ranking import ranking_record
from advisor.verdict.record import outcome_record
from advisor.verdict.references import baseline_dataset, baseline_record, best_linear
from advisor.verdict.subgroups import subgroup_records
from advisor.verdict.verdict import reach_verdict

Workers = Callable[[Workload, PluginChoice], Executor]


@dataclass(frozen=True)
class Plan:
    dataset: Dataset
    screen: Screen
    folds: Folds | None
    baseline: Dataset | None
    subgroups: dict[str, Any]


def prepare(spec: Spec, study: Study, dataset: Dataset) -> Plan:
    """Everything that can refuse a spec before training starts."""
    screen, folds = screen_dataset(spec, dataset), None
    if dataset.has_outcome and spec.validation:
        folds = designed_folds(dataset, spec.validation, spec.folds, spec.seed)
    elif dataset.has_outcome:
        folds = make_folds(dataset, screen.effort.folds, screen.effort.repeats, spec.seed)
    if not any(screened.survivors for screened in screen.families):
        reasons = listing(f"{each.family.name}: {each.reason}" for each in screen.families) or "none takes these inputs"
        raise InputError(f"No family is left to train ({reasons}). Add others to `models:`, or use --no-screen.")
    groupings = subgroups(study.table, spec.subgroups, study.patients)
    if dataset.design and folds and folds.design == "site":
        groupings |= subgroups(study.table, [dataset.design.name], study.patients, by_value=True)
    return Plan(dataset, screen, folds, baseline_dataset(spec, study, dataset), groupings)


@dataclass(frozen=True)
class Training:
    spec: Spec
    study: Study
    plugins: PluginChoice
    workers: Workers
    store: FitStore | None = None
    progress: Progress = lambda finished, planned: None

    def run(self, end: float) -> Run:
        """`end` is when the budget ends, on the clock of `time.monotonic`."""
        plans, finished = [prepare(self.spec, self.study, each) for each in self.study.datasets], list[Finished]()
        for plan in plans:
            dataset, now = plan.dataset, time.monotonic()
            if plan.folds is None:
                finished.append(Finished(*unvalidated(dataset, plan.screen, self.spec.metric)))
                continue
            verdict_seconds = 0.9 + 5e-4 * len(dataset.y) * plan.folds.repeats
            budget = Budget(now + (end - now) / (len(plans) - len(finished)), verdict_seconds)
            finished.append(self._train(plan, Workload(dataset, plan.folds, self.spec.seed, dataset.blocks), budget))
        run, task = assemble(self.spec, self.study, self.plugins, finished), plans[0].dataset.task
        return with_measurements(run, self.study, task) if isinstance(task, Measurement) else run

    @contextmanager
    def _scheduler(self, workload: Workload) -> Iterator[Scheduler]:
        with closing(self.workers(workload, self.plugins)) as executor:
            yield Scheduler(workload, executor, self.store, self.spec.fit_timeout)

    def _train(self, plan: Plan, workload: Workload, budget: Budget) -> Finished:
        spec, dataset, screen = self.spec, plan.dataset, plan.screen
        fitted: dict[Candidate, Arrays] = {}
        workload, unavailable = extract_features(screen, workload, self._scheduler, budget)
        with self._scheduler(workload) as scheduler:
            found = search(spec, screen, unavailable, scheduler, budget, self.progress)
            verdict = reach_verdict(spec.metric, screen, found, scheduler, budget, fitted)
            choices, final_fits, adapted = (
                {"recommended": verdict.recommended, "simplest": verdict.simplest},
                len(fitted),
                None,
            )
            adaptable = [
                replace(each, predictions=each.adapted) for each in found.validated if each.adapted is not None
            ]
            if adaptable and budget.for_refit() > 0:
                adapted = reach_verdict(
                    spec.metric, screen, replace(found, validated=adaptable), scheduler, budget, fitted
                )
                choices[ADAPTED] = adapted.recommended
            further: Json = {"linear": None}
            if linear := best_linear(spec, found.validated, verdict, scheduler, budget, fitted):
                choices["linear"], further["linear"] = linear
            further["ranking"] = ranking_record(screen, verdict, scheduler, budget)
            if spec.learning_curve:
                further["learning_curve"] = learning_curve(verdict, scheduler, budget)
        if plan.baseline:
            further["baseline"] = baseline_record(spec, plan.baseline, workload, verdict, self._scheduler, budget)
        further["selection"] = selection_records(found.validated, verdict) if budget.for_refit() > 0 else []
        further["subgroups"] = subgroup_records(plan.subgroups, workload, verdict)
        record = (
            outcome_record(workload, screen, found, verdict, adapted, final_fits, budget.for_refit() <= 0) | further
        )
        record["advice"] = dataset.task.advice(record)
        frozen = freeze_outcome(workload, choices, fitted, verdict.pooling)
        return Finished(record, *frozen, *held_out_tables(self.study, workload, verdict))
