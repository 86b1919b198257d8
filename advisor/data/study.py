"""From a spec and its table to a data set for each outcome."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from advisor.data.columns import encode_features, holds_numbers
from advisor.data.dataset import Dataset
from advisor.data.delayed_entry import without_lower_bounds
from advisor.data.files import read_blocks, row_digests, values_of
from advisor.data.groups import group_rows, joined, patient_keys
from advisor.data.leakage import without_target_leakage
from advisor.data.limits import FEWEST_PATIENTS, FEWEST_ROWS, MOST_TRAINING_ROWS
from advisor.data.missing_codes import missing_codes, refuse_coded_outcome
from advisor.data.near_copies import derived_pairs
from advisor.data.non_features import reason_to_leave_out
from advisor.data.outcomes import outcome_cells, refuse_selective_gaps
from advisor.data.rare_values import with_rare_values_pooled
from advisor.data.roles import Roles, assign_roles
from advisor.data.rules import columns_read, with_derived
from advisor.data.table import FILE_OPTIONS, Missing, Reading, Table, TableSource, read_table
from advisor.errors import DataError, SpecError, suggestion
from advisor.plugin import Array, Arrays, Cells, Json, Measurement, Task
from advisor.registry import installed
from advisor.spec.model import Spec

_MOST_OF_A_KIND = 0.25
"""The largest share of a class that one cluster of derived rows may hold, and still be validated fairly."""


@dataclass(frozen=True)
class Study:
    table: Table
    roles: Roles
    blocks: Arrays
    datasets: list[Dataset]
    missing: Missing
    """The spec's codes for missing, and those that were found."""
    patients: Array
    """A number for each row's patient."""


def task_for(spec: Spec) -> type[Task]:
    task: type[Task] = installed().find("task", spec.task, key="task").component
    accepted = [*task.roles, *task.options]
    for key in spec.task_options():
        if key not in accepted:
            raise SpecError(key, f"{task.name} does not take this key; it takes {', '.join(accepted)}")
    if spec.metric and spec.metric not in task.metrics:
        raise SpecError("metric", f"{task.name} has no metric '{spec.metric}'. {suggestion(spec.metric, task.metrics)}")
    expected, sizes = spec.expected.model_dump(exclude_none=True), ["rows", "features", "patients", *task.expects]
    for key in expected:
        if key not in sizes:
            raise SpecError(f"expected.{key}", f"{task.name} has no use for this key; it takes {', '.join(sizes)}")
    if {"auc", "r2"} <= expected.keys():
        raise SpecError("expected.auc", "give either `auc` or `r2`, since each sets the other")
    return task


def load_study(spec: Spec, data: TableSource = None) -> Study:
    task = task_for(spec)
    table, roles, missing = _table_and_roles(spec, task, data)
    optional = task.truth if issubclass(task, Measurement) else None
    files, layouts = read_blocks(roles.inputs, table, None, spec.window, optional)
    if issubclass(task, Measurement):
        task({}).check(files, table.in_any_case)
    raw = encode_features(roles.features, table)
    patients = _patients(table, roles) if files else group_rows(raw, _patients(table, roles))
    options = spec.task_options() | {"metric": spec.metric, "files": bool(files)}
    outcomes = [_outcome(spec, task, options, each, table, roles, patients) for each in roles.outcomes]
    used = np.any([each.known for each in outcomes], axis=0)
    shared = with_rare_values_pooled(roles, raw[used], patients[used])
    raw = raw if shared.features == roles.features else encode_features(shared.features, table)
    safe = without_target_leakage(shared, raw, [(each.task, each.y, each.known) for each in outcomes])
    ignored = {table.named_by("ignore", name).name for name in spec.ignore}
    ignored |= {each.name for each in shared.features} - {each.name for each in safe.features}
    for each in outcomes:
        if (times := each.task.follow_up(each.y)) is not None:
            safe = without_lower_bounds(table.take(each.known), safe, ignored, each.columns["time"][-1], times)
    raw = raw if safe.features == shared.features else encode_features(safe.features, table)
    study = Study(table, safe, {"table": raw, **files, **roles.structure.blocks(table)[0]}, [], missing, patients)
    return replace(study, datasets=[_dataset(spec, each, study, layouts) for each in outcomes])


def _table_and_roles(spec: Spec, task: type[Task], data: TableSource) -> tuple[Table, Roles, Missing]:
    """The table with what its rules derive, and with gaps for the codes that mean missing."""
    if data is None and spec.data is None:
        raise SpecError("data", "name the data file. Without data, only `advisor screen` works, from `expected:` sizes")
    named = [*(spec.target or ()), spec.event, spec.group, spec.id, spec.separate, *spec.inputs, *spec.categorical]
    reading = Reading(**spec.model_dump(include={*FILE_OPTIONS, "missing", "detection_limits"}))
    given = read_table(spec.data if data is None else data, list(filter(None, named)), reading, MOST_TRAINING_ROWS)
    _refuse_totals(given)
    table = with_derived(given, spec.rules, training=True)
    roles = assign_roles(spec, task, table)
    sources = [each for each in given.require(columns_read(spec.rules)) if not reason_to_leave_out(each, given)]
    names = [each.name for each in roles.features if each.type == "numeric" and each.name in given.columns]
    names += [each.name for each in sources if holds_numbers(each) and each.name not in roles.categorical]
    numbers = {name: given.columns[name].readable_numbers() for name in names if name not in roles.trusted}
    codes, warnings = missing_codes(numbers, _patients(table, roles))
    if not codes:
        return table, roles, spec.missing
    table = with_derived(given.without([codes]), spec.rules)
    return table, assign_roles(spec, task, table).warned(*warnings), [*spec.missing, codes]


def _patients(table: Table, roles: Roles) -> Array:
    return pd.factorize(table.columns[roles.group].keys())[0] if roles.group else np.arange(len(table))


def _refuse_totals(table: Table) -> None:
    first = next(iter(table.columns.values()))
    keys = first.keys()
    if (
        keys[-1].rstrip(":") in ("total", "totals", "grand total", "sum", "mean", "average")
        and keys[-1] not in keys[:-1]
    ):
        first.refuse(keys == keys[-1], "looks like a row of totals, not a patient; remove that row")


@dataclass(frozen=True)
class _Outcome:
    name: str
    columns: dict[str, list[str]]
    task: Task
    y: Array
    known: Array
    enough: bool
    """False for a measurement with too few true answers to validate on."""


def _outcome(
    spec: Spec,
    kind: type[Task],
    options: Json,
    names: dict[str, list[str]],
    table: Table,
    roles: Roles,
    patients: Array,
) -> _Outcome:
    name, enough = "/".join(each[-1] for each in names.values()), True
    if issubclass(kind, Measurement):
        blank = Cells(name, np.full(len(table), np.nan), table.rows)
        columns = {"truth": table.find(kind.truth) or blank}
        known = kind.known(columns)
        enough = len(set(patient_keys(table.columns[str(roles.group)])[known])) >= FEWEST_PATIENTS
        known, name = known | (not enough), Path(kind.output).stem
    else:
        columns = outcome_cells(table, names)
        if (known := kind.known(columns)).sum() < FEWEST_ROWS:
            raise DataError(f"Only {known.sum()} rows have an outcome in '{name}'; at least {FEWEST_ROWS} are needed.")
    for role in kind.measured:
        if columns[role].name not in roles.trusted:
            refuse_coded_outcome(columns[role].take(known), patients[known], role == "time")
    kept = {role: cells.take(known) for role, cells in columns.items()}
    task = kind.define(kept, options | {"patients": patients[known]})
    if spec.missing_outcome == "ask":
        refuse_selective_gaps(
            task, columns, known, "To leave them out anyway, add `missing_outcome: drop` to the spec."
        )
    return _Outcome(name, names, task, task.encode(kept), known, enough)


def _dataset(spec: Spec, outcome: _Outcome, study: Study, layouts: Json) -> Dataset:
    table, roles, known, warnings = study.table, study.roles, outcome.known, []
    if not known.all() and not isinstance(outcome.task, Measurement):
        warnings.append(f"{(~known).sum()} of {len(known)} rows have no '{outcome.name}' and were left out.")
    blocks = study.blocks if known.all() else {block: values[known] for block, values in study.blocks.items()}
    keys = patient_keys(table.columns[roles.group].take(known)) if roles.group else None
    groups = groups_of(blocks, layouts, keys)
    if merged := (len(groups) if keys is None else len(set(keys))) - groups.max() - 1:
        what = "rows repeat another row" if keys is None else f"values of '{roles.group}' share a row with another"
        warnings.append(f"{merged} {what} in every feature. Such duplicates stay on one side of every split.")
    if spec.near_copies == "group" and not layouts:
        groups = _with_derived_rows_joined(outcome, blocks["table"], roles, groups, warnings)
    return Dataset(
        outcome.name,
        outcome.task,
        outcome.columns,
        roles.features,
        blocks,
        outcome.y,
        groups,
        table.rows[known],
        warnings,
        layouts,
        outcome.enough,
        table.named_by("validation", spec.design_column).take(known) if spec.design_column else None,
        next((table.columns[own[0]].take(known) for own in outcome.columns.values() if len(own) == 2), None),
    )


def _with_derived_rows_joined(outcome: _Outcome, raw: Array, roles: Roles, groups: Array, warnings: list[str]) -> Array:
    numeric = [each.type == "numeric" for each in roles.features]
    if not len(pairs := derived_pairs(raw[:, numeric], outcome.task.aspects(outcome.y), groups)):
        return groups
    groups = joined(groups, pairs)
    found = f"{len(np.unique(pairs))} rows are near copies of others or lie between two others, as after oversampling"
    remedy = "If they are real and separate patients, add `near_copies: allow` to the spec."
    for rows in (*outcome.task.essentials(outcome.y).values(), groups >= 0):
        if np.bincount(groups[rows]).max() > max(_MOST_OF_A_KIND * rows.sum(), FEWEST_ROWS):
            raise DataError(f"{found} by SMOTE, and would inflate every score. Give the original rows alone. {remedy}")
    warnings.append(f"{found}. They stay on one side of every split. {remedy}")
    return groups


def groups_of(blocks: Arrays, layouts: Json, patients: Array | None) -> Array:
    return group_rows(_contents(blocks, layouts) if layouts else blocks["table"], patients, bool(layouts))


def _contents(blocks: Arrays, layouts: Json) -> Array:
    """A number for each row's files, shared by copies. Blank pictures are alike without being copies."""
    pairs = zip(row_digests(blocks, layouts), values_of(blocks[next(iter(layouts))]), strict=True)
    digests = [digest if first.min() < first.max() else row for row, (digest, first) in enumerate(pairs)]
    return pd.factorize(np.array(digests, dtype=object))[0][:, None] * 1.0
