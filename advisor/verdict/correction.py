"""Bootstrap bias correction (Tsamardinos et al. 2018): choose on the patients drawn, score on those left out."""

from dataclasses import dataclass, replace

import numpy as np

from advisor.plugin import Array, Estimate, Json, Metric, Outcome, Place, Task
from advisor.verdict.estimates import all_scores, informative_rows, interval_estimate, metric_proportions, trials_behind
from advisor.verdict.per_patient import pooled, rows_by_patient
from advisor.verdict.resampling import Resamples

DETAIL_RESAMPLES = 150
SIDE_RESAMPLES = 200
"""For the models that stand beside the recommended one."""
_OPTIMISM_RESAMPLES = 120
"""The optimism is a mean of paired differences, which settles long before a quantile does."""


@dataclass(frozen=True)
class Correction:
    task: Task
    y: Outcome
    predictions: Array
    """(candidates, rows, columns), out of fold."""
    resamples: Resamples
    m: float

    def blended(self, weights: Array) -> Array:
        members = np.flatnonzero(weights)
        return self.task.predictor.blend(self.predictions[members], weights[members])

    def _held_out(self, number: int, predictions: Array) -> tuple[Outcome, Array, Json]:
        drawn, rows = self.resamples.drawn(number), self.resamples.left_out(number)
        return self.y[rows], predictions[rows], self.task.scorer.decide(self.y[drawn], predictions[drawn])

    def decision(self, predictions: Array) -> Json:
        return self.task.scorer.decide(self.y[self.resamples.choosing], predictions[self.resamples.choosing])

    def scores(self, metric: Metric, chosen: Array) -> Array:
        """`chosen` holds each resample's weights."""
        held_out = (self._held_out(number, self.blended(weights)) for number, weights in enumerate(chosen))
        return np.array([metric.score(self.task, *each) for each in held_out])

    def estimate(self, metric: Metric, chosen: Array, final: Array) -> Estimate:
        """The corrected score. `final` holds the out-of-fold predictions of the choice on all rows."""
        scores, decision, judged = self.scores(metric, chosen), self.decision(final), self.resamples.judged
        # A ratio such as R² is biased on few rows. Scoring the final choice on the same rows cancels that, and leaves
        # the optimism of choosing, which is then taken off its score on all rows.
        left_out = map(self.resamples.left_out, range(min(len(chosen), _OPTIMISM_RESAMPLES)))
        optimism = np.array([metric.score(self.task, self.y[r], final[r], decision) for r in left_out])
        optimism -= scores[: len(optimism)]
        optimism = optimism[np.isfinite(optimism)]
        value = metric.score(self.task, self.y[judged], final[judged], decision)
        value -= optimism.mean() if len(optimism) else np.nan
        return interval_estimate(scores, float(np.clip(value, *metric.bounds)), trials_behind(metric, self.m))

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
            "estimate": interval_estimate(scores, None, trials_behind(metric, m)).as_json(),
        }

    def details(self, chosen: Array, final: Array, decision: Json) -> dict[Place, Estimate]:
        """Every metric and statistic, with the decision rule also chosen afresh in each resample."""
        some = enumerate(chosen[:DETAIL_RESAMPLES])
        samples = [all_scores(self.task, *self._held_out(number, self.blended(weights))) for number, weights in some]
        judged = self.resamples.judged
        shares = metric_proportions(self.task, self.m)
        shares |= self.task.scorer.proportions(self.y[judged], final[judged], decision)
        return {
            place: interval_estimate([each[place] for each in samples], None, *shares.get(place, ()))
            for place in samples[0]
        }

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
