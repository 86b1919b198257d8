"""Ordered classes. They are fitted and predicted as classes are, numbered from low to high, and scored by order."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from advisor.plugin import (
    Array,
    Cells,
    Json,
    LinearForm,
    Metric,
    Name,
    Outcome,
    SpecError,
    label_key,
    listing,
    private,
)

from ..common.curves import outcome
from . import censored, updating
from .classification import (
    Classification,
    ClassificationPredictor,
    ClassificationReporter,
    ClassificationSampler,
    ClassificationScorer,
)
from .risks import Risks
from .weighting import WeightedTargetKeys


def _at_least(predictions: Array) -> Array:
    """The probability of each level but the lowest, or of a higher one."""
    return predictions[..., :0:-1].cumsum(axis=-1)[..., ::-1]


def _reached(y: Outcome, levels: int) -> Array:
    return y.values[:, None] >= np.arange(1, levels)


def _concordance(task: "Ordinal", y: Outcome, p: Array, decision: Json) -> float:
    """Of the pairs at different levels, the share in which the higher has the higher mean predicted level."""
    ranks = outcome(np.ones(len(y), bool), -1.0 * y.values, weight=y.weight)
    return censored.concordance(ranks, p @ np.arange(p.shape[1]))


def _ranked_probability(task: "Ordinal", y: Outcome, p: Array, decision: Json) -> float:
    """The mean over cuts of the Brier score of reaching it (Epstein 1969)."""
    return float(np.square(task.scorer.residuals(y, p)).mean())


class OrdinalKeys(WeightedTargetKeys):
    levels: Annotated[list[Name], Field(min_length=3)] | None = None


class OrdinalSampler(ClassificationSampler):
    """It is sized as the yes-or-no outcome at its most even cut, which says less than all the levels do."""

    def counts(self, y: Outcome) -> Json:
        shares = _reached(y, len(self.task.labels)).mean(axis=0)
        return super().counts(y) | {"prevalence": float(np.minimum(shares, 1 - shares).max())}

    @classmethod
    def planned(cls, expected: Json, keys: Any) -> Json:
        classes = expected.get("classes") or len(keys.levels or ())
        if classes < 3:
            raise SpecError("expected.classes", "give the number of levels, three or more, or list `levels:`")
        even = {} if "events" in expected else {"prevalence": classes // 2 / classes}
        return super().planned(even | expected | {"classes": classes}, keys)

    @classmethod
    def effective_size(cls, counts: Json) -> float:
        return super().effective_size(counts | {"classes": 2})

    @classmethod
    def spread(cls, counts: Json) -> float:
        return super().spread(counts | {"prevalence": 1 / counts["classes"]})


class OrdinalPredictor(ClassificationPredictor):
    def ranked_by(self, score: Array) -> Array:
        return np.outer(score, np.arange(len(self.task.labels)) == 1)

    def updates(self, y: Outcome, predictions: Array, X: Array) -> list[Json]:
        reached = _reached(y, len(self.task.labels))
        own = _at_least(predictions), reached, y.relative_weight[:, None] / reached.shape[1]
        return updating.Revision(updating.LOGIT, *own, "the intercepts").steps(X)

    def updated(self, predictions: Array, X: Array, update: Json) -> Array:
        at_least = np.minimum.accumulate(updating.apply(updating.LOGIT, _at_least(predictions), X, update), axis=1)
        return np.abs(np.diff(at_least, prepend=1.0, append=0.0))


class OrdinalScorer(ClassificationScorer):
    metrics: ClassVar[Mapping[str, Metric]] = {
        "concordance": Metric("C index", _concordance, chance=0.5, counted=True),
        "ranked_probability": Metric("ranked probability score", _ranked_probability, higher_is_better=False),
        **ClassificationScorer.metrics,
    }

    def residuals(self, y: Outcome, predictions: Array) -> Array:
        return (_at_least(predictions) - _reached(y, len(self.task.labels))) * np.sqrt(y.relative_weight)[:, None]

    def drift_scores(self, y: Outcome) -> Array:
        return 1.0 * y.values[:, None]


class OrdinalReporter(ClassificationReporter):
    def linear_form(self) -> LinearForm:
        formula = "P(a level or above) = 1 / (1 + exp(−(score + that level's cut)))"
        return LinearForm(["log-odds of a higher level"], formula, 1, "proportional-odds regression", "odds ratio")

    def linear_constants(self, origin: Array, score: float) -> Json:
        cuts = updating.LOGIT.score(_at_least(origin)) - score
        return {"cuts": dict(zip(self.task.names[1:], cuts.tolist(), strict=True))}


class Ordinal(Classification):
    name = "ordinal"
    description = "three or more ordered classes"
    ordered = True
    Keys, Sampler, Predictor = OrdinalKeys, OrdinalSampler, OrdinalPredictor  # type: ignore[assignment]
    Scorer, Reporter = OrdinalScorer, OrdinalReporter

    @classmethod
    def suits(cls, columns: Mapping[str, Cells]) -> bool:
        return False  # only the researcher knows that classes are ordered

    @classmethod
    def numbered(cls, cells: Cells, keys: OrdinalKeys) -> list[str]:
        found = cells.labels()
        shown = private(listing(found.values(), 12))
        if keys.levels is None and math.isnan(cells.readable_numbers().sum()):
            raise SpecError("levels", f"list the values of '{cells.name}' from low to high; it has {shown}")
        order = list(found) if keys.levels is None else [label_key(each) for each in keys.levels]
        if len(set(order)) < len(order):
            raise SpecError("levels", "a level is listed twice")
        if unlisted := [label for key, label in found.items() if key not in order]:
            raise SpecError("levels", f"'{cells.name}' also has {private(listing(map(repr, unlisted)))}")
        if len(found) == 2:
            raise SpecError("task", f"'{cells.name}' has two levels only, so use `task: classification`")
        return [key for key in order if key in found]

    def risks(self, y: Outcome, predictions: Array) -> dict[str, Risks]:
        own = zip(self.names[1:], _reached(y, len(self.labels)).T, _at_least(predictions).T, strict=True)
        return {f"{name} or above": Risks(reached, risk, y.relative_weight, y.patient) for name, reached, risk in own}
