"""Two or more classes. `y` holds positions among the labels; predictions have one probability a class."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np

from advisor.plugin import (
    FEWEST_TO_SHOW,
    Array,
    Arrays,
    Cells,
    DataError,
    Json,
    Metric,
    Proportion,
    SpecError,
    label_key,
    listing,
    patients_with,
    private,
    suggestion,
)

from ..common.uncertainty import entropy
from . import binary, charts, riley
from .certificates import clopper_pearson, hoeffding
from .labels import NO, YES, usual_positive
from .ranked import Ranked
from .wording import calibration_advice, interval, risk_departure

MOST_CLASSES = 50
_RATIO = "observed_over_expected"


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
    expects = ("prevalence", "classes", "events", "auc", "r2")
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
        rare = definition.get("rare", [])
        self.names = [f"rare class {rare.index(each) + 1}" if each in rare else each for each in self.labels]
        """The labels as a report may give them."""
        self._in_order = [self.labels.index(each) for each in definition.get("shown") or self.labels]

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
            raise DataError(
                f"Column '{cells.name}' has one class only, '{private(labels[0])}'; at least two are needed."
            )
        if len(labels) > min(MOST_CLASSES, len(keys) / 2):
            raise DataError(
                f"Column '{cells.name}' has {len(labels)} different values, too many for classes. "
                "If it is a continuous quantity, use `task: regression`."
            )
        positive = None
        if "positive" in options and label_key(options["positive"]) not in spelled:
            hint = private(suggestion(options["positive"], labels))
            raise SpecError("positive", f"'{cells.name}' has no label '{options['positive']}'. {hint}")
        if len(labels) == 2:
            first, second = names
            usual = usual_positive(names)
            if usual is None and "threshold" in options and "positive" not in options:
                choices = " or ".join(f"`positive: {private(label)}`" for label in shown)
                raise SpecError("threshold", f"say which class of '{cells.name}' it is for, with {choices}")
            usual = usual or min((second, first), key=lambda key: (key not in YES, key in NO, np.sum(keys == key)))
            positive = list(spelled).index(label_key(options.get("positive", usual)))
        elif misplaced := next((key for key in cls.options if key in options), None):
            raise SpecError(misplaced, f"this needs two classes, and '{cells.name}' has {private(listing(labels))}")
        balanced = options.get("metric") == "balanced_accuracy"
        # Two labels are the study's own question; among more, one may be a single family's diagnosis.
        sizes = patients_with(keys, options.get("patients", np.arange(len(keys))))
        rare = [spelled[key] for key in spelled if sizes[key] < FEWEST_TO_SHOW and len(labels) > 2]
        return cls(
            {
                "labels": labels,
                "shown": shown,
                "positive": positive,
                "threshold": options.get("threshold"),
                "balanced": balanced,
                "uncertainty": options.get("files", False),
            }
            | ({"rare": rare} if rare else {})
        )

    def encode(self, columns: Mapping[str, Cells]) -> Array:
        position = {label_key(label): index for index, label in enumerate(self.labels)}
        y = np.array([position.get(key, -1) for key in columns["target"].keys()])  # noqa: SIM118
        columns["target"].refuse(y < 0, f"is not one of the model's classes ({listing(self.names)})")
        return y

    def aspects(self, y: Array) -> list[Array]:
        return [y]

    def signs(self, y: Array) -> Array:
        return 1.0 * (y[:, None] == np.array(self.contrasts))

    def counts(self, y: Array) -> Json:
        sizes = np.bincount(y, minlength=len(self.labels))
        return {
            "classes": len(sizes),
            "prevalence": float(sizes[self.contrasts].min() / len(y)),
            "class_sizes": {self.names[at]: int(sizes[at]) for at in self._in_order},
        }

    @classmethod
    def planned(cls, expected: Json) -> Json:
        if "events" in expected:
            if "prevalence" in expected or expected["events"] >= expected["rows"]:
                raise SpecError("expected.events", "give either `prevalence`, or fewer `events` than `rows`")
            return expected | {"prevalence": expected["events"] / expected["rows"]}
        if "prevalence" not in expected:
            raise SpecError("expected.prevalence", "give the share of patients in the positive (or the rarest) class")
        return expected

    @classmethod
    def effective_size(cls, counts: Json) -> float:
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
        marked = [own if own == name else private(own) for own, name in zip(self.labels, self.names, strict=True)]
        return {f"class '{marked[label]}'": y == label for label in np.unique(y)}

    def predict(self, estimator: Any, link: Arrays, X: Any) -> Array:
        given = np.asarray(estimator.predict_proba(X), dtype=float)
        if given.shape[1] != len(self.labels) or given.min() < -1e-9 or np.abs(given.sum(axis=1) - 1).max() > 1e-3:
            raise ValueError("predict_proba must give one probability a class, summing to 1")
        given = np.maximum(given, 0)
        return given / given.sum(axis=1, keepdims=True)

    def losses(self, y: Array, predictions: Array) -> Array:
        return binary.log_loss(predictions[..., np.arange(len(y)), y])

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
        ratios = {
            place: np.mean(y == at) / max(predictions[:, at].mean(), 1e-12) for place, at in self._ratios().items()
        }
        return {("calibration", "slope"): slope, ("calibration", "intercept"): intercept, **ratios, **rates}

    def _ratios(self) -> dict[tuple[str, ...], int]:
        """The place of each observed over expected in the result, with its class."""
        if self.positive is None:
            return {("calibration", "classes", self.names[at], _RATIO): at for at in self._in_order}
        return {("calibration", _RATIO): self.positive}

    def proportions(self, y: Array, predictions: Array, decision: Json) -> dict[tuple[str, ...], Proportion]:
        counted = {
            place: Proportion(trials) for place, (_, trials) in self._confusion(y, predictions, decision).items()
        }
        return counted | {place: Proportion(len(y), predictions[:, at].mean()) for place, at in self._ratios().items()}

    def describe(self, decision: Json) -> Json:
        classes = {"classes": [self.names[at] for at in self._in_order]}
        if self.positive is None:
            return classes
        stated = {"value": decision["threshold"], "rule": decision["rule"]}
        return classes | {"positive": self.labels[self.positive], "threshold": stated}

    def advice(self, record: Json) -> list[str]:
        slope = record["calibration"]["slope"]
        if self.positive is None:
            ratios = {name: own[_RATIO] for name, own in record["calibration"]["classes"].items()}
            faults = {name: risk_departure(own, f" of '{name}'") for name, own in ratios.items()}
            shown = sorted(ratios, key=lambda name: (not faults[name], -abs((ratios[name]["value"] or 0) - 1)))[:3]
            level = "observed over expected " + ", ".join(f"{interval(ratios[name])} for '{name}'" for name in shown)
            verdict = calibration_advice(level, list(ratios.values()), [faults[name] for name in shown], slope)
            return [f"Accuracy {interval(record['accuracy'])}.", verdict]
        cut, ratio = record["threshold"], record["calibration"][_RATIO]
        rates = {"sensitivity": "sensitivity", "specificity": "specificity", "ppv": "PPV", "npv": "NPV"}
        return [
            f"It predicts '{record['positive']}' from a probability of {cut['value']:.3g} ({cut['rule']}): "
            + ", ".join(f"{label} {interval(cut[name])}" for name, label in rates.items())
            + ".",
            calibration_advice(f"observed over expected {interval(ratio)}", [ratio], [risk_departure(ratio)], slope),
        ]

    def charts(self, y: Array, predictions: Array, patients: Array) -> list[Json]:
        classes = {self.names[each]: (y == each, predictions[:, each]) for each in self.contrasts if (y == each).any()}
        decisions = [charts.decision_curve(*own) for own in classes.values() if self.positive is not None]
        return [charts.roc(classes), charts.calibration(classes, patients), *decisions]

    def ranked_by(self, score: Array) -> Array | None:
        return None if self.positive is None else np.outer(score, np.arange(2) == self.positive)

    def linear_scores(self) -> list[str]:
        if self.positive is None:
            return [f"score of '{label}'" for label in self.names]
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
