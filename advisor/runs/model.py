"""The frozen model: a JSON description and named arrays, from which pipelines are rebuilt on first use."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from advisor.data.blocks import Blocks
from advisor.data.columns import Feature, encode_features
from advisor.data.encoding import Encoder
from advisor.data.files import read_blocks
from advisor.data.groups import patient_numbers
from advisor.data.input_record import InputCheck, InputRecord
from advisor.data.outcomes import outcome_cells, usable_rows
from advisor.data.rules import rules_behind, with_derived
from advisor.data.structure import Structure
from advisor.data.table import Reading, Table, TableSource, read_table
from advisor.errors import AdvisorError, DataError, InputError, suggestion
from advisor.fitting.executor import available_cores
from advisor.fitting.feature_extraction import chunks_of, extract, in_row_order
from advisor.fitting.pipeline import Pipeline, Step, components
from advisor.fitting.saving import holds_objects, load_pipeline, part
from advisor.plugin import Array, Arrays, Cells, Context, Json, Measurement, Outcome, Task, Variable
from advisor.provenance import library_versions
from advisor.registry import Registry
from advisor.runs.overlap import Overlap, find_overlap
from advisor.runs.patients import Cohort
from advisor.screening.candidates import Recipe
from advisor.spec.model import Rule

ADAPTED = "adapted"
_CHUNK_CELLS, _MOST_CHUNK_ROWS = 2_000_000, 2000
_OBJECT_LIBRARIES = ("scikit-learn", "scikit-survival")
_REFIT = "`advisor refit` on the run folder fits the same recipe again"


Blend = str | Json
"""A model's name or, as `model.json` holds them, its `weights` over the members and any `updates`."""


@dataclass(frozen=True)
class OutcomeModel:
    task: Task
    description: Json
    arrays: Arrays
    versions: Json
    """Of the libraries that it was fitted with."""
    registry: Registry
    _pipelines: dict[int, Pipeline] = field(default_factory=dict, init=False, compare=False)

    def choice(self, name: Blend) -> Json:
        if not isinstance(name, str):
            return name
        choices = self.description["choices"]
        if name == "points" and name not in choices:
            raise InputError("This run holds no points score. Add `points: true` to the spec, and run it again.")
        if name == ADAPTED and name not in choices:
            raise InputError("This run holds no model that can adapt to a person's own labelled rows.")
        if name not in choices:
            raise InputError(f"There is no model '{name}'. {suggestion(name, choices)}")
        return choices[name]

    def columns_in(self, table: Table) -> dict[str, Cells]:
        """The outcome's columns. A table that lacks the training weights is taken to need none."""
        names = self.description["columns"].items()
        return outcome_cells(table, {role: own for role, own in names if role != "weight" or table.find(own[0])})

    def read_outcome(self, table: Table) -> tuple[Outcome, Array]:
        """The outcome of the rows that have one, and which rows those are."""
        columns = self.columns_in(table)
        known = usable_rows(type(self.task), columns, self.description["name"]).rows
        if known.sum() < 2:
            raise DataError(f"Fewer than two rows have an outcome in '{self.description['name']}'.")
        return self.task.encode({role: cells.take(known) for role, cells in columns.items()}), known

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder(part("encoder", self.arrays))

    def stores_rows(self, choice: str) -> list[str]:
        """The families in a model, or in its halves, that hold training rows."""
        blends = [chosen := self.choice(choice), *chosen.get("halves", ())]
        names = {self.recipe(number)[0].family for each in blends for number in self.numbers(each)}
        return sorted(name for name in names if self.registry.find("family", name).component.stores_rows)

    def numbers(self, choice: Blend) -> list[int]:
        """Which of the stored members a choice blends."""
        return [number for number, weight in enumerate(self.choice(choice)["weights"]) if weight]

    def recipe(self, number: int) -> tuple[Recipe, Context]:
        member = self.description["members"][number]
        return Recipe.from_record(member["recipe"]), Context(**member["context"])

    def members(self, choice: Blend) -> tuple[list[Pipeline], Array]:
        numbers = self.numbers(choice)
        return [self._pipeline(number) for number in numbers], np.array(self.choice(choice)["weights"])[numbers]

    def _extracting(self, choice: Blend) -> Iterator[Step]:
        for member in (self.description["members"][number]["recipe"] for number in self.numbers(choice)):
            steps = components(Recipe.from_record(member), self.registry)[1] if member["reducers"] else []
            yield from (step for step in steps if not step.reducer.learns)

    def extracted(self, blocks: Blocks, choice: Blend) -> Blocks:
        """Raw blocks, with the output of each reducer that learns nothing."""
        every = self._extracting(choice)
        if not (steps := {step.source: step for step in every if step.source not in blocks.arrays}):
            return blocks
        context, chunks = self.recipe(0)[1], chunks_of(blocks)
        for name, step in steps.items():
            # A library such as torch has threads of its own.
            with ThreadPoolExecutor(1 if step.reducer.requires else available_cores()) as pool:
                outputs = list(pool.map(partial(extract, step.reducer, step.params, context, blocks), chunks))
            blocks |= {name: in_row_order(chunks, outputs)}
        return blocks

    def encoded(self, blocks: Blocks, rows: Array | slice, pipelines: Sequence[Pipeline] = ()) -> Blocks:
        """Some rows, with the table encoded, and in any other form that these pipelines take."""
        chunk, wanted = blocks.take(rows), {name for each in pipelines for name in each.blocks_taken}
        return chunk | self.encoder.blocks(chunk["table"], wanted) if chunk["table"].shape[1] else chunk

    def predict(self, blocks: Blocks, choice: Blend, task: Task | None = None) -> tuple[Array, Arrays]:
        """The blend's predictions for raw blocks, and its extra columns. `task` may ask for other times."""
        task = task or self.task
        (pipelines, weights), blocks = self.members(choice), self.extracted(blocks, choice)
        rows, columns = blocks["table"].shape
        size = min(_MOST_CHUNK_ROWS, _CHUNK_CELLS // max(columns, 1))
        predictions, extras = [], []
        for start in range(0, rows, size):
            chunk = self.encoded(blocks, slice(start, start + size), pipelines)
            stacked = np.stack([pipeline.predict(task, chunk) for pipeline in pipelines])
            predictions.append(task.predictor.blend(stacked, weights))
            for update in self.choice(choice).get("updates", ()):
                predictions[-1] = task.predictor.updated(predictions[-1], chunk["table"], update)
            extras.append(
                task.predictor.blend_extras(stacked, weights, [each.extra_columns(chunk) for each in pipelines])
            )
            if len(pipelines) == 1 and pipelines[0].family.gives_points:
                extras[-1]["points"] = pipelines[0].points(task, chunk)
        return np.concatenate(predictions), {name: np.concatenate([e[name] for e in extras]) for name in extras[0]}

    def adapt(
        self, predictions: Array, blocks: Blocks, people: Array, support: Blocks, owners: Array, y: Outcome
    ) -> None:
        """Replace the predictions of each person who has labelled rows in `support`."""
        pipelines, weights = self.members(ADAPTED)
        blocks, support = self.extracted(blocks, ADAPTED), self.extracted(support, ADAPTED)
        for person in set(people) & set(owners):
            asked, own = self.encoded(blocks, people == person), self.encoded(support, owners == person)
            stacked = np.array(
                [pipeline.predict_adapted(asked, own, y.values[owners == person]) for pipeline in pipelines]
            )
            predictions[people == person] = self.task.predictor.blend(stacked, weights)

    def _pipeline(self, number: int) -> Pipeline:
        if number not in self._pipelines:
            require_plugins(self.description["members"][number]["plugins"], self.registry)
            arrays = part(number, self.arrays)
            for name in _OBJECT_LIBRARIES if holds_objects(arrays) else ():
                if (saved := self.versions[name]) != (now := library_versions()[name]):
                    raise InputError(f"The model was saved with {name} {saved}, and {now} is installed. {_REFIT}.")
            try:
                self._pipelines[number] = load_pipeline(*self.recipe(number), self.registry, arrays)
            except AdvisorError:
                raise
            except Exception as error:
                raise InputError(f"The model cannot be loaded ({type(error).__name__}: {error}). {_REFIT}.") from error
        return self._pipelines[number]


def require_plugins(saved: dict[str, Json], registry: Registry, any_revision: bool = False) -> None:
    for label, origin in saved.items():
        kind, _, name = label.partition(" ")
        entry = registry.all(kind).get(name)
        if entry is None or not (any_revision or entry.origin["revision"] == origin["revision"]):
            now = f"{entry.package} {entry.version} (revision {entry.origin['revision']})" if entry else "nothing"
            raise InputError(
                f"The model uses the {kind} '{name}' from {origin['package']} {origin['version']} (revision "
                f"{origin['revision']}), and {now} provides it here. Install that version, or run the spec again"
                + (f"; {_REFIT}." if entry else ".")
            )


class Model:
    def __init__(self, description: Json, arrays: Arrays, patients: Json, trained_on: int, registry: Registry) -> None:
        """`patients` is what `patients.json` holds, and `trained_on` is how many they are."""
        self.registry = registry = registry.for_task(description["task"])
        self.description, self.arrays, self._patients = description, arrays, patients
        self.features = [Feature(**feature) for feature in description["features"]]
        self.structure = Structure(**description["structure"])
        self.rules = [Rule(**rule) for rule in description["rules"]]
        self.deriving = rules_behind(self.rules, [feature.name for feature in self.features])
        self.sources = [Feature(**feature) for feature in description["sources"]]
        """Columns that are not features, and that rules derive features from."""
        variables = [Variable(**each) for each in description["variables"]]
        described = [*self.features, *self.sources][: len(variables)]
        self.inputs = InputRecord(described, variables, description.get("rare_levels", {}), trained_on)
        task = registry.find("task", description["task"]).component
        self.outcomes = [
            OutcomeModel(task(outcome["definition"]), outcome, part(number, arrays), description["versions"], registry)
            for number, outcome in enumerate(description["outcomes"])
        ]
        self.measurement = first if isinstance(first := self.outcomes[0].task, Measurement) else None

    def with_roles(self, **named: str | None) -> "Model":
        """The same model, reading an outcome's optional roles, such as its weight, from these columns."""
        if not (given := {role: [name] for role, name in named.items() if name}):
            return self
        task = self.outcomes[0].task
        if lacking := given.keys() - task.Keys.optional_roles():
            raise InputError(f"A {task.name} model takes no {lacking.pop()}.")
        outcomes = [each | {"columns": each["columns"] | given} for each in self.description["outcomes"]]
        return Model(
            self.description | {"outcomes": outcomes}, self.arrays, self._patients, self.inputs.patients, self.registry
        )

    @property
    def key_columns(self) -> list[str]:
        return [name for name in dict.fromkeys((self.description["id"], self.structure.group)) if name]

    @cached_property
    def needs(self) -> dict[str, str]:
        """The columns that the model reads, each with its type or the kind of file that it names."""
        return {each.name.casefold(): each.type for each in (*self.features, *self.sources)} | self.description[
            "inputs"
        ]

    @cached_property
    def _as_text(self) -> list[str]:
        outcome_columns = [own[0] for each in self.outcomes for own in each.description["columns"].values()]
        categories = [each.name for each in (*self.features, *self.sources) if each.type == "categorical"]
        inputs = self.description["inputs"]
        return [*self.key_columns, *outcome_columns, *inputs, self.structure.separate or "", *categories]

    def read(self, data: TableSource, **reading: Any) -> Table:
        """Read a table with its columns typed as in training, whatever the new file alone would suggest."""
        types = {name: kind for name, kind in self.needs.items() if name not in self.description["inputs"]}
        # Runs of the first release read 45% as 45.
        stored = {"fractions": False} | self.description["reading"]
        return self.inputs.read_alike(
            read_table(data, self._as_text, Reading(**stored, **reading, types=types), registry=self.registry)
        )

    def check(self, table: Table, blocks: Blocks) -> InputCheck:
        """How these rows compare with the training ones."""
        raw = np.hstack([blocks["table"], encode_features(self.sources, table)]) if self.sources else blocks["table"]
        return self.inputs.check(
            table, raw[:, : len(self.inputs.features)], patient_numbers(table, self.structure.group)
        )

    def overlap(self, table: Table, blocks: Blocks) -> Overlap:
        """Which rows belong to the patients that it was trained or updated on."""
        outcome = self.outcomes[0].read_outcome(table)
        found = [
            find_overlap(record, Cohort.of(table, record["column"], blocks, self.description["inputs"], *outcome))
            for record in (self._patients, *self._patients.get("updates", ()))
        ]
        seen = np.any([each.seen for each in found], axis=0)
        unclear = np.any([each.unclear for each in found], axis=0) & ~seen
        return Overlap(seen, unclear, next((each.doubt for each in found if each.doubt), None))

    def blocks(self, table: Table) -> tuple[Blocks, list[str]]:
        """The table's rows as the model takes them, and warnings."""
        raw, described = encode_features(self.features, with_derived(table, self.deriving)), self.description
        optional = self.measurement.truth if self.measurement else None
        files, *_ = read_blocks(described["inputs"], table, self.registry, described["layouts"], optional=optional)
        if self.measurement:
            self.measurement.check(files, table.in_any_case)
        return self.structure.blocks(table, {"table": raw, **files})

    def measure(
        self, table: Table, blocks: Blocks, choice: str, folder: str | None
    ) -> tuple[Arrays, dict[str, bytes], list[str], Array]:
        """What a measurement delivers, and the estimator's own output."""
        task = self.measurement
        assert task
        output, patients = (
            self.outcomes[0].members(choice)[0][0].output(task, blocks),
            table.find(self.structure.group or ""),
        )
        named = {task.group: patients} if patients else {}
        return *task.deliver(output, blocks.arrays, table.in_any_case | named, folder), output
