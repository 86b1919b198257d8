"""A fitted recipe: reducers, then the estimator, on blocks that the encoder has already prepared."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from advisor.data.folds import some_patients
from advisor.plugin import Array, Arrays, Context, Family, Reducer, Task
from advisor.registry import installed
from advisor.screening.candidates import Recipe


def components(recipe: Recipe, task: str) -> tuple[Family, list[Reducer]]:
    find = installed().find
    return find("family", recipe.family, task).component, [
        find("reducer", n, task).component for n, _ in recipe.reducers
    ]


def take(blocks: Arrays, rows: Array | slice) -> Arrays:
    return {name: block[rows] for name, block in blocks.items()}


def _reduce(blocks: Arrays, reducer: Reducer, transformer: Any) -> Arrays:
    reduced = transformer.transform(blocks[reducer.takes])
    if reducer.gives != reducer.takes and reducer.gives in blocks:
        reduced = np.hstack([blocks[reducer.gives], reduced])
    return blocks | {reducer.gives: reduced}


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
    reducers: list[Reducer]
    bags: list[Bag]

    def _inputs_of(self, bag: Bag, blocks: Arrays) -> Any:
        for reducer, transformer in zip(self.reducers, bag.transformers, strict=True):
            blocks = _reduce(blocks, reducer, transformer)
        return _inputs(self.family, blocks)

    def predict(self, task: Task, blocks: Arrays) -> Array:
        each = [task.predict(bag.estimator, bag.link, self._inputs_of(bag, blocks)) for bag in self.bags]
        if len(each[0]) != len(blocks["table"]):
            raise ValueError(f"it gave {len(each[0])} predictions for {len(blocks['table'])} rows")
        return each[0] if len(each) == 1 else task.blend(np.array(each), np.full(len(each), 1 / len(each)))

    def extra_columns(self, blocks: Arrays) -> Arrays:
        if not hasattr(self.bags[0].estimator, "predict_extra"):
            return {}
        each = [bag.estimator.predict_extra(self._inputs_of(bag, blocks)) for bag in self.bags]
        return {name: np.mean([columns[name] for columns in each], axis=0) for name in each[0]}


def fit_pipelines(
    recipes: Sequence[Recipe], task: Task, blocks: Arrays, y: Array, groups: Array, context: Context
) -> list[Pipeline]:
    """Fit recipes that differ only along their family's path."""
    family, reducers = components(recipes[0], task.name)
    fits = []
    for bag in range(recipes[0].bags):
        own = replace(context, seed=(context.seed + bag) % 2**31)
        rows = slice(None) if recipes[0].bags == 1 else some_patients(task, y, groups, 2 / 3, own.seed)
        fits.append(_fit_bag(recipes, task, take(blocks, rows), y[rows], groups[rows], own))
    return [Pipeline(family, reducers, list(bags)) for bags in zip(*fits, strict=True)]


def _fit_bag(
    recipes: Sequence[Recipe], task: Task, blocks: Arrays, y: Array, groups: Array, context: Context
) -> list[Bag]:
    family, reducers = components(recipes[0], task.name)
    transformers = []
    for reducer, (_, params) in zip(reducers, recipes[0].reducers, strict=True):
        transformers.append(reducer.build(params, context))
        transformers[-1].fit(blocks[reducer.takes], y, **({"groups": groups} if reducer.needs_groups else {}))
        blocks = _reduce(blocks, reducer, transformers[-1])
    X, extra = _inputs(family, blocks), {"groups": groups} if family.needs_groups else {}
    estimators = [family.build(recipe.params, context) for recipe in recipes]
    if family.path and hasattr(estimators[0], "fit_path"):
        estimators = estimators[0].fit_path(X, y, [recipe.params[family.path] for recipe in recipes], **extra)
    else:
        for estimator in estimators:
            estimator.fit(X, y, **extra)
    return [Bag(transformers, estimator, task.link(family, estimator, X, y)) for estimator in estimators]
