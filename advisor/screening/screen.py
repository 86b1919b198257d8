"""The screen of every family for one outcome."""

import math
from collections import Counter
from dataclasses import dataclass

from advisor.data.dataset import Dataset, design_effect, task_for
from advisor.errors import SpecError
from advisor.plugin import Family, Json, Profile, Reducer, Task
from advisor.registry import installed
from advisor.screening.candidates import Candidate, Reduction, filled_formula
from advisor.screening.effort import Effort, effort_for
from advisor.screening.family_screen import FamilyScreen, Rules, reductions_by, screen_family
from advisor.screening.pac import RELATIONS
from advisor.spec.model import Spec

NO_REDUCER = "none"
BEST_GUESS = 0.1
"""The calibrated V/m where the search starts."""


@dataclass(frozen=True)
class Screen:
    rules: Rules
    effort: Effort
    counts: Json
    design_effect: float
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
            "minimum_sample": self.minimum_sample,
        }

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


def _values(candidates: list[Candidate]) -> dict[str, list[object]]:
    values: dict[str, dict[str, object]] = {}
    for candidate in candidates:
        for params in (candidate.recipe.params, *(params for _, params in candidate.recipe.reducers)):
            for name, value in params.items():
                values.setdefault(name, {})[repr(value)] = value
    return {name: list(seen.values()) for name, seen in values.items()}


def screen_dataset(spec: Spec, dataset: Dataset) -> Screen:
    counts = spec.expected.model_dump(include={"r2", "auc"}, exclude_none=True) | dataset.counts
    return _screen(spec, type(dataset.task), dataset.profile(spec.group_correlation), counts)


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
    return _screen(spec, task, profile, counts)


def _screen(spec: Spec, task: type[Task], profile: Profile, counts: Json) -> Screen:
    registry, effort = installed(), effort_for(spec, profile)
    rules = Rules(
        profile, RELATIONS[spec.relation](spec.delta), spec.band, spec.epsilon, effort.cost_limit, spec.screen
    )
    names = registry.all("reducer", task.name) if spec.reducers is None else spec.reducers
    reducers = [registry.find("reducer", name, task.name, "reducers").component for name in names if name != NO_REDUCER]
    screens, warnings = [], list(registry.problems)
    for name in dict.fromkeys(spec.models or registry.all("family", task.name)):
        family = registry.find("family", name, task.name, "models").component
        try:
            reductions, rescuers = _reductions(spec, family, reducers, profile)
            if reductions:
                screens.append(screen_family(family, reductions, rescuers, rules))
            elif spec.models:
                screens.append(FamilyScreen(family, reason=f"it needs {' and '.join(family.inputs)} input"))
        except Exception as error:
            screens.append(FamilyScreen(family, reason=f"its declaration failed: {type(error).__name__}: {error}"))
            warnings.append(f"Family '{name}' was left out: {screens[-1].reason}")
    minimum = task.minimum_sample(counts, profile.d) if profile.d else {}
    return Screen(rules, effort, counts, design_effect(counts, spec.group_correlation), minimum, screens, warnings)


def _reductions(
    spec: Spec, family: Family, reducers: list[Reducer], profile: Profile
) -> tuple[list[Reduction], list[Reducer]]:
    """What to put in front of a family, and the reducers held back in case it proves too large."""
    blocks = {*profile.shapes, *(["table"] if profile.d else [])}
    direct = set(family.inputs) <= blocks
    usable = [
        reducer
        for reducer in reducers
        if reducer.takes in blocks and reducer.gives in family.inputs and set(family.inputs) <= {*blocks, reducer.gives}
    ]
    if spec.reducers:
        return [None] * (direct and NO_REDUCER in spec.reducers) + reductions_by(usable, profile), []
    offered = [each for each in usable if each.takes != each.gives or (family.reducible and each.offered(profile))]
    return [None] * direct + reductions_by(offered, profile), [each for each in usable if each not in offered]
