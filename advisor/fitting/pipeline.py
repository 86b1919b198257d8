"""A fitted recipe: reducers, then the estimator, on blocks that the encoder has already prepared."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from advisor.data.blocks import Blocks
from advisor.data.encoding import IMPUTED
from advisor.data.folds import some_patients
from advisor.fitting.feature_extraction import Extracted, block_name, in_row_order
from advisor.fitting.weights import fit_arguments, takes
from advisor.plugin import Array, Arrays, Context, Family, Json, Outcome, Reducer, Task, Tensor
from advisor.registry import Registry
from advisor.screening.candidates import Recipe


def _standing_in(fitted: Any, blocks: Blocks) -> Any:
    """The estimator or transformer itself or, while it is exported, the stand-in that it may offer."""
    return fitted.for_export() if isinstance(blocks["table"], Tensor) and hasattr(fitted, "for_export") else fitted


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

    def apply(self, transformer: Any, blocks: Blocks) -> Blocks:
        reduced, gives = _standing_in(transformer, blocks).transform(blocks[self.source]), self.reducer.gives
        if gives == "table" != self.reducer.takes:
            reduced = np.hstack([blocks["table"], reduced])
        return blocks | {gives: reduced}


def components(recipe: Recipe, registry: Registry) -> tuple[Family, list[Step]]:
    """The family and the reducers that a recipe names."""
    steps = [Step(registry.find("reducer", name).component, params) for name, params in recipe.reducers]
    return registry.find("family", recipe.family).component, steps


def blocks_taken(family: Family, steps: list[Step], imputed: bool) -> set[str]:
    return {*family.inputs, *(step.source for step in steps), *[IMPUTED] * imputed}


def _filled(blocks: Blocks, imputed: bool) -> Blocks:
    return blocks | {"table": blocks[IMPUTED]} if imputed else blocks


def _inputs(family: Family, blocks: Blocks) -> Any:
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
    imputed: bool = False

    @property
    def blocks_taken(self) -> set[str]:
        return blocks_taken(self.family, self.steps, self.imputed)

    def can(self, method: str) -> bool:
        return hasattr(self.parts[0][0].estimator, method)

    def inputs_of(self, bag: Bag, blocks: Blocks) -> Any:
        blocks = _filled(blocks, self.imputed)
        for step, transformer in zip(self.steps, bag.transformers, strict=True):
            blocks = step.apply(transformer, blocks)
        return _inputs(self.family, blocks)

    def _gather(self, blocks: Blocks, output: Callable[[Bag, Blocks], Array]) -> Array:
        """The mean output of the bags of each row's part."""

        def of_part(bags: list[Bag], own: Blocks) -> Array:
            each = [output(bag, own) for bag in bags]
            if len(each[0]) != len(own["table"]):
                raise ValueError(f"it gave {len(each[0])} predictions for {len(own['table'])} rows")
            return each[0] if len(each) == 1 else np.stack(each).mean(axis=0)

        if blocks.part is None:
            return of_part(self.parts[0], blocks)
        if isinstance(blocks.part, Tensor):  # an export computes every part, and keeps each row's own
            stacked = np.stack([of_part(bags, blocks) for bags in self.parts])
            return (stacked * (blocks.part == np.arange(len(self.parts))[:, None])[..., None]).sum(axis=0)
        members = {part: np.flatnonzero(blocks.part == part) for part in np.unique(blocks.part)}
        outputs = [of_part(self.parts[part], blocks.take(rows)) for part, rows in members.items()]
        return in_row_order(list(members.values()), outputs)

    def causes(self, task: Task) -> list[tuple["Pipeline", Task]]:
        return list(zip((self, *self.other_causes), task.predictor.causes(), strict=True))

    def output(self, task: Task, blocks: Blocks) -> Array:
        return task.predictor.combine([each._own_output(own, blocks) for each, own in self.causes(task)])

    def _own_output(self, task: Task, blocks: Blocks) -> Array:
        def output(bag: Bag, own: Blocks) -> Array:
            return task.predictor.predict(_standing_in(bag.estimator, own), bag.link, self.inputs_of(bag, own))

        return self._gather(blocks, output)

    def predict(self, task: Task, blocks: Blocks) -> Array:
        return task.predictor.summarise(self.output(task, blocks), blocks.arrays)

    def predict_adapted(self, blocks: Blocks, support: Blocks, labels: Array) -> Array:
        """Predictions for one person, given labelled rows of their own."""

        def adapted(bag: Bag, own: Blocks) -> Array:
            return bag.estimator.predict_adapted(self.inputs_of(bag, own), self.inputs_of(bag, support), labels)

        return self._gather(blocks, adapted).astype(float)

    def continued(self, blocks: Blocks, y: Outcome) -> "Pipeline":
        """The same, with each estimator trained on from its stored weights. Reducers stay as they are."""
        parts = []
        for part, bags in enumerate(self.parts):
            rows = slice(None) if blocks.part is None else blocks.part == part
            further = (
                bag.estimator.continued(self.inputs_of(bag, blocks.take(rows)), y.values[rows], y.patient[rows])
                for bag in bags
            )
            parts.append([replace(bag, estimator=each) for bag, each in zip(bags, further, strict=True)])
        return replace(self, parts=parts)

    def points(self, task: Task, blocks: Blocks) -> Array:
        """Each row's total in an integer score."""
        sign = task.reporter.linear_form().sign
        return self._gather(blocks, lambda bag, own: bag.estimator.total(self.inputs_of(bag, own), sign))

    def extra_columns(self, blocks: Blocks) -> Arrays:
        names: list[str] = []

        def stacked(bag: Bag, own: Blocks) -> Array:
            columns = bag.estimator.predict_extra(self.inputs_of(bag, own))
            names[:] = columns
            return np.column_stack(list(columns.values()))

        if not self.can("predict_extra"):
            return {}
        matrix = self._gather(blocks, stacked).T
        return dict(zip(names, matrix, strict=True))


def fit_pipelines(
    recipes: Sequence[Recipe], registry: Registry, task: Task, blocks: Blocks, y: Outcome, context: Context
) -> list[Pipeline]:
    """Fit recipes that differ only along their family's path: for each cause, each part and each bag."""
    (family, steps), bags = components(recipes[0], registry), recipes[0].bags
    blocks = _filled(blocks, imputed := recipes[0].imputed)

    def fit_part(cause: Task, blocks: Blocks, y: Outcome) -> list[list[Bag]]:
        fits = []
        for seeded in (replace(context, seed=(context.seed + bag) % 2**31) for bag in range(bags)):
            kept = slice(None) if bags == 1 else some_patients(cause, y, 2 / 3, seeded.seed)
            fits.append(_fit_bag(recipes, family, steps, cause, blocks.take(kept), y[kept], seeded))
        return [list(each) for each in zip(*fits, strict=True)]

    rows = [slice(None) if blocks.part is None else blocks.part == part for part in range(context.parts)]
    by_cause = []
    for cause, own in zip(task.predictor.causes(), task.predictor.by_cause(y), strict=True):
        parts = [fit_part(cause, blocks.take(each), own[each]) for each in rows]
        by_cause.append([Pipeline(family, steps, list(each), imputed=imputed) for each in zip(*parts, strict=True)])
    return [replace(first, other_causes=others) for first, *others in zip(*by_cause, strict=True)]


def _fit_bag(
    recipes: Sequence[Recipe],
    family: Family,
    steps: list[Step],
    task: Task,
    blocks: Blocks,
    y: Outcome,
    context: Context,
) -> list[Bag]:
    transformers = [step.build(context) for step in steps]
    for step, transformer in zip(steps, transformers, strict=True):
        given = {"groups": y.patient} if step.reducer.needs_groups else {}
        given |= {"entry": y.entry} if y.entry is not None and takes(transformer.fit, "entry") else {}
        transformer.fit(blocks[step.source], y.values, **given)
        blocks = step.apply(transformer, blocks)
    estimators = [family.build(recipe.params, context) for recipe in recipes]
    is_path = family.path and hasattr(estimators[0], "fit_path")
    rows, extra = fit_arguments(estimators[0].fit_path if is_path else estimators[0].fit, y, context.seed)
    extra |= {"groups": y.patient[rows]} if family.needs_groups else {}
    X, fitted_to = _inputs(family, blocks), (_inputs(family, blocks.take(rows)), y.values[rows])
    if family.path and is_path:
        estimators = estimators[0].fit_path(*fitted_to, [recipe.params[family.path] for recipe in recipes], **extra)
    else:
        for estimator in estimators:
            estimator.fit(*fitted_to, **extra)
    return [Bag(transformers, estimator, task.predictor.link(family, estimator, X, y)) for estimator in estimators]
