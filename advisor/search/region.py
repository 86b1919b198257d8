"""The surviving settings as a space that an engine can move in. Nothing outside it can be proposed."""

import math
from dataclasses import dataclass

import numpy as np

from advisor.screening.candidates import Candidate
from advisor.screening.effort import PATH_WINDOW
from advisor.screening.family_screen import FamilyScreen
from advisor.screening.screen import Screen, best_guess

Trial = list[Candidate]
"""Neighbours on one path, fitted in one call for each fold."""

REDUCER = "(reducer)"


@dataclass(frozen=True)
class Point:
    """A place in the region. The load axis is shared, so what one family shows about the noise guides the others."""

    family: str
    load: float
    """ln of calibrated V/m"""
    knobs: dict[str, int]


class Region:
    def __init__(self, screen: Screen) -> None:
        self._screened = screen.rules.enabled
        self._families: dict[str, FamilyScreen] = {each.family.name: each for each in screen.families if each.survivors}
        self._open = {name: each.survivors for name, each in self._families.items()}
        self._points: dict[Candidate, Point] = {}
        self.axes: dict[str, dict[str, int]] = {}
        """For each family, how many values each hyperparameter off its path can take."""
        for name, survivors in self._open.items():
            reducers = list(dict.fromkeys(repr(candidate.recipe.reducers) for candidate in survivors))
            places = [c.position | {REDUCER: reducers.index(repr(c.recipe.reducers))} for c in survivors]
            values = {knob: sorted({place.get(knob, 0) for place in places}) for knob in places[0]}
            values = {knob: seen for knob, seen in values.items() if len(seen) > 1 and knob != self.path_of(name)}
            self.axes[name] = {knob: len(seen) for knob, seen in values.items()}
            for candidate, place in zip(survivors, places, strict=True):
                knobs = {knob: seen.index(place.get(knob, 0)) for knob, seen in values.items()}
                self._points[candidate] = Point(name, math.log(candidate.load), knobs)
        loads = [point.load for point in self._points.values()]
        self.loads = min(loads, default=0.0), max(loads, default=0.0) + 1e-6

    def path_of(self, family: str) -> str | None:
        return self._families[family].family.path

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

    def first_guesses(self, random: np.random.Generator) -> list[Trial]:
        """A trial for each of each family's starts, and one behind each reducer; baselines first, then cheap ones.

        With the screen off there are as many, drawn at random.
        """
        trials = []
        for name, screened in self._families.items():
            reducers = dict.fromkeys(_reducer_names(candidate) for candidate in self._open[name])
            starts = [dict(start) for start in screened.family.starts]
            for position, reducer in enumerate(reducers):
                for start in starts[:1] if position else starts:
                    if options := [each for each in self._open[name] if _reducer_names(each) == reducer]:
                        trials.append(self._take(self._first_guess(options, start, random)))
        return sorted(
            trials, key=lambda trial: (not self._families[trial[0].recipe.family].family.baseline, cost_of(trial))
        )

    def _first_guess(
        self, options: list[Candidate], start: dict[str, object], random: np.random.Generator
    ) -> Candidate:
        if not self._screened:
            return options[random.integers(len(options))]
        reductions = list(dict.fromkeys(repr(each.recipe.reducers) for each in options))
        middle = reductions[len(reductions) // 2]
        return best_guess([each for each in options if repr(each.recipe.reducers) == middle], start)

    def take_nearest(self, point: Point) -> Trial | None:
        """The untried settings nearest to a proposal; None if its family has none left."""

        def distance(candidate: Candidate) -> float:
            other = self._points[candidate]
            apart = sum(
                abs(other.knobs[knob] - value) / self.axes[point.family][knob] for knob, value in point.knobs.items()
            )
            return apart + abs(other.load - point.load) / 3

        return self._take(min(self._open[point.family], key=distance)) if self._open[point.family] else None

    def _take(self, centre: Candidate) -> Trial:
        name = centre.recipe.family
        path, trial = self.path_of(name), [centre]
        if path:
            line = centre.recipe.without(path)
            knobs = self._points[centre].knobs
            alike = [c for c in self._open[name] if self._points[c].knobs == knobs and c.recipe.without(path) == line]
            nearest = sorted(alike, key=lambda each: abs(each.position[path] - centre.position[path]))[:PATH_WINDOW]
            trial = sorted(nearest, key=lambda each: each.position[path])
        self._open[name] = [candidate for candidate in self._open[name] if candidate not in trial]
        return trial


def _reducer_names(candidate: Candidate) -> tuple[str, ...]:
    return tuple(name for name, _ in candidate.recipe.reducers)


def cost_of(trial: Trial) -> float:
    return max(candidate.cost for candidate in trial)
