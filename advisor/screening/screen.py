"""The screen of every family for one outcome."""

import math
from collections import Counter
from dataclasses import dataclass

from advisor.data.dataset import Dataset, design_effect, task_for
from advisor.errors import SpecError
from advisor.plugin import Json, Profile, Task
from advisor.registry import installed
from advisor.screening.candidates import Candidate, Reduction, filled_formula
from advisor.screening.effort import Effort, effort_for
from advisor.screening.family_screen import FamilyScreen, Rules, screen_family
from advisor.screening.lineup import Lineup, missing
from advisor.screening.pac import RELATIONS
from advisor.spec.model import Spec

BEST_GUESS = 0.1
"""The calibrated V/m where the search starts."""


@dataclass(frozen=True)
class Screen:
    rules: Rules
    effort: Effort
    counts: Json
    design_effect: float
    parts: int
    minimum_sample: Json
    families: list[FamilyScreen]
    warnings: list[str]

    @property
    def profile(self) -> Profile:
        return self.rules.profile

    def record(self) -> Json:
        rules = self.rules
        sizes = {"features": self.profile.d, "m": self.profile.m, "design_effect": self.design_effect}
        return {
            "task": self.profile.task,
            "enabled": rules.enabled,
            "sample": self.counts | sizes,
            "relation": rules.relation.text,
            "delta": rules.relation.delta,
            "band": list(rules.band),
            "note": "ε is an index for ranking models, not a guarantee of error.",
            "families": [self._family_record(screened) for screened in self.families],
            "expected_seconds": float(f"{self._expected_seconds():.2g}"),
            "minimum_sample": self.minimum_sample,
        }

    def _expected_seconds(self) -> float:
        """On one core: each reducer that runs once, the first guesses, and proposals of their mean cost."""
        guesses, once = [], {}
        for screened in self.families:
            behind: dict[tuple[str, ...], list[Candidate]] = {}
            for candidate in screened.survivors:
                behind.setdefault(tuple(name for name, _ in candidate.recipe.reducers), []).append(candidate)
                for name, params in candidate.recipe.reducers if self.profile.shapes else ():
                    reducer = installed().find("reducer", name, self.profile.task).component
                    once[repr((name, params))] = 0 if reducer.learns else reducer.cost_of(params, self.profile)
            for position, options in enumerate(behind.values()):
                starts = screened.family.starts[:1] if position else screened.family.starts
                guesses += [best_guess(options, dict(start)).cost for start in starts]
        trials = sum(guesses) * (1 + self.effort.proposals / max(len(guesses), 1))
        return 2 + self.parts * (sum(once.values()) + 1.5 * trials * (self.effort.folds * self.effort.repeats + 1))

    def _family_record(self, screened: FamilyScreen) -> Json:
        family, survivors = screened.family, screened.survivors
        by_rule = Counter(rule for rule, _ in screened.removed.values())
        record = {
            "family": family.name,
            "status": "kept" if survivors else "dropped",
            "formula": family.capacity.expression,
            "kind": family.capacity.kind,
            "constant": family.constant_for(self.profile.task),
            "settings": len(screened.candidates),
            "surviving": len(survivors),
            "removed": {rule: by_rule[rule] for rule in ("band", "dominance", "cost")},
            "surviving_values": _values(survivors),
            "sizes": _sizes(screened),
            "adaptation": screened.adaptation,
            "reason": screened.reason,
            "rows_needed": screened.rows_needed,
        }
        if not screened.candidates:
            return record
        shown = (
            best_guess(survivors, dict(family.starts[0]))
            if survivors
            else min(screened.candidates, key=self.rules.excess)
        )
        reduction: Reduction = None
        for name, params in shown.recipe.reducers:
            reduction = installed().find("reducer", name, self.profile.task).component, params
        filled = filled_formula(family, reduction, shown.recipe.params, self.profile)
        return (
            record
            | shown.record()
            | {"filled": filled, "rate": self.rules.relation.rate(shown.capacity, shown.epsilon)}
        )

    def candidate_records(self) -> list[Json]:
        return [
            candidate.record() | {"status": "screened" if removal else "kept", "reason": removal and removal[1]}
            for screened in self.families
            for candidate in screened.candidates
            for removal in [screened.removed.get(candidate)]
        ]


def best_guess(candidates: list[Candidate], preferred: Json, load: float = BEST_GUESS) -> Candidate:
    """The candidate nearest the load that usually does best, among those closest to the preferred settings."""

    def distance(candidate: Candidate) -> tuple[int, int, float]:
        params = candidate.recipe.params
        unlike = sum(params.get(name, value) != value for name, value in preferred.items())
        return len(candidate.recipe.reducers), unlike, abs(math.log(candidate.load / load))

    return min(candidates, key=distance)


def _sizes(screened: FamilyScreen) -> list[Json]:
    """For a family with few distinct capacities, each with what sets it and whether it survives."""
    by_capacity: dict[float, list[Candidate]] = {}
    for candidate in screened.candidates:
        by_capacity.setdefault(candidate.capacity, []).append(candidate)
    if screened.family.inputs == ("table",) or len(by_capacity) > 30:
        return []
    varying = [name for name, values in _values(screened.candidates).items() if len(values) > 1]
    sizes = []
    for capacity, alike in sorted(by_capacity.items()):
        everywhere, own = _values(screened.candidates), _values(alike)
        shown = {name: own[name] for name in varying if len(own.get(name, ())) not in (0, len(everywhere[name]))}
        rules = [screened.removed[each][0] for each in alike if each in screened.removed]
        fate = "kept" if len(rules) < len(alike) else f"removed by {rules[0]}"
        sizes.append({"settings": shown, "capacity": capacity, "load": alike[0].load, "status": fate})
    return sizes


def _values(candidates: list[Candidate]) -> dict[str, list[object]]:
    values: dict[str, dict[str, object]] = {}
    for candidate in candidates:
        for params in (candidate.recipe.params, *(params for _, params in candidate.recipe.reducers)):
            for name, value in params.items():
                values.setdefault(name, {})[repr(value)] = value
    return {name: list(seen.values()) for name, seen in values.items()}


def screen_dataset(spec: Spec, dataset: Dataset) -> Screen:
    counts = spec.expected.model_dump(include={"r2", "auc"}, exclude_none=True) | dataset.counts
    return _screen(
        spec,
        type(dataset.task),
        dataset.profile(spec.group_correlation),
        counts,
        spec.screen and dataset.has_outcome,
        dataset.parts,
    )


def screen_plan(spec: Spec) -> Screen:
    """From expected sizes alone, taking the features to be uncorrelated."""
    task, counts = task_for(spec), spec.expected.model_dump(exclude_none=True)
    for key in ("rows", "features"):
        if key not in counts:
            raise SpecError("expected", f"without `data:`, give `{key}:` under `expected:`")
    rows, features = counts["rows"], counts["features"]
    if counts.setdefault("patients", rows) > rows:
        raise SpecError("expected.patients", "there cannot be more patients than rows")
    m = task.effective_size(counts) / design_effect(counts, spec.group_correlation)
    spectrum = Profile.flat_spectrum(rows, features)
    profile = Profile(task.name, rows, counts["patients"], m, features, spectrum, task.outputs(counts))
    return _screen(spec, task, profile, counts, spec.screen)


def _screen(spec: Spec, task: type[Task], profile: Profile, counts: Json, enabled: bool, parts: int = 1) -> Screen:
    effort = effort_for(spec, profile)
    rules = Rules(
        profile, RELATIONS[spec.relation](spec.delta), spec.band, spec.epsilon, effort.cost_limit / parts, enabled
    )
    lineup = Lineup(spec, profile)
    screens, warnings = [], [*installed().problems, *lineup.warnings]
    for family in lineup.families:
        try:
            reductions, rescuers = lineup.reductions(family)
            if reductions and not (lacking := missing(family)):
                screens.append(screen_family(family, reductions, rescuers, rules))
            elif reductions:
                screens.append(FamilyScreen(family, reason=lacking))
                warnings.append(f"Family '{family.name}' was left out: {lacking}.")
            elif spec.models:
                screens.append(FamilyScreen(family, reason=f"it needs {' and '.join(family.inputs)} input"))
        except SpecError:
            raise
        except Exception as error:
            screens.append(FamilyScreen(family, reason=f"its declaration failed: {type(error).__name__}: {error}"))
            warnings.append(f"Family '{family.name}' was left out: {screens[-1].reason}")
    minimum = task.minimum_sample(counts, profile.d) if not profile.shapes else {}
    return Screen(
        rules, effort, counts, design_effect(counts, spec.group_correlation, parts), parts, minimum, screens, warnings
    )
