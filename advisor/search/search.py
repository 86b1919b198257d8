"""The screen's first guesses, then batches of proposals from an engine."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from advisor.fitting.budget import Budget
from advisor.fitting.scheduler import Scheduler, Stop
from advisor.screening.candidates import Candidate
from advisor.screening.effort import BATCH
from advisor.screening.screen import Screen
from advisor.search.engines import ENGINES, Engine
from advisor.search.region import Point, Region, Trial
from advisor.search.validation import Validated, Validator
from advisor.spec.model import Spec

Progress = Callable[[int, int], None]
"""Called with the trials finished and the trials planned."""

_ASKS_A_BATCH = 5


@dataclass(frozen=True)
class Search:
    validated: list[Validated]
    stopped: dict[Candidate, Stop]
    trials: int
    fits: int
    cut_short: bool


def search(spec: Spec, screen: Screen, scheduler: Scheduler, budget: Budget, progress: Progress) -> Search:
    region, random = Region(screen), np.random.default_rng(spec.seed)
    batch = region.first_guesses(random)[: spec.trials]
    planned, tried, finished = spec.trials or len(batch) + screen.effort.proposals, 0, 0

    def on_progress() -> None:
        nonlocal finished
        finished += 1
        progress(finished, planned)

    validator, engine, cut_short = Validator(scheduler, budget, on_progress), None, False
    progress(0, planned)
    while batch:
        validator.validate(batch)
        tried += len(batch)
        for trial in batch:
            if (stop := validator.stopped.get(trial[0])) and stop.hung:
                region.close(trial[0].recipe.family)
        if tried >= planned or not region.open_families:
            break
        if cut_short := budget.for_search() <= 0:
            break
        engine = engine or ENGINES[spec.engine](region, spec.seed)
        engine.tell(_observations(batch, validator, region))
        batch = _propose(engine, region, min(BATCH, planned - tried), random)
    return Search(list(validator.validated.values()), validator.stopped, tried, validator.fits, cut_short)


def _observations(batch: list[Trial], validator: Validator, region: Region) -> list[tuple[Point, float]]:
    """The best point of each trial. A trial with no score counts as worse than any that has one."""
    losses = {candidate: each.loss for candidate, each in validator.validated.items()}
    worst = 2 * max(losses.values(), default=1.0)
    best = [min(trial, key=lambda candidate: losses.get(candidate, worst)) for trial in batch]
    return [(region.point(candidate), losses.get(candidate, worst)) for candidate in best]


def _propose(engine: Engine, region: Region, count: int, random: np.random.Generator) -> list[Trial]:
    batch: list[Trial] = []
    asks = 0
    while len(batch) < count and region.open_families:
        asks += 1
        # An engine may keep asking for a family that has no settings left.
        points = engine.ask(count - len(batch)) if asks <= _ASKS_A_BATCH else [region.random_point(random)]
        batch += filter(None, map(region.take_nearest, points))
    return batch
