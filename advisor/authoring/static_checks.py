"""Checks of what a plugin declares, with nothing fitted. Each raises `Failure`, saying what to change."""

import math
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise

from advisor.authoring.trial import Failure, Trial
from advisor.plugin import Profile
from advisor.screening.candidates import Candidate, profiles_along


def _resized(profile: Profile, rows: float, columns: float) -> Profile:
    n, d = round(profile.n * rows), round(profile.d * columns)
    sizes = {"n": n, "patients": max(2, round(profile.patients * rows)), "m": profile.m * rows, "d": d}
    return replace(profile, **sizes, spectrum=Profile.flat_spectrum(n, d) if d else profile.spectrum)  # type: ignore[arg-type]


def _candidates(trial: Trial, profile: Profile) -> list[Candidate]:
    try:
        found = trial.candidates(profile)
    except Exception as error:
        raise Failure(
            f"With {profile.n} rows and {profile.d} columns: {type(error).__name__}: {error}. `capacity` must give a "
            "finite number above 0 for every setting in `space`, using only the hyperparameters and n, patients, m, "
            "d, rank and outputs."
        ) from None
    if broken := next((each for each in found if not 0 <= each.cost < math.inf), None):
        raise Failure(f"`cost` is {broken.cost} at {broken.recipe.params}; it must give the seconds of one fit.")
    return found


def finite_capacity(trial: Trial) -> str:
    shapes = (1, 1), (0.1, 0.1), (0.2, 40), (10, 1)
    count = sum(len(_candidates(trial, _resized(trial.screen.profile, *shape))) for shape in shapes)
    return f"{count:,} settings over {len(shapes)} shapes of data."


def capacity_direction(trial: Trial) -> str:
    # The same settings on every shape, though a space may follow the profile.
    seen = profiles_along(trial.reductions[0], _resized(trial.screen.profile, 1, 1))[-1]
    trial = replace(trial, family=replace(trial.family, space=trial.family.space_for(seen)))
    found = [_candidates(trial, _resized(trial.screen.profile, *shape)) for shape in ((1, 1), (4, 1), (1, 4))]
    usual, longer, wider = ({each.recipe.key: each for each in own} for own in found)
    for key, each in usual.items():
        # A tree with leaves of a fixed size rightly grows as n ln n, so some rise is allowed.
        if key in longer and longer[key].capacity_ratio > 2.5 * each.capacity_ratio:
            raise Failure(
                f"V/m rises with more rows at {each.recipe.params}. V may grow with n or m, but not much faster "
                "than they do."
            )
        if key in wider and wider[key].capacity < each.capacity * 0.999:
            raise Failure(f"V falls with more columns at {each.recipe.params}. In `capacity`, d must not lower V.")
    for name, value in found[0][0].recipe.params.items():
        lines = defaultdict(list)
        for each in found[0] if isinstance(value, int | float) else ():
            lines[each.recipe.without(name).key].append((each.position[name], each.capacity))
        for line in lines.values():
            steps = [after - before for (_, before), (_, after) in pairwise(sorted(line))]
            if steps and min(steps) < -1e-9 and max(steps) > 1e-9:
                raise Failure(
                    f"V both rises and falls along '{name}'. List its values in order, and make `capacity` move "
                    "one way with it."
                )
    return "V moves one way along each hyperparameter, and V neither outgrows the rows nor falls with columns."
