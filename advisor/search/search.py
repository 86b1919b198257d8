"""The screen's first guesses, then batches of proposals from an engine."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from advisor.fitting.budget import Budget
from advisor.fitting.jobs import ALL_ROWS
from advisor.fitting.scheduler import NO_TIME, Scheduler, Stop
from advisor.screening.candidates import Candidate
from advisor.screening.effort import BATCH
from advisor.screening.guesses import BEST_GUESS
from advisor.screening.screen import Screen
from advisor.search.engines import ENGINES, Engine
from advisor.search.imputing import Imputations
from advisor.search.region import Point, Region, Trial
from advisor.search.validation import Validated, Validator
from advisor.spec.model import Spec

Progress = Callable[[int, int], None]
"""Called with the trials finished and the trials planned."""

_ASKS_A_BATCH = 5
_CLEAR_LEAD = 8.0
"""In log-likelihood. About a third of the calibration tables have one."""


@dataclass(frozen=True)
class Search:
    validated: list[Validated]
    stopped: dict[Candidate, Stop]
    trials: int
    fits: int
    proposals: int = 0
    """Of the trials, those that an engine proposed."""


def search(
    spec: Spec,
    screen: Screen,
    unavailable: dict[Candidate, Stop],
    scheduler: Scheduler,
    budget: Budget,
    progress: Progress,
) -> Search:
    region, random = Region(screen, unavailable), np.random.default_rng(spec.seed)
    starts = sorted(region.starts(), key=lambda start: (not start.family.baseline, -start.family.prior))[: spec.trials]
    waits, names_engine = screen.effort.frugal and not spec.trials, spec.engine != Spec.model_fields["engine"].default
    finer = [start for start in starts if start.is_finer and waits]
    starts = [start for start in starts if start not in finer]
    most = spec.trials or len(starts) + len(finer) + screen.effort.proposals
    planned, finished = len(starts) + screen.effort.proposals * names_engine if waits else most, 0
    tried, guessed = list[Trial](), most
    ways = Imputations.of(scheduler.workload.dataset_for(ALL_ROWS), spec.imputation)

    def on_trial(seconds: float) -> None:
        nonlocal finished
        budget.refit_seconds += 2 * seconds
        finished += 1
        progress(finished // ways.count, planned)

    validator = Validator(scheduler, budget.for_search, on_trial, stopped=dict(unavailable))

    def batches() -> Iterator[list[Trial]]:
        nonlocal planned, guessed
        steep = [start for start in starts if region.is_steep(start)]
        yield region.take_starts([start for start in starts if start not in steep], BEST_GUESS, random)
        yield region.take_starts(steep, _promising_ratio(validator), random)
        if waits and _calls_for_finer(validator, screen):
            planned = most
            yield region.take_starts(finer, _promising_ratio(validator), random)
        engine, told, guessed = None, 0, len(tried)
        while len(tried) < planned and region.open_families:
            engine = engine or ENGINES[spec.engine](region, spec.seed)
            engine.tell(_observations(tried[told:], validator, region, ways))
            told = len(tried)
            yield _propose(engine, region, min(BATCH, planned - len(tried)), random)

    progress(0, planned)
    for batch in filter(None, batches()):
        if tried and budget.for_search() <= 0:
            validator.stopped |= {each: NO_TIME for trial in batch for each in trial}
            break
        validator.validate(ways.trials(batch))
        tried += batch
        for trial in batch:
            if (stop := validator.stopped.get(ways.twins.get(trial[0], trial[0]))) and stop.hung:
                region.close(trial[0].recipe.family)
    return Search(
        list(validator.validated.values()), validator.stopped, len(tried), validator.fits, max(len(tried) - guessed, 0)
    )


def _calls_for_finer(validator: Validator, screen: Screen) -> bool:
    """Whether a flexible model has a clear lead over the baseline. Where none has, more search only fits noise."""
    workload, validated = validator.scheduler.workload, list(validator.validated.values())
    folds, is_baseline = workload.folds, np.array([each.candidate.family.baseline for each in validated])
    if not is_baseline.any():
        return True
    choosing = slice(None) if folds.tested is None else ~folds.tested[folds.repeated]
    y, scorer = workload.dataset.y[folds.repeated][choosing], workload.dataset.task.scorer
    errors = np.array([np.square(scorer.residuals(y, each.predictions[choosing])).sum() for each in validated]) + 1e-300
    rows = len(y) / folds.repeats / screen.design_effect
    return bool(rows / 2 * np.log(errors[is_baseline].min() / errors.min()) > _CLEAR_LEAD)


def _promising_ratio(validator: Validator) -> float:
    """Where to start the costly paths: the less noise the cheap ones found, the more capacity is worth buying."""
    leaders = sorted(validator.validated.values(), key=lambda each: each.loss)[:5]
    typical = float(np.median([each.candidate.capacity_ratio for each in leaders])) if leaders else BEST_GUESS
    return max(1.5 * typical, BEST_GUESS)


def _observations(
    batch: list[Trial], validator: Validator, region: Region, ways: Imputations
) -> list[tuple[Point, float]]:
    """The best point of each trial. A trial with no score counts as worse than any that has one."""
    losses = {candidate: each.loss for candidate, each in validator.validated.items()}
    worst = 2 * max(losses.values(), default=1.0)
    losses |= {own: min(losses.get(own, worst), losses.get(twin, worst)) for own, twin in ways.twins.items()}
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
