"""The instability that a run observes: how far its model differs between disjoint thirds of the patients."""

from typing import NamedTuple

import numpy as np

from advisor.fitting.budget import Budget
from advisor.fitting.jobs import THIRDS, Job
from advisor.fitting.scheduler import JobSet, Scheduler
from advisor.screening.candidates import along_paths
from advisor.screening.laws import LAWS
from advisor.verdict.verdict import Verdict

_ENOUGH_WEIGHT = 0.85
_MOST_ROWS = 8000
"""Beyond the sizes that its factor is calibrated on, it would add a quarter to a long run."""
_MOST_SECONDS = 3.0
"""Of a fit to files. A network takes as many steps on a third of the rows, so it would add half to the run."""


class Observed(NamedTuple):
    distance: float | None = None
    """None if a third is too small to fit, the table is very large, a network is slow, or time ran out."""
    fits: int = 0


def observe_distance(verdict: Verdict, scheduler: Scheduler, budget: Budget) -> Observed:
    """The run's own estimate of the typical distance."""
    workload, weights = scheduler.workload, verdict.recommended.weights
    dataset = workload.dataset
    kinds = dataset.task.sampler.required_rows(dataset.y).values()
    if len(dataset.y) > _MOST_ROWS or (dataset.layouts and max(each.cost for each in weights) > _MOST_SECONDS):
        return Observed()
    if not all(rows[~workload.held_out(split)].any() for rows in kinds for split in THIRDS):
        return Observed()
    # The lightest paths would take much of the time, and hardly move the blend.
    heavy = sorted(along_paths(weights), key=lambda own: -sum(map(weights.__getitem__, own)))
    heavy = heavy[: 1 + np.cumsum([sum(map(weights.__getitem__, own)) for own in heavy]).searchsorted(_ENOUGH_WEIGHT)]
    sets = [JobSet([Job(tuple(c.recipe for c in own), split) for split in THIRDS], own[-1].cost) for own in heavy]
    scheduler.run(sets, budget.for_search)
    fits = sum(len(each.results) for each in sets)
    if any(each.stop for each in sets):
        return Observed(None, fits)
    shares, predictor = np.array([weights[each] for own in heavy for each in own]), dataset.task.predictor
    predictions = np.full((len(THIRDS), len(dataset.y), verdict.out_of_fold.shape[1]), np.nan)
    for own, split in zip(predictions, THIRDS, strict=True):
        members = np.concatenate([each.results[split]["held_out"] for each in sets])
        own[workload.held_out(split)] = predictor.blend(members, shares / shares.sum())
    # Every row is held out by two of the thirds. Their variance is that of a study a third the size.
    apart = np.nan_to_num(np.nanmax(predictions, axis=0) - np.nanmin(predictions, axis=0), nan=np.inf)
    distance = np.sqrt(np.square(predictor.in_unit_of_epsilon(apart, dataset.y)).mean() / 2) * LAWS["observed"]
    return Observed(float(distance) if 0 < distance < np.inf else None, fits)
