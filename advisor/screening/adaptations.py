"""What a sample affords, in a family's own words, and the ε that each of Shovkoplias's three adaptations buys."""

from collections.abc import Iterator
from dataclasses import replace

from advisor.plugin import Size
from advisor.results.screen import Affordable, Step
from advisor.screening.candidates import Candidate, profiles_along
from advisor.screening.family_screen import FamilyScreen, Rules
from advisor.screening.forecast import Forecaster, with_extracted
from advisor.screening.laws import LAWS
from advisor.screening.screen import Screen

_FEWER, _SMALLER, _BAYESIAN = "handle fewer things at once", "shrink the region or its dimension", "make it Bayesian"
_NAMES = {"simplify": _FEWER, "reduce the domain": _SMALLER}
_FEW_FEATURES = 5


def by_scope(screened: FamilyScreen, rules: Rules) -> list[list[tuple[Size, Candidate]]]:
    """A family's settings with their sizes, for each scope from the one that takes least capacity."""
    scopes: dict[str, list[tuple[Size, Candidate]]] = {}
    for each in screened.candidates:
        if (size_of := screened.family.size) and each.recipe.bags == 1:
            size = size_of(each.recipe.params, profiles_along(each.reduction, rules.profile)[-1])
            scopes.setdefault(size.scope, []).append((size, each))
    return sorted(
        scopes.values(), key=lambda own: min((c.capacity / size.number, -size.is_bayesian) for size, c in own)
    )


def _usual_number(screened: FamilyScreen, scopes: list[list[tuple[Size, Candidate]]]) -> int:
    guess = screened.first_guess
    return next((size.number for own in scopes for size, each in own if each is guess), scopes[0][0][0].number)


def at_usual_size(screened: FamilyScreen, scopes: list[list[tuple[Size, Candidate]]]) -> list[tuple[Size, Candidate]]:
    """In each scope, the setting that is nearest in size to the family's first guess."""
    usual = _usual_number(screened, scopes)
    return [min(own, key=lambda pair: (abs(pair[0].number - usual), pair[1].capacity)) for own in scopes]


def affordable(screened: FamilyScreen, rules: Rules) -> list[Affordable]:
    """The largest size that is not too large, in each scope. `suffices` marks the last that affords the usual size."""
    if not (scopes := by_scope(screened, rules)):
        return []
    usual = _usual_number(screened, scopes)
    most = [max((size.number for size, each in own if rules.excess(each) <= 1), default=0) for own in scopes]
    enough = max((at for at, number in enumerate(most) if number >= usual), default=None)
    return [
        Affordable(
            **{name: getattr(own[0][0], name) for name in ("unit", "preposition", "scope")},
            number=number,
            suffices=at == enough != len(scopes) - 1 and own[0][0].adaptation == "simplify",
        )
        for at, (own, number) in enumerate(zip(scopes, most, strict=True))
    ]


def steps(screen: Screen) -> list[Step]:
    """Each step that applies to this study, with ε before and after it."""
    screens = [each for each in screen.families if each.candidates]
    return [*_for_the_study(screen, screens), *(step for each in screens for step in _for_family(each, screen))]


def _for_the_study(screen: Screen, screens: list[FamilyScreen]) -> Iterator[Step]:
    rules, forecaster = screen.rules, screen.forecaster
    situation = with_extracted(screens, rules)
    changes = {}
    if not rules.profile.shapes and (fewer := min(round(situation.features) // 2, _FEW_FEATURES)):
        told = f"Choose {fewer} of the {situation.features:,.0f} features in advance"
        changes[told] = replace(situation, features=fewer)
    if screen.parts > 1:
        changes[f"Spend all the recordings on one of the {screen.parts} movements"] = situation.grown(screen.parts)
    for told, changed in changes.items():
        before, after = (forecaster.at(each).distance.epsilon(rules.delta) for each in (situation, changed))
        yield Step(adaptation=_FEWER, step=told, before=before, epsilon=after)


def _for_family(screened: FamilyScreen, screen: Screen) -> Iterator[Step]:
    family, rules = screened.family, screen.rules
    if len(scopes := by_scope(screened, rules)) > 1:
        *others, (wide, large) = at_usual_size(screened, scopes)
        # Of scopes that take the same capacity, the widest stands for all.
        narrower = {each.capacity: (size, each) for size, each in others if each.capacity < large.capacity}
        for size, each in list(narrower.values())[::-1][:2]:
            told = f"Give {family.name} {size}, not {wide.preposition} {wide.scope}"
            yield Step(adaptation=_NAMES[size.adaptation], step=told, before=large.epsilon, epsilon=each.epsilon)
    if family.bayesian:
        situation, task = with_extracted([screened], rules), rules.profile.task
        if other := next((each.family for each in screen.families if each.family.name == family.bayesian), None):
            pair = [(each.calibration.get(task), family.linear) for each in (family, other)]
        if other and all(own for own, _ in pair):
            plain, bayesian = (Forecaster([each]).at(situation).distance for each in pair)
        else:
            plain = (guess := screened.first_guess).distance
            bayesian = replace(plain, typical=situation.typical(guess.variance * LAWS["bayesian"]))
        before, after = (each.epsilon(rules.delta) for each in (plain, bayesian))
        yield Step(adaptation=_BAYESIAN, step=f"Use {family.bayesian} for {family.name}", before=before, epsilon=after)
