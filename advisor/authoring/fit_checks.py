"""Checks of a plugin's fits on an easy study. Each raises `Failure`, saying what to change."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from advisor.authoring.trial import Failure, Trial
from advisor.fitting.jobs import ALL_ROWS, Job
from advisor.fitting.scheduler import JobSet, Scheduler
from advisor.plugin import Arrays
from advisor.screening.candidates import Candidate
from advisor.screening.guesses import best_guess, starts_of
from advisor.screening.pac import implied_constant
from advisor.search.validation import Validated, Validator

_RATIOS, _SECONDS_A_FIT = (0.02, 0.05, 0.25, 0.6, 1.2), 1.5
_LEARNED, _NOISE, _TOLERANCE = 0.3, 0.03, 4.0
"""The least share of the way from chance to perfect; the smallest gap that can be told from 0; a factor on the gap."""

_ESTIMATOR = "See 'The estimator' in docs/plugin-api.md for what `build` must return."


def settings_to_try(trial: Trial, several: bool) -> list[Candidate]:
    """The first guess and, if `several`, settings across the band. A slow family gets fewer."""
    candidates = trial.candidates()
    starts = starts_of(trial.family, candidates)
    starts = [each for each in starts if each.reducer_preferred == starts[0].reducer_preferred]
    start = starts[0] if several else min(starts, key=lambda each: each.guess(candidates).cost)
    guess = start.guess(candidates)
    limit, free = max(_SECONDS_A_FIT, guess.cost), {k: v for k, v in start.preferred.items() if k != trial.family.path}
    quick = [each for each in candidates if each.recipe.reducers == guess.recipe.reducers and each.cost <= limit]
    found = list(dict.fromkeys([guess, *(best_guess(quick, free, capacity_ratio) for capacity_ratio in _RATIOS)]))
    if several and len(found) == 1:  # its start fixes its size, and one gap alone is mostly chance
        flavour = {name: guess.recipe.params.get(name) for name in trial.family.flavours}
        alike = [each for each in quick if all(each.recipe.params.get(k) == v for k, v in flavour.items())]
        found = list(dict.fromkeys([guess, min(alike, key=lambda each: each.capacity)]))
    return found if limit == _SECONDS_A_FIT else found[: 2 if several else 1]


@dataclass(frozen=True)
class Fits:
    trial: Trial
    candidates: list[Candidate]
    scheduler: Scheduler

    def _run(self, job: Job) -> Arrays:
        done = JobSet([job], self.candidates[0].cost)
        self.scheduler.run([done], lambda: math.inf)
        if done.stop:
            raise Failure(f"{done.stop.reason}.")
        return done.results[job.split]

    @cached_property
    def validated(self) -> list[Validated]:
        validator = Validator(self.scheduler, lambda: math.inf)
        validator.validate([[each] for each in self.candidates])
        for candidate, stop in validator.stopped.items():
            raise Failure(f"At {candidate.recipe.params}, {stop.reason}. {_ESTIMATOR}")
        return list(validator.validated.values())

    @cached_property
    def skill(self) -> tuple[float, float, str]:
        """The best and the worst share of the way from chance to perfect, and the best score in words."""
        task, y = self.trial.dataset.task, self.trial.dataset.y
        metric = task.scorer.metrics[task.scorer.default]
        assert metric.chance is not None
        scores = np.array(
            [
                metric.score(task, y, each.predictions, task.scorer.decide(y, each.predictions))
                for each in self.validated
            ]
        )
        shares = (scores - metric.chance) / (metric.bounds[metric.higher_is_better] - metric.chance)
        return (
            shares.max(),
            shares.min(),
            f"{metric.label} {scores[shares.argmax()]:.3f} on example:{self.trial.example}",
        )

    def valid_predictions(self) -> str:
        return "Each setting tried gave finite predictions of the right form in every fold."

    def points_the_right_way(self) -> str:
        task = self.trial.dataset.task
        if self.skill[0] < 0 and self.skill[1] < -_LEARNED:
            raise Failure(
                f"It does far worse than chance ({self.skill[2]}), so its output is probably reversed. "
                f"{task.predictor.reversed_hint}"
            )
        return "It is not worse than chance."

    def learns(self) -> str:
        if not self.skill[0] >= _LEARNED:
            raise Failure(
                f"Its best setting has {self.skill[2]}, an easy signal. Check that `fit` uses y, and that `space` "
                "has settings that are not penalised to nothing."
            )
        return f"{self.skill[2]}."

    def repeats_itself(self) -> str:
        workload = self.scheduler.workload
        first, again = self.validated[0], self._run(Job((self.candidates[0].recipe,), 0))["held_out"][0]
        if not np.allclose(first.predictions[workload.folds.held_out(0)], again, rtol=1e-7, atol=1e-9):
            raise Failure(
                "Two fits with one seed differ. Take all randomness from `context.seed`, as in "
                "random_state=context.seed."
            )
        return "Two fits with one seed agree."

    def saves_and_loads(self) -> str:
        remedy = "`get_state` must return all that `predict` needs as numeric arrays, and `set_state` restore it."
        try:
            self._run(Job((self.candidates[0].recipe,), ALL_ROWS))
        except Failure as error:
            raise Failure(f"In {error} {remedy}") from None
        return "The loaded model predicts as the fitted one did."

    @cached_property
    def constant(self) -> float | None:
        m, gaps = self.trial.screen.profile.m, [(each.candidate.capacity, each.gap) for each in self.validated]
        clear = np.array([pair for pair in gaps if pair[1] > _NOISE / 3]).reshape(-1, 2)
        return float(f"{implied_constant(clear[:, 0], m, clear[:, 1]):.2g}") if len(clear) else None

    def gap_in_line(self) -> str:
        ordered = sorted(self.validated, key=lambda each: each.candidate.capacity)
        predicted, seen = (
            np.clip(each, _NOISE, 1)
            for each in ([v.candidate.predicted_gap for v in ordered], [v.gap for v in ordered])
        )
        declared = self.trial.family.constant_for(self.trial.dataset.task.kind)
        fitted = (
            f"C fitted to these gaps is {self.constant:g}, and {declared:g} is declared."
            if self.constant
            else "The gaps are too small to fit C."
        )
        if predicted[-1] > 1.5 * predicted[0] and seen[0] > 1.5 * seen[-1] + _NOISE:
            raise Failure(
                f"The gap is {seen[0]:.2f} at {ordered[0].candidate.recipe.params}, where V is least, and "
                f"{seen[-1]:.2f} "
                "where V is greatest. `capacity` moves the wrong way: it must rise as the model gets more flexible."
            )
        ratio = float(np.median(seen / predicted))
        if not 1 / _TOLERANCE <= ratio <= _TOLERANCE:
            harm = "lets the screen keep settings that overfit" if ratio > 1 else "makes the screen drop good settings"
            advice = f"Set constant={self.constant:g}" if self.constant else "Raise `constant`"
            advice = "Refit `gap_law`" if self.trial.family.gap_law else advice
            raise Failure(
                f"The measured gap is {ratio:.2g} times what `capacity` predicts, which {harm}. {advice}, or "
                "correct the formula."
            )
        return f"The measured gap is {ratio:.2g} times the predicted one. {fitted}"
