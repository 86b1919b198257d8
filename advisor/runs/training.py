"""Takes a study through the stages, one outcome after another."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, field, replace

import numpy as np
import pandas as pd

from advisor.data.dataset import Dataset
from advisor.data.folds import Folds, make_folds
from advisor.data.study import Study
from advisor.errors import InputError, listing
from advisor.fitting.budget import Budget
from advisor.fitting.executor import LocalExecutor
from advisor.fitting.jobs import Workload
from advisor.fitting.saving import nested
from advisor.fitting.scheduler import Scheduler, Stop
from advisor.fitting.store import FitStore
from advisor.plugin import Arrays, Json, Measurement
from advisor.runs.measuring import unvalidated, with_measurements
from advisor.runs.model import freeze_outcome, library_versions
from advisor.runs.patients import record_patients
from advisor.runs.predicting import prefixed
from advisor.runs.run import FORMAT, Run, combined
from advisor.runs.writing import as_csv
from advisor.screening.candidates import Candidate
from advisor.screening.screen import Screen, screen_dataset
from advisor.search.extracting import extract_features
from advisor.search.search import Progress, search
from advisor.spec.model import Spec
from advisor.verdict.learning_curve import learning_curve
from advisor.verdict.per_patient import patient_columns, patient_scores
from advisor.verdict.record import outcome_record
from advisor.verdict.verdict import Verdict, reach_verdict


def prepare(spec: Spec, dataset: Dataset) -> tuple[Screen, Folds | None]:
    """Everything that can refuse a spec before training starts."""
    screen = screen_dataset(spec, dataset)
    folds = make_folds(dataset, screen.effort.folds, screen.effort.repeats, spec.seed) if dataset.has_outcome else None
    if not any(screened.survivors for screened in screen.families):
        reasons = listing(f"{each.family.name}: {each.reason}" for each in screen.families) or "none takes these inputs"
        raise InputError(f"No family is left to train ({reasons}). Add others to `models:`, or use --no-screen.")
    return screen, folds


@dataclass(frozen=True)
class _Finished:
    record: Json
    description: Json
    arrays: Arrays = field(default_factory=dict)
    out_of_fold: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(columns=["repeat", "row"]).set_index(["repeat", "row"])
    )
    patients: pd.DataFrame | None = None


@dataclass(frozen=True)
class Training:
    spec: Spec
    study: Study
    jobs: int
    store: FitStore | None
    progress: Progress

    def run(self, end: float) -> Run:
        """`end` is when the budget ends, on the clock of `time.monotonic`."""
        datasets, finished = self.study.datasets, list[_Finished]()
        for dataset, (screen, folds) in zip(datasets, [prepare(self.spec, each) for each in datasets], strict=True):
            if folds is None:
                finished.append(_Finished(*unvalidated(dataset, screen, self.spec.metric)))
                continue
            now = time.monotonic()
            budget = Budget(
                now + (end - now) / (len(datasets) - len(finished)), 0.7 + 5e-4 * len(dataset.y) * folds.repeats
            )
            finished.append(self._train(Workload(dataset, folds, self.spec.seed, dataset.blocks), screen, budget))
        run, task = self._assemble(finished), datasets[0].task
        return with_measurements(run, self.study, task) if isinstance(task, Measurement) else run

    @contextmanager
    def _scheduler(self, workload: Workload) -> Iterator[Scheduler]:
        with closing(LocalExecutor(workload, min(self.jobs, 2 * len(workload.folds)))) as executor:
            yield Scheduler(workload, executor, self.store, self.spec.fit_timeout)

    def _train(self, workload: Workload, screen: Screen, budget: Budget) -> _Finished:
        spec, dataset, unavailable = self.spec, workload.dataset, dict[Candidate, Stop]()
        if dataset.layouts:
            with self._scheduler(workload) as scheduler:
                workload, unavailable = extract_features(screen, scheduler, budget)
        with self._scheduler(workload) as scheduler:
            found = search(spec, screen, unavailable, scheduler, budget, self.progress)
            verdict = reach_verdict(spec.metric, screen, found, scheduler, budget)
            adaptable = [
                replace(each, predictions=each.adapted) for each in found.validated if each.adapted is not None
            ]
            adapted = None
            if adaptable and budget.for_refit() > 0:
                adapted = reach_verdict(spec.metric, screen, replace(found, validated=adaptable), scheduler, budget)
            curve = {"learning_curve": learning_curve(verdict, scheduler, budget)} if spec.learning_curve else {}
        record = outcome_record(workload, screen, found, verdict, adapted) | curve
        record["advice"] = dataset.task.advice(record)
        return _Finished(record, *freeze_outcome(workload, verdict, adapted), *self._tables(workload, verdict))

    def _tables(self, workload: Workload, verdict: Verdict) -> tuple[pd.DataFrame, pd.DataFrame | None]:
        dataset, folds, decision, group = (
            workload.dataset,
            workload.folds,
            verdict.recommended.decision,
            self.study.roles.group,
        )
        task, outcomes, patients = dataset.task, len(self.study.datasets), None
        columns = {"fold": folds.assignment.ravel() + 1, **task.table(verdict.out_of_fold, decision)}
        if verdict.pooling:
            columns |= patient_columns(
                task, verdict.pooling, verdict.out_of_fold, np.tile(dataset.groups, folds.repeats)
            )
        if dataset.layouts and group:
            keys = self.study.table.columns[group].texts()[dataset.rows - 1]
            patients = patient_scores(task, verdict.metric, dataset.y, verdict.out_of_fold[: len(keys)], decision, keys)
            patients.insert(0, "outcome", dataset.name)
        index = pd.MultiIndex.from_product([range(1, folds.repeats + 1), dataset.rows], names=["repeat", "row"])
        return pd.DataFrame(prefixed(columns, dataset.name, outcomes), index=index), patients

    def _assemble(self, finished: list[_Finished]) -> Run:
        spec, table, roles, first = self.spec, self.study.table, self.study.roles, self.study.datasets[0]
        versions = library_versions()
        model = {
            "format": FORMAT,
            "versions": versions,
            "task": spec.task,
            "features": [asdict(feature) for feature in roles.features],
            "inputs": roles.inputs,
            "layouts": first.layouts,
            "structure": asdict(roles.structure),
            "id": roles.id,
            "group_correlation": spec.group_correlation,
            "outcomes": [each.description for each in finished],
        }
        arrays = {k: v for number, each in enumerate(finished) for k, v in nested(number, each.arrays).items()}
        out_of_fold = pd.concat([each.out_of_fold for each in finished], axis=1).sort_index().reset_index()
        if roles.id:
            out_of_fold.insert(0, roles.id, table.columns[roles.id].texts()[out_of_fold["row"].to_numpy(int) - 1], True)
        used = np.isin(table.rows, [row for each in self.study.datasets if each.has_outcome for row in each.rows])
        patients = record_patients(
            table.take(used), roles.group or roles.id, self.study.blocks["table"][used], first.fingerprint
        )
        scores = [each.patients for each in finished if each.patients is not None]
        files = {"per_patient.csv": as_csv(pd.concat(scores)).encode()} if scores and first.task.blends else {}

        records = [each.record | {"warnings": [*roles.warnings, *each.record["warnings"]]} for each in finished]
        result = combined(records, task=spec.task, synthetic=table.synthetic, engine=spec.engine, seed=spec.seed)
        result |= {"columns": roles.columns, "versions": versions, "files": sorted(files)}
        return Run(result, spec.model_dump(mode="json", exclude_none=True), out_of_fold, files, model, arrays, patients)
