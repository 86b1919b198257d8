"""Puts the finished outcomes of a study together as one run."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace

import numpy as np
import pandas as pd

from advisor.data.columns import Feature, encode_features, infer_feature
from advisor.data.dataset import Dataset
from advisor.data.input_record import level_digests
from advisor.data.non_features import reason_to_leave_out
from advisor.data.prices import narrowed
from advisor.data.rules import columns_read, rules_behind
from advisor.data.study import Study, groups_of
from advisor.data.summaries import cohort_table, summarise
from advisor.errors import DataError
from advisor.fitting.saving import nested
from advisor.plugin import FEWEST_TO_SHOW, Arrays, Json, patients_with
from advisor.plugin_choice import PluginChoice
from advisor.provenance import library_versions, required_versions
from advisor.results.base import FORMAT
from advisor.results.run import CohortSummary, RunResult, RunSection
from advisor.runs.freezing import freeze_outcome
from advisor.runs.patients import Cohort, record_patients
from advisor.runs.predicting import prefixed
from advisor.runs.run import HeldOut, Run
from advisor.runs.writing import as_csv
from advisor.spec.model import Spec
from advisor.verdict.per_patient import patient_columns, patient_scores
from advisor.verdict.record import Findings, run_section


@dataclass(frozen=True)
class Finished:
    section: RunSection
    description: Json
    arrays: Arrays = field(default_factory=dict)
    out_of_fold: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(columns=["repeat", "row"]).set_index(["repeat", "row"])
    )
    patients: pd.DataFrame | None = None
    held_out: HeldOut | None = None


def finish(study: Study, findings: list[Findings]) -> tuple[Study, list[Finished]]:
    """Each outcome's part of the run, and the study with only the columns and sensors that the models need."""
    if subsets := [each.front.chosen.subset for each in findings if each.front]:
        study = narrowed(study, subsets)
    return study, [_finish(study, *pair) for pair in zip(study.datasets, findings, strict=True)]


def _finish(study: Study, dataset: Dataset, found: Findings) -> Finished:
    """One outcome's section of the result, its frozen model, and its held-out predictions."""
    workload, verdict = found.workload, found.verdict
    folds, decision = workload.folds, verdict.recommended.decision
    task, scored, patients = dataset.task, folds.scored, None
    columns = {"fold": folds.assignment[:, scored].ravel() + 1, **task.reporter.table(verdict.out_of_fold, decision)}
    if folds.tested is not None:
        columns["fold"] = np.where(folds.tested[scored], "test", "validation")
    if verdict.pooling:
        columns |= patient_columns(task, verdict.pooling, verdict.out_of_fold, dataset.y.patient[folds.repeated])
    judged = verdict.correction.resamples.judged[: len(scored)]
    held_out = HeldOut(scored[judged], verdict.out_of_fold[: len(scored)][judged])
    if dataset.layouts and study.roles.group:
        keys = study.table.columns[study.roles.group].texts()[dataset.rows[held_out.rows] - 1]
        patients = patient_scores(task, verdict.metric, dataset.y[held_out.rows], held_out.predictions, decision, keys)
        patients.insert(0, "outcome", dataset.name)
    index = pd.MultiIndex.from_product([range(1, folds.repeats + 1), dataset.rows[scored]], names=["repeat", "row"])
    table = pd.DataFrame(prefixed(columns, dataset.name, len(study.datasets)), index=index)
    description, arrays = freeze_outcome(workload, dataset, found.choices, verdict.pooling)
    description |= {"intervals": True} if study.spec.intervals else {}
    # `refit` finds the groups anew, among the model's own features and without the guard against near copies.
    keys = study.table.columns[study.roles.group].keys()[dataset.rows - 1] if study.roles.group else None
    regrouped = replace(dataset.y, patient=groups_of(dataset.blocks, dataset.layouts, keys))
    if not np.array_equal(regrouped.patient, dataset.y.patient):
        description["data_hash"] = replace(dataset, y=regrouped).fingerprint
    return Finished(run_section(found), description, arrays, table, patients, held_out)


def _rule_sources(spec: Spec, study: Study) -> list[Feature]:
    """The columns that reach the model only through rules. Identifiers and dates among them are not remembered."""
    features, sources = [each.name for each in study.roles.features], {}
    for cells in study.table.require(columns_read(rules_behind(spec.rules, features))):
        if cells.name not in features and not reason_to_leave_out(cells, study.table):
            with suppress(DataError):
                sources[cells.name] = infer_feature(cells, cells.name in study.roles.categorical, [])
    return list(sources.values())


def _rare_levels(study: Study) -> dict[str, list[str]]:
    """For each category that has any, digests of the levels that were pooled or made missing."""
    found = {}
    for feature in (each for each in study.roles.features if each.type == "categorical"):
        cells = study.table.columns[feature.name]
        if (rare := np.isnan(feature.positions(cells)) & (cells.keys() != "")).any():
            found[feature.name] = sorted(set(level_digests(cells, rare)))
    return found


def _part_names(study: Study) -> list[str]:
    sizes = {} if study.blocks.part is None else patients_with(study.blocks.part, study.patients)
    parts = enumerate(study.roles.structure.parts)
    return [name if sizes.get(at, 0) >= FEWEST_TO_SHOW else f"part {at + 1}" for at, name in parts]


def assemble(study: Study, plugins: PluginChoice, finished: list[Finished]) -> Run:
    spec, table, roles, first, versions = study.spec, study.table, study.roles, study.datasets[0], library_versions()
    tried = [own for each in finished for own in each.section.candidates if own.status == "validated"]
    names = {name for own in tried for name in (own.family, *(step.name for step in own.reducers))}
    for entry in (each for each in study.registry.entries if each.component.name in names):
        versions |= required_versions(entry)
    used = np.isin(table.rows, np.concatenate([each.rows if each.has_outcome else [] for each in study.datasets]))
    raw, sources = study.blocks["table"][used], _rule_sources(spec, study)
    described = np.hstack([raw, encode_features(sources, table)[used]])
    variables = summarise([*roles.features, *sources], described) if used.any() else []
    model = {
        "format": FORMAT,
        "versions": versions,
        "plugin_files": [file.record() for file in plugins.files],
        "task": spec.task,
        "reading": {"missing": study.missing, "detection_limits": spec.detection_limits, "fractions": True},
        "missing_outcome": spec.missing_outcome,
        "trusted": sorted(roles.trusted),
        "rare_levels": _rare_levels(study),
        "features": [vars(feature) for feature in roles.features],
        "rules": [rule.model_dump(exclude_none=True) for rule in spec.rules],
        "sources": [vars(feature) for feature in sources],
        "variables": [vars(variable) for variable in variables],
        "inputs": roles.inputs,
        "layouts": first.layouts,
        "structure": asdict(roles.structure),
        "id": roles.row_name,
        "group_correlation": spec.group_correlation,
        "outcomes": [each.description for each in finished],
    }
    arrays = {k: v for number, each in enumerate(finished) for k, v in nested(number, each.arrays).items()}
    out_of_fold = pd.concat([each.out_of_fold for each in finished], axis=1).sort_index().reset_index()
    if roles.id:
        out_of_fold.insert(0, roles.id, table.columns[roles.id].texts()[out_of_fold["row"].to_numpy(int) - 1], True)
    key, known = roles.group or roles.id, np.isin(table.rows, first.rows)
    cohort = Cohort.of(table, key, study.blocks, roles.inputs, first.y, known)
    patients = record_patients(cohort.take(used), key, first.fingerprint)
    columns = cohort_table([*roles.features, *sources], variables, table.take(used), described, study.patients[used])
    scores = [each.patients for each in finished if each.patients is not None]
    files = {"per_patient.csv": as_csv(pd.concat(scores)).encode()} if scores and first.task.learns else {}

    result = RunResult.of(
        [each.section.model_copy(update={"warnings": [*roles.warnings, *each.section.warnings]}) for each in finished],
        task=spec.task,
        synthetic=table.synthetic,
        engine=spec.engine,
        seed=spec.seed,
        columns=roles.columns,
        cohort=CohortSummary(rows=len(raw), columns=columns),
        parts=_part_names(study),
        rules=model["rules"],
        versions=versions,
        files=sorted(files),
    )
    own = study.keys.model_dump(mode="json", exclude_none=True)
    keys = {"task": spec.task} | own | spec.model_dump(mode="json", exclude_none=True, exclude=set(own))
    return Run(
        spec=keys,
        out_of_fold=out_of_fold,
        files=files,
        patients=patients,
        held_out=[each.held_out for each in finished],
        _result=result,
        _description=model,
        _arrays=arrays,
    )
