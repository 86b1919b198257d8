"""A job is one fit on one split: plain data in, plain arrays out, and the same arrays every time."""

import hashlib
import json
import time
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property

import numpy as np

from advisor.data.blocks import Blocks
from advisor.data.dataset import Dataset, Subset
from advisor.data.encoding import IMPUTED, RAW, Encoder
from advisor.data.folds import Folds, deal, some_patients, strata_by_patient
from advisor.data.prices import Prices
from advisor.data.summaries import summarise
from advisor.fitting.adaptation import adapted_predictions
from advisor.fitting.describing import chosen_columns, ranking, score_card
from advisor.fitting.effects import Training, equation
from advisor.fitting.equations import additive_parts
from advisor.fitting.feature_extraction import chunks_of, extract, in_row_order
from advisor.fitting.pipeline import Pipeline, Step, blocks_taken, components, fit_pipelines
from advisor.fitting.saving import as_array, dump_pipeline, load_pipeline
from advisor.fitting.subsets import best_subsets, evidence_of
from advisor.plugin import Array, Arrays, Context, Json, Outcome
from advisor.provenance import code_digest, required_versions
from advisor.registry import Registry
from advisor.screening.candidates import Recipe

ALL_ROWS, NOTES = -1, "(notes)"
THIRDS = (-2, -3, -4)
"""Splits that each train on a different third of the patients, and hold out the rest."""
FIRST_HALF, _MOST_SHOWN_ROWS = -5, 400
"""From this number down, splits that each train on a random half of the patients, and keep the fit."""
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


@dataclass(frozen=True)
class SubsetSearch:
    """The best measurements for each budget, by one split's training rows."""

    prices: Prices
    reducer: tuple[str, Json] | None
    """What turns one sensor's recording into features."""
    worth: float
    split: int


AnyJob = Job | Extraction | Ranking | SubsetSearch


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
    subsets: Mapping[int, Subset] = field(default_factory=dict)
    """For each split, the measurements that its models may use; empty if all."""
    _narrowed: dict[Subset, Dataset] = field(default_factory=dict, init=False)
    _extractions: dict[tuple[Subset, str], Array] = field(default_factory=dict, init=False)
    _encoded: dict[tuple[int, float, bool], tuple[Arrays, Encoder]] = field(default_factory=dict, init=False)

    def without_code(self) -> "Workload":
        return replace(self, registry=Registry())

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
        elif isinstance(job, SubsetSearch):
            used = [("reducer", job.reducer[0])] if job.reducer else []
            described = [self._fingerprint, job.split, job.worth, job.reducer, job.prices.record()]
        else:
            used = _components_of(job.recipes[0])
            described = [self._fingerprint, job.split, job.share, [recipe.key for recipe in job.recipes]]
        if subset := self._subset(job.split):
            described.append(asdict(subset))
        code = [code_digest(self.registry.find(kind, name)) for kind, name in [("task", task), *used]]
        return hashlib.sha256(json.dumps([described, code]).encode()).hexdigest()

    def context(self, recipe: Recipe, split: int) -> Context:
        family, _ = components(recipe, self.registry)
        # Reducers do not enter, so that two which choose the same columns get the same score.
        model = replace(recipe.without(family.path), reducers=(), imputed=False)
        seed = zlib.crc32(f"{self.seed} {split} {model.key}".encode()) >> 1
        data = self.dataset_for(split)
        levels = [len(data.features[at].levels) for at in data.encoder.state["used"]] if RAW in family.inputs else []
        return replace(data.context(seed), final=split == ALL_ROWS, levels=levels)

    def dataset_for(self, split: int) -> Dataset:
        """The data set as a split's models may see it."""
        return self._within(subset) if (subset := self._subset(split)) else self.dataset

    def _within(self, subset: Subset) -> Dataset:
        if subset not in self._narrowed:
            self._narrowed[subset] = self.dataset.within(subset)
        return self._narrowed[subset]

    def _blocks_of(self, split: int, steps: list[Step]) -> Blocks:
        """All rows. A sensor's features depend on which others there are, so each subset extracts its own."""
        if not (subset := self._subset(split)) or subset.sensors is None:
            return self.blocks
        extracted = {step.source: self._extracted(step, subset) for step in steps if not step.reducer.learns}
        return self._within(subset).blocks | extracted

    def _extracted(self, step: Step, subset: Subset) -> Array:
        if (key := (subset, step.source)) not in self._extractions:
            data = self._within(subset)
            context, chunks = data.context(), chunks_of(data.blocks)
            outputs = [extract(step.reducer, step.params, context, data.blocks, each) for each in chunks]
            self._extractions[key] = in_row_order(chunks, outputs)
        return self._extractions[key]

    @cached_property
    def _thirds(self) -> Array:
        return deal(strata_by_patient(self.dataset), len(THIRDS), np.random.default_rng(self.seed))[
            self.dataset.y.patient
        ]

    def held_out(self, split: int) -> Array:
        if split in THIRDS:
            return self._thirds != THIRDS.index(split)
        if split <= FIRST_HALF:
            return ~half_of(self.dataset, self.seed - split)
        return np.zeros(len(self.dataset.y), bool) if split == ALL_ROWS else self.folds.held_out(split)

    def _subset(self, split: int) -> Subset | None:
        return self.subsets.get(max(split, ALL_ROWS))

    def training_rows(self, split: int, share: float = 1.0) -> Array:
        data = self.dataset
        rows = np.flatnonzero(self.folds.training(split) if split >= 0 else ~self.held_out(split))
        return rows if share == 1 else rows[some_patients(data.task, data.y[rows], share, self.seed + split)]

    def gap_rows(self, split: int) -> Array:
        rows = self.training_rows(split)
        return rows[:: 1 + len(rows) // (_MOST_GAP_FILES if self.dataset.layouts else _MOST_GAP_ROWS)]

    @property
    def shown_rows(self) -> Array:
        """The rows that each half's fit predicts."""
        return np.arange(0, len(self.dataset.y), 1 + len(self.dataset.y) // _MOST_SHOWN_ROWS)

    def _encoder(self, split: int, share: float, imputed: bool) -> Encoder:
        data = self.dataset_for(split)
        if split == ALL_ROWS:
            return data.imputing_encoder if imputed else data.encoder
        encoder = data.encoder_of(rows := self.training_rows(split, share))
        return encoder.imputing(data.blocks["table"][rows]) if imputed else encoder

    def _blocks_for(self, job: Job) -> tuple[Blocks, Encoder]:
        """The blocks that a job uses, with the table encoded by what its training rows taught."""
        imputed, (family, steps) = job.recipes[0].imputed, components(job.recipes[0], self.registry)
        key = ALL_ROWS if job.split <= FIRST_HALF else job.split, job.share, imputed
        if key not in self._encoded:
            if sum(own.nbytes for tables, _ in self._encoded.values() for own in tables.values()) > 400e6:
                self._encoded.popitem()
            encoder = self._encoder(*key)
            self._encoded[key] = encoder.blocks(self.blocks["table"], [IMPUTED] * imputed), encoder
        tables, encoder = self._encoded[key]
        used = {*blocks_taken(family, steps, imputed), *self.dataset.task.predictor.blocks}
        tables = tables | encoder.blocks(self.blocks["table"], used - {IMPUTED}, tables["table"])
        return self._blocks_of(job.split, steps).only(used) | tables, encoder

    def run(self, job: AnyJob) -> Arrays:
        data = self.dataset_for(job.split)
        context = data.context()
        if isinstance(job, Extraction):
            reducer = self.registry.find("reducer", job.reducer).component
            return {"output": extract(reducer, job.params, context, self.blocks, chunks_of(self.blocks)[job.split])}
        if isinstance(job, Ranking):
            steps = components(job.recipe, self.registry)[1] if job.recipe else []
            return ranking(data, self._blocks_of(job.split, steps), steps, replace(context, seed=self.seed), job.worth)
        return self._search_subsets(job) if isinstance(job, SubsetSearch) else self._fit(job)

    def _outcome_for(self, split: int) -> Outcome:
        data = self.dataset
        return data.y if split < 0 else self.folds.outcome_for(split, data.task, data.y)

    def _search_subsets(self, job: SubsetSearch) -> Arrays:
        data, rows, by_sensor = self.dataset, self.training_rows(job.split), []
        if job.reducer:
            step = Step(self.registry.find("reducer", job.reducer[0]).component, job.reducer[1])
            by_sensor = [self._extracted(step, Subset((name,), (), (name,)))[rows] for name in data.sensors]
        evidence, usable = evidence_of(data, rows, self._outcome_for(job.split)[rows], job.prices, by_sensor, job.worth)
        return best_subsets(evidence, job.prices, job.prices.budgets(), usable, self.seed)

    def _fit(self, job: Job) -> Arrays:
        started, data, task = time.perf_counter(), self.dataset, self.dataset.task
        (blocks, encoder), rows = self._blocks_for(job), self.training_rows(job.split, job.share)
        context = self.context(job.recipes[0], job.split)
        y = self._outcome_for(job.split)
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
            return saved | {NOTES: as_array(notes | self._stated(reloaded, encoder, blocks, context))}
        if job.split <= FIRST_HALF:
            shown = pipelines[0].predict(task, blocks.take(self.shown_rows))
            if not np.isfinite(shown).all():
                raise ValueError("its predictions are not finite")
            return dump_pipeline(pipelines[0]) | {NOTES: shown}
        held_out = np.flatnonzero(self.held_out(job.split))
        asked = blocks.take(np.append(held_out, self.gap_rows(job.split)) if 0 <= job.split < GAP_SPLITS else held_out)
        predictions = np.array([pipeline.predict(task, asked) for pipeline in pipelines])
        result = {"held_out": predictions[:, : len(held_out)], "training": predictions[:, len(held_out) :]}
        if job.split >= 0 and pipelines[0].can("predict_adapted") and data.counts["patients"] < len(data.y):
            own = blocks.take(held_out), data.y[held_out]
            pairs = zip(pipelines, result["held_out"], strict=True)
            result["adapted"] = np.array([adapted_predictions(pipeline, *own, plain) for pipeline, plain in pairs])
        return result | {"seconds": np.array([time.perf_counter() - started]), NOTES: as_array(notes)}

    def _stated(self, pipeline: Pipeline, encoder: Encoder, blocks: Blocks, context: Context) -> Json:
        """A final fit's `card` or `equation`, if it has one."""
        data, family = self.dataset, pipeline.family
        if family.gives_points and len(pipeline.parts) == 1 and not pipeline.other_causes:
            return {"card": score_card(pipeline, data.task, encoder, data.features)}
        if not (family.linear or family.additive) or data.layouts:
            return {}
        variables = summarise(data.features, data.blocks["table"])
        parts = additive_parts(pipeline, data.task, encoder, data.features, variables)
        training = Training(blocks[IMPUTED if pipeline.imputed else "table"], data.y, blocks.part, context)
        return {"equation": equation(parts, data.task, training)} if parts else {}


def half_of(dataset: Dataset, seed: int) -> Array:
    """The rows of a random half of the patients."""
    return some_patients(dataset.task, dataset.y, 0.5, seed)


def _components_of(recipe: Recipe) -> list[tuple[str, str]]:
    return [("family", recipe.family), *(("reducer", name) for name in recipe.reducer_names)]


def plugin_versions(recipe: Recipe, task: str, registry: Registry) -> dict[str, Json]:
    """The package, revision and required libraries of each component that a recipe uses."""
    used = [("task", task), *_components_of(recipe)]
    entries = {f"{kind} {name}": registry.find(kind, name) for kind, name in used}
    return {label: entry.origin | {"requires": required_versions(entry)} for label, entry in entries.items()}
