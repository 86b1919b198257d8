"""A job is one fit on one split: plain data in, plain arrays out, and the same arrays every time."""

import hashlib
import json
import time
import zlib
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property

import numpy as np

from advisor.data.blocks import Blocks
from advisor.data.dataset import Dataset
from advisor.data.encoding import Encoder
from advisor.data.folds import Folds, some_patients
from advisor.fitting.adaptation import adapted_predictions
from advisor.fitting.describing import chosen_columns, equation, ranking
from advisor.fitting.feature_extraction import chunks_of, extract
from advisor.fitting.pipeline import components, fit_pipelines
from advisor.fitting.saving import as_array, dump_pipeline, load_pipeline
from advisor.plugin import Array, Arrays, Context, Json
from advisor.provenance import code_digest, required_versions
from advisor.registry import Registry
from advisor.screening.candidates import Recipe

ALL_ROWS, NOTES = -1, "(notes)"
GAP_SPLITS, _MOST_GAP_ROWS, _MOST_GAP_FILES = 2, 2000, 500
"""Training rows are predicted too, for the observed gap, but only in the first splits."""


@dataclass(frozen=True)
class Job:
    recipes: tuple[Recipe, ...]
    """Recipes that differ only along their family's path; just one for the fit on all rows."""
    split: int
    share: float = 1.0
    """Of the split's training patients; less for a learning curve."""


@dataclass(frozen=True)
class Extraction:
    """One chunk of rows through a reducer that learns nothing."""

    reducer: str
    params: Json
    split: int
    """The chunk's number."""


@dataclass(frozen=True)
class Ranking:
    """The Bayesian ranking of the table's columns, and of those that a recipe's reducer extracts."""

    recipe: Recipe | None
    worth: float
    """Of one row, in independent rows."""
    split: int = ALL_ROWS


AnyJob = Job | Extraction | Ranking


@dataclass(frozen=True)
class Workload:
    """What every job of a run shares. A worker receives it once."""

    dataset: Dataset
    folds: Folds
    seed: int
    blocks: Blocks
    """The data set's, and whatever has been extracted from them."""
    registry: Registry
    """Narrowed to the task. It holds code, so another process is sent the workload `without_code`."""
    _encoded: dict[tuple[int, float], tuple[Array, Encoder]] = field(default_factory=dict, init=False)

    def without_code(self) -> "Workload":
        return replace(self, registry=Registry())

    @cached_property
    def _outputs(self) -> int:
        return self.dataset.task.sampler.outputs(self.dataset.counts)

    @cached_property
    def _fingerprint(self) -> str:
        splits = np.append(self.folds.assignment, [self.folds.training(fold) for fold in range(self.folds.count)])
        elapsed = b"" if self.folds.elapsed is None else self.folds.elapsed.tobytes()
        folds = hashlib.sha256(splits.tobytes() + elapsed).hexdigest()
        return f"{self.dataset.fingerprint} {folds} {self.seed}"

    def key(self, job: AnyJob) -> str:
        """It changes with whatever could change the job's result, the code of its plugins included."""
        task = self.dataset.task.name
        described: list[object]
        if isinstance(job, Extraction):
            used, described = [("reducer", job.reducer)], [self.dataset.fingerprint, asdict(job)]
        elif isinstance(job, Ranking):
            used = _components_of(job.recipe) if job.recipe else []
            described = [self._fingerprint, "ranking", job.worth, job.recipe and job.recipe.reducers]
        else:
            used = _components_of(job.recipes[0])
            described = [self._fingerprint, job.split, job.share, [recipe.key for recipe in job.recipes]]
        code = [code_digest(self.registry.find(kind, name)) for kind, name in [("task", task), *used]]
        return hashlib.sha256(json.dumps([described, code]).encode()).hexdigest()

    def context(self, recipe: Recipe, split: int) -> Context:
        family, _ = components(recipe, self.registry)
        # Reducers do not enter, so that two which choose the same columns get the same score.
        model = replace(recipe.without(family.path), reducers=())
        seed = zlib.crc32(f"{self.seed} {split} {model.key}".encode()) >> 1
        return Context(
            self.dataset.task.kind, seed, self._outputs, split == ALL_ROWS, self.dataset.parts, self.dataset.channels
        )

    def training_rows(self, split: int, share: float = 1.0) -> Array:
        data = self.dataset
        rows = np.arange(len(data.y)) if split == ALL_ROWS else np.flatnonzero(self.folds.training(split))
        return rows if share == 1 else rows[some_patients(data.task, data.y[rows], share, self.seed + split)]

    def gap_rows(self, split: int) -> Array:
        rows = self.training_rows(split)
        return rows[:: 1 + len(rows) // (_MOST_GAP_FILES if self.dataset.layouts else _MOST_GAP_ROWS)]

    def encoder(self, split: int, share: float = 1.0) -> Encoder:
        if split == ALL_ROWS:
            return self.dataset.encoder
        return Encoder.fit(self.dataset.blocks["table"][self.training_rows(split, share)], self.dataset.features)

    def _blocks_for(self, job: Job) -> tuple[Blocks, Encoder]:
        """The blocks that a job uses, with the table encoded by what its training rows taught."""
        key = job.split, job.share
        if key not in self._encoded:
            if sum(table.nbytes for table, _ in self._encoded.values()) > 400e6:
                self._encoded.popitem()
            encoder = self.encoder(*key)
            self._encoded[key] = encoder.transform(self.blocks["table"]), encoder
        (table, encoder), (family, steps) = self._encoded[key], components(job.recipes[0], self.registry)
        used = {*family.inputs, *(step.source for step in steps), *self.dataset.task.predictor.blocks}
        return self.blocks.only(used) | {"table": table}, encoder

    def run(self, job: AnyJob) -> Arrays:
        data, task = self.dataset, self.dataset.task
        context = Context(task.kind, 0, self._outputs, channels=data.channels)
        if isinstance(job, Extraction):
            reducer = self.registry.find("reducer", job.reducer).component
            return {"output": extract(reducer, job.params, context, self.blocks, chunks_of(self.blocks)[job.split])}
        if isinstance(job, Ranking):
            steps = components(job.recipe, self.registry)[1] if job.recipe else []
            return ranking(data, self.blocks, steps, replace(context, seed=self.seed), job.worth)
        return self._fit(job)

    def _fit(self, job: Job) -> Arrays:
        started, data, task = time.perf_counter(), self.dataset, self.dataset.task
        (blocks, encoder), rows = self._blocks_for(job), self.training_rows(job.split, job.share)
        context = self.context(job.recipes[0], job.split)
        y = data.y if job.split == ALL_ROWS else self.folds.outcome_for(job.split, task, data.y)
        pipelines = fit_pipelines(job.recipes, self.registry, task, blocks.take(rows), y[rows], context)
        notes: Json = {"chosen": chosen_columns(pipelines[0], encoder, data.features, context)}
        if job.split == ALL_ROWS:
            # A model that cannot be loaded again must fail here, while another can still take its place.
            saved = dump_pipeline(pipelines[0])
            reloaded = load_pipeline(job.recipes[0], context, self.registry, saved)
            before, after = (each.predict(task, blocks.take(rows[:3])) for each in (pipelines[0], reloaded))
            if not np.isfinite(after).all():
                raise ValueError("its predictions are not finite")
            if not np.allclose(before, after, rtol=1e-4, atol=1e-6):
                raise ValueError("its predictions change when it is saved and loaded")
            if reloaded.family.linear and job.recipes[0].is_plain:
                notes["equation"] = equation(reloaded, task, encoder, data.features)
            return saved | {NOTES: as_array(notes)}
        held_out = np.flatnonzero(self.folds.held_out(job.split))
        asked = blocks.take(np.append(held_out, self.gap_rows(job.split)) if job.split < GAP_SPLITS else held_out)
        predictions = np.array([pipeline.predict(task, asked) for pipeline in pipelines])
        result = {"held_out": predictions[:, : len(held_out)], "training": predictions[:, len(held_out) :]}
        if pipelines[0].can("predict_adapted") and data.counts["patients"] < len(data.y):
            own = blocks.take(held_out), data.y[held_out]
            pairs = zip(pipelines, result["held_out"], strict=True)
            result["adapted"] = np.array([adapted_predictions(pipeline, *own, plain) for pipeline, plain in pairs])
        return result | {"seconds": np.array([time.perf_counter() - started]), NOTES: as_array(notes)}


def _components_of(recipe: Recipe) -> list[tuple[str, str]]:
    return [("family", recipe.family), *(("reducer", name) for name in recipe.reducer_names)]


def plugin_versions(recipe: Recipe, task: str, registry: Registry) -> dict[str, Json]:
    """The package, revision and required libraries of each component that a recipe uses."""
    used = [("task", task), *_components_of(recipe)]
    entries = {f"{kind} {name}": registry.find(kind, name) for kind, name in used}
    return {label: entry.origin | {"requires": required_versions(entry)} for label, entry in entries.items()}
