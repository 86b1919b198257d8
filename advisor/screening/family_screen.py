"""Screens one family: the requirement and the band, then cost, then dominance; and rescues one that is too large."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from advisor.plugin import Family, Profile, Reducer
from advisor.screening.candidates import Candidate, Reduction, candidates_of, profiles_along, settings
from advisor.screening.guesses import starts_of
from advisor.screening.laws import Situation
from advisor.screening.pareto import undominated

BAGS, BAGGED_ALLOWANCE = 5, 2.0


@dataclass(frozen=True)
class Rules:
    profile: Profile
    situation: Situation
    delta: float
    band: tuple[float, float]
    epsilon: float | None
    shortfall: float | None
    cost_limit: float
    enabled: bool
    blend_suffices: bool = False
    """Whether the default blend meets `epsilon` as it is. Its members then need not, since blending steadies them."""

    @property
    def _required(self) -> float:
        return math.inf if self.blend_suffices else self.epsilon or math.inf

    def most_epsilon(self, family: Family) -> float:
        """The requirement. Even without one, a model whose predictions swing more than the outcome does is noise."""
        is_calibrated = self.profile.task in family.calibration and not self.profile.shapes
        return min(self._required, self.situation.spread if is_calibrated else math.inf)

    def over_band(self, candidate: Candidate) -> float:
        """Bagging lowers variance, not V, so it is given more room."""
        return candidate.capacity_ratio / self.band[1] / (BAGGED_ALLOWANCE if candidate.recipe.bags > 1 else 1)

    def excess(self, candidate: Candidate) -> float:
        """A candidate's size over the largest allowed."""
        return max(self.over_band(candidate), (candidate.epsilon / self.most_epsilon(candidate.family)) ** 2)

    def fails_requirement(self, candidate: Candidate) -> bool:
        return candidate.epsilon > self._required

    def candidates(self, family: Family, reductions: list[Reduction]) -> list[Candidate]:
        return [c for each in reductions for c in candidates_of(family, each, self.profile, self.situation, self.delta)]


@dataclass(frozen=True)
class FamilyScreen:
    family: Family
    candidates: list[Candidate] = field(default_factory=list)
    removed: dict[Candidate, tuple[str, str]] = field(default_factory=dict)
    """The rule that removed a candidate, and the reason in words."""
    adaptation: str | None = None
    reason: str | None = None
    """Why the family was dropped altogether."""
    rows_needed: int | None = None

    @property
    def survivors(self) -> list[Candidate]:
        return [candidate for candidate in self.candidates if candidate not in self.removed]

    @property
    def first_guess(self) -> Candidate:
        """Where its search would start, had nothing been removed."""
        return starts_of(self.family, self.candidates)[0].guess(self.candidates)

    def dropped(self, rule: str, reason: str) -> "FamilyScreen":
        """The same family, with all that had survived removed by this rule."""
        return replace(self, removed=self.removed | dict.fromkeys(self.survivors, (rule, reason)), reason=reason)


def extended(reductions: list[Reduction], reducers: Sequence[Reducer], profile: Profile) -> list[Reduction]:
    """Each reduction followed by each setting of each reducer."""
    return [
        (*reduction, (reducer, params))
        for reduction in reductions
        for reducer in reducers
        for params, _ in settings(reducer.space_for(profiles_along(reduction, profile)[-1]))
    ]


def screen_family(
    family: Family, reductions: list[Reduction], rescuers: Sequence[Reducer], rules: Rules
) -> FamilyScreen:
    candidates = plain = rules.candidates(family, reductions)
    if not rules.enabled:
        return FamilyScreen(family, candidates)
    adaptation = None
    if all(rules.excess(candidate) > 1 for candidate in plain):
        unreduced = [each for each in reductions if all(reducer.takes != reducer.gives for reducer, _ in each)]
        offers = {
            name: rules.candidates(
                family, extended(unreduced, [each for each in rescuers if each.adaptation == name], rules.profile)
            )
            for name in ("simplify", "reduce the domain")
        }
        offers["ensemble"] = [replace(c, recipe=replace(c.recipe, bags=BAGS), cost=c.cost * BAGS) for c in plain]
        adaptation = next((name for name, offer in offers.items() if any(rules.excess(c) <= 1 for c in offer)), None)
        candidates = plain + offers.get(adaptation or "", [])
    elif () in reductions and all(rules.excess(c) > 1 for c in plain if not c.recipe.reducers):
        fitting = {c.recipe.reducer_names[-1] for c in plain if rules.excess(c) <= 1}
        adaptation = max(each[-1][0].adaptation for each in reductions if each and each[-1][0].name in fitting)

    removed = {c: _too_large(c, rules) for c in candidates if rules.excess(c) > 1}
    if len(removed) == len(candidates):
        smallest = min(candidates, key=rules.excess)
        if not family.baseline or rules.fails_requirement(smallest):
            reason = f"even its smallest setting is {_too_large(smallest, rules)[1]}, and no adaptation fits"
            return FamilyScreen(family, candidates, removed, None, reason, _rows_needed(family, reductions, rules))
        del removed[smallest]

    def left() -> list[Candidate]:
        return [candidate for candidate in candidates if candidate not in removed]

    # Neither of the next two rules can drop a family: a small one keeps its largest settings, a slow one its cheapest.
    floor = min(rules.band[0], max(candidate.capacity_ratio for candidate in left()) / 4)
    removed |= {
        c: ("band", f"too small: V/m is {c.capacity_ratio:.2g}, below {floor:.2g}")
        for c in left()
        if c.capacity_ratio < floor
    }
    limit = max(rules.cost_limit, 1.5 * min(candidate.cost for candidate in left()))
    removed |= {
        c: ("cost", f"too slow for this effort: {c.cost:.2g} s a fit predicted") for c in left() if c.cost > limit
    }
    reason = "dominated: another setting is no worse in ε, richness or cost, and better in one"
    removed |= dict.fromkeys(_dominated(family, left()), ("dominance", reason))
    return FamilyScreen(family, candidates, removed, adaptation)


def _too_large(candidate: Candidate, rules: Rules) -> tuple[str, str]:
    if rules.fails_requirement(candidate):
        return "requirement", f"too unstable: ε is {candidate.epsilon:.3g}, above {rules.epsilon:g}"
    if rules.over_band(candidate) > 1:
        return "band", f"too large: V/m is {candidate.capacity_ratio:.3g}, above {rules.band[1]:g}"
    return "band", f"too unstable: ε is {candidate.epsilon:.3g}, above the outcome's own standard deviation"


def _dominated(family: Family, candidates: list[Candidate]) -> list[Candidate]:
    if not family.richness:
        return []
    comparable = defaultdict(list)
    for each in candidates:
        comparable[repr((each.recipe.reducers, [each.position.get(name) for name in family.flavours]))].append(each)
    beaten = []
    for alike in comparable.values():
        front = set(undominated([(c.epsilon, c.cost, *(-value for value in c.richness)) for c in alike]))
        beaten += [candidate for position, candidate in enumerate(alike) if position not in front]
    return beaten


def _rows_needed(family: Family, reductions: list[Reduction], rules: Rules) -> int | None:
    """The rows at which the family's smallest setting would fit; None if its capacity grows as fast as the sample."""
    now, growth = rules.profile, 1.0
    for _ in range(30):
        sizes = {"n": math.ceil(now.n * growth), "patients": math.ceil(now.patients * growth), "m": now.m * growth}
        grown = replace(now, **sizes, spectrum=now.spectrum * growth)  # type: ignore[arg-type]
        then = replace(rules, profile=grown, situation=rules.situation.grown(growth))
        excess = min(map(then.excess, then.candidates(family, reductions)))
        if excess <= 1 + 1e-9:
            return grown.n
        growth *= max(excess, 1.001)
        if growth > 1e9:
            break
    return None
