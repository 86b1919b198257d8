"""A job is one fit on one split: plain data in, plain arrays out, and the same arrays every time."""

import hashlib
import json
import time
import zlib
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from advisor.data.dataset import Dataset
from advisor.data.encoding import Encoder
from advisor.data.folds import Folds, some_patients
from advisor.fitting.pipeline import components, fit_pipelines, take
from advisor.fitting.saving import dump_pipeline, load_pipeline
from advisor.plugin import Array, Arrays, Context, Json
from advisor.registry import installed
from advisor.screening.candidates import Recipe

ALL_ROWS = -1
GAP_SPLITS, _MOST_GAP_ROWS = 2, 2000
"""Training rows are predicted too, for the observed gap, but only in the first splits."""


@dataclass(frozen=True)
class Job:
    recipes: tuple[Recipe, ...]
    """Recipes that differ only along their family's path; just one for the fit on all rows."""
    split: int
    share: float = 1.0
    """Of the split's training patients; less for a learning curve."""


@dataclass(frozen=True)
class Workload:
    """What every job of a run shares. A worker receives it once."""

    dataset: Dataset
    folds: Folds
    seed: int
    _encoded: dict[tuple[int, float], Arrays] = field(default_factory=dict)

    @cached_property
    def _outputs(self) -> int:
        return self.dataset.task.outputs(self.dataset.counts)

    @cached_property
    def _fingerprint(self) -> str:
        return f"{self.dataset.fingerprint} {hashlib.sha256(self.folds.assignment.tobytes()).hexdigest()} {self.seed}"

    def key(self, job: Job) -> str:
        versions = plugin_versions(job.recipes[0], self.dataset.task.name)
        described = [self._fingerprint, job.split, job.share, [recipe.key for recipe in job.recipes], versions]
        return hashlib.sha256(json.dumps(described).encode()).hexdigest()

    def context(self, recipe: Recipe, split: int) -> Context:
        family, _ = components(recipe, self.dataset.task.name)
        seed = zlib.crc32(f"{self.seed} {split} {recipe.without(family.path).key}".encode()) >> 1
        return Context(self.dataset.task.name, seed, self._outputs, final=split == ALL_ROWS)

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
        return rows[:: 1 + len(rows) // _MOST_GAP_ROWS]

    def encoder(self, split: int, share: float = 1.0) -> Encoder:
        return Encoder.fit(self.dataset.blocks["table"][self.training_rows(split, share)], self.dataset.features)

    def encoded(self, split: int, share: float = 1.0) -> Arrays:
        """All rows, encoded by what this split's training rows taught."""
        if (split, share) not in self._encoded:
            if sum(blocks["table"].nbytes for blocks in self._encoded.values()) > 400e6:
                self._encoded.popitem()
            table = self.encoder(split, share).transform(self.dataset.blocks["table"])
            self._encoded[split, share] = self.dataset.blocks | {"table": table}
        return self._encoded[split, share]

    def run(self, job: Job) -> Arrays:
        started, task = time.perf_counter(), self.dataset.task
        blocks, rows = self.encoded(job.split, job.share), self.training_rows(job.split, job.share)
        context = self.context(job.recipes[0], job.split)
        y, groups = self.dataset.y[rows], self.dataset.groups[rows]
        pipelines = fit_pipelines(job.recipes, task, take(blocks, rows), y, groups, context)
        if job.split == ALL_ROWS:
            # A model that cannot be loaded again must fail here, while another can still take its place.
            saved = dump_pipeline(pipelines[0])
            if not np.isfinite(
                load_pipeline(job.recipes[0], context, saved).predict(task, take(blocks, rows[:20]))
            ).all():
                raise ValueError("its predictions are not finite")
            return saved
        held_out = np.flatnonzero(self.folds.held_out(job.split))
        asked = take(blocks, np.append(held_out, self.gap_rows(job.split)) if job.split < GAP_SPLITS else held_out)
        predictions = np.array([pipeline.predict(task, asked) for pipeline in pipelines])
        return {
            "held_out": predictions[:, : len(held_out)],
            "training": predictions[:, len(held_out) :],
            "seconds": np.array([time.perf_counter() - started]),
        }


def plugin_versions(recipe: Recipe, task: str) -> dict[str, Json]:
    used = [("task", task), ("family", recipe.family), *(("reducer", name) for name, _ in recipe.reducers)]
    return {f"{kind} {name}": installed().find(kind, name, task).origin for kind, name in used}
