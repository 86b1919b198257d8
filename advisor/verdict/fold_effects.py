"""Two ways in which cross-validation itself lowers a score, and what undoes each."""

from dataclasses import replace

import numpy as np

from advisor.fitting.jobs import Workload
from advisor.plugin import Array
from advisor.screening.screen import Screen

_DESIGN = "cross-validation"


def fold_offsets(workload: Workload) -> Array | float:
    """For each out-of-fold row, the whole sample's base rate minus that of the rows that its model was trained on.

    A fold with more than its share of events is predicted by a model that saw fewer. Where the signal is weak, ranks
    across folds would mostly measure that.
    """
    folds, y, predictor = workload.folds, workload.dataset.y, workload.dataset.task.predictor
    if folds.design != _DESIGN or (whole := predictor.uninformed(y)) is None:
        return 0.0
    offsets = np.zeros((folds.repeats, len(y), len(whole)))
    for split in range(len(folds)):
        offsets[split // folds.count, folds.held_out(split)] = whole - predictor.uninformed(y[folds.training(split)])
    return np.concatenate(offsets)


def growth_to_all_rows(workload: Workload, screen: Screen, predictions: Array) -> float:
    """The share by which the shortfall's law lets the lead over chance of these out-of-fold predictions grow."""
    folds, scorer, signal = workload.folds, workload.dataset.task.scorer, screen.rules.situation.signal
    if folds.design != _DESIGN or screen.profile.shapes or not (signal and signal.with_score):
        return 0.0
    y, metric = workload.dataset.y[folds.repeated], scorer.metrics[scorer.default]
    chance = metric.chance or 0.0
    lead = scorer.score(scorer.default, y, predictions, scorer.decide(y, predictions)) - chance
    # A rank statistic is as likely to fall below chance as to rise above it, and must be treated alike on both sides.
    lead = min(abs(lead) if metric.counted else lead, 0.999 - chance)
    if not lead > 1e-3:
        return 0.0
    whole = replace(screen.rules.situation, signal=signal.with_score(chance + lead))
    now, in_folds = (each.shortfall(0.5) or 0.0 for each in (whole, whole.grown(1 - 1 / folds.count)))
    return (in_folds - now) / (lead - now)
