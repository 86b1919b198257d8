"""From a spec and its table to a data set for each outcome."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from advisor.data.columns import encode_features
from advisor.data.dataset import Dataset
from advisor.data.files import read_blocks, values_of
from advisor.data.groups import group_rows, patient_keys
from advisor.data.roles import Roles, assign_roles
from advisor.data.table import Table, TableSource, read_table
from advisor.errors import DataError, SpecError, suggestion
from advisor.plugin import Array, Arrays, Cells, Json, Measurement, Task
from advisor.registry import installed
from advisor.spec.model import Spec

FEWEST_ROWS, MOST_ROWS, MOST_COLUMNS = 10, 200_000, 50_000
FEWEST_PATIENTS = 5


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
    as_text = [
        name
        for name in (
            *(spec.target or ()),
            spec.event,
            spec.group,
            spec.id,
            spec.separate,
            *spec.inputs,
            *spec.categorical,
        )
        if name
    ]
    table = read_table(spec.data if data is None else data, as_text, spec.decimal)
    if len(table) > MOST_ROWS or len(table.columns) > MOST_COLUMNS:
        raise DataError(f"The limit for training is {MOST_ROWS:,} rows and {MOST_COLUMNS:,} columns.")
    _refuse_totals(table)
    roles = assign_roles(spec, task, table)
    optional = task.truth if issubclass(task, Measurement) else None
    files, layouts = read_blocks(roles.inputs, table, None, spec.window, optional)
    blocks = {"table": encode_features(roles.features, table)[0], **files, **roles.structure.blocks(table)[0]}
    study, options = (
        Study(table, roles, blocks, []),
        spec.task_options() | {"metric": spec.metric, "files": bool(files)},
    )
    return replace(study, datasets=[_dataset(task, options, each, study, layouts) for each in roles.outcomes])


def _refuse_totals(table: Table) -> None:
    first = next(iter(table.columns.values()))
    keys = first.keys()
    if (
        keys[-1].rstrip(":") in ("total", "totals", "grand total", "sum", "mean", "average")
        and keys[-1] not in keys[:-1]
    ):
        first.refuse(keys == keys[-1], "looks like a row of totals, not a patient; remove that row")


def _dataset(kind: type[Task], options: Json, outcome: dict[str, str], study: Study, layouts: Json) -> Dataset:
    table, roles, name, has_outcome = study.table, study.roles, "/".join(outcome.values()), True
    blank = Cells(name, np.full(len(table), np.nan), table.rows)
    columns = {role: table.find(column) or blank for role, column in outcome.items()}
    known = kind.known(columns)
    patients = table.columns[roles.group] if roles.group else None
    if issubclass(kind, Measurement):
        kind({}).check(study.blocks, table.columns)
        has_outcome = len(set(patient_keys(patients or blank)[known])) >= FEWEST_PATIENTS
        known, name, warnings = known | (not has_outcome), Path(kind.output).stem, []
    elif known.sum() < FEWEST_ROWS:
        raise DataError(f"Only {known.sum()} rows have an outcome in '{name}'; at least {FEWEST_ROWS} are needed.")
    else:
        warnings = [] if known.all() else [f"{(~known).sum()} of {len(known)} rows have no '{name}' and were left out."]
    columns = {role: cells.take(known) for role, cells in columns.items()}
    task = kind.define(columns, options)
    blocks = study.blocks if known.all() else {block: values[known] for block, values in study.blocks.items()}
    keys = patient_keys(patients.take(known)) if patients else None
    groups = group_rows(_contents(blocks, layouts) if layouts else blocks["table"], keys, bool(layouts))
    y = task.encode(columns)
    return Dataset(
        name, task, outcome, roles.features, blocks, y, groups, table.rows[known], warnings, layouts, has_outcome
    )


def _contents(blocks: Arrays, layouts: Json) -> Array:
    """A number for each row's first file, shared by copies. Blank pictures are alike without being copies."""
    files = values_of(blocks[next(iter(layouts))])
    digests = [
        hashlib.sha1(each.tobytes()).digest() if each.min() < each.max() else row for row, each in enumerate(files)
    ]
    return pd.factorize(np.array(digests, dtype=object))[0][:, None] * 1.0
