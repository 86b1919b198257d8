"""A transparent model in the user's own columns and units: a linear or additive one, perhaps after selection."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from advisor.data.columns import Feature
from advisor.data.encoding import Encoder
from advisor.fitting.pipeline import Bag, Pipeline
from advisor.plugin import Array, Json, LinearForm, Task, Variable, round_step

_MOST_CURVED_COLUMNS, _GRID, _CURVE_TOLERANCE = 200, 120, 0.002
"""The last is a share of the score's widest curve."""


def on_grid(values: Array, variable: Variable, step: float) -> Array:
    """The values as multiples of a round number near `step`, which is whole if the column's values are."""
    step = max(round_step(max(step, 1e-300)), 1.0 * variable.whole)
    return np.array([float(f"{each:.12g}") for each in np.round(np.asarray(values) / step) * step])


def rough_range(variable: Variable) -> list[float]:
    """Round numbers just outside the training values."""
    low, high = variable.quantiles[0], variable.quantiles[-1]
    step = max(round_step((high - low) / 10 or 1), 1.0 * variable.whole)
    ends = math.floor(round(low / step, 9)) * step, math.ceil(round(high / step, 9)) * step
    return [float(f"{each:.12g}") for each in ends]


def _about(variable: Variable) -> Json:
    return (
        {"reference": variable.levels[int(variable.typical)]} if variable.levels else {"range": rough_range(variable)}
    )


@dataclass(frozen=True, kw_only=True)
class Additive:
    """The scores of one fitted estimator, as a function of the features."""

    bag: Bag
    task: Task
    is_linear: bool
    imputed: bool
    encoder: Encoder
    features: Sequence[Feature]
    variables: Sequence[Variable]
    updates: Sequence[Json] = ()

    @cached_property
    def form(self) -> LinearForm:
        return getattr(self.bag.estimator, "form", None) or self.task.reporter.linear_form()

    @cached_property
    def kept(self) -> Array:
        """The encoded columns that reach the estimator."""
        columns = np.arange(len(self.encoder.sources()))
        for selector in self.bag.transformers:
            columns = columns[selector.get_support(indices=True)]
        return columns

    @cached_property
    def weights(self) -> Array:
        """Of a linear model's encoded columns, as (scores, columns)."""
        own = self.bag.estimator.equation()[0]
        weights = np.zeros((len(own), len(self.encoder.sources())))
        weights[:, self.kept] = own
        for each in self.updates:
            weights = each["slope"] * weights + (np.array(each["coef"]).T if each["coef"] else 0)
        return self.form.sign * weights

    @property
    def in_use(self) -> Array:
        """The encoded columns that can move a score."""
        width = len(self.encoder.sources())
        if self.is_linear:
            used = np.flatnonzero(self.weights.any(axis=0))
        else:
            used = np.arange(width) if any(each["coef"] for each in self.updates) else self.kept
        return used[used < width - self.imputed * len(self.encoder.state["gapped"])]

    def scores(self, table: Array) -> Array:
        """Of encoded rows, as (rows, scores)."""
        if self.is_linear:
            weights, intercepts = self.bag.estimator.equation()
            scores = table[:, self.kept] @ weights.T + intercepts
        else:
            scores = self.bag.estimator.additive_scores(table[:, self.kept])
        for each in self.updates:
            level = each["level"] if len(each["level"]) == scores.shape[1] else 0.0
            scores = level + each["slope"] * scores + (table @ np.array(each["coef"]) if each["coef"] else 0)
        return self.form.sign * scores

    @cached_property
    def typical(self) -> Array:
        """A raw row with each number at its fill, and each category at its commonest level."""
        row = np.array([each.typical for each in self.variables])
        row[self.encoder.state["numeric"]] = self.encoder.state["fill"]
        return row

    def varied(self, column: int, values: Any) -> Array:
        """Encoded rows that are typical but for these values of one feature."""
        rows = np.tile(self.typical, (len(values), 1))
        rows[:, column] = values
        return self._encoded(rows)

    def _encoded(self, rows: Array) -> Array:
        table = self.encoder.transform(rows)
        return self.encoder.imputed(rows, table) if self.imputed else table

    def terms(self) -> list[tuple[float, list[Json]]]:
        """Each score's intercept and terms."""
        origin = self.scores(np.zeros((1, len(self.encoder.sources()))))[0]
        if not self.is_linear:
            return [self._probed(number) for number in range(len(origin))]
        used = {self.features[at].name for at in self.encoder.sources()[np.union1d(self.kept, self.in_use)]}
        about = {each.name: _about(each) for each in self.variables if each.name in used}
        found = [self.encoder.in_units(row, self.features) for row in self.weights]
        return [
            (float(start + constant), [own | about[own["feature"]] for own in terms if own["feature"] in used])
            for start, (constant, terms) in zip(origin, found, strict=True)
        ]

    def _probed(self, number: int) -> tuple[float, list[Json]]:
        """The terms found by changing one feature at a time from the typical row."""
        usual = intercept = float(self.scores(self._encoded(self.typical[None]))[0, number])
        terms: list[Json] = []
        for column in np.unique(self.encoder.sources()[self.in_use]):
            variable, fill = self.variables[column], float(self.typical[column])
            x = np.arange(len(variable.levels)) if variable.levels else self._grid(variable)
            *values, missing = (self.scores(self.varied(column, [*x, np.nan]))[:, number] - usual).tolist()
            terms.append({"feature": variable.name, "if_missing": missing, **_about(variable)})
            if variable.levels:
                terms[-1]["levels"] = dict(zip(variable.levels, values, strict=True))
            else:
                terms[-1] |= {"fill": fill, "curve": np.column_stack([x, values])}
        tolerance = _CURVE_TOLERANCE * max(
            (np.ptp(each["curve"][:, 1]) for each in terms if "curve" in each), default=0
        )
        for term in (each for each in terms if "curve" in each):
            if len(corners := _corners(term.pop("curve"), tolerance)) > 2:
                term["curve"] = corners.tolist()
            else:
                (low, start), (high, end) = corners.tolist()
                term |= {"coefficient": (end - start) / ((high - low) or 1), "low": low, "high": high}
                intercept += start - term["coefficient"] * low
                term["if_missing"] -= start + term["coefficient"] * (term["fill"] - low)
        return intercept, terms

    def _grid(self, variable: Variable) -> Array:
        """Round values across a column's range, and more of them where most patients are."""
        low, high = rough_range(variable)
        if len(set(variable.quantiles)) <= 2 and variable.whole and high - low <= 1:
            return np.array([low, high])
        quartiles, crowded = variable.at(np.array([0.25, 0.75])), variable.at(np.linspace(0.05, 0.95, _GRID // 2))
        even = on_grid(np.linspace(low, high, _GRID), variable, (high - low) / _GRID)
        return np.union1d([low, high, *even], on_grid(crowded, variable, (np.ptp(quartiles) or high - low or 1) / 20))

    def constants(self) -> Json:
        """What the task's formula needs besides the scores, such as a baseline survival."""
        origin, predictor = np.zeros((1, len(self.encoder.sources()))), self.task.predictor
        predictions = predictor.predict(self.bag.estimator, self.bag.link, origin[:, self.kept])
        for each in self.updates:
            predictions = predictor.updated(predictions, origin, each)
        return self.task.reporter.linear_constants(predictions[0], float(self.scores(origin)[0, 0]))


def _corners(points: Array, tolerance: float) -> Array:
    """Few of the points, between which straight lines stay within `tolerance` of all."""
    kept = [0, len(points) - 1]
    while (errors := np.abs(np.interp(points[:, 0], *points[kept].T) - points[:, 1])).max() > tolerance + 1e-9:
        kept = sorted([*kept, int(errors.argmax())])
    return points[kept]


def additive_parts(
    pipeline: Pipeline,
    task: Task,
    encoder: Encoder,
    features: Sequence[Feature],
    variables: Sequence[Variable],
    updates: Sequence[Json] = (),
) -> list[list[Additive]]:
    """For each cause, each of the parts that are modelled separately; empty if the model has no equation."""
    family, bags = pipeline.family, pipeline.parts[0]
    selects = all(step.reducer.learns and step.reducer.takes == "table" for step in pipeline.steps)
    selects &= all(hasattr(each, "get_support") for each in bags[0].transformers)
    if not (family.linear or family.additive) or len(bags) > 1 or not selects or list(family.inputs) != ["table"]:
        return []
    # An update acts on the task's own scale, and with competing events on no one cause's.
    if bool(updates) + bool(pipeline.other_causes) + hasattr(bags[0].estimator, "form") > 1:
        return []
    if pipeline.imputed and any(each["coef"] for each in updates):  # which fill gaps with the median
        return []
    shared: Json = {"encoder": encoder, "features": features, "variables": variables, "updates": updates}
    found = [
        [
            Additive(bag=bag, task=cause, is_linear=family.linear, imputed=pipeline.imputed, **shared)
            for (bag,) in own.parts
        ]
        for own, cause in pipeline.causes(task)
    ]
    first = found[0][0]
    if not family.linear and len(first.in_use) > _MOST_CURVED_COLUMNS:
        return []
    return found if first.scores(np.zeros((1, len(encoder.sources())))).shape[1] == len(first.form.scores) else []
