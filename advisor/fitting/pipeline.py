"""A fitted recipe: reducers, then the estimator, on blocks that the encoder has already prepared."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from advisor.data.folds import some_patients
from advisor.data.structure import PART
from advisor.fitting.feature_extraction import Extracted, block_name, in_row_order
from advisor.plugin import Array, Arrays, Context, Family, Json, Reducer, Task
from advisor.registry import installed
from advisor.screening.candidates import Recipe


@dataclass(frozen=True)
class Step:
    reducer: Reducer
    params: Json

    @property
    def source(self) -> str:
        """The block that its transformer takes."""
        return self.reducer.takes if self.reducer.learns else block_name(self.reducer.name, self.params)

    def build(self, context: Context) -> Any:
        return self.reducer.build(self.params, context) if self.reducer.learns else Extracted(self.reducer)

    def apply(self, transformer: Any, blocks: Arrays) -> Arrays:
        reduced, gives = transformer.transform(blocks[self.source]), self.reducer.gives
        if gives == "table" != self.reducer.takes:
            reduced = np.hstack([blocks["table"], reduced])
        return blocks | {gives: reduced}


def components(recipe: Recipe, task: str) -> tuple[Family, list[Step]]:
    find = installed().find
    steps = [Step(find("reducer", name, task).component, params) for name, params in recipe.reducers]
    return find("family", recipe.family, task).component, steps


def take(blocks: Arrays, rows: Array | slice) -> Arrays:
    return {name: block[rows] for name, block in blocks.items()}


def _inputs(family: Family, blocks: Arrays) -> Any:
    return blocks[family.inputs[0]] if len(family.inputs) == 1 else {name: blocks[name] for name in family.inputs}


@dataclass(frozen=True)
class Bag:
    transformers: list[Any]
    estimator: Any
    link: Arrays


@dataclass(frozen=True)
class Pipeline:
    family: Family
    steps: list[Step]
    parts: list[list[Bag]]
    """The bagged fits of each part that is modelled separately; usually one of one."""
    other_causes: Sequence["Pipeline"] = ()
    """The same recipe fitted to each further cause."""

    @property
    def blocks_taken(self) -> set[str]:
        return {*self.family.inputs, *(step.source for step in self.steps)}

    def can(self, method: str) -> bool:
        return hasattr(self.parts[0][0].estimator, method)

    def inputs_of(self, bag: Bag, blocks: Arrays) -> Any:
        for step, transformer in zip(self.steps, bag.transformers, strict=True):
            blocks = step.apply(transformer, blocks)
        return _inputs(self.family, blocks)

    def _gather(self, blocks: Arrays, output: Callable[[Bag, Arrays], Array]) -> Array:
        """The mean output of the bags of each row's part."""

        def of_part(bags: list[Bag], own: Arrays) -> Array:
            each = [output(bag, own) for bag in bags]
            if len(each[0]) != len(own["table"]):
                raise ValueError(f"it gave {len(each[0])} predictions for {len(own['table'])} rows")
            return each[0] if len(each) == 1 else np.mean(each, axis=0)

        if PART not in blocks:
            return of_part(self.parts[0], blocks)
        members = {part: np.flatnonzero(blocks[PART] == part) for part in np.unique(blocks[PART])}
        outputs = [of_part(self.parts[part], take(blocks, rows)) for part, rows in members.items()]
        return in_row_order(list(members.values()), outputs)

    def causes(self, task: Task) -> list[tuple["Pipeline", Task]]:
        return [(each, own) for each, (own, _) in zip((self, *self.other_causes), task.causes(), strict=True)]

    def output(self, task: Task, blocks: Arrays) -> Array:
        return task.combine([each._own_output(own, blocks) for each, own in self.causes(task)])

    def _own_output(self, task: Task, blocks: Arrays) -> Array:
        return self._gather(blocks, lambda bag, own: task.predict(bag.estimator, bag.link, self.inputs_of(bag, own)))

    def predict(self, task: Task, blocks: Arrays) -> Array:
        return task.summarise(self.output(task, blocks), blocks)

    def predict_adapted(self, blocks: Arrays, support: Arrays, labels: Array) -> Array:
        """Predictions for one person, given labelled rows of their own."""

        def adapted(bag: Bag, own: Arrays) -> Array:
            return bag.estimator.predict_adapted(self.inputs_of(bag, own), self.inputs_of(bag, support), labels)

        return self._gather(blocks, adapted).astype(float)

    def extra_columns(self, blocks: Arrays) -> Arrays:
        names: list[str] = []

        def stacked(bag: Bag, own: Arrays) -> Array:
            columns = bag.estimator.predict_extra(self.inputs_of(bag, own))
            names[:] = columns
            return np.column_stack(list(columns.values()))

        if not self.can("predict_extra"):
            return {}
        matrix = self._gather(blocks, stacked).T
        return dict(zip(names, matrix, strict=True))


def fit_pipelines(
    recipes: Sequence[Recipe], task: Task, blocks: Arrays, y: Array, groups: Array, context: Context
) -> list[Pipeline]:
    """Fit recipes that differ only along their family's path."""
    fits = [_fit_cause(recipes, own, blocks, outcome, groups, context) for own, outcome in task.causes(y)]
    return [replace(first, other_causes=other_causes) for first, *other_causes in zip(*fits, strict=True)]


def _fit_cause(
    recipes: Sequence[Recipe], task: Task, blocks: Arrays, y: Array, groups: Array, context: Context
) -> list[Pipeline]:
    family, steps = components(recipes[0], task.name)
    parts = []
    for part in range(context.parts):
        rows = np.flatnonzero(blocks[PART] == part) if PART in blocks else slice(None)
        own, fits = (take(blocks, rows), y[rows], groups[rows]), []
        for bag in range(recipes[0].bags):
            seeded = replace(context, seed=(context.seed + bag) % 2**31)
            kept = slice(None) if recipes[0].bags == 1 else some_patients(task, *own[1:], 2 / 3, seeded.seed)
            fits.append(_fit_bag(recipes, task, take(own[0], kept), own[1][kept], own[2][kept], seeded))
        parts.append([list(bags) for bags in zip(*fits, strict=True)])
    return [Pipeline(family, steps, list(each)) for each in zip(*parts, strict=True)]


def _fit_bag(
    recipes: Sequence[Recipe], task: Task, blocks: Arrays, y: Array, groups: Array, context: Context
) -> list[Bag]:
    family, steps = components(recipes[0], task.name)
    transformers = [step.build(context) for step in steps]
    for step, transformer in zip(steps, transformers, strict=True):
        transformer.fit(blocks[step.source], y, **({"groups": groups} if step.reducer.needs_groups else {}))
        blocks = step.apply(transformer, blocks)
    X, extra = _inputs(family, blocks), {"groups": groups} if family.needs_groups else {}
    estimators = [family.build(recipe.params, context) for recipe in recipes]
    if family.path and hasattr(estimators[0], "fit_path"):
        estimators = estimators[0].fit_path(X, y, [recipe.params[family.path] for recipe in recipes], **extra)
    else:
        for estimator in estimators:
            estimator.fit(X, y, **extra)
    return [Bag(transformers, estimator, task.link(family, estimator, X, y)) for estimator in estimators]
