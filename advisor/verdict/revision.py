"""Chooses the least change to a frozen model that a new cohort supports, and corrects its score for that choice."""

from dataclasses import dataclass

import numpy as np

from advisor.data.folds import Folds
from advisor.plugin import Array, Json, Outcome, Task
from advisor.verdict.correction import Contest, Correction
from advisor.verdict.estimates import informative_rows
from advisor.verdict.resampling import resample
from advisor.verdict.selection import within_noise

_RESAMPLES, _LEAD = 100, 0.5
"""The lead that a larger change needs, in standard errors. For one parameter it is about a 5% likelihood-ratio test."""
TRAINED_ON: Json = {"change": "the networks' weights", "slope": 1.0}


@dataclass(frozen=True)
class Revised:
    updates: list[Json]
    """Every change that was tried, fitted to all rows."""
    losses: Array
    contest: Contest


def revise(
    task: Task, y: Outcome, predictions: Array, X: Array, folds: Folds, seed: int, trained_on: Array | None = None
) -> Revised:
    """`predictions` are the frozen model's, and `X` the encoded columns whose effects may change.

    `trained_on` are held-out predictions after further training, which is the last and largest change.
    """
    predictor, updates = task.predictor, task.predictor.updates(y, predictions, X)
    held_out = np.empty((len(updates), *predictions.shape))
    for rows in map(folds.held_out, range(folds.count)):
        fitted = predictor.updates(y[~rows], predictions[~rows], X[~rows])
        for at, own in enumerate(held_out):  # a fold in which no column varies has no refit
            own[rows] = predictor.updated(predictions[rows], X[rows], fitted[min(at, len(fitted) - 1)])
    if trained_on is not None:
        updates, held_out = [*updates, TRAINED_ON], np.concatenate([held_out, trained_on[None]])
    resamples = resample(y.patient, task.sampler.required_rows(y).values(), _RESAMPLES, seed)
    losses = task.scorer.losses(y, held_out)
    by_unit = np.array([np.bincount(resamples.unit_of, own) for own in losses])
    counts = np.vstack([resamples.whole, resamples.counts])
    behind = by_unit - by_unit[(counts @ by_unit.T).argmin(axis=1), None]
    sums = (np.einsum("bsu,bu->bs", each, counts) for each in (behind, behind**2))
    final, *picks = within_noise(next(sums), next(sums), counts.sum(axis=1, keepdims=True), _LEAD).argmax(axis=1)
    correction = Correction(task, y, held_out, resamples, informative_rows(task, y) * (y.patient.max() + 1) / len(y))
    return Revised(
        updates, losses.mean(axis=1), Contest(correction, np.eye(len(updates))[picks], held_out[final], int(final))
    )
