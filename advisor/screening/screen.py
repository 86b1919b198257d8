"""The screen of every family for one outcome."""

from dataclasses import dataclass, replace

from advisor.data.dataset import Dataset, design_effect
from advisor.data.study import task_for
from advisor.errors import SpecError, listing
from advisor.plugin import Json, Profile
from advisor.registry import Registry
from advisor.screening.effort import Effort, effort_for
from advisor.screening.family_screen import FamilyScreen, Rules, screen_family
from advisor.screening.pac import RELATIONS
from advisor.screening.search_space import SearchSpace, missing
from advisor.spec.model import Spec


@dataclass(frozen=True, kw_only=True)
class Screen:
    task: str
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


def screen_dataset(spec: Spec, dataset: Dataset, registry: Registry) -> Screen:
    """The screen for these rows. `registry` is narrowed to the task."""
    expected = spec.expected.model_dump(exclude_none=True)
    counts = {key: expected.pop(key) for key in ("r2", "auc") if key in expected} | dataset.counts
    spec = spec if dataset.has_outcome else spec.model_copy(update={"screen": False})
    profile, parameters = dataset.profile(spec.group_correlation), dataset.encoder.parameters()
    screen = _screen(spec, registry, profile, counts, parameters, dataset.parts)
    replaced = [f"Under `expected:`, the data's own figures replace {listing(expected, 10)}."] * bool(expected)
    return replace(screen, warnings=screen.warnings + replaced)


def screen_plan(spec: Spec, registry: Registry) -> Screen:
    """The screen from expected sizes alone, taking the features to be uncorrelated."""
    (task, keys), counts = task_for(spec, registry), spec.expected.model_dump(exclude_none=True)
    for key in ("rows", "features"):
        if key not in counts:
            raise SpecError("expected", f"without `data:`, give `{key}:` under `expected:`")
    rows, features, counts = counts["rows"], counts["features"], task.Sampler.planned(counts, keys)
    if counts.setdefault("patients", rows) > rows:
        raise SpecError("expected.patients", "there cannot be more patients than rows")
    m = task.Sampler.effective_size(counts) / design_effect(counts, spec.group_correlation)
    spectrum = Profile.flat_spectrum(rows, features)
    profile = Profile(task.kind, rows, counts["patients"], m, features, spectrum, task.Sampler.outputs(counts))
    return _screen(spec, registry.for_task(task.name), profile, counts, features)


def _screen(spec: Spec, registry: Registry, profile: Profile, counts: Json, parameters: int, parts: int = 1) -> Screen:
    effort, relation = effort_for(spec, profile), RELATIONS[spec.relation](spec.delta)
    rules = Rules(profile, relation, spec.band, spec.epsilon, effort.cost_limit / parts, spec.screen)
    space, task = SearchSpace(spec, profile, registry), registry.find("task", spec.task).component
    screens, warnings = [], [*registry.problems, *space.warnings]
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
    minimum = task.Sampler.minimum_sample(counts, parameters) if not profile.shapes else {}
    return Screen(
        task=task.name,
        rules=rules,
        effort=effort,
        counts=counts,
        design_effect=design_effect(counts, spec.group_correlation, parts),
        parts=parts,
        minimum_sample=minimum and minimum | {"parameters": parameters},
        families=screens,
        warnings=warnings,
    )
