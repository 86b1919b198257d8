"""The choice among validated candidates: once on all rows, and again in each resample."""

from functools import cached_property

import numpy as np

from advisor.fitting.budget import Budget
from advisor.fitting.jobs import Workload
from advisor.plugin import Array, Outcome, Task
from advisor.screening.candidates import Candidate
from advisor.screening.screen import Screen
from advisor.search.validation import Validated
from advisor.verdict.correction import Correction
from advisor.verdict.fold_effects import fold_offsets, growth_to_all_rows
from advisor.verdict.resampling import MOST_UNITS, Resamples, resample, resample_split
from advisor.verdict.selection import Contenders, Selector

_FINAL_BAGS, _BAGS_A_RESAMPLE, _FEWEST_RESAMPLES = 60, 5, 30
# A limit on memory, in products of two candidates' residuals.
_MOST_PRODUCTS = 40_000_000


def draw_resamples(workload: Workload, screen: Screen, budget: Budget, candidates: int) -> Resamples:
    """The bootstrap samples for choosing among so many candidates."""
    dataset, folds = workload.dataset, workload.folds
    y, units = dataset.y[folds.repeated], int(np.clip(_MOST_PRODUCTS / (1 + candidates**2), 40, MOST_UNITS))
    count = max(_FEWEST_RESAMPLES, int(screen.effort.resamples * budget.verdict_share))
    drawing = dataset.task.sampler.required_rows(y).values(), count, workload.seed, units
    if folds.tested is None:
        return resample(y.patient, *drawing)
    return resample_split(y.patient, folds.tested[folds.repeated], *drawing)


class Chooser:
    """Chooses a blend, and the simplest model within noise of it, as weights over the candidates `among`."""

    def __init__(self, among: list[Validated], workload: Workload, screen: Screen, resamples: Resamples) -> None:
        dataset, folds = workload.dataset, workload.folds
        task, y = dataset.task, dataset.y[folds.repeated]
        m = screen.profile.m * resamples.judged.sum() / folds.repeats / len(dataset.y)
        self.among = among
        growth = growth_to_all_rows(workload, screen, min(among, key=lambda each: each.loss).predictions)
        predictions = np.array([each.predictions for each in among])
        self.correction = Correction(task, y, predictions, resamples, m, fold_offsets(workload), growth)
        independent_rows = resamples.choosing.sum() / folds.repeats / screen.design_effect
        contenders = _contenders(among, self.correction.predictions, task, y)
        self.selector = Selector(contenders, resamples.unit_of, independent_rows, workload.seed)

    def _choose(self, counts: Array, bags: int) -> tuple[Array, Array, Array]:
        blends = self.selector.blend(counts, bags) if self.correction.task.learns else self.selector.best(counts)
        simplest, within_noise = self.selector.simplest(counts, blends)
        return blends, np.eye(len(self.among))[simplest], within_noise

    @cached_property
    def final(self) -> tuple[Array, Array, bool]:
        """On all rows: the blend, the simplest model, and whether that is within noise of the blend."""
        blend, simplest, within_noise = self._choose(self.correction.resamples.whole[None], _FINAL_BAGS)
        return blend[0], simplest[0], bool(within_noise[0])

    @cached_property
    def repeated(self) -> tuple[Array, Array]:
        """The blend and the simplest model of each resample."""
        counts = self.correction.resamples.counts
        if self.correction.resamples.is_split:  # the test rows had no say, so they score the final choice itself
            return np.tile(self.final[0], (len(counts), 1)), np.tile(self.final[1], (len(counts), 1))
        return self._choose(counts, _BAGS_A_RESAMPLE)[:2]

    def members(self, weights: Array) -> dict[Candidate, float]:
        """The candidates that have weight, heaviest first."""
        order = np.argsort(-weights, kind="stable")
        return {self.among[at].candidate: float(weights[at]) for at in order if weights[at]}


def _contenders(validated: list[Validated], predictions: Array, task: Task, y: Outcome) -> Contenders:
    families = [each.candidate.family for each in validated]
    paths = [each.candidate.path_key for each in validated]
    typical = np.median(predictions.mean(axis=1), axis=0)
    return Contenders(
        task.scorer.residuals(y, predictions),
        task.scorer.residuals(y, np.broadcast_to(typical, predictions.shape[1:])),
        np.unique(paths, return_inverse=True)[1],
        np.unique([family.name for family in families], return_inverse=True)[1],
        np.array([family.prior for family in families]),
        np.array([each.candidate.capacity_ratio for each in validated]),
    )
