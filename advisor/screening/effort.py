"""How much validation a run gets. It follows from the profile, never from the clock."""

import math
from dataclasses import dataclass

from advisor.plugin import Profile
from advisor.spec.model import Spec

BATCH = 4
"""Proposals between one look at the scores and the next; fixed, so that `--jobs` cannot change a result."""
PATH_WINDOW = 8
"""Neighbouring values of a family's path that one trial validates."""


@dataclass(frozen=True)
class Effort:
    folds: int
    repeats: int
    proposals: int
    """Trials after the first guesses."""
    cost_limit: float
    """The most predicted seconds for one fit."""
    resamples: int
    frugal: bool = False
    """Whether families and first guesses that are forecast to add nothing are left out."""


def effort_for(spec: Spec, profile: Profile) -> Effort:
    small = profile.n <= 500
    seconds_a_trial = 0.6 + 2e-4 * profile.n + 3e-7 * profile.n * profile.d
    folds = 10 if profile.n <= 200 else 5 if profile.n <= 8000 else 3
    proposals = 2 * BATCH if profile.n <= 2500 else BATCH
    if profile.shapes:
        values = profile.n * sum(math.prod(shape) for shape in profile.shapes.values())
        seconds_a_trial, folds, proposals, small = (
            15 + min(5e-6 * values, 400),
            5,
            BATCH if values < 1e7 else BATCH // 2,
            False,
        )
    # The calibration knows only the default families on tables, and a spec that names others means them.
    frugal = spec.screen and not (profile.shapes or spec.models or spec.reducers or spec.settings)
    if spec.effort == "quick":
        return Effort(spec.folds or 5, 1, 0, seconds_a_trial / folds / 2, 60, frugal)
    if spec.effort == "thorough":
        more, resamples = (10, 300) if profile.n <= 2500 else (5, 100)
        return Effort(spec.folds or more, 3 if small else 1, 3 * proposals, 4 * seconds_a_trial / folds, resamples)
    if frugal:  # on the calibration tables further trials and slower settings gain nothing
        proposals, seconds_a_trial = 1, min(seconds_a_trial - 0.3, 1.8)
    elif profile.shapes and proposals < BATCH and spec.screen and spec.engine == Spec.model_fields["engine"].default:
        proposals = 0  # with so many pixels, two more networks would take as long as all the first guesses
    resamples = 100 if profile.n <= 2500 else 40
    return Effort(spec.folds or folds, 1, proposals, seconds_a_trial / folds, resamples, frugal)
