"""The data stage's result: one data set for each outcome, and the profile that the screen sees."""

import hashlib
import json
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np

from advisor.data.columns import Feature, encode_features
from advisor.data.encoding import Encoder, two_valued
from advisor.data.files import read_blocks
from advisor.data.groups import group_rows, patient_keys
from advisor.data.roles import Roles, assign_roles
from advisor.data.table import Table, TableSource, read_table
from advisor.errors import DataError, SpecError, suggestion
from advisor.plugin import Array, Arrays, Json, Profile, Task
from advisor.registry import installed
from advisor.spec.model import Spec

FEWEST_ROWS, MOST_ROWS, MOST_COLUMNS = 10, 200_000, 50_000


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

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(json.dumps([self.task.definition, [asdict(f) for f in self.features]]).encode())
        for block in (*self.blocks.values(), self.y, self.groups):
            for array in block if block.dtype == object else [block]:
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
        if len(self.blocks) == 1 and not len(spectrum):
            raise DataError("Every feature has the same value in all rows, so there is nothing to predict from.")
        shapes = {
            name: tuple(np.max([array.shape for array in block], axis=0).tolist())
            for name, block in self.blocks.items()
            if name != "table"
        }
        counts, task = self.counts, self.task
        m = task.effective_size(counts) / design_effect(counts, group_correlation)
        sizes = len(self.y), counts["patients"], m, encoded.shape[1]
        return Profile(task.name, *sizes, spectrum, task.outputs(counts), int(two_valued(encoded).sum()), shapes)


@dataclass(frozen=True)
class Study:
    table: Table
    roles: Roles
    datasets: list[Dataset]


def design_effect(counts: Json, group_correlation: float) -> float:
    """Kish's factor: how many rows are worth one independent row."""
    return 1 + (counts["rows"] / counts.get("patients", counts["rows"]) - 1) * group_correlation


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
    as_text = [name for name in (*(spec.target or ()), spec.event, spec.group, spec.id, *spec.categorical) if name]
    table = read_table(spec.data if data is None else data, as_text, spec.decimal)
    if len(table) > MOST_ROWS or len(table.columns) > MOST_COLUMNS:
        raise DataError(f"The limit for training is {MOST_ROWS:,} rows and {MOST_COLUMNS:,} columns.")
    _refuse_totals(table)
    roles = assign_roles(spec, task, table)
    blocks = {"table": encode_features(roles.features, table)[0], **read_blocks(roles.inputs, table)}
    options = spec.task_options() | {"metric": spec.metric}
    return Study(table, roles, [_dataset(task, options, each, roles, table, blocks) for each in roles.outcomes])


def _refuse_totals(table: Table) -> None:
    first = next(iter(table.columns.values()))
    keys = first.keys()
    if (
        keys[-1].rstrip(":") in ("total", "totals", "grand total", "sum", "mean", "average")
        and keys[-1] not in keys[:-1]
    ):
        first.refuse(keys == keys[-1], "looks like a row of totals, not a patient; remove that row")


def _dataset(
    kind: type[Task], options: Json, outcome: dict[str, str], roles: Roles, table: Table, blocks: Arrays
) -> Dataset:
    name = "/".join(outcome.values())
    known = kind.known({role: table.columns[column] for role, column in outcome.items()})
    if known.sum() < FEWEST_ROWS:
        raise DataError(f"Only {known.sum()} rows have an outcome in '{name}'; at least {FEWEST_ROWS} are needed.")
    warnings = [] if known.all() else [f"{(~known).sum()} of {len(known)} rows have no '{name}' and were left out."]
    columns = {role: table.columns[column].take(known) for role, column in outcome.items()}
    task = kind.define(columns, options)
    blocks = {block: values[known] for block, values in blocks.items()}
    patients = patient_keys(table.columns[roles.group].take(known)) if roles.group else None
    groups = group_rows(None if roles.inputs else blocks["table"], patients, int(known.sum()))
    return Dataset(
        name, task, outcome, roles.features, blocks, task.encode(columns), groups, table.rows[known], warnings
    )
