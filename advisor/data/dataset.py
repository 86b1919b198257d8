"""The data stage's result: one data set for each outcome, and the profile that the screen sees."""

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from advisor.data.columns import Feature, encode_features
from advisor.data.encoding import Encoder, two_valued
from advisor.data.files import read_blocks, values_of
from advisor.data.groups import group_rows, patient_keys
from advisor.data.roles import Roles, assign_roles
from advisor.data.structure import PART, STACK
from advisor.data.table import Table, TableSource, read_table
from advisor.errors import DataError, SpecError, suggestion
from advisor.plugin import Array, Arrays, Cells, Json, Measurement, Profile, Task
from advisor.registry import installed
from advisor.spec.model import Spec

FEWEST_ROWS, MOST_ROWS, MOST_COLUMNS = 10, 200_000, 50_000
FEWEST_PATIENTS = 5


@dataclass(frozen=True)
class Dataset:
    name: str
    task: Task
    outcome: dict[str, str]
    features: list[Feature]
    blocks: Arrays
    """The raw table, not yet imputed or scaled, and whatever was read from files."""
    y: Array
    groups: Array
    rows: Array
    """Each row's number in the user's table."""
    warnings: list[str]
    layouts: Json
    """For each block read from files, what its reader stores about them."""
    has_outcome: bool = True

    def describe(self) -> Json:
        return {
            "name": self.name,
            "columns": self.outcome,
            "definition": self.task.definition,
            "data_hash": self.fingerprint,
        }

    @property
    def parts(self) -> int:
        return int(self.blocks[PART].max()) + 1 if PART in self.blocks else 1

    @property
    def channels(self) -> dict[str, list[str]]:
        return {block: layout["channels"] for block, layout in self.layouts.items() if "channels" in layout}

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(json.dumps([self.task.definition, [asdict(f) for f in self.features]]).encode())
        for block in (*self.blocks.values(), self.y, self.groups):
            for array in values_of(block) if block.dtype == object else [block]:
                digest.update(array.tobytes())
        return digest.hexdigest()

    @property
    def counts(self) -> Json:
        return {**self.task.counts(self.y), "rows": len(self.y), "patients": int(self.groups.max()) + 1}

    def profile(self, group_correlation: float) -> Profile:
        raw = self.blocks["table"]
        encoded = Encoder.fit(raw, self.features).transform(raw)
        gram = encoded.T @ encoded if encoded.shape[1] <= len(encoded) else encoded @ encoded.T
        spectrum = np.linalg.eigvalsh(gram)[::-1]
        spectrum = spectrum[spectrum > 1e-11 * spectrum.max(initial=1.0)]
        if not self.layouts and not len(spectrum):
            raise DataError("Every feature has the same value in all rows, so there is nothing to predict from.")
        extents = {name: [array.shape for array in values_of(self.blocks[name])] for name in self.layouts}
        shapes = {name: tuple(np.max(each, axis=0).tolist()) for name, each in extents.items() if each}
        counts, task = self.counts, self.task
        m = task.effective_size(counts) / self.parts / design_effect(counts, group_correlation, self.parts)
        sizes = len(self.y) // self.parts, counts["patients"], m, encoded.shape[1], spectrum, task.outputs(counts)
        return Profile(task.name, *sizes, int(two_valued(encoded).sum()), shapes, self.channels, STACK in self.blocks)


@dataclass(frozen=True)
class Study:
    table: Table
    roles: Roles
    blocks: Arrays
    datasets: list[Dataset]


def design_effect(counts: Json, group_correlation: float, parts: int = 1) -> float:
    """Kish's factor: how many rows are worth one independent row."""
    return 1 + max(0, counts["rows"] / parts / counts.get("patients", counts["rows"]) - 1) * group_correlation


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
