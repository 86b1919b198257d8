"""A transparent model's equation, with the effect of each term and its interval.

A penalised estimate is biased on purpose, and an interval around it would miss the truth. So each interval is that of
the classical fit of the same terms, without shrinkage.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from advisor.fitting.equations import Additive, on_grid
from advisor.plugin import Array, Arrays, Context, Json, Outcome, Task, natural_spline, round_step, spline_knots

_MOST_TERMS, _MOST_SHAPES, _SHAPE_POINTS = 100, 12, 13
_MOST_PARAMETERS, _ROWS_A_PARAMETER, _ROWS_FOR_TWO_BENDS, _LARGEST_ERROR = 200, 4, 30, 5.0
"""Rows are effective ones. A standard error past the last, of a logarithm, means that a level has no events."""


class Training(NamedTuple):
    """The rows that a model was fitted to."""

    table: Array
    y: Outcome
    part: Array | None
    context: Context


@dataclass(frozen=True)
class Effects:
    model: Additive
    terms: list[list[Json]]
    """Of each score."""
    training: Training | None

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {each.name: at for at, each in enumerate(self.model.features)}

    @cached_property
    def _size(self) -> float:
        assert self.training
        sampler, y = self.model.task.sampler, self.training.y
        kinds = sampler.required_rows(y).values()
        return min([len(np.unique(y.patient)), *(2 * len(np.unique(y.patient[rows])) for rows in kinds)])

    @cached_property
    def _knots(self) -> dict[int, Array]:
        """For each encoded column whose term is curved."""
        assert self.training
        curved = {self._columns[each["feature"]] for own in self.terms for each in own if "curve" in each}
        count = 3 + (self._size >= _ROWS_FOR_TWO_BENDS * len(self.model.in_use))
        numeric = enumerate(self.model.encoder.state["numeric"])
        return {at: spline_knots(self.training.table[:, at], count) for at, column in numeric if column in curved}

    def _design(self, table: Array) -> Array:
        bends = [natural_spline(table[:, at], knots)[:, 1:] for at, knots in self._knots.items()]
        return np.hstack([table[:, self.model.in_use], *bends])

    @cached_property
    def no_interval(self) -> str | None:
        """Why the effects have no intervals, if they have none."""
        if not self.training:
            return "an updated model mixes what two cohorts say"
        if hasattr(self.model.bag.estimator, "form"):
            return "they are given for linear, logistic and proportional-hazards models"
        parameters = self._design(self.training.table[:1]).shape[1] * len(self.terms)
        if parameters > min(_MOST_PARAMETERS, self._size / _ROWS_A_PARAMETER):
            return f"{parameters:,} parameters are too many to estimate without shrinkage"
        return None if self._fit else "this task has no classical fit"

    @cached_property
    def _fit(self) -> Arrays:
        assert self.training
        design = self._design(self.training.table)
        return (
            self.model.task.reporter.unpenalised(design, self.training.y, self.training.context) if design.size else {}
        )

    def _against_first(self, column: int, values: list[float]) -> Array:
        """How each later value changes each score: in the model, then the classical estimate and its two ends."""
        form, rows = self.model.form, self.model.varied(column, values)
        scores = self.model.scores(rows)
        own = (scores[1:] - scores[0]).T
        found = np.full((4, *own.shape), np.nan)
        found[0] = own - own[0] * bool(form.against)
        is_ratio = form.effect.endswith("ratio")
        if not self.no_interval:
            apart = (design := self._design(rows))[1:] - design[0]
            errors = np.sqrt(np.maximum((apart @ self._fit["covariance"] * apart).sum(axis=2), 0))
            ends = form.sign * self._fit["coef"] @ apart.T + np.multiply.outer([0, -1.96, 1.96], errors)
            found[1:] = np.where((errors > _LARGEST_ERROR) & is_ratio, np.nan, ends)
        return np.exp(found.clip(-100, 100)) if is_ratio else found

    def _contrasts(self, term: Json) -> Iterator[tuple[str, float, float]]:
        """Words, and the two raw values that they compare."""
        column = self._columns[term["feature"]]
        variable, usual = self.model.variables[column], self.model.typical[column]
        if variable.levels:
            against = variable.levels[int(usual)]
            yield from (
                (f"{name} against {against}", usual, at) for at, name in enumerate(variable.levels) if at != usual
            )
        elif variable.whole and np.ptp(variable.quantiles) == 1:
            low, against = variable.quantiles[0], f"{usual:.3g}"
            yield f"{low + 1:g} against {low:g}", low, low + 1
        else:
            step, against = max(round_step(variable.sd or 1), 1.0 * variable.whole), f"{usual:.3g}"
            low, high = on_grid(variable.at(np.array([0.25, 0.75])), variable, step / 10)
            if not any("curve" in each for own in self.terms for each in own if each["feature"] == variable.name):
                start = min(usual, variable.quantiles[-1] - step)
                yield f"per {step:g}", start, start + step
            else:
                low, high = (low, high) if low < high else term["range"]
                yield f"{high:g} against {low:g}", low, high
        if column in self.model.encoder.state["gapped"] and not self.model.imputed:
            yield f"missing against {against}", usual, np.nan

    @cached_property
    def _shown(self) -> list[Json]:
        """The terms that move a score, those that move it most first."""
        sources, used = self.model.encoder.sources(), self.model.in_use
        sizes = np.zeros(len(self.model.features))
        if self.model.is_linear:
            np.add.at(sizes, sources[used], np.square(self.model.weights[:, used]).sum(axis=0))
        else:
            for column in np.unique(sources[used]):
                values = self.model.variables[column].at(np.linspace(0.025, 0.975, 20))
                sizes[column] = self.model.scores(self.model.varied(column, values)).var(axis=0).sum() + 1e-300
        terms = [each for each in self.terms[0] if sizes[self._columns[each["feature"]]]]
        return sorted(terms, key=lambda each: -sizes[self._columns[each["feature"]]])[:_MOST_TERMS]

    def by_score(self) -> list[Json]:
        """Each score's `effects`, and the `shapes` of its foremost measurements."""
        found: list[Json] = [{"effects": [], "shapes": []} for _ in self.terms]
        shown = found[bool(self.model.form.against) :]
        for term in self._shown:
            column, name = self._columns[term["feature"]], term["feature"]
            for words, *values in self._contrasts(term):
                figures = self._against_first(column, values)[:, -len(shown) :, 0].T.tolist()
                for own, (value, *ends) in zip(shown, figures, strict=True):
                    classical = (
                        dict(zip(("value", "low", "high"), ends, strict=True)) if np.isfinite(ends).all() else None
                    )
                    own["effects"].append(
                        {"feature": name, "contrast": words, "value": value, "unpenalised": classical}
                    )
            variable = self.model.variables[column]
            if not variable.levels and len(set(variable.quantiles)) > 2 and len(shown[0]["shapes"]) < _MOST_SHAPES:
                low, high = variable.at(np.array([0.05, 0.95]))
                x = on_grid(np.linspace(low, high, _SHAPE_POINTS), variable, (high - low or 1) / 40)
                x = np.union1d(x, against := float(f"{term['fill']:.3g}")).tolist()
                figures = self._against_first(column, [against, *x])[:, -len(shown) :].swapaxes(0, 1)
                for own, (value, _, *band) in zip(shown, figures, strict=True):
                    ends = {"low": band[0].tolist(), "high": band[1].tolist()} if np.isfinite(band).all() else {}
                    own["shapes"].append({"feature": name, "against": against, "x": x, "value": value.tolist(), **ends})
        return found


def equation(parts: list[list[Additive]], task: Task, training: Training | None = None) -> Json:
    """What a result states of `additive_parts`. Without the `training` rows there are no intervals."""
    scores, reasons = [], []
    outcomes = task.predictor.by_cause(training.y) if training else []
    for cause, own in enumerate(parts):
        for part, model in enumerate(own):
            rows = None
            if training:
                kept = slice(None) if training.part is None else training.part == part
                rows = training._replace(table=training.table[kept], y=outcomes[cause][kept])
            stated, constants = model.terms(), model.constants()
            effects = Effects(model, [terms for _, terms in stated], rows)
            for name, (intercept, terms), told in zip(model.form.scores, stated, effects.by_score(), strict=True):
                scores.append({"name": name, "part": part, "intercept": intercept, "terms": terms, **told, **constants})
            reasons.append(effects.no_interval)
    first = parts[0][0]
    form = first.form if len(parts) == 1 else task.reporter.linear_form()
    curved = any("curve" in term for each in scores for term in each["terms"])
    return {
        "name": form.name + " with splines" * curved,
        "formula": form.formula,
        "effect": first.form.effect + f" against {form.against}" * bool(form.against),
        "no_interval": next(filter(None, reasons), None),
        "imputed": first.imputed,
        "scores": scores,
    }
