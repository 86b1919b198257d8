"""Cross-validates trials on the shared folds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from advisor.fitting.jobs import GAP_SPLITS, NOTES, Job, Workload
from advisor.fitting.saving import from_array
from advisor.fitting.scheduler import JobSet, Scheduler, Stop
from advisor.plugin import Array
from advisor.screening.candidates import Candidate
from advisor.search.region import Trial, cost_of


@dataclass(frozen=True, eq=False)
class Validated:
    candidate: Candidate
    predictions: Array
    """Out of fold, one repeat after another."""
    loss: float
    gap: float
    """(validation - training) / (validation + training) loss on the same rows; V/m for a linear smoother."""
    adapted: Array | None = None
    """Like `predictions`, after adapting to each held-out person, if the family can."""
    chosen: Sequence[Sequence[str] | None] = ()
    """The columns that its reducer kept in each fold."""


@dataclass
class Validator:
    scheduler: Scheduler
    time_left: Callable[[], float]
    on_trial: Callable[[float], None] = lambda seconds: None
    """Told the typical seconds of a fit, as each trial finishes."""
    validated: dict[Candidate, Validated] = field(default_factory=dict)
    stopped: dict[Candidate, Stop] = field(default_factory=dict)
    fits: int = 0

    def validate(self, trials: list[Trial]) -> None:
        workload = self.scheduler.workload
        sets = {}
        for trial in trials:
            recipes = tuple(candidate.recipe for candidate in trial)
            jobs = [Job(recipes, split) for split in range(len(workload.folds))]
            sets[
                JobSet(jobs, cost_of(trial) + trial[0].reducing_cost, share=1.0 if trial[0].family.baseline else 0.5)
            ] = trial

        def on_done(done: JobSet) -> None:
            self.on_trial(float(np.median([each["seconds"] for each in done.results.values()])))

        self.scheduler.run(list(sets), self.time_left, on_done)
        for done, trial in sets.items():
            if done.stop:
                self.stopped |= dict.fromkeys(trial, done.stop)
                continue
            self.fits += len(done.results)
            for candidate, outcome in zip(trial, _assemble(workload, trial, done), strict=True):
                if isinstance(outcome, Stop):
                    self.stopped[candidate] = outcome
                else:
                    self.validated[candidate] = outcome


def _assemble(workload: Workload, trial: Trial, done: JobSet) -> list[Validated | Stop]:
    folds, task, y = workload.folds, workload.dataset.task, workload.dataset.y
    scored = folds.scored

    def gathered(name: str) -> Array:
        gathering = np.empty((len(trial), folds.repeats, len(scored), done.results[0][name].shape[2]))
        for split, result in done.results.items():
            gathering[:, split // folds.count, folds.held_out(split)[scored]] = result[name]
        return gathering

    out_of_fold = gathered("held_out")
    adapted = map(np.concatenate, gathered("adapted")) if "adapted" in done.results[0] else [None] * len(trial)
    choosing = slice(None) if folds.tested is None else ~folds.tested[scored]
    row_losses = task.scorer.losses(y[scored][choosing], out_of_fold[:, :, choosing]).mean(axis=1)
    training, validation = np.zeros((2, len(trial)))
    for split in range(min(GAP_SPLITS, len(folds))):
        rows, fitted = workload.gap_rows(split), done.results[split]["training"]
        if len(scored) == len(y):
            in_fold = out_of_fold[:, 0].copy()
            in_fold[:, rows] = fitted
            training += task.scorer.losses(y, in_fold)[:, rows].mean(axis=1)
            validation += row_losses[:, rows].mean(axis=1)
        else:
            training += task.scorer.losses(y[rows], fitted).mean(axis=1)
            validation += row_losses.mean(axis=1)
    gaps = (validation - training) / np.maximum(validation + training, 1e-300)

    chosen = [from_array(done.results[split][NOTES])["chosen"] for split in range(len(folds))]
    outcomes: list[Validated | Stop] = []
    for candidate, predictions, losses, gap, own in zip(trial, out_of_fold, row_losses, gaps, adapted, strict=True):
        broken = ~np.isfinite(predictions).all(axis=2)
        broken[:, choosing] |= ~np.isfinite(losses)
        if broken.any():
            fold = folds.assignment[:, scored][broken].min() + 1
            outcomes.append(Stop("failed", f"fold {fold}: its predictions are not finite"))
        else:
            figures = float(losses.mean()), float(gap)
            outcomes.append(Validated(candidate, np.concatenate(predictions), *figures, own, chosen))
    return outcomes
