"""The screen as JSON."""

from collections import Counter

from advisor.plugin import Json, Reducer
from advisor.registry import installed
from advisor.screening.candidates import Candidate, filled_formula
from advisor.screening.family_screen import FamilyScreen
from advisor.screening.guesses import best_guess, starts_of
from advisor.screening.screen import Screen

_MOST_SIZES = 30


def screen_record(screen: Screen) -> Json:
    rules, profile = screen.rules, screen.profile
    return {
        "task": profile.task,
        "enabled": rules.enabled,
        "sample": screen.counts | {"features": profile.d, "m": profile.m, "design_effect": screen.design_effect},
        "relation": rules.relation.text,
        "delta": rules.relation.delta,
        "band": list(rules.band),
        "note": "ε is an index for ranking models, not a guarantee of error.",
        "families": [_family_record(screen, screened) for screened in screen.families],
        "expected_seconds": float(f"{_expected_seconds(screen):.2g}"),
        "minimum_sample": screen.minimum_sample,
    }


def candidate_records(screen: Screen) -> list[Json]:
    return [
        candidate.record() | {"status": "screened" if removal else "kept", "reason": removal and removal[1]}
        for screened in screen.families
        for candidate in screened.candidates
        for removal in [screened.removed.get(candidate)]
    ]


def _reducer(screen: Screen, name: str) -> Reducer:
    return installed().find("reducer", name, screen.profile.task).component


def _expected_seconds(screen: Screen) -> float:
    """On one core: each reducer that runs once, the first guesses, and proposals of their mean cost."""
    guesses, once, effort = [], dict[str, tuple[str, Json]](), screen.effort
    for screened in screen.families:
        once |= {repr(step): step for candidate in screened.survivors for step in candidate.recipe.reducers}
        starts = starts_of(screened.family, screened.survivors, screen.profile.task)
        guesses += [each.cost + each.reducing_cost for each in (start.guess(screened.survivors) for start in starts)]
    steps = [(_reducer(screen, name), params) for name, params in once.values()]
    extracting = sum(reducer.cost_of(params, screen.profile) for reducer, params in steps if not reducer.learns)
    trials = sum(guesses) * (1 + effort.proposals / max(len(guesses), 1))
    return 2 + screen.parts * (extracting + 1.5 * trials * (effort.folds * effort.repeats + 1))


def _family_record(screen: Screen, screened: FamilyScreen) -> Json:
    family, survivors, rules = screened.family, screened.survivors, screen.rules
    by_rule = Counter(rule for rule, _ in screened.removed.values())
    record = {
        "family": family.name,
        "status": "kept" if survivors else "dropped",
        "formula": family.capacity.expression,
        "kind": family.capacity.kind,
        "constant": family.constant_for(screen.profile.task),
        "settings": len(screened.candidates),
        "surviving": len(survivors),
        "removed": {rule: by_rule[rule] for rule in ("band", "dominance", "cost")},
        "surviving_values": _values(survivors),
        "sizes": [] if "table" in family.inputs else _sizes(screened),
        "adaptation": screened.adaptation,
        "reason": screened.reason,
        "rows_needed": screened.rows_needed,
    }
    if not screened.candidates:
        return record
    shown = best_guess(survivors, dict(family.starts[0])) if survivors else min(screened.candidates, key=rules.excess)
    reduction = tuple((_reducer(screen, name), params) for name, params in shown.recipe.reducers)
    filled = filled_formula(family, reduction, shown.recipe.params, screen.profile)
    return record | shown.record() | {"filled": filled, "rate": rules.relation.rate(shown.capacity, shown.epsilon)}


def _sizes(screened: FamilyScreen) -> list[Json]:
    """Each distinct capacity and fate, with the settings that set it apart."""
    alike: dict[tuple[float, str], list[Candidate]] = {}
    for candidate in screened.candidates:
        fate = f"removed by {screened.removed[candidate][0]}" if candidate in screened.removed else "kept"
        alike.setdefault((candidate.capacity, fate), []).append(candidate)
    everywhere = _values(screened.candidates)
    return [
        {
            "settings": {name: own for name, own in _values(members).items() if len(own) < len(everywhere[name])},
            "capacity": capacity,
            "load": members[0].capacity_ratio,
            "status": fate,
        }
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
