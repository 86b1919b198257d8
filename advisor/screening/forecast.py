"""The forecast for each family alone and for the model that a run would recommend, and the rows that it needs."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import geometric_mean

from advisor.plugin import Calibration
from advisor.screening.candidates import profiles_along
from advisor.screening.family_screen import FamilyScreen, Rules
from advisor.screening.laws import Situation
from advisor.screening.pac import Distance

MOST_ROWS, FEWEST_ROWS = 10_000_000, 20
_LEAST_SHARE, _LEAST_M = 0.05, 20
_UNCALIBRATED_ALONE = 1.3
"""A family alone is less steady than a blend; this is what is assumed of one that was not measured."""


@dataclass(frozen=True)
class Outlook:
    """The forecast for one way of training."""

    distance: Distance
    situation: Situation
    missed: float = 1.0
    """The signal that it misses, over what the default blend does."""
    shrunk: float = 1.0
    """The factor by which a requirement shrinks its predictions."""

    def shortfall(self, delta: float = 0.5) -> float | None:
        return self.situation.shortfall(delta, self.missed, self.shrunk)

    def meets(self, rules: Rules) -> bool:
        steady = self.distance.epsilon(rules.delta) <= (rules.epsilon or math.inf) * (1 + 1e-9)
        return steady and (self.shortfall(rules.delta) or 0) <= (rules.shortfall or math.inf)


@dataclass(frozen=True)
class Forecaster:
    """Forecasts a blend of some families in any situation, with no requirement."""

    tables: Sequence[tuple[Calibration | None, bool]] = ()
    """For each family that takes a table, its calibration and whether it is linear; none for the default blend."""
    networks: Sequence[float] = ()
    """V/C at the first guess of each family that takes files."""

    @classmethod
    def of(cls, screens: Sequence[FamilyScreen], task: str) -> "Forecaster":
        tables, networks = [], []
        for each in screens:
            if "table" in each.family.inputs:
                tables.append((each.family.calibration.get(task), each.family.linear))
            else:
                networks.append(each.first_guess.capacity / each.family.constant_for(task))
        return cls(tables, networks)

    def at(self, situation: Situation) -> Outlook:
        usual, sizes = situation.blend_variance(), (situation.m, situation.features)
        unsteady = [
            situation.family_variance(own.instability.at(*sizes) if own else _UNCALIBRATED_ALONE, is_linear) / usual
            for own, is_linear in self.tables
        ]
        unsteady += [situation.setting_variance(each) / usual for each in self.networks]
        missed = [own.shortfall.at(*sizes) if own else 1.0 for own, _ in self.tables] + [1.0] * len(self.networks)
        # The more families a blend has, the nearer it comes to the default one.
        variance, factor = (geometric_mean(each) ** (1 / len(each)) if each else 1.0 for each in (unsteady, missed))
        return Outlook(situation.blend_distance(usual * variance), situation, factor)


def outlook_of(screens: Sequence[FamilyScreen], forecaster: Forecaster, rules: Rules) -> Outlook:
    """The forecast for a blend of what survives. Held to a requirement, it is as steady as its least steady setting."""
    situation, left = with_extracted(screens, rules), [c for each in screens for c in each.survivors]
    free, largest = forecaster.at(situation), max(left, key=lambda each: each.epsilon, default=None)
    if not largest or not rules.enabled or free.distance.epsilon(rules.delta) <= (rules.epsilon or math.inf):
        return free
    return replace(free, distance=largest.distance, shrunk=min(1, largest.distance.typical / free.distance.typical))


def with_extracted(screens: Sequence[FamilyScreen], rules: Rules) -> Situation:
    """The situation, counting the features that are extracted from files."""
    if not rules.profile.shapes:
        return rules.situation
    reductions = [each.candidates[-1].reduction for each in screens if each.candidates]
    widths = [seen.d for each in reductions for seen in profiles_along(each, rules.profile)]
    return replace(rules.situation, features=max([rules.situation.features, *widths]) or 100)


def without_idle(screens: list[FamilyScreen], rules: Rules) -> list[FamilyScreen]:
    """Drops the families that are forecast to get next to no weight in the blend, at this size and width."""

    def judged(screened: FamilyScreen) -> FamilyScreen:
        calibration = screened.family.calibration.get(rules.profile.task)
        # A share is an average over tables, and says little of the few that call for finer models.
        if not calibration or screened.family.baseline or screened.family.finer_starts or not screened.survivors:
            return screened
        if (share := calibration.share.at(rules.profile.m, rules.profile.d)) >= _LEAST_SHARE:
            return screened
        return screened.dropped("forecast", f"it is forecast to add nothing here, with {share:.1%} of the blend")

    left = list(map(judged, screens))
    return left if any(each.survivors for each in left) else screens


def within_shortfall(screens: list[FamilyScreen], rules: Rules) -> list[FamilyScreen]:
    """Drops the families that alone would fall further short than is required."""

    def judged(screened: FamilyScreen) -> FamilyScreen:
        if not screened.survivors or (own := alone(screened, rules)).meets(rules):
            return screened
        high = own.shortfall(rules.delta)
        return screened.dropped("requirement", f"its shortfall may be {high:.3g}, above {rules.shortfall:g}")

    return list(map(judged, screens))


def alone(screened: FamilyScreen, rules: Rules) -> Outlook:
    """The forecast for a run of this family alone."""
    revived = replace(screened, removed={c: why for c, why in screened.removed.items() if why[0] != "forecast"})
    return outlook_of([revived], Forecaster.of([screened], rules.profile.task), rules)


def rows_needed(forecaster: Forecaster, situation: Situation, rows: int, rules: Rules) -> int | None:
    """The fewest rows at which the usual blend meets the requirements. `situation` has `rows` rows."""
    # A rare outcome's risk is steady when all but no one has it, and nothing can be learned.
    sizes = range(max(FEWEST_ROWS, math.ceil(round(_LEAST_M * rows / situation.m, 6))), MOST_ROWS + 1)
    return _first(sizes, lambda size: forecaster.at(situation.grown(size / rows)).meets(rules))


def features_afforded(forecaster: Forecaster, situation: Situation, rules: Rules) -> int | None:
    """The most features with which this sample meets the requirements; None if even one is too many."""
    counts = range(round(situation.features), 0, -1)
    return _first(counts, lambda count: forecaster.at(replace(situation, features=count)).meets(rules))


def _first(options: range, holds: Callable[[int], bool]) -> int | None:
    at = bisect_left(options, True, key=holds)
    return options[at] if at < len(options) else None
