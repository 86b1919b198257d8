"""The screen as it stands in a result."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from advisor.plugin import Json
from advisor.results.screen import CandidateFate, FamilyFate, ModelForecast, NetworkSize, ScreenSummary
from advisor.screening.adaptations import affordable
from advisor.screening.candidates import Candidate, filled_formula
from advisor.screening.family_screen import FamilyScreen
from advisor.screening.forecast import alone
from advisor.screening.forecast_record import figures, forecast_record
from advisor.screening.guesses import best_guess, first_guesses
from advisor.screening.pac import RELATION
from advisor.screening.screen import Screen

_MOST_SIZES = 30


def screen_summary(screen: Screen) -> ScreenSummary:
    rules, profile = screen.rules, screen.profile
    return ScreenSummary(
        task=screen.task.name,
        enabled=rules.enabled,
        sample=screen.counts | {"features": profile.d, "m": profile.m, "design_effect": screen.design_effect},
        relation=RELATION,
        delta=rules.delta,
        band=rules.band,
        note="ε is a forecast from sizes, calibrated on real tables. It is no guarantee.",
        families=[_family_fate(screen, screened) for screened in screen.families],
        expected_seconds=float(f"{_expected_seconds(screen):.2g}"),
        adaptations=list(screen.adaptations),
        minimum_sample=screen.minimum_sample,
        forecast=forecast_record(screen),
    )


def candidate_fates(
    screen: Screen, screened: FamilyScreen, later: Mapping[Candidate, Json], otherwise: Json
) -> list[CandidateFate]:
    """A family's settings. `later` holds what became of some that survived, and `otherwise` stands for the rest."""

    def fate(candidate: Candidate) -> Json:
        if removal := screened.removed.get(candidate):
            return {"status": "screened", "reason": removal[1], "too_large": screen.rules.excess(candidate) > 1}
        return later.get(candidate, otherwise)

    return [CandidateFate(**each.record(), **fate(each)) for each in screened.candidates]


def _expected_seconds(screen: Screen) -> float:
    """On one core: each reducer that runs once, the first guesses, and proposals of their mean cost."""
    effort, left = screen.effort, {each.family.name: (each.family, each.survivors) for each in screen.families}
    starts = first_guesses(list(left.values()), screen.profile.task, effort.frugal)
    guesses = [each.cost + each.reducing_cost for each in (start.guess(left[start.family.name][1]) for start in starts)]
    once = {f"{step[0].name} {step[1]}": step for _, own in left.values() for each in own for step in each.reduction}
    extracting = sum(each.cost_of(params, screen.profile) for each, params in once.values() if not each.learns)
    trials = sum(guesses) * (1 + effort.proposals / max(len(guesses), 1))
    return 1 + screen.parts * (extracting + 1.5 * trials * (effort.folds * effort.repeats + 1))


def _family_fate(screen: Screen, screened: FamilyScreen) -> FamilyFate:
    family, survivors, rules = screened.family, screened.survivors, screen.rules
    by_rule, setting = Counter(rule for rule, _ in screened.removed.values()), dict[str, Any](family=family.name)
    if screened.candidates:
        shown = (
            best_guess(survivors, dict(family.foremost_start))
            if survivors
            else min(screened.candidates, key=rules.excess)
        )
        filled = filled_formula(family, shown.reduction, shown.recipe.params, screen.profile)
        setting = shown.record() | {"filled": filled, "rate": shown.distance.rate(rules.delta)}
        setting["affords"] = affordable(screened, rules)
        if screen.forecast:
            setting["forecast"] = ModelForecast(**figures(alone(screened, rules), rules.delta))
    return FamilyFate(
        **setting,
        status="kept" if survivors else "dropped",
        formula=family.capacity.expression,
        kind=family.capacity.kind,
        constant=family.constant_for(screen.profile.task),
        settings=len(screened.candidates),
        surviving=len(survivors),
        removed={rule: by_rule[rule] for rule in ("band", "dominance", "cost", "requirement", "forecast")},
        surviving_values=_values(survivors),
        sizes=[] if "table" in family.inputs else _sizes(screened),
        adaptation=screened.adaptation,
        reason=screened.reason,
        rows_needed=screened.rows_needed,
    )


def _sizes(screened: FamilyScreen) -> list[NetworkSize]:
    """Each distinct capacity and fate, with the settings that set it apart."""
    alike: dict[tuple[float, str], list[Candidate]] = {}
    for candidate in screened.candidates:
        fate = f"removed by {screened.removed[candidate][0]}" if candidate in screened.removed else "kept"
        alike.setdefault((candidate.capacity, fate), []).append(candidate)
    everywhere = _values(screened.candidates)
    return [
        NetworkSize(
            settings={name: own for name, own in _values(members).items() if len(own) < len(everywhere[name])},
            capacity=capacity,
            capacity_ratio=members[0].capacity_ratio,
            status=fate,
        )
        for (capacity, fate), members in sorted(alike.items())
        if len(alike) <= _MOST_SIZES
    ]


def _values(candidates: list[Candidate]) -> dict[str, list[object]]:
    values: dict[str, dict[str, object]] = {}
    for candidate in candidates:
        for params in (candidate.recipe.params, *(params for _, params in candidate.recipe.reducers)):
            for name, value in params.items():
                values.setdefault(name, {})[repr(value)] = value
    return {name: list(seen.values()) for name, seen in values.items()}
