"""The screen of every family for one outcome."""

from dataclasses import dataclass, replace

from advisor.data.dataset import Dataset, design_effect
from advisor.data.study import task_for
from advisor.errors import SpecError, listing
from advisor.plugin import Json, Profile, Task
from advisor.registry import installed
from advisor.screening.effort import Effort, effort_for
from advisor.screening.family_screen import FamilyScreen, Rules, screen_family
from advisor.screening.pac import RELATIONS
from advisor.screening.search_space import SearchSpace, missing
from advisor.spec.model import Spec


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


def screen_dataset(spec: Spec, dataset: Dataset) -> Screen:
    expected = spec.expected.model_dump(exclude_none=True)
    counts = {key: expected.pop(key) for key in ("r2", "auc") if key in expected} | dataset.counts
    screen = _screen(
        spec,
        type(dataset.task),
        dataset.profile(spec.group_correlation),
        counts,
        spec.screen and dataset.has_outcome,
        dataset.encoder.parameters(),
        dataset.parts,
    )
    replaced = [f"Under `expected:`, the data's own figures replace {listing(expected, 10)}."] * bool(expected)
    return replace(screen, warnings=screen.warnings + replaced)


def screen_plan(spec: Spec) -> Screen:
    """From expected sizes alone, taking the features to be uncorrelated."""
    task, counts = task_for(spec), spec.expected.model_dump(exclude_none=True)
    for key in ("rows", "features"):
        if key not in counts:
            raise SpecError("expected", f"without `data:`, give `{key}:` under `expected:`")
    if spec.horizons:
        counts.setdefault("horizon", sorted(spec.horizons)[len(spec.horizons) // 2])
    rows, features, counts = counts["rows"], counts["features"], task.planned(counts)
    if counts.setdefault("patients", rows) > rows:
        raise SpecError("expected.patients", "there cannot be more patients than rows")
    m = task.effective_size(counts) / design_effect(counts, spec.group_correlation)
    spectrum = Profile.flat_spectrum(rows, features)
    profile = Profile(task.name, rows, counts["patients"], m, features, spectrum, task.outputs(counts))
    return _screen(spec, task, profile, counts, spec.screen, features)


def _screen(
    spec: Spec, task: type[Task], profile: Profile, counts: Json, enabled: bool, parameters: int, parts: int = 1
) -> Screen:
    effort = effort_for(spec, profile)
    rules = Rules(
        profile, RELATIONS[spec.relation](spec.delta), spec.band, spec.epsilon, effort.cost_limit / parts, enabled
    )
    space = SearchSpace(spec, profile)
    screens, warnings = [], [*installed().problems, *space.warnings]
    for family in space.families:
        try:
            reductions, rescuers = space.reductions(family)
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
    minimum = task.minimum_sample(counts, parameters) if not profile.shapes else {}
    minimum |= {"parameters": parameters} if minimum else {}
    return Screen(
        rules, effort, counts, design_effect(counts, spec.group_correlation, parts), parts, minimum, screens, warnings
    )
