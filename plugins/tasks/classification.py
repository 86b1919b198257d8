"""Two or more classes. `y` holds positions among the labels; predictions have one probability a class."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np

from advisor.plugin import (
    Array,
    Arrays,
    Cells,
    DataError,
    Json,
    Metric,
    SpecError,
    label_key,
    listing,
    suggestion,
)

from ..uncertainty import entropy
from . import binary, charts, riley
from .certificates import clopper_pearson, hoeffding
from .ranked import Ranked
from .wording import calibration_advice, interval

MOST_CLASSES = 50
YES = frozenset(["1", "yes", "y", "true", "t", "positive", "pos", "+"])
NO = frozenset(["0", "no", "n", "false", "f", "negative", "neg", "-"])


def _auc(task: "Classification", y: Array, p: Array, decision: Json) -> float:
    scores = [binary.auc(y == label, p[:, label]) for label in task.contrasts if (y == label).any()]
    return sum(scores) / len(scores) if scores else math.nan


def _log_loss(task: "Classification", y: Array, p: Array, decision: Json) -> float:
    return float(task.losses(y, p).mean())


def _brier(task: "Classification", y: Array, p: Array, decision: Json) -> float:
    return float(np.square(task.residuals(y, p)).sum(axis=1).mean())


def _balanced_accuracy(task: "Classification", y: Array, p: Array, decision: Json) -> float:
    right, sizes = np.bincount(y, task.call(p, decision) == y), np.bincount(y)
    return float(np.mean(right[sizes > 0] / sizes[sizes > 0]))


def _as_values(labels: list[str]) -> Array:
    """Labels that spell whole numbers or truth values are returned as such, and so compare equal to the data."""
    if set(labels) == {"False", "True"}:
        return np.array(labels) == "True"
    return np.array(labels, dtype=int if all(re.fullmatch(r"0|-?[1-9]\d{0,15}", each) for each in labels) else object)


class Classification(Ranked):
    name = "classification"
    description = "two or more classes"
    options = ("positive", "threshold")
    reversed_hint = "Column k of `predict_proba` must be the probability that y is k."
    loss_name = "log loss"
    metrics: ClassVar[Mapping[str, Metric]] = {
        "roc_auc": Metric("ROC AUC", _auc, chance=0.5, counted=True),
        "log_loss": Metric("log loss", _log_loss, higher_is_better=False, bounds=(0, math.inf)),
        "brier": Metric("Brier score", _brier, higher_is_better=False, bounds=(0, 2)),
        "balanced_accuracy": Metric("balanced accuracy", _balanced_accuracy, counted=True),
    }

    def __init__(self, definition: Json) -> None:
        super().__init__(definition)
        self.labels: list[str] = definition["labels"]
        self.positive: int | None = definition["positive"]
        self.contrasts = range(len(self.labels)) if self.positive is None else [self.positive]
        """The classes that are each judged against the rest."""

    @classmethod
    def suits(cls, columns: Mapping[str, Cells]) -> bool:
        cells = columns["target"]
        numbers = cells.readable_numbers()[~cells.blank()]
        few = len(np.unique(numbers)) <= (5 if (numbers == np.round(numbers)).all() else 2)
        return few or bool(np.isnan(numbers).mean() > 0.5)

    @classmethod
    def known(cls, columns: Mapping[str, Cells]) -> Array:
        keys = columns["target"].keys()
        # "None" and "-" are real grades, and "NA" is how R writes a missing one.
        return ~np.isin(keys, ["", "na"])

    @classmethod
    def define(cls, columns: Mapping[str, Cells], options: Json) -> Self:
        cells = columns["target"]
        spelled, keys = cells.labels(), cells.keys()
        shown, names = list(spelled.values()), list(spelled)
        # Classes are numbered by size and first appearance, so that their names cannot change a seeded fit.
        spelled = {key: spelled[key] for key, _ in Counter(keys).most_common()}
        labels = list(spelled.values())
        if len(labels) == 1:
            raise DataError(f"Column '{cells.name}' has one class only, '{labels[0]}'; at least two are needed.")
        if len(labels) > min(MOST_CLASSES, len(keys) / 2):
            raise DataError(
                f"Column '{cells.name}' has {len(labels)} different values, too many for classes. "
                "If it is a continuous quantity, use `task: regression`."
            )
        positive = None
        if "positive" in options and label_key(options["positive"]) not in spelled:
            problem = f"'{cells.name}' has no label '{options['positive']}'. {suggestion(options['positive'], labels)}"
            raise SpecError("positive", problem)
        if len(labels) == 2:
            first, second = names
            usual = min((second, first), key=lambda key: (key not in YES, key in NO, np.sum(keys == key)))
            positive = list(spelled).index(label_key(options.get("positive", usual)))
        elif misplaced := next((key for key in cls.options if key in options), None):
            raise SpecError(misplaced, f"this needs two classes, and '{cells.name}' has {listing(labels)}")
        balanced = options.get("metric") == "balanced_accuracy"
        return cls(
            {
                "labels": labels,
                "shown": shown,
                "positive": positive,
                "threshold": options.get("threshold"),
                "balanced": balanced,
                "uncertainty": options.get("files", False),
            }
        )

    def encode(self, columns: Mapping[str, Cells]) -> Array:
        position = {label_key(label): index for index, label in enumerate(self.labels)}
        y = np.array([position.get(key, -1) for key in columns["target"].keys()])  # noqa: SIM118
        columns["target"].refuse(y < 0, f"is not one of the model's classes ({listing(self.labels)})")
        return y

    def aspects(self, y: Array) -> list[Array]:
        return [y]

    def counts(self, y: Array) -> Json:
        sizes = np.bincount(y, minlength=len(self.labels))
        return {
            "classes": len(sizes),
            "prevalence": float(sizes[self.contrasts].min() / len(y)),
            "class_sizes": {label: int(sizes[self.labels.index(label)]) for label in self.definition["shown"]},
        }

    @classmethod
    def effective_size(cls, counts: Json) -> float:
        if "prevalence" not in counts:
            raise SpecError("expected.prevalence", "give the share of patients in the positive (or the rarest) class")
        rarest = counts["rows"] * min(counts["prevalence"], 1 - counts["prevalence"])
        return float(round(min(counts["rows"], counts.get("classes", 2) * rarest), 6))

    @classmethod
    def outputs(cls, counts: Json) -> int:
        return int(counts["classes"]) if counts.get("classes", 2) > 2 else 1

    @classmethod
    def minimum_sample(cls, counts: Json, parameters: int) -> Json:
        r2 = riley.r2_from_auc(counts["auc"], counts["prevalence"]) if "auc" in counts else counts.get("r2")
        return riley.binary(parameters, counts["rows"], counts["prevalence"], r2)

    def strata(self, y: Array) -> Array:
        return y

    def essentials(self, y: Array) -> dict[str, Array]:
        return {f"class '{self.labels[label]}'": y == label for label in np.unique(y)}

    def predict(self, estimator: Any, link: Arrays, X: Any) -> Array:
        given = np.asarray(estimator.predict_proba(X), dtype=float)
        if given.shape[1] != len(self.labels) or given.min() < -1e-9 or np.abs(given.sum(axis=1) - 1).max() > 1e-3:
            raise ValueError("predict_proba must give one probability a class, summing to 1")
        given = np.maximum(given, 0)
        return given / given.sum(axis=1, keepdims=True)

    def losses(self, y: Array, predictions: Array) -> Array:
        return binary.surprise(predictions[..., np.arange(len(y)), y])

    def residuals(self, y: Array, predictions: Array) -> Array:
        return predictions[..., self.contrasts] - (y[:, None] == np.array(self.contrasts))

    def blend_extras(self, predictions: Array, weights: Array, extras: list[Arrays]) -> Arrays:
        """Splits the blend's entropy: what its members (and their weight draws) each admit, and their disagreement."""
        columns = super().blend_extras(predictions, weights, extras)
        if self.definition["uncertainty"]:
            own = [extra.get("aleatoric", entropy(each)) for extra, each in zip(extras, predictions, strict=True)]
            columns["aleatoric"] = weights @ np.array(own)
            columns["epistemic"] = np.maximum(entropy(self.blend(predictions, weights)) - columns["aleatoric"], 0)
        return columns

    def pooling(self, y: Array, patients: list[Array]) -> tuple[str, Array] | None:
        """Where a patient's rows differ, as slices do, the patient is positive if any row is."""
        if (shared := super().pooling(y, patients)) or self.positive is None:
            return shared
        any_positive = np.array([(y[rows] == self.positive).any() for rows in patients])
        return None if any_positive.all() else ("highest", np.where(any_positive, self.positive, 1 - self.positive))

    def pool(self, rule: str, predictions: Array) -> Array:
        return (
            predictions[predictions[:, self.positive].argmax()]
            if rule == "highest"
            else super().pool(rule, predictions)
        )

    def decide(self, y: Array, predictions: Array) -> Json:
        shares = np.bincount(y, minlength=len(self.labels)) / len(y)
        if self.positive is None:
            return {"weights": (1 / shares).tolist()} if self.definition["balanced"] else {}
        wanted = self.definition["threshold"] or {}
        if "sensitivity" in wanted:
            cut = binary.threshold_for(wanted["sensitivity"], y == self.positive, predictions[:, self.positive])
            return {"threshold": cut, "rule": f"chosen for a sensitivity of {wanted['sensitivity']:g}"}
        if wanted:
            return {"threshold": wanted["probability"], "rule": "as the spec asks"}
        return {"threshold": float(shares[self.positive]), "rule": "its prevalence, so that both classes count alike"}

    def call(self, predictions: Array, decision: Json) -> Array:
        if self.positive is None:
            return (predictions * decision.get("weights", 1.0)).argmax(axis=1)
        return np.where(predictions[:, self.positive] >= decision["threshold"], self.positive, 1 - self.positive)

    def _confusion(self, y: Array, predictions: Array, decision: Json) -> dict[tuple[str, ...], tuple[int, int]]:
        if self.positive is None:
            return {("accuracy",): (int((self.call(predictions, decision) == y).sum()), len(y))}
        counted = binary.confusion(y == self.positive, self.call(predictions, decision) == self.positive)
        return {("threshold", name): pair for name, pair in counted.items()}

    def statistics(self, y: Array, predictions: Array, decision: Json) -> dict[tuple[str, ...], float]:
        fits = [binary.calibration(y == label, predictions[:, label]) for label in self.contrasts]
        slope, intercept = np.mean(fits, axis=0)
        counted = self._confusion(y, predictions, decision)
        rates = {place: hits / trials if trials else math.nan for place, (hits, trials) in counted.items()}
        return {("calibration", "slope"): slope, ("calibration", "intercept"): intercept, **rates}

    def proportions(self, y: Array, predictions: Array, decision: Json) -> dict[tuple[str, ...], int]:
        return {place: trials for place, (_, trials) in self._confusion(y, predictions, decision).items()}

    def describe(self, decision: Json) -> Json:
        if self.positive is None:
            return {"classes": self.definition["shown"]}
        stated = {"value": decision["threshold"], "rule": decision["rule"]}
        return {"classes": self.definition["shown"], "positive": self.labels[self.positive], "threshold": stated}

    def advice(self, record: Json) -> list[str]:
        if self.positive is None:
            return [f"Accuracy {interval(record['accuracy'])}.", calibration_advice(record)]
        cut = record["threshold"]
        rates = {"sensitivity": "sensitivity", "specificity": "specificity", "ppv": "PPV", "npv": "NPV"}
        return [
            f"It predicts '{record['positive']}' from a probability of {cut['value']:.3g} ({cut['rule']}): "
            + ", ".join(f"{label} {interval(cut[name])}" for name, label in rates.items())
            + ".",
            calibration_advice(record),
        ]

    def charts(self, y: Array, predictions: Array) -> list[Json]:
        classes = {self.labels[each]: (y == each, predictions[:, each]) for each in self.contrasts if (y == each).any()}
        decisions = [charts.decision_curve(*own) for own in classes.values() if self.positive is not None]
        return [charts.roc(classes), charts.calibration(classes), *decisions]

    def ranked_by(self, score: Array) -> Array | None:
        return None if self.positive is None else np.outer(score, np.arange(2) == self.positive)

    def linear_scores(self) -> list[str]:
        if self.positive is None:
            return [f"score of '{label}'" for label in self.labels]
        return [f"log-odds of '{self.labels[self.positive]}'"]

    def linear_formula(self) -> str:
        if self.positive is None:
            return "P(class) = exp(its score) / the sum of exp(score) over all classes"
        return f"P('{self.labels[self.positive]}') = 1 / (1 + exp(−score))"

    @property
    def linear_sign(self) -> int:
        return -1 if self.positive == 0 else 1

    def certificate(self, y: Array, predictions: Array, decision: Json, delta: float) -> Json:
        n, errors = len(y), int((self.call(predictions, decision) != y).sum())
        error_bound, span = clopper_pearson(errors, n, delta), min(len(self.contrasts), 2)
        brier_bound = span * hoeffding(_brier(self, y, predictions, decision) / span, n, delta)
        return {
            "errors": errors,
            "error_rate": errors / n,
            "error_upper_bound": error_bound,
            "brier_upper_bound": brier_bound,
            "statement": f"it got {errors} of {n} wrong, so its error rate is at most {error_bound:.3f} "
            f"(Clopper-Pearson); its Brier score is at most {brier_bound:.3f} (Hoeffding)",
        }

    def table(self, predictions: Array, decision: Json) -> Arrays:
        called = _as_values(self.labels)[self.call(predictions, decision)]
        shown = self.definition["shown"]
        return {"prediction": called, **{f"p_{label}": predictions[:, self.labels.index(label)] for label in shown}}
