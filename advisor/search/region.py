"""The surviving settings as a space that an engine can move in. Nothing outside it can be proposed."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from advisor.screening.candidates import Candidate
from advisor.screening.effort import PATH_WINDOW
from advisor.screening.guesses import Start, best_guess, first_guesses
from advisor.screening.screen import Screen

Trial = list[Candidate]
"""Neighbours on one path, fitted in one call for each fold."""

REDUCER = "(reducer)"
_COST_REACH = 2.2
"""A trial takes in no neighbour that costs more than this many times the setting it is centred on."""


@dataclass(frozen=True)
class Point:
    """A place in the region. All families share the capacity axis, so each guides the others."""

    family: str
    capacity_ratio: float
    """ln of calibrated V/m"""
    knobs: dict[str, int]


class Region:
    def __init__(self, screen: Screen, unavailable: Collection[Candidate] = ()) -> None:
        self._screened, self._task, self._frugal = screen.rules.enabled, screen.profile.task, screen.effort.frugal
        left = {each.family.name: [c for c in each.survivors if c not in unavailable] for each in screen.families}
        self._open = {name: survivors for name, survivors in left.items() if survivors}
        self.families = {each.family.name: each.family for each in screen.families if each.family.name in self._open}
        self._points: dict[Candidate, Point] = {}
        self.axes: dict[str, dict[str, int]] = {}
        """For each family, how many values each hyperparameter off its path can take."""
        for name, survivors in self._open.items():
            reducers = list(dict.fromkeys(repr(candidate.recipe.reducers) for candidate in survivors))
            places = [c.position | {REDUCER: reducers.index(repr(c.recipe.reducers))} for c in survivors]
            values = {knob: sorted({place.get(knob, 0) for place in places}) for knob in places[0]}
            values = {knob: seen for knob, seen in values.items() if len(seen) > 1 and knob != self.families[name].path}
            self.axes[name] = {knob: len(seen) for knob, seen in values.items()}
            for candidate, place in zip(survivors, places, strict=True):
                knobs = {knob: seen.index(place.get(knob, 0)) for knob, seen in values.items()}
                self._points[candidate] = Point(name, math.log(candidate.capacity_ratio), knobs)
        capacity_ratios = [point.capacity_ratio for point in self._points.values()]
        self.capacity_ratios = min(capacity_ratios, default=0.0), max(capacity_ratios, default=0.0) + 1e-6

    def point(self, candidate: Candidate) -> Point:
        return self._points[candidate]

    @property
    def open_families(self) -> list[str]:
        return [name for name, candidates in self._open.items() if candidates]

    def close(self, family: str) -> None:
        self._open[family] = []

    def random_point(self, random: np.random.Generator) -> Point:
        candidates = self._open[self.open_families[random.integers(len(self.open_families))]]
        return self._points[candidates[random.integers(len(candidates))]]

    def starts(self) -> list[Start]:
        left = [(family, self._open[name]) for name, family in self.families.items()]
        return first_guesses(left, self._task, self._frugal)

    def is_steep(self, start: Start) -> bool:
        """Whether cost climbs steeply along its path, so that it pays to learn first how far to go."""
        line = self._line(best_guess(start.options(self._open[start.family.name]), start.preferred))
        return not start.family.baseline and cost_of(line) > 2 * _COST_REACH * min(each.cost for each in line)

    def take_starts(self, starts: list[Start], capacity_ratio: float, random: np.random.Generator) -> list[Trial]:
        """The screen's best guesses near this capacity ratio or, with the screen off, as many random settings."""
        trials = []
        for start in starts:
            if options := start.options(self._open[start.family.name]):
                drawn = options[random.integers(len(options))]
                is_guessed = self._screened or start.is_finer
                trials.append(self._take(start.guess(options, capacity_ratio) if is_guessed else drawn))
        return sorted(trials, key=lambda trial: (not self.families[trial[0].recipe.family].baseline, cost_of(trial)))

    def take_nearest(self, point: Point) -> Trial | None:
        """The untried settings nearest to a proposal; None if its family has none left."""

        def distance(candidate: Candidate) -> float:
            other, sizes = self._points[candidate], self.axes[point.family]
            apart = sum(abs(other.knobs[knob] - value) / sizes[knob] for knob, value in point.knobs.items())
            return apart + abs(other.capacity_ratio - point.capacity_ratio) / 3

        return self._take(min(self._open[point.family], key=distance)) if self._open[point.family] else None

    def _line(self, centre: Candidate) -> Trial:
        """The untried settings on a candidate's path, nearest first."""
        name, knobs = centre.recipe.family, self._points[centre].knobs
        if not (path := self.families[name].path):
            return [centre]
        line = centre.recipe.without(path)
        alike = [c for c in self._open[name] if self._points[c].knobs == knobs and c.recipe.without(path) == line]
        return sorted(alike, key=lambda each: (abs(each.position[path] - centre.position[path]), -each.capacity_ratio))

    def _take(self, centre: Candidate) -> Trial:
        name = centre.recipe.family
        near = [each for each in self._line(centre) if each.cost <= _COST_REACH * centre.cost][:PATH_WINDOW]
        self._open[name] = [candidate for candidate in self._open[name] if candidate not in near]
        return sorted(near, key=lambda each: each.position.get(self.families[name].path or "", 0))


def cost_of(trial: Trial) -> float:
    return max(candidate.cost for candidate in trial)
