"""The frozen model: a JSON description and named arrays, from which pipelines are rebuilt on first use."""

from dataclasses import asdict, dataclass, field
from importlib.metadata import version

import numpy as np

from advisor.data.columns import Feature, encode_features
from advisor.data.encoding import Encoder
from advisor.data.files import read_blocks
from advisor.data.structure import Structure
from advisor.data.table import Table
from advisor.errors import DataError, InputError, suggestion
from advisor.fitting.extraction import chunks_of, extract, in_row_order
from advisor.fitting.jobs import ALL_ROWS, Workload, plugin_versions
from advisor.fitting.pipeline import Pipeline, take
from advisor.fitting.saving import load_pipeline, nested, part
from advisor.plugin import Array, Arrays, Context, Json, Measurement, Task
from advisor.registry import DISTRIBUTION, installed
from advisor.screening.candidates import Recipe
from advisor.verdict.verdict import Verdict

_LIBRARIES = (DISTRIBUTION, "numpy", "scipy", "numba", "scikit-learn", "scikit-survival", "optuna", "pymoo")
ADAPTED = "adapted"
_CHUNK_CELLS, _MOST_CHUNK_ROWS = 2_000_000, 2000


def library_versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES}


def freeze_outcome(workload: Workload, verdict: Verdict, adapted: Verdict | None) -> tuple[Json, Arrays]:
    dataset = workload.dataset
    choices = {"recommended": verdict.recommended, "simplest": verdict.simplest}
    choices |= {ADAPTED: adapted.recommended} if adapted else {}
    fitted = verdict.fitted | (adapted.fitted if adapted else {})
    members = list(dict.fromkeys(candidate for choice in choices.values() for candidate in choice.weights))
    arrays = nested("encoder", workload.encoder(ALL_ROWS).state)
    for number, candidate in enumerate(members):
        arrays |= nested(number, fitted[candidate])
    description = dataset.describe() | {
        "pooling": verdict.pooling,
        "members": [
            {
                "recipe": candidate.recipe.record(),
                "context": asdict(workload.context(candidate.recipe, ALL_ROWS)),
                "plugins": plugin_versions(candidate.recipe, dataset.task.name),
            }
            for candidate in members
        ],
        "choices": {
            name: {
                "weights": [choice.weights.get(candidate, 0.0) for candidate in members],
                "decision": choice.decision,
            }
            for name, choice in choices.items()
        },
    }
    return description, arrays


@dataclass(frozen=True)
class OutcomeModel:
    task: Task
    description: Json
    arrays: Arrays
    _pipelines: dict[int, Pipeline] = field(default_factory=dict, compare=False)

    def choice(self, name: str) -> Json:
        choices = self.description["choices"]
        if name == ADAPTED and name not in choices:
            raise InputError("This run holds no model that can adapt to a person's own labelled rows.")
        if name not in choices:
            raise InputError(f"There is no model '{name}'. {suggestion(name, choices)}")
        return choices[name]

    def read_outcome(self, table: Table) -> tuple[Array, Array]:
        """The outcome of the rows that have one, and which rows those are."""
        names = self.description["columns"]
        columns = dict(zip(names, table.require(names.values()), strict=True))
        known = self.task.known(columns)
        if known.sum() < 2:
            raise DataError(f"Fewer than two rows have an outcome in '{self.description['name']}'.")
        return self.task.encode({role: cells.take(known) for role, cells in columns.items()}), known

    def members(self, choice: str) -> tuple[list[Pipeline], Array]:
        weights = np.array(self.choice(choice)["weights"])
        return [self._pipeline(int(number)) for number in np.flatnonzero(weights)], weights[weights > 0]

    def extracted(self, blocks: Arrays, choice: str) -> Arrays:
        """Raw blocks, with the output of each reducer that learns nothing."""
        steps = {
            step.source: step for each in self.members(choice)[0] for step in each.steps if not step.reducer.learns
        }
        context = Context(**self.description["members"][0]["context"])
        chunks, blocks = chunks_of(blocks) if steps else [], dict(blocks)
        for name, step in steps.items():
            outputs = [extract(step.reducer, step.params, context, blocks, rows) for rows in chunks]
            blocks[name] = in_row_order(chunks, outputs)
        return blocks

    def _encoded(self, blocks: Arrays, rows: Array | slice) -> Arrays:
        chunk = take(blocks, rows)
        if chunk["table"].shape[1]:
            chunk["table"] = Encoder(part("encoder", self.arrays)).transform(chunk["table"])
        return chunk

    def predict(self, blocks: Arrays, choice: str) -> tuple[Array, Arrays]:
        """The blend's predictions for raw blocks, and its extra columns."""
        (pipelines, weights), blocks = self.members(choice), self.extracted(blocks, choice)
        rows, columns = blocks["table"].shape
        size = min(_MOST_CHUNK_ROWS, _CHUNK_CELLS // max(columns, 1))
        predictions, extras = [], []
        for start in range(0, rows, size):
            chunk = self._encoded(blocks, slice(start, start + size))
            stacked = np.array([pipeline.predict(self.task, chunk) for pipeline in pipelines])
            predictions.append(self.task.blend(stacked, weights))
            extras.append(self.task.blend_extras(stacked, weights, [each.extra_columns(chunk) for each in pipelines]))
        return np.concatenate(predictions), {name: np.concatenate([e[name] for e in extras]) for name in extras[0]}

    def adapt(
        self, predictions: Array, blocks: Arrays, people: Array, support: Arrays, owners: Array, y: Array
    ) -> None:
        """Replace the predictions of each person who has labelled rows in `support`."""
        pipelines, weights = self.members(ADAPTED)
        blocks, support = self.extracted(blocks, ADAPTED), self.extracted(support, ADAPTED)
        for person in set(people) & set(owners):
            asked, own = self._encoded(blocks, people == person), self._encoded(support, owners == person)
            stacked = np.array([pipeline.predict_adapted(asked, own, y[owners == person]) for pipeline in pipelines])
            predictions[people == person] = self.task.blend(stacked, weights)

    def _pipeline(self, number: int) -> Pipeline:
        if number not in self._pipelines:
            member = self.description["members"][number]
            _require_plugins(member["plugins"], self.task.name)
            recipe, context = Recipe.from_record(member["recipe"]), Context(**member["context"])
            self._pipelines[number] = load_pipeline(recipe, context, part(number, self.arrays))
        return self._pipelines[number]


def _require_plugins(saved: dict[str, Json], task: str) -> None:
    for label, origin in saved.items():
        kind, _, name = label.partition(" ")
        entry = installed().all(kind, task).get(name)
        if entry is None or entry.origin["revision"] != origin["revision"]:
            now = f"{entry.package} {entry.version} (revision {entry.origin['revision']})" if entry else "nothing"
            raise InputError(
                f"The model uses the {kind} '{name}' from {origin['package']} {origin['version']} (revision "
                f"{origin['revision']}), and {now} provides it here. Install that version, or run the spec again."
            )


class Model:
    def __init__(self, description: Json, arrays: Arrays) -> None:
        self.description, self.arrays = description, arrays
        self.features = [Feature(**feature) for feature in description["features"]]
        self.structure = Structure(**description["structure"])
        task = installed().find("task", description["task"]).component
        self.outcomes = [
            OutcomeModel(task(outcome["definition"]), outcome, part(number, arrays))
            for number, outcome in enumerate(description["outcomes"])
        ]

    @property
    def key_columns(self) -> list[str]:
        return [name for name in dict.fromkeys((self.description["id"], self.structure.group)) if name]

    @property
    def text_columns(self) -> list[str]:
        """The columns to read as typed, whatever the new file alone would suggest."""
        outcome_columns = [name for each in self.outcomes for name in each.description["columns"].values()]
        return [
            *self.key_columns,
            *outcome_columns,
            *self.description["inputs"],
            self.structure.separate or "",
            *(f.name for f in self.features if f.type == "categorical"),
        ]

    def blocks(self, table: Table) -> tuple[Arrays, list[str]]:
        raw, warnings = encode_features(self.features, table)
        task, described = self.outcomes[0].task, self.description
        optional = task.truth if isinstance(task, Measurement) else None
        files, _ = read_blocks(described["inputs"], table, described["layouts"], optional=optional)
        structure, notes = self.structure.blocks(table)
        if isinstance(task, Measurement):
            task.check(files, table.columns)
        return {"table": raw, **files, **structure}, warnings + notes

    def measure(
        self, table: Table, blocks: Arrays, choice: str, folder: str | None
    ) -> tuple[Arrays, dict[str, bytes], list[str]]:
        outcome = self.outcomes[0]
        assert isinstance(outcome.task, Measurement)
        output = outcome.members(choice)[0][0].output(outcome.task, blocks)
        patients = table.find(self.structure.group or "")
        named = {outcome.task.group: patients} if patients else {}
        return outcome.task.deliver(output, blocks, table.columns | named, folder)
