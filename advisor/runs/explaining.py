"""Puts one row of a table and a frozen model before an explainer."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from advisor.data.blocks import Blocks
from advisor.data.columns import Feature, encode_features
from advisor.data.folds import make_folds
from advisor.data.rules import with_derived
from advisor.data.table import Table
from advisor.errors import InputError, revealed, suggestion
from advisor.fitting.equations import additive_parts
from advisor.plugin import Array, Case, Cells, Explainer, Files, HeldOutRows, Json, Linear, Task
from advisor.registry import Registry
from advisor.runs.model import Model, OutcomeModel
from advisor.runs.refit import dataset_of, refitted

_FEWEST_UNSEEN, _FOLDS, _ENOUGH_ROWS, _MOST_ROWS = 20, 5, 1000, 2000
COUNTERFACTUAL = "counterfactual"


def explain_case(
    case: Case, registry: Registry, method: str | None, row_named: object = True
) -> tuple[Explainer, Json]:
    offered = {name: entry.component for name, entry in registry.all("explainer").items()}
    suitable = sorted(
        (each for each in offered.values() if each.suits(case)), key=lambda each: -each.priority_for(case)
    )
    if not offered or not (method or suitable):
        raise InputError(f"No installed explainer takes this {case.task.name} model.")
    if (explainer := offered.get(method.lower()) if method else suitable[0]) is None:
        raise InputError(f"There is no method '{method}' for {case.task.name}. {suggestion(str(method), offered)}")
    if explainer not in suitable:
        others = f" For this model there is: {', '.join(each.name for each in suitable)}." if suitable else ""
        raise InputError(f"The method '{explainer.name}' needs {explainer.needs}.{others}")
    if spare := [name for name in case.options if name not in explainer.options]:
        taken = f"; it takes {', '.join(explainer.options)}" if explainer.options else ""
        raise InputError(f"The method '{explainer.name}' has no option '{spare[0]}'{taken}.")
    if explainer.per_row and not row_named:
        raise InputError("Say which row to explain, counting from 1, as in --row 3.")
    with np.errstate(all="ignore"):
        explained = {"method": explainer.name, **explainer.explain(case)}
    if explainer.per_row:
        predictions = case.files.predict("table", []) if case.files else case.predict(case.row[None], case.task)
        explained["prediction"] = {
            name: own.tolist()[0] for name, own in case.task.reporter.table(predictions, case.decision).items()
        }
    return explainer, explained


@dataclass(frozen=True)
class Subject:
    """One outcome's model, asked about variations on the rows of a table."""

    model: Model
    outcome: OutcomeModel
    choice: str
    table: Table
    position: int

    @cached_property
    def _columns(self) -> list[Feature]:
        """What can be varied: the user's own columns, and not what rules derive from them."""
        derived = {rule.name for rule in self.model.deriving}
        return [each for each in (*self.model.features, *self.model.sources) if each.name not in derived]

    @cached_property
    def _companions(self) -> Array:
        """The rows that are read with this one: the slices of its scan."""
        stacks = self.model.structure.blocks(self.table, {})[0].stack
        return np.array([self.position]) if stacks is None else np.flatnonzero(stacks == stacks[self.position])

    @cached_property
    def read(self) -> tuple[Blocks, list[str]]:
        table = self.table.take(self._companions)
        blocks, warnings = self.model.blocks(table)
        return blocks, [*map(revealed, self.model.check(table, blocks).warnings), *warnings]

    @cached_property
    def _own(self) -> Blocks:
        """The row's blocks, with what reducers extract from its files."""
        return self.outcome.extracted(self.read[0], self.choice).take(self._companions == self.position)

    @property
    def _part(self) -> int:
        """Which of the separately modelled parts the row is in."""
        return 0 if self._own.part is None else int(self._own.part[0])

    def _predict(self, outcome: OutcomeModel, table: Table, blocks: Blocks, task: Task, rows: Array) -> Array:
        """`rows` replace the columns of `table`, whose rows they go through again and again."""
        again, features = np.arange(len(rows)) % len(table), rows
        if self.model.deriving:
            varied = {
                each.name: Cells(each.name, each.decode(values), table.rows[again])
                for each, values in zip(self._columns, rows.T, strict=True)
            }
            held = {name: cells.take(again) for name, cells in table.columns.items() if name not in varied}
            whole = with_derived(replace(table, columns=held | varied), self.model.deriving)
            features = encode_features(self.model.features, whole)
        raw_files = self.model.description["inputs"].values()
        taken = {name for pipeline in outcome.members(self.choice)[0] for name in pipeline.blocks_taken}
        repeated = blocks.only(blocks.arrays.keys() - raw_files | taken).take(again)
        return outcome.predict(repeated | {"table": features}, self.choice, task)[0]

    def case(self, options: Json, seed: int, metric: str) -> Case:
        own, task = self.table.take(np.array([self.position])), self.outcome.task
        described = {each.name: each for each in self.model.inputs.variables}
        return Case(
            task=task,
            variables=[described[each.name] for each in self._columns],
            row=encode_features(self._columns, own)[0],
            predict=lambda rows, asked: self._predict(self.outcome, own, self._own, asked, rows),
            decision=self.outcome.choice(self.choice)["decision"],
            options=options,
            seed=seed,
            linear=self._linear(),
            files=self._files() if self.model.description["inputs"] else None,
            held_out=self._held_out,
            metric=metric,
        )

    def _linear(self) -> Linear | None:
        outcome, numbers = self.outcome, self.outcome.numbers(self.choice)
        pipeline, at = outcome.members(self.choice)[0][0], self._part
        is_single = len(numbers) == 1 and not outcome.choice(self.choice).get("updates")
        if self.model.deriving or not (is_single and pipeline.family.linear and outcome.recipe(numbers[0])[0].is_plain):
            return None
        features = self.model.features
        causes = additive_parts(
            pipeline, outcome.task, outcome.encoder, features, self.model.inputs.variables[: len(features)]
        )
        if len(causes) != 1 or len(scores := causes[0][at].terms()) > 1:
            return None
        weights, encoded = pipeline.parts[at][0].estimator.equation()[0][0], outcome.encoded(self._own, slice(None))
        step = outcome.task.reporter.linear_form().sign * weights / max(weights @ weights, 1e-300)

        def shifted(amounts: Array, task: Task) -> Array:
            moved = {"table": encoded["table"] + np.outer(amounts, step)}
            return pipeline.predict(task, encoded.take(np.zeros(len(amounts), int)) | moved)

        terms = scores[0][1]
        return Linear(
            [list(each["levels"].values()) if "levels" in each else each["coefficient"] for each in terms], shifted
        )

    def _files(self) -> Files:
        blocks, outcome, at = self.read[0], self.outcome, int(np.argmax(self._companions == self.position))
        pipelines, weights = outcome.members(self.choice)
        encoded = outcome.encoded(self._own, slice(None), pipelines)
        bags = [each.parts[self._part][0] for each in pipelines]
        members = [
            (bag.estimator, each.inputs_of(bag, encoded), float(weight))
            for each, bag, weight in zip(pipelines, bags, weights, strict=True)
        ]

        def predict(block: str, variants: Sequence[Array]) -> Array:
            if not len(variants):
                return outcome.predict(self._own, self.choice)[0]
            size = len(self._companions)
            copies = blocks.take(np.tile(np.arange(size), len(variants)))
            for number, variant in enumerate(variants):
                copies[block][number * size + at] = variant
            copies = copies if copies.stack is None else replace(copies, stack=np.arange(len(variants)).repeat(size))
            return outcome.predict(outcome.extracted(copies, self.choice).take(slice(at, None, size)), self.choice)[0]

        layouts = self.model.description["layouts"]
        return Files(
            blocks.arrays, at, {name: own.get("channels", ()) for name, own in layouts.items()}, members, predict
        )

    def _held_out(self) -> Iterator[HeldOutRows]:
        """The table's new patients if there are enough; otherwise its folds, with the model refitted without each."""
        blocks = self.model.blocks(self.table)[0]
        unseen = self.model.overlap(self.table, blocks).new[self.outcome.read_outcome(self.table)[1]]
        dataset = dataset_of(self.model, self.outcome, self.table, blocks)
        dataset = replace(dataset, blocks=self.outcome.extracted(dataset.blocks, self.choice))
        if unseen.sum() >= _FEWEST_UNSEEN:
            splits = iter([(self.outcome, unseen)])
        elif len(unseen) < _FEWEST_UNSEEN:
            raise InputError(f"This method needs at least {_FEWEST_UNSEEN} rows with an outcome.")
        else:
            folds = make_folds(dataset, _FOLDS, 1, 0)
            splits = (
                (refitted(self.outcome, dataset, folds.training(at), [self.choice]), folds.held_out(at))
                for at in range(min(folds.count, math.ceil(_ENOUGH_ROWS * folds.count / len(unseen))))
            )
        for outcome, held_out in splits:
            rows = np.sort(np.random.default_rng(0).permutation(np.flatnonzero(held_out))[:_MOST_ROWS])
            table = self.table.take(dataset.rows[rows] - 1)
            predict = partial(self._predict, outcome, table, dataset.blocks.take(rows), outcome.task)
            yield HeldOutRows(
                predict, encode_features(self._columns, table), dataset.y[rows], outcome is not self.outcome
            )
