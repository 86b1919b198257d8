"""Where the search starts: the screen's best guess for each start that a family or a reducer declares."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from advisor.plugin import Family, Json
from advisor.screening.candidates import Candidate

BEST_GUESS = 0.1
"""The calibrated V/m where the search starts."""
FINER_GUESS = 0.4
"""The same for a finer start."""


def best_guess(candidates: list[Candidate], preferred: Json, capacity_ratio: float = BEST_GUESS) -> Candidate:
    """The candidate nearest this capacity ratio, among those closest to the preferred settings."""

    def distance(candidate: Candidate) -> tuple[int, int, float]:
        params = candidate.recipe.params
        unlike = sum(params.get(name, value) != value for name, value in preferred.items())
        return len(candidate.recipe.reducers), unlike, abs(math.log(candidate.capacity_ratio / capacity_ratio))

    exact = [
        each for each in candidates if not each.recipe.reducers and preferred.items() <= each.recipe.params.items()
    ]
    return min(exact or candidates, key=distance)


@dataclass(frozen=True)
class Start:
    family: Family
    reducers: tuple[str, ...]
    preferred: Json
    reducer_preferred: Json
    """For the last reducer."""
    is_finer: bool = False

    def options(self, candidates: list[Candidate]) -> list[Candidate]:
        return [each for each in candidates if each.recipe.reducer_names == self.reducers]

    def guess(self, candidates: list[Candidate], capacity_ratio: float = BEST_GUESS) -> Candidate:
        """Behind the reducer's preferred setting or, where that leaves a choice, the middle one."""
        options, capacity_ratio = self.options(candidates), max(capacity_ratio, FINER_GUESS * self.is_finer)
        if not self.reducers:
            return best_guess(options, self.preferred, capacity_ratio)
        chains = list({repr(each.recipe.reducers): each.recipe.reducers for each in options}.values())
        for name, wanted in self.reducer_preferred.items():
            value = {"first": chains[0][-1][1][name], "last": chains[-1][-1][1][name]}.get(wanted, wanted)
            chains = [each for each in chains if each[-1][1][name] == value] or chains
        middle = [each for each in options if each.recipe.reducers == chains[len(chains) // 2]]
        return best_guess(middle, self.preferred, capacity_ratio)


def starts_of(family: Family, candidates: list[Candidate]) -> list[Start]:
    """One for each of the family's declared starts, and one behind each start of each reducer."""
    found = []
    declared = [(each, False) for each in family.starts] + [(each, True) for each in family.finer_starts]
    (first, is_finer), *others = declared or [({}, False)]
    for position, reducers in enumerate(chains := {each.recipe.reducer_names: each.reduction for each in candidates}):
        own = chains[reducers][-1][0].starts if reducers else [{}]
        found += [Start(family, reducers, dict(first), dict(reduced), is_finer) for reduced in own]
        if position == 0:
            found += [Start(family, reducers, dict(preferred), dict(own[0]), finer) for preferred, finer in others]
    return found


def first_guesses(left: Sequence[tuple[Family, list[Candidate]]], task: str, frugal: bool) -> list[Start]:
    """Every start of these families' candidates.

    If `frugal`, a calibrated family gets its first and its finer ones, and only the foremost family is tried behind
    reducers: on the calibration tables the others add nothing to the blend.
    """
    every = [(family, starts_of(family, candidates)) for family, candidates in left]
    reduced = [family for family, starts in every if len({start.reducers for start in starts}) > 1]
    foremost, kept = max(reduced, key=lambda family: family.prior, default=None), list[Start]()
    for family, starts in every:
        if frugal and task in family.calibration:
            own = [start for start in starts if start.reducers == starts[0].reducers]
            behind = starts[len(own) :] if family is foremost else []
            starts = own[:1] + [start for start in own[1:] if start.is_finer] + behind
        kept += starts
    return kept
