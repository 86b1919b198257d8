"""Bootstrap bias correction (Tsamardinos et al. 2018): choose on the patients drawn, score on those left out."""

from dataclasses import dataclass, replace

import numpy as np

from advisor.plugin import Array, Estimate, Json, Metric, Outcome, Place, Task
from advisor.verdict.estimates import informative_rows, trials_behind
from advisor.verdict.intervals import score_interval, standard_error, statistic_interval, weakness
from advisor.verdict.per_patient import pooled, rows_by_patient
from advisor.verdict.resampling import Resamples, resample

SIDE_RESAMPLES = 40
"""For the models that stand beside the recommended one."""
_OPTIMISM_RESAMPLES = 60
"""The optimism is a mean of paired differences, which settles long before a standard error does."""
_ACROSS_FOLDS = 0.4
"""In standard errors, what a clear signal's rank statistic loses because most pairs are ranked by two models."""


@dataclass(frozen=True)
class Correction:
    task: Task
    y: Outcome
    predictions: Array
    """(candidates, rows, columns), out of fold."""
    resamples: Resamples
    m: float
    offsets: Array | float = 0.0
    """What puts the folds' predictions on one level, so that ranks compare patients and not folds."""
    growth: float = 0.0
    """The share by which the lead over knowing nothing is forecast to grow from a fold's rows to all."""

    def blended(self, weights: Array) -> Array:
        members = np.flatnonzero(weights)
        return self.task.predictor.blend(self.predictions[members], weights[members])

    def _held_out(self, number: int, predictions: Array) -> tuple[Outcome, Array, Json]:
        drawn, rows = self.resamples.drawn(number), self.resamples.left_out(number)
        return self.y[rows], predictions[rows], self.task.scorer.decide(self.y[drawn], predictions[drawn])

    def decision(self, predictions: Array) -> Json:
        return self.task.scorer.decide(self.y[self.resamples.choosing], predictions[self.resamples.choosing])

    def _levels(self, metric: Metric) -> bool:
        return metric.counted and metric.chance is not None and np.ndim(self.offsets) > 0

    def _ranked(self, metric: Metric, predictions: Array) -> Array:
        return predictions + self.offsets if self._levels(metric) else predictions

    @property
    def patients(self) -> int:
        return len(np.unique(self.y.patient[self.resamples.judged]))

    def bootstrap(self, metric: Metric, final: Array, count: int) -> Array:
        """The score of fixed predictions in `count` samples of the judged patients, the same ones in every call."""
        judged, decision = self.resamples.judged, self.decision(final)
        y, predictions = self.y[judged], self._ranked(metric, final)[judged]
        samples = map(resample(y.patient, [], count, 0, len(y)).drawn, range(count))
        return np.array([metric.score(self.task, y[rows], predictions[rows], decision) for rows in samples])

    def estimate(self, metric: Metric, chosen: Array, final: Array) -> Estimate:
        """The corrected score. `chosen` holds each resample's weights, and `final` the choice on all rows."""
        judged, decision, ranked = self.resamples.judged, self.decision(final), self._ranked(metric, final)
        # A ratio such as R² is biased on few rows. Scoring the final choice on the same rows cancels that, and leaves
        # the optimism of choosing, which is then taken off its score on all rows.
        optimism = []
        for number, weights in enumerate(chosen[:_OPTIMISM_RESAMPLES]):
            y, own, rule = self._held_out(number, self._ranked(metric, self.blended(weights)))
            as_final = metric.score(self.task, y, ranked[self.resamples.left_out(number)], decision)
            optimism.append(as_final - metric.score(self.task, y, own, rule))
        finite = np.array(optimism)[np.isfinite(optimism)]
        plain = metric.score(self.task, self.y[judged], ranked[judged], decision)
        uninformed = metric.chance
        if uninformed is None:
            same = np.broadcast_to(final.mean(axis=0), final[judged].shape)
            uninformed = metric.score(self.task, self.y[judged], same, decision)
        value = plain - (finite.mean() if len(finite) else np.nan) + self.growth * (plain - uninformed)
        error = standard_error(self.bootstrap(metric, final, 2 * len(chosen)), self.patients)
        lead = None if self.resamples.is_split else (value - uninformed) * (1 if metric.higher_is_better else -1)
        if self._levels(metric) and lead and error > 0:
            value += _ACROSS_FOLDS * error * (1 - weakness(lead, error))
        value = float(np.clip(value, *metric.bounds))
        return score_interval(metric, value, plain, error, lead, self.m)

    def per_patient(self, metric: Metric, chosen: Array, final: Array) -> Json:
        """The same correction for one prediction a patient, if patients have several rows and one outcome."""
        patients = rows_by_patient(self.y.patient)
        if len(patients) == len(self.y) or not (pooling := self.task.predictor.pooling(self.y, patients)):
            return {}
        rule, y = pooling
        units, scores = self.resamples.unit_of[[rows[0] for rows in patients]], []
        choosing = self.resamples.whole[units] > 0
        decision = self.task.scorer.decide(y[choosing], pooled(self.task, rule, final, patients)[choosing])
        for weights, scoring in zip(chosen, self.resamples.scoring, strict=True):
            absent = np.repeat(np.arange(len(units)), scoring[units])
            predictions = pooled(self.task, rule, self.blended(weights), [patients[each] for each in absent])
            scores.append(metric.score(self.task, y[absent], predictions, decision))
        m = informative_rows(self.task, y[self.resamples.scoring[:, units].sum(axis=0) > 0])
        return {
            "rule": rule,
            "decision": decision,
            "estimate": statistic_interval(scores, self.resamples.inflation, trials_behind(metric, m)).as_json(),
        }

    def details(self, chosen: Array, final: Array, decision: Json) -> dict[Place, Estimate]:
        """Every statistic, with the decision rule also chosen afresh in each resample."""
        scorer, judged, inflation = self.task.scorer, self.resamples.judged, self.resamples.inflation
        samples = [
            scorer.statistics(*self._held_out(number, self.blended(weights) + self.offsets))
            for number, weights in enumerate(chosen)
        ]
        shares = scorer.proportions(self.y[judged], final[judged], decision)
        whole, found = scorer.statistics(self.y[judged], final[judged], decision), {}
        for place in samples[0]:
            own = np.array([each[place] for each in samples])
            value = whole[place] if place[-1] in scorer.averages and np.isfinite(whole[place]) else None
            found[place] = statistic_interval(own, inflation, *shares.get(place, ()), value=value)
        return found

    def everything(self, metric: str, chosen: Array, final: Array) -> dict[Place, Estimate]:
        """Every metric and statistic. Those that decide nothing get fewer resamples."""
        metrics = self.task.scorer.metrics
        main = metric, self.task.scorer.default if metrics[metric].chance is None else metric
        scores: dict[Place, Estimate] = {
            ("metrics", name): self.estimate(own, chosen if name in main else chosen[:SIDE_RESAMPLES], final)
            for name, own in metrics.items()
        }
        return scores | self.details(chosen, final, self.decision(final))

    def cross_fitted(self, chosen: Array) -> Array:
        """Each row's prediction by the blends that were chosen without its patient."""
        absent = self.resamples.counts == 0
        weights = (absent.T @ chosen + 1e-9 * chosen.mean(axis=0)) / (absent.sum(axis=0) + 1e-9)[:, None]
        result = np.empty(self.predictions.shape[1:])
        for unit, own in enumerate(weights):
            rows = self.resamples.unit_of == unit
            result[rows] = self.task.predictor.blend(self.predictions[:, rows], own)
        return result


@dataclass(frozen=True)
class Contest:
    """Choosing the best of some predictions, redone in each resample."""

    correction: Correction
    chosen: Array
    final: Array
    winner: int = 0

    @classmethod
    def among(cls, predictions: list[Array], like: Correction) -> "Contest":
        correction = replace(like, predictions=np.array(predictions))
        resamples, losses = correction.resamples, correction.task.scorer.losses(correction.y, correction.predictions)
        by_unit = np.array([np.bincount(resamples.unit_of, own, len(resamples.whole)) for own in losses]).T
        winner = int((resamples.whole @ by_unit).argmin())
        return cls(
            correction, np.eye(len(losses))[(resamples.counts @ by_unit).argmin(axis=1)], predictions[winner], winner
        )

    def on(self, rows: Array) -> "Contest":
        resamples, judged = self.correction.resamples, self.correction.resamples.judged
        m = self.correction.m * (rows & judged).sum() / judged.sum()
        return replace(
            self, correction=replace(self.correction, resamples=replace(resamples, judged=judged & rows), m=m)
        )

    def estimate(self, metric: Metric) -> Estimate:
        return self.correction.estimate(metric, self.chosen, self.final)

    def bootstrap(self, metric: Metric) -> Array:
        return self.correction.bootstrap(metric, self.final, 2 * len(self.chosen))
