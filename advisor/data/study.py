"""From a spec and its table to a data set for each outcome."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from advisor.data.blocks import Blocks
from advisor.data.columns import encode_features, holds_numbers
from advisor.data.dataset import Dataset
from advisor.data.delayed_entry import without_lower_bounds
from advisor.data.files import read_blocks, row_digests, values_of
from advisor.data.groups import group_rows, joined, patient_keys, patient_numbers
from advisor.data.leakage import without_target_leakage
from advisor.data.limits import FEWEST_PATIENTS, FEWEST_ROWS, MOST_TRAINING_ROWS
from advisor.data.missing_codes import missing_codes, refuse_coded_outcome
from advisor.data.near_copies import derived_pairs
from advisor.data.non_features import reason_to_leave_out
from advisor.data.outcomes import Usable, outcome_cells, outcome_name, refuse_selective_gaps, usable_rows
from advisor.data.picture_copies import copied_pairs
from advisor.data.rare_values import with_rare_values_pooled
from advisor.data.roles import Roles, assign_roles
from advisor.data.rules import columns_read, with_derived
from advisor.data.table import FILE_OPTIONS, Missing, Reading, Table, TableSource, read_table
from advisor.data.traits import Trait, shortcut_warnings
from advisor.errors import DataError, SpecError, suggestion
from advisor.plugin import Array, Json, Keys, Measurement, Outcome, StudyFacts, Task
from advisor.registry import Registry
from advisor.spec.confinement import Confinement
from advisor.spec.loading import EXAMPLE, task_keys
from advisor.spec.model import Spec

_MOST_OF_A_KIND = 0.25
"""The largest share of a class that one cluster of derived rows may hold, and still be validated fairly."""


@dataclass(frozen=True, kw_only=True)
class Study:
    """A spec with its table, read and checked."""

    spec: Spec
    keys: Keys
    """The task's own keys of the spec."""
    registry: Registry
    """The components that serve the task."""
    table: Table
    roles: Roles
    blocks: Blocks
    layouts: Json
    missing: Missing
    """The spec's codes for missing, and those that were found."""
    patients: Array
    """A number for each row's patient."""
    traits: Sequence[Trait]
    datasets: Sequence[Dataset] = ()


def task_for(spec: Spec, registry: Registry) -> tuple[type[Task], Keys]:
    """The spec's task and that task's own keys. Raises if the spec asks for what the task does not have."""
    task: type[Task] = registry.find("task", spec.task, "task").component
    keys, metrics = (
        task_keys(spec, task, [each.component for each in registry.all("task").values()]),
        task.Scorer.metrics,
    )
    if spec.metric and spec.metric not in metrics:
        raise SpecError("metric", f"{task.name} has no metric '{spec.metric}'. {suggestion(spec.metric, metrics)}")
    expected, sizes = (
        spec.expected.model_dump(exclude_none=True),
        ["rows", "features", "patients", "image", "slices", "sensors", "movements", *task.Sampler.expects],
    )
    for key in expected:
        if key not in sizes:
            raise SpecError(f"expected.{key}", f"{task.name} has no use for this key; it takes {', '.join(sizes)}")
    if {"auc", "r2"} <= expected.keys():
        raise SpecError("expected.auc", "give either `auc` or `r2`, since each sets the other")
    readable, blocks = {each.component.block for each in registry.all("reader").values()}, list(spec.inputs.values())
    for block in blocks:
        if block not in readable:
            raise SpecError("inputs", f"nothing reads '{block}'. {suggestion(block, sorted(readable))}")
        if blocks.count(block) > 1:
            raise SpecError("inputs", f"only one column can be the {block}")
    return task, keys


def load_study(spec: Spec, registry: Registry, data: TableSource = None) -> Study:
    """Read `data`, or else the spec's table, and pass it through every guard."""
    (task, keys), registry = task_for(spec, registry), registry.for_task(spec.task)
    if data is None and spec.data is None:
        raise SpecError("data", "name the data file. Without data, only `advisor screen` works, from `expected:` sizes")
    named = [spec.group, spec.id, spec.separate, *spec.inputs, *spec.categorical]
    named += [name for role in keys.roles() if role != "time" for name in np.ravel(getattr(keys, role))]
    reading = Reading(**spec.model_dump(include={*FILE_OPTIONS, "missing", "detection_limits"}))
    source = spec.data if data is None else data
    given = read_table(source, list(filter(None, named)), reading, MOST_TRAINING_ROWS, registry)
    if spec.confinement:
        is_packaged = data is None and str(spec.data).startswith(EXAMPLE) and given.folder.is_absolute()
        given = replace(given, confinement=Confinement(given.folder) if is_packaged else spec.confinement)
    if issubclass(task, Measurement):
        return _measurement_study(spec, task({}), registry, given)
    table, roles, missing = _table_and_roles(spec, keys, given)
    files, layouts, traits = read_blocks(roles.inputs, table, registry, None, spec.window)
    raw = encode_features(roles.features, table)
    owners = patient_numbers(table, roles.group)
    patients = owners if files else group_rows(raw, owners)
    facts = StudyFacts(patients, spec.metric, bool(files))
    outcomes = [_outcome(spec, task, keys, names, table, roles, facts) for names in roles.outcomes]
    roles, raw = _safe_features(spec, table, roles, raw, outcomes, patients)
    study = Study(
        spec=spec,
        keys=keys,
        registry=registry,
        table=table,
        roles=roles,
        blocks=roles.structure.blocks(table, {"table": raw, **files})[0],
        layouts=layouts,
        missing=missing,
        patients=patients,
        traits=traits,
    )
    return replace(study, datasets=[_dataset(study, each) for each in outcomes])


def _measurement_study(spec: Spec, task: Measurement, registry: Registry, table: Table) -> Study:
    """Files to measure have no features and need no guards. Their true answers are optional."""
    table.require([*task.files, spec.group or task.group])
    inputs, truth = {**task.files, task.truth: task.truth}, table.find(task.truth)
    present = {name: block for name, block in inputs.items() if table.find(name)}
    roles = assign_roles(spec.model_copy(update={"inputs": present, "group": spec.group or task.group}), Keys(), table)
    roles = replace(roles, inputs=inputs)
    files, layouts, traits = read_blocks(inputs, table, registry, None, spec.window, task.truth)
    task.check(files, table.in_any_case)
    patients = patient_numbers(table, roles.group)
    study = Study(
        spec=spec,
        keys=Keys(),
        registry=registry,
        table=table,
        roles=roles,
        blocks=Blocks({"table": encode_features(roles.features, table), **files}),
        layouts=layouts,
        missing=spec.missing,
        patients=patients,
        traits=traits,
    )
    known = ~truth.blank() if truth else np.zeros(len(table), bool)
    enough = len(set(patients[known])) >= FEWEST_PATIENTS
    known |= not enough
    usable = Usable(known, known, {})
    outcome = _Outcome(Path(task.output).stem, {"truth": [task.truth]}, task, Outcome(np.zeros(known.sum())), usable)
    return replace(study, datasets=[replace(_dataset(study, outcome), has_outcome=enough)])


def _safe_features(
    spec: Spec, table: Table, roles: Roles, raw: Array, outcomes: list["_Outcome"], patients: Array
) -> tuple[Roles, Array]:
    """The roles and the raw features, with rare values pooled and with no column that leaks an outcome."""
    used = np.any([each.known for each in outcomes], axis=0)
    shared = with_rare_values_pooled(roles, raw[used], patients[used])
    raw = raw if shared.features == roles.features else encode_features(shared.features, table)
    safe = without_target_leakage(shared, raw, [(each.task, each.y, each.known) for each in outcomes])
    ignored = {table.named_by("ignore", name).name for name in spec.ignore}
    ignored |= {each.name for each in shared.features} - {each.name for each in safe.features}
    for each in outcomes:
        if (times := each.task.follow_up(each.y)) is not None:
            safe = without_lower_bounds(table.take(each.known), safe, ignored, each.columns, times)
    return safe, raw if safe.features == shared.features else encode_features(safe.features, table)


def _table_and_roles(spec: Spec, keys: Keys, given: Table) -> tuple[Table, Roles, Missing]:
    """The table with what its rules derive, and with gaps for the codes that mean missing."""
    _refuse_totals(given)
    table = with_derived(given, spec.rules, training=True)
    roles = assign_roles(spec, keys, table)
    sources = [each for each in given.require(columns_read(spec.rules)) if not reason_to_leave_out(each, given)]
    names = [each.name for each in roles.features if each.type == "numeric" and each.name in given.columns]
    names += [each.name for each in sources if holds_numbers(each) and each.name not in roles.categorical]
    numbers = {name: given.columns[name].readable_numbers() for name in names if name not in roles.trusted}
    codes, warnings = missing_codes(numbers, patient_numbers(table, roles.group))
    if not codes:
        return table, roles, spec.missing
    table = with_derived(given.without([codes]), spec.rules)
    return table, assign_roles(spec, keys, table).warned(*warnings), [*spec.missing, codes]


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
    y: Outcome
    usable: Usable

    @property
    def known(self) -> Array:
        return self.usable.rows


def _outcome(
    spec: Spec, kind: type[Task], keys: Keys, names: dict[str, list[str]], table: Table, roles: Roles, facts: StudyFacts
) -> _Outcome:
    name, columns, patients = outcome_name(kind, names), outcome_cells(table, names), facts.patient
    usable = usable_rows(kind, columns, name)
    if (known := usable.rows).sum() < FEWEST_ROWS:
        problem = f"Only {known.sum()} rows have an outcome in '{name}'; at least {FEWEST_ROWS} are needed."
        raise DataError(" ".join([problem, *usable.warnings * (usable.known != known).any().item()]))
    for role in kind.quantities:
        if columns[role].name not in roles.trusted:
            refuse_coded_outcome(columns[role].take(known), patients[known], role == "time")
    kept = {role: cells.take(known) for role, cells in columns.items()}
    task = kind.define(kept, keys, facts._replace(patient=patients[known]))
    if spec.missing_outcome == "ask":
        refuse_selective_gaps(
            task, columns, usable.known, "To leave them out anyway, add `missing_outcome: drop` to the spec."
        )
    return _Outcome(name, names, task, task.encode(kept), usable)


def _dataset(study: Study, outcome: _Outcome) -> Dataset:
    spec, table, roles, layouts = study.spec, study.table, study.roles, study.layouts
    known, warnings = outcome.known, outcome.usable.warnings
    blocks = study.blocks if known.all() else study.blocks.take(known)
    keys = patient_keys(table.columns[roles.group].take(known)) if roles.group else None
    groups = groups_of(blocks, layouts, keys)
    if merged := (len(groups) if keys is None else len(set(keys))) - groups.max() - 1:
        what = "rows repeat another row" if keys is None else f"values of '{roles.group}' share a row with another"
        warnings.append(f"{merged} {what} in every feature. Such duplicates stay on one side of every split.")
    if spec.near_copies == "group" and not layouts:
        groups = _with_derived_rows_joined(outcome, blocks["table"], roles, groups, warnings)
    if layouts and outcome.task.learns:
        if spec.near_copies == "group":
            groups = _with_copied_pictures_joined(blocks[next(iter(layouts))], groups, warnings)
        warnings += shortcut_warnings(study.traits, outcome.task.leakage_targets(outcome.y), known, groups)
    return Dataset(
        name=outcome.name,
        task=outcome.task,
        columns=outcome.columns,
        features=roles.features,
        blocks=blocks,
        y=replace(outcome.y, patient=groups),
        rows=table.rows[known],
        warnings=warnings,
        left_out=outcome.usable.left_out,
        layouts=layouts,
        design=table.named_by("validation", spec.design_column).take(known) if spec.design_column else None,
        began=table.columns[dates[0]].take(known) if len(dates := outcome.columns.get("time", [])) == 2 else None,
    )


def _with_derived_rows_joined(outcome: _Outcome, raw: Array, roles: Roles, groups: Array, warnings: list[str]) -> Array:
    numeric = [each.type == "numeric" for each in roles.features]
    if not len(pairs := derived_pairs(raw[:, numeric], outcome.task.leakage_targets(outcome.y), groups)):
        return groups
    groups = joined(groups, pairs)
    found = f"{len(np.unique(pairs))} rows are near copies of others or lie between two others, as after oversampling"
    remedy = "If they are real and separate patients, add `near_copies: allow` to the spec."
    for rows in (*outcome.task.sampler.required_rows(outcome.y).values(), groups >= 0):
        if np.bincount(groups[rows]).max() > max(_MOST_OF_A_KIND * rows.sum(), FEWEST_ROWS):
            raise DataError(f"{found} by SMOTE, and would inflate every score. Give the original rows alone. {remedy}")
    warnings.append(f"{found}. They stay on one side of every split. {remedy}")
    return groups


def _with_copied_pictures_joined(block: Array, groups: Array, warnings: list[str]) -> Array:
    if len(pairs := copied_pairs(block, groups)):
        warnings.append(
            f"{len(np.unique(pairs))} pictures are near copies of others, as when saved twice. They stay on one side "
            "of every split. If they are of separate patients, add `near_copies: allow` to the spec."
        )
    return joined(groups, pairs) if len(pairs) else groups


def groups_of(blocks: Blocks, layouts: Json, patients: Array | None) -> Array:
    return group_rows(_contents(blocks, layouts) if layouts else blocks["table"], patients, bool(layouts))


def _contents(blocks: Blocks, layouts: Json) -> Array:
    """A number for each row's files, shared by copies. Blank pictures are alike without being copies."""
    pairs = zip(row_digests(blocks, layouts), values_of(blocks[next(iter(layouts))]), strict=True)
    digests = [digest if first.min() < first.max() else row for row, (digest, first) in enumerate(pairs)]
    return pd.factorize(np.array(digests, dtype=object))[0][:, None] * 1.0
