"""From a spec and its table to a data set for each outcome."""

from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np
import pandas as pd

from advisor.data.columns import encode_features
from advisor.data.dataset import Dataset
from advisor.data.files import read_blocks, row_digests, values_of
from advisor.data.giveaways import without_giveaways
from advisor.data.groups import group_rows, patient_keys
from advisor.data.limits import FEWEST_PATIENTS, FEWEST_ROWS, MOST_TRAINING_ROWS
from advisor.data.outcomes import outcome_cells
from advisor.data.roles import Roles, assign_roles
from advisor.data.rules import with_derived
from advisor.data.table import Reading, Table, TableSource, read_table
from advisor.errors import DataError, SpecError, suggestion
from advisor.plugin import Array, Arrays, Cells, Json, Measurement, Task
from advisor.registry import installed
from advisor.spec.model import Spec


@dataclass(frozen=True)
class Study:
    table: Table
    roles: Roles
    blocks: Arrays
    datasets: list[Dataset]


def task_for(spec: Spec) -> type[Task]:
    task: type[Task] = installed().find("task", spec.task, key="task").component
    accepted = [*task.roles, *task.options]
    for key in spec.task_options():
        if key not in accepted:
            raise SpecError(key, f"{task.name} does not take this key; it takes {', '.join(accepted)}")
    if spec.metric and spec.metric not in task.metrics:
        raise SpecError("metric", f"{task.name} has no metric '{spec.metric}'. {suggestion(spec.metric, task.metrics)}")
    return task


def load_study(spec: Spec, data: TableSource = None) -> Study:
    task = task_for(spec)
    if data is None and spec.data is None:
        raise SpecError("data", "name the data file. Without data, only `advisor screen` works, from `expected:` sizes")
    named = [*(spec.target or ()), spec.event, spec.group, spec.id, spec.separate, *spec.inputs, *spec.categorical]
    reading = Reading(**spec.model_dump(include={each.name for each in fields(Reading)}))
    table = read_table(spec.data if data is None else data, list(filter(None, named)), reading, MOST_TRAINING_ROWS)
    _refuse_totals(table)
    table = with_derived(table, spec.rules, training=True)
    roles = assign_roles(spec, task, table)
    optional = task.truth if issubclass(task, Measurement) else None
    files, layouts = read_blocks(roles.inputs, table, None, spec.window, optional)
    options = spec.task_options() | {"metric": spec.metric, "files": bool(files)}
    if issubclass(task, Measurement):
        task({}).check(files, table.in_any_case)
    outcomes = [_outcome(task, options, each, table, roles) for each in roles.outcomes]
    raw = encode_features(roles.features, table)[0]
    safe = without_giveaways(spec, table, roles, raw, [(each.task, each.y, each.known) for each in outcomes])
    raw = raw if len(safe.features) == len(roles.features) else encode_features(safe.features, table)[0]
    study = Study(table, safe, {"table": raw, **files, **roles.structure.blocks(table)[0]}, [])
    return replace(study, datasets=[_dataset(spec, each, study, layouts) for each in outcomes])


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


def _outcome(kind: type[Task], options: Json, names: dict[str, list[str]], table: Table, roles: Roles) -> _Outcome:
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
    columns = {role: cells.take(known) for role, cells in columns.items()}
    task = kind.define(columns, options)
    return _Outcome(name, names, task, task.encode(columns), known, enough)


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
    )


def groups_of(blocks: Arrays, layouts: Json, patients: Array | None) -> Array:
    return group_rows(_contents(blocks, layouts) if layouts else blocks["table"], patients, bool(layouts))


def _contents(blocks: Arrays, layouts: Json) -> Array:
    """A number for each row's files, shared by copies. Blank pictures are alike without being copies."""
    pairs = zip(row_digests(blocks, layouts), values_of(blocks[next(iter(layouts))]), strict=True)
    digests = [digest if first.min() < first.max() else row for row, (digest, first) in enumerate(pairs)]
    return pd.factorize(np.array(digests, dtype=object))[0][:, None] * 1.0
