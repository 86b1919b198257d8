"""A job is one fit on one split: plain data in, plain arrays out, and the same arrays every time."""

import hashlib
import json
import time
import zlib
from dataclasses import asdict, dataclass, field
from functools import cached_property

import numpy as np

from advisor.data.dataset import Dataset
from advisor.data.encoding import Encoder
from advisor.data.folds import Folds, some_patients
from advisor.data.structure import PART, SESSION
from advisor.fitting.adaptation import adapted_predictions
from advisor.fitting.extraction import chunks_of, extract
from advisor.fitting.pipeline import components, fit_pipelines, take
from advisor.fitting.saving import dump_pipeline, load_pipeline
from advisor.plugin import Array, Arrays, Context, Json
from advisor.registry import installed
from advisor.screening.candidates import Recipe

ALL_ROWS = -1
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


AnyJob = Job | Extraction


@dataclass(frozen=True)
class Workload:
    """What every job of a run shares. A worker receives it once."""

    dataset: Dataset
    folds: Folds
    seed: int
    blocks: Arrays
    """The data set's, and whatever has been extracted from them."""
    _encoded: dict[tuple[int, float], Array] = field(default_factory=dict, init=False)

    @cached_property
    def _outputs(self) -> int:
        return self.dataset.task.outputs(self.dataset.counts)

    @cached_property
    def _fingerprint(self) -> str:
        return f"{self.dataset.fingerprint} {hashlib.sha256(self.folds.assignment.tobytes()).hexdigest()} {self.seed}"

    def key(self, job: AnyJob) -> str:
        if isinstance(job, Extraction):
            origin = installed().find("reducer", job.reducer, self.dataset.task.name).origin
            return hashlib.sha256(json.dumps([self.dataset.fingerprint, asdict(job), origin]).encode()).hexdigest()
        versions = plugin_versions(job.recipes[0], self.dataset.task.name)
        described = [self._fingerprint, job.split, job.share, [recipe.key for recipe in job.recipes], versions]
        return hashlib.sha256(json.dumps(described).encode()).hexdigest()

    def context(self, recipe: Recipe, split: int) -> Context:
        family, _ = components(recipe, self.dataset.task.name)
        seed = zlib.crc32(f"{self.seed} {split} {recipe.without(family.path).key}".encode()) >> 1
        return Context(
            self.dataset.task.name, seed, self._outputs, split == ALL_ROWS, self.dataset.parts, self.dataset.channels
        )

    def training_rows(self, split: int, share: float = 1.0) -> Array:
        data = self.dataset
        rows = np.arange(len(data.y)) if split == ALL_ROWS else np.flatnonzero(~self.folds.held_out(split))
        return (
            rows
            if share == 1
            else rows[some_patients(data.task, data.y[rows], data.groups[rows], share, self.seed + split)]
        )

    def gap_rows(self, split: int) -> Array:
        rows = self.training_rows(split)
        return rows[:: 1 + len(rows) // (_MOST_GAP_FILES if self.dataset.layouts else _MOST_GAP_ROWS)]

    def encoder(self, split: int, share: float = 1.0) -> Encoder:
        return Encoder.fit(self.dataset.blocks["table"][self.training_rows(split, share)], self.dataset.features)

    def _blocks_for(self, job: Job) -> Arrays:
        """The blocks that a job uses, with the table encoded by what its training rows taught."""
        key = job.split, job.share
        if key not in self._encoded:
            if sum(table.nbytes for table in self._encoded.values()) > 400e6:
                self._encoded.popitem()
            self._encoded[key] = self.encoder(*key).transform(self.blocks["table"])
        family, steps = components(job.recipes[0], self.dataset.task.name)
        used = {
            *family.inputs,
            *(step.source for step in steps),
            PART,
            SESSION,
            getattr(self.dataset.task, "truth", ""),
        }
        return {name: block for name, block in self.blocks.items() if name in used} | {"table": self._encoded[key]}

    def run(self, job: AnyJob) -> Arrays:
        started, data, task = time.perf_counter(), self.dataset, self.dataset.task
        if isinstance(job, Extraction):
            reducer, context = (
                installed().find("reducer", job.reducer, task.name).component,
                Context(task.name, 0, channels=data.channels),
            )
            return {"output": extract(reducer, job.params, context, self.blocks, chunks_of(self.blocks)[job.split])}
        blocks, rows = self._blocks_for(job), self.training_rows(job.split, job.share)
        context = self.context(job.recipes[0], job.split)
        pipelines = fit_pipelines(job.recipes, task, take(blocks, rows), data.y[rows], data.groups[rows], context)
        if job.split == ALL_ROWS:
            # A model that cannot be loaded again must fail here, while another can still take its place.
            saved = dump_pipeline(pipelines[0])
            reloaded = load_pipeline(job.recipes[0], context, saved)
            if not np.isfinite(reloaded.predict(task, take(blocks, rows[:3]))).all():
                raise ValueError("its predictions are not finite")
            return saved
        held_out = np.flatnonzero(self.folds.held_out(job.split))
        asked = take(blocks, np.append(held_out, self.gap_rows(job.split)) if job.split < GAP_SPLITS else held_out)
        predictions = np.array([pipeline.predict(task, asked) for pipeline in pipelines])
        result = {"held_out": predictions[:, : len(held_out)], "training": predictions[:, len(held_out) :]}
        if pipelines[0].can("predict_adapted") and data.counts["patients"] < len(data.y):
            own = take(blocks, held_out), data.y[held_out], data.groups[held_out]
            pairs = zip(pipelines, result["held_out"], strict=True)
            result["adapted"] = np.array([adapted_predictions(pipeline, *own, plain) for pipeline, plain in pairs])
        return result | {"seconds": np.array([time.perf_counter() - started])}


def plugin_versions(recipe: Recipe, task: str) -> dict[str, Json]:
    used = [("task", task), ("family", recipe.family), *(("reducer", name) for name, _ in recipe.reducers)]
    return {f"{kind} {name}": installed().find(kind, name, task).origin for kind, name in used}
