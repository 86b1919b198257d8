"""Two or more classes. `y` holds positions among the labels; predictions have one probability a class."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from advisor.plugin import (
    FEWEST_TO_SHOW,
    Array,
    Arrays,
    Cells,
    DataError,
    Estimate,
    Json,
    LinearForm,
    Metric,
    Name,
    Outcome,
    Place,
    Predictor,
    Proportion,
    Sampler,
    Scorer,
    Signal,
    SpecError,
    StudyFacts,
    Task,
    floats,
    label_key,
    listing,
    lookup,
    patients_with,
    private,
    rounded,
    suggestion,
)

from ..common.uncertainty import entropy
from . import binary, charts, riley, signal, updating
from .calibration_curves import calibration_index
from .certificates import clopper_pearson, hoeffding
from .labels import NO, YES, usual_positive
from .ranked import RankingReporter
from .risks import Risks, ThresholdKey, net_benefits, rule_in_words
from .weighting import WeightedTargetKeys, mean, weighting_counts, weightless, weights_of, worth
from .wording import calibration_advice, interval, net_benefit_table, rates, risk_departure, table_of

MOST_CLASSES, _MOST_DECISION_CURVES = 50, 6
_SHARPENING = 0.15
"""Without it, blends of the calibration tables have a median calibration slope of 1.2 on unseen rows."""
_RATIO = "observed_over_expected"


def _auc(task: "Classification", y: Outcome, p: Array, decision: Json) -> float:
    """The positive class's AUC or, among more classes, the mean AUC of each against the rest."""
    present = (label for label in task.contrasts if (y.values == label).any())
    scores = [binary.auc(y.values == label, p[:, label], y.weight) for label in present]
    return sum(scores) / len(scores) if scores else math.nan


def _log_loss(task: "Classification", y: Outcome, p: Array, decision: Json) -> float:
    return float(task.scorer.losses(y, p).mean())


def _brier(task: "Classification", y: Outcome, p: Array, decision: Json) -> float:
    """Brier (1950): the mean of (p − y)², summed over the classes if there are more than two."""
    return float(np.square(task.scorer.residuals(y, p)).sum(axis=1).mean())


def _balanced_accuracy(task: "Classification", y: Outcome, p: Array, decision: Json) -> float:
    """The mean over classes of the share of its rows that are called rightly."""
    weight = y.relative_weight
    right, sizes = np.bincount(y.values, weight * (task.call(p, decision) == y.values)), np.bincount(y.values, weight)
    return float(np.mean(right[sizes > 0] / sizes[sizes > 0]))


def _as_values(labels: list[str]) -> Array:
    """Labels that spell whole numbers or truth values are returned as such, and so compare equal to the data."""
    if set(labels) == {"False", "True"}:
        return np.array(labels) == "True"
    return np.array(labels, dtype=int if all(re.fullmatch(r"0|-?[1-9]\d{0,15}", each) for each in labels) else object)


class ClassificationKeys(WeightedTargetKeys):
    positive: Name | None = None
    threshold: ThresholdKey = None


class ClassificationSampler(Sampler["Classification"]):
    expects = ("prevalence", "classes", "events", "auc", "r2")
    predicts, unit = "risk", ""

    def counts(self, y: Outcome) -> Json:
        sizes = np.bincount(y.values, minlength=len(self.task.labels))
        return {
            "classes": len(sizes),
            "prevalence": float(sizes[self.task.contrasts].min() / len(y)),
            "class_sizes": {self.task.names[at]: int(sizes[at]) for at in self.task.in_order},
            **({} if self.task.positive is None else {"events": int(sizes[self.task.positive])}),
            **weighting_counts(y),
        }

    @classmethod
    def planned(cls, expected: Json, keys: Any) -> Json:
        if "events" in expected:
            if "rows" not in expected:
                raise SpecError("expected.events", "without `rows`, give `prevalence` instead")
            share = expected["events"] / expected["rows"]
            if abs(expected.get("prevalence", share) - share) > 0.005 or share >= 1:
                raise SpecError("expected.events", "give either `prevalence`, or fewer `events` than `rows`")
            return expected | {"prevalence": share}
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
    def spread(cls, counts: Json) -> float:
        """The root mean of p(1 − p) over the classes. A plan takes all but the rarest to be equally common."""
        rarest, others = counts["prevalence"], counts.get("classes", 2) - 1
        shares = np.array([*counts.get("class_sizes", {}).values()] or [rarest, *[(1 - rarest) / others] * others])
        return float(np.sqrt(np.mean(shares / shares.sum() * (1 - shares / shares.sum()))))

    @classmethod
    def signal(cls, counts: Json) -> Signal:
        return signal.of_concordance(counts, 0.78, lambda auc: riley.r2_from_auc(auc, counts["prevalence"]))

    @classmethod
    def minimum_sample(cls, counts: Json, parameters: int) -> Json:
        r2 = riley.r2_from_auc(counts["auc"], counts["prevalence"]) if "auc" in counts else counts.get("r2")
        return riley.binary(parameters, counts["rows"], counts["prevalence"], r2)

    def strata(self, y: Outcome) -> Array:
        return y.values

    def required_rows(self, y: Outcome) -> dict[str, Array]:
        marked = [
            own if own == name else private(own) for own, name in zip(self.task.labels, self.task.names, strict=True)
        ]
        return {f"class '{marked[label]}'": y.values == label for label in np.unique(y.values)}


class ClassificationPredictor(Predictor["Classification"]):
    reversed_hint = "Column k of `predict_proba` must be the probability that y is k."

    def predict(self, estimator: Any, link: Arrays, X: Any) -> Array:
        given = floats(estimator.predict_proba(X))
        kept = np.maximum(given, 0)
        totals = (kept @ np.ones(given.shape[1]))[:, None]
        is_faulty = np.count_nonzero(given < -1e-9) or np.count_nonzero(np.abs(totals - 1) > 1e-3)
        if given.shape[1] != len(self.task.labels) or is_faulty:
            raise ValueError("predict_proba must give one probability a class, summing to 1")
        return kept / totals

    def in_unit_of_epsilon(self, predictions: Array, y: Outcome) -> Array:
        return predictions

    def blend(self, predictions: Array, weights: Array) -> Array:
        """A mean of cautious models is more cautious than any of them, so it is moved away from the base rates."""
        blended = super().blend(predictions, weights)
        if "base_rates" not in self.task.definition or (alike := weights @ weights) > 1 - 1e-9:
            return blended
        sharper = blended * (blended / self.task.definition["base_rates"]) ** (_SHARPENING * (1 - alike))
        return sharper / (sharper @ np.ones(blended.shape[-1]))[..., None]

    def blend_extras(self, predictions: Array, weights: Array, extras: list[Arrays]) -> Arrays:
        """Splits the blend's entropy: what its members (and their weight draws) each admit, and their disagreement."""
        columns = super().blend_extras(predictions, weights, extras)
        if self.task.definition["uncertainty"]:
            own = [extra.get("aleatoric", entropy(each)) for extra, each in zip(extras, predictions, strict=True)]
            columns["aleatoric"] = weights @ np.array(own)
            columns["epistemic"] = np.maximum(entropy(self.blend(predictions, weights)) - columns["aleatoric"], 0)
        return columns

    def pooling(self, y: Outcome, patients: list[Array]) -> tuple[str, Outcome] | None:
        """Where a patient's rows differ, as slices do, the patient is positive if any row is."""
        if (shared := super().pooling(y, patients)) or self.task.positive is None:
            return shared
        any_positive = np.array([(y.values[rows] == self.task.positive).any() for rows in patients])
        values = np.where(any_positive, self.task.positive, 1 - self.task.positive)
        firsts = y[np.array([rows[0] for rows in patients])]
        return None if any_positive.all() else ("highest", replace(firsts, values=values))

    def pool(self, rule: str, predictions: Array) -> Array:
        return (
            predictions[predictions[:, self.task.positive].argmax()]
            if rule == "highest"
            else super().pool(rule, predictions)
        )

    def uninformed(self, y: Outcome) -> Array:
        return self.task.shares(y)

    def ranked_by(self, score: Array) -> Array | None:
        return None if self.task.positive is None else np.outer(score, np.arange(2) == self.task.positive)

    def updates(self, y: Outcome, predictions: Array, X: Array) -> list[Json]:
        weight = y.relative_weight[:, None]
        if self.task.positive is None:
            observed = y.values[:, None] == np.arange(len(self.task.labels))
            return updating.Revision(updating.SOFTMAX, predictions, observed, weight, "the intercepts").steps(X)
        return updating.Revision(updating.LOGIT, predictions[:, 1:], y.values[:, None], weight).steps(X)

    def updated(self, predictions: Array, X: Array, update: Json) -> Array:
        if self.task.positive is None:
            return updating.apply(updating.SOFTMAX, predictions, X, update)
        second = updating.apply(updating.LOGIT, predictions[:, 1:], X, update)
        return np.hstack([1 - second, second])


class ClassificationScorer(Scorer["Classification"]):
    loss_name = "log loss"
    averages = (_RATIO,)
    metrics: ClassVar[Mapping[str, Metric]] = {
        "roc_auc": Metric("ROC AUC", _auc, chance=0.5, counted=True),
        "log_loss": Metric("log loss", _log_loss, higher_is_better=False, bounds=(0, math.inf)),
        "brier": Metric("Brier score", _brier, higher_is_better=False, bounds=(0, 2)),
        "balanced_accuracy": Metric("balanced accuracy", _balanced_accuracy, counted=True),
    }

    def losses(self, y: Outcome, predictions: Array) -> Array:
        return y.relative_weight * binary.log_loss(predictions[..., np.arange(len(y)), y.values])

    def residuals(self, y: Outcome, predictions: Array) -> Array:
        errors = predictions[..., self.task.contrasts] - (y.values[:, None] == np.array(self.task.contrasts))
        return errors if y.weight is None else errors * np.sqrt(y.relative_weight)[:, None]

    def decide(self, y: Outcome, predictions: Array) -> Json:
        shares = self.task.shares(y)
        if self.task.positive is None:
            return {"weights": (1 / shares).tolist()} if self.task.definition["balanced"] else {}
        if wanted := self.task.definition["threshold"]:
            return {"threshold": self._positive(y, predictions).threshold(wanted), "rule": rule_in_words(wanted)}
        return {
            "threshold": float(shares[self.task.positive]),
            "rule": "its prevalence, so that both classes count alike",
        }

    def _positive(self, y: Outcome, predictions: Array) -> Risks:
        return next(iter(self.task.risks(y, predictions).values()))

    def statistics(self, y: Outcome, predictions: Array, decision: Json) -> dict[Place, float]:
        fits = [binary.calibration(*each[:3]) for each in self.task.risks(y, predictions).values()]
        (slope, intercept), shares = np.mean(fits, axis=0), self.task.shares(y)
        figures: dict[Place, float] = {("calibration", "slope"): slope, ("calibration", "intercept"): intercept}
        figures |= {place: shares[at] / max(mean(predictions[:, at], y), 1e-12) for place, at in self._ratios().items()}
        if self.task.positive is None:
            return figures | {("accuracy",): mean(self.task.call(predictions, decision) == y.values, y)}
        decided = self._positive(y, predictions).at(decision["threshold"])
        return figures | {("threshold", name): value for name, value in decided.items()}

    def estimates(self, y: Outcome, predictions: Array) -> dict[Place, Estimate]:
        """The calibration index is the mean of the events' own, as are its ends."""
        events = self.task.risks(y, predictions)
        indices = [own for each in events.values() if (own := calibration_index(*each)).value is not None]
        ends = {
            end: np.mean([getattr(own, end) for own in indices]) if indices else None for end in Estimate.model_fields
        }
        return {("calibration", "ici"): Estimate(**ends)} | net_benefits(events)

    def _ratios(self) -> dict[Place, int]:
        """The place of each observed over expected in the result, with its class."""
        if self.task.positive is None:
            return {("calibration", "classes", self.task.names[at], _RATIO): at for at in self.task.in_order}
        return {("calibration", _RATIO): self.task.positive}

    def proportions(self, y: Outcome, predictions: Array, decision: Json) -> dict[Place, Proportion]:
        rows = worth(y)
        ratios = {place: Proportion(rows, mean(predictions[:, at], y)) for place, at in self._ratios().items()}
        if self.task.positive is None:
            return ratios | {("accuracy",): Proportion(rows)}
        counted = self._positive(y, predictions).trials(decision["threshold"])
        return ratios | {("threshold", name): own for name, own in counted.items()}

    def drift_scores(self, y: Outcome) -> Array:
        return 1.0 * (y.values[:, None] == np.array(self.task.contrasts))

    def certificate(self, y: Outcome, predictions: Array, decision: Json, delta: float) -> Json:
        n, errors = len(y), int((self.task.call(predictions, decision) != y.values).sum())
        error_bound, span = clopper_pearson(errors, n, delta), min(len(self.task.contrasts), 2)
        brier_bound = span * hoeffding(_brier(self.task, y, predictions, decision) / span, n, delta)
        return {
            "errors": errors,
            "error_rate": errors / n,
            "error_upper_bound": error_bound,
            "brier_upper_bound": brier_bound,
            "statement": f"it got {errors} of {n} wrong, so its error rate is at most {error_bound:.3f} "
            f"(Clopper-Pearson); its Brier score is at most {brier_bound:.3f} (Hoeffding)",
        }


class ClassificationReporter(RankingReporter["Classification"]):
    @cached_property
    def _values(self) -> Array:
        return _as_values(self.task.labels)

    def table(self, predictions: Array, decision: Json) -> Arrays:
        called = lookup(self._values, self.task.call(predictions, decision))
        shown = self.task.definition["shown"]
        return {
            "prediction": called,
            **{f"p_{label}": predictions[:, self.task.labels.index(label)] for label in shown},
        }

    def describe(self, decision: Json) -> Json:
        classes = {"classes": [self.task.names[at] for at in self.task.in_order]}
        if self.task.positive is None:
            return classes
        stated = {"value": decision["threshold"], "rule": decision["rule"]}
        return classes | {"positive": self.task.labels[self.task.positive], "threshold": stated}

    def advice(self, estimates: Mapping[Place, Estimate], decision: Json) -> list[str]:
        slope, task = estimates["calibration", "slope"], self.task
        if task.positive is None:
            ratios = {
                task.names[at]: estimates["calibration", "classes", task.names[at], _RATIO] for at in task.in_order
            }
            faults = {name: risk_departure(own, f" of '{name}'") for name, own in ratios.items()}
            shown = sorted(ratios, key=lambda name: (not faults[name], -abs((ratios[name].value or 0) - 1)))[:3]
            level = "observed over expected " + ", ".join(f"{interval(ratios[name])} for '{name}'" for name in shown)
            verdict = calibration_advice(level, list(ratios.values()), [faults[name] for name in shown], slope)
            return [f"Accuracy {interval(estimates[('accuracy',)])}.", verdict]
        cut, ratio = f"{decision['threshold']:.3g} ({decision['rule']})", estimates["calibration", _RATIO]
        return [
            f"It predicts '{task.labels[task.positive]}' from a probability of {cut}: {rates(estimates, 'threshold')}.",
            calibration_advice(f"observed over expected {interval(ratio)}", [ratio], [risk_departure(ratio)], slope),
        ]

    def charts(self, y: Outcome, predictions: Array) -> list[Json]:
        events = {name: own for name, own in self.task.risks(y, predictions).items() if own.happened.any()}
        useful = dict(sorted(events.items(), key=lambda each: -each[1].observed)[:_MOST_DECISION_CURVES])
        return [charts.roc(events), charts.calibration(events), charts.decision_curve(useful)]

    def tables(self, estimates: Mapping[Place, Estimate], decision: Json) -> list[Json]:
        header, task = "estimate (95% interval)", self.task
        found = [table_of("Calibration", estimates, {header: ("calibration",)})]
        if task.positive is None:
            names = (task.names[at] for at in task.in_order)
            rows = [[name, interval(estimates["calibration", "classes", name, _RATIO])] for name in names]
            found.append({"title": "Observed over expected, by class", "rows": [["class", header], *rows]})
        else:
            title = f"Acting on a risk of {decision['threshold']:.3g} or more"
            found.append(table_of(title, estimates, {header: ("threshold",)}))
        return [*found, net_benefit_table(estimates, "{}")]

    def observed(self, y: Outcome) -> list[tuple[str, str]]:
        sizes, shares = np.bincount(y.values, minlength=len(self.task.labels)), self.task.shares(y)
        weighted = "" if y.weight is None else " when weighted"
        return [(self.task.names[at], f"{sizes[at]:,} ({shares[at]:.1%}{weighted})") for at in self.task.in_order]

    def headline(self) -> str:
        return f"p_{self.task.labels[self.task.contrasts[-1]]}"

    def shown(self) -> dict[str, str]:
        task = self.task
        return {
            f"p_{task.labels[at]}": f"Probability of '{task.names[at]}'" for at in task.in_order if at in task.contrasts
        }

    def linear_form(self) -> LinearForm:
        if self.task.positive is None:
            formula = "P(class) = exp(its score) / the sum of exp(score) over all classes"
            scores = [f"score of '{label}'" for label in self.task.names]
            return LinearForm(
                scores, formula, 1, "multinomial logistic regression", "odds ratio", f"'{self.task.names[0]}'"
            )
        label, sign = self.task.labels[self.task.positive], -1 if self.task.positive == 0 else 1
        formula = f"P('{label}') = 1 / (1 + exp(−score))"
        return LinearForm([f"log-odds of '{label}'"], formula, sign, "logistic regression", "odds ratio")


class Classification(Task):
    name = "classification"
    description = "two or more classes"
    Keys, Sampler, Predictor = ClassificationKeys, ClassificationSampler, ClassificationPredictor
    Scorer, Reporter = ClassificationScorer, ClassificationReporter

    def __init__(self, definition: Json) -> None:
        super().__init__(definition)
        self.labels: list[str] = definition["labels"]
        self.positive: int | None = definition["positive"]
        self.contrasts = range(len(self.labels)) if self.positive is None else [self.positive]
        """The classes that are each judged against the rest."""
        rare = definition.get("rare", [])
        self.names = [f"rare class {rare.index(each) + 1}" if each in rare else each for each in self.labels]
        """The labels as a report may give them."""
        self.in_order = [self.labels.index(each) for each in definition.get("shown") or self.labels]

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
    def unusable(cls, columns: Mapping[str, Cells]) -> dict[str, Array]:
        return weightless(columns)

    @classmethod
    def numbered(cls, cells: Cells, keys: Any) -> list[str]:
        """The label keys by size and first appearance, so that their names cannot change a seeded fit."""
        return [key for key, _ in Counter(cells.keys()).most_common()]

    @classmethod
    def define(cls, columns: Mapping[str, Cells], keys: Any, study: StudyFacts) -> Self:
        cells, weight = columns["target"], weights_of(columns)
        spelled, found, options = cells.labels(), cells.keys(), keys.model_dump(exclude_none=True)
        shown, names = list(spelled.values()), list(spelled)
        spelled = {key: spelled[key] for key in cls.numbered(cells, keys)}
        labels = list(spelled.values())
        if len(labels) == 1:
            raise DataError(
                f"Column '{cells.name}' has one class only, '{private(labels[0])}'; at least two are needed."
            )
        if len(labels) > min(MOST_CLASSES, len(found) / 2):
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
            usual = usual or min((second, first), key=lambda key: (key not in YES, key in NO, np.sum(found == key)))
            positive = list(spelled).index(label_key(options.get("positive", usual)))
        elif misplaced := next((key for key in ("positive", "threshold") if key in options), None):
            raise SpecError(misplaced, f"this needs two classes, and '{cells.name}' has {private(listing(labels))}")
        balanced = study.metric == "balanced_accuracy"
        # Two labels are the study's own question; among more, one may be a single family's diagnosis.
        sizes = patients_with(found, study.patient)
        rare = [spelled[key] for key in spelled if sizes[key] < FEWEST_TO_SHOW and len(labels) > 2]
        return cls(
            {
                "labels": labels,
                "shown": labels if cls.ordered else shown,
                "positive": positive,
                "threshold": options.get("threshold"),
                "balanced": balanced,
                "uncertainty": study.has_files,
            }
            | ({"rare": rare} if rare else {})
            | (
                {}
                if study.has_files
                else {"base_rates": [rounded(np.average(found == key, weights=weight)) for key in spelled]}
            )
        )

    def encode(self, columns: Mapping[str, Cells]) -> Outcome:
        position = {label_key(label): index for index, label in enumerate(self.labels)}
        y = np.array([position.get(key, -1) for key in columns["target"].keys()])  # noqa: SIM118
        columns["target"].refuse(y < 0, f"is not one of the model's classes ({listing(self.names)})")
        return Outcome(y, weight=weights_of(columns))

    def shares(self, y: Outcome) -> Array:
        """Each class's share of the population that these rows stand for."""
        return np.bincount(y.values, y.relative_weight, len(self.labels)) / len(y)

    def risks(self, y: Outcome, predictions: Array) -> dict[str, Risks]:
        """The yes-or-no events by which calibration and decisions are judged, under their names."""
        weight = y.relative_weight
        return {self.names[at]: Risks(y.values == at, predictions[:, at], weight, y.patient) for at in self.contrasts}

    def call(self, predictions: Array, decision: Json) -> Array:
        """The class that each row is given under this decision rule."""
        if self.positive is None:
            return (predictions * decision.get("weights", 1.0)).argmax(axis=1)
        return np.where(predictions[:, self.positive] >= decision["threshold"], self.positive, 1 - self.positive)
