"""The screen of every family for one outcome."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from advisor.data.dataset import Dataset, design_effect
from advisor.errors import SpecError, listing
from advisor.plugin import Json, Measurement, Profile, Task
from advisor.registry import Registry
from advisor.screening.effort import Effort, effort_for
from advisor.screening.family_screen import FamilyScreen, Rules, screen_family
from advisor.screening.forecast import Forecaster, Outlook, alone, outlook_of, within_shortfall, without_idle
from advisor.screening.laws import Situation
from advisor.screening.search_space import SearchSpace
from advisor.spec.model import Spec


@dataclass(frozen=True, kw_only=True)
class Screen:
    task: type[Task]
    rules: Rules
    effort: Effort
    counts: Json
    design_effect: float
    parts: int
    minimum_sample: Json
    families: list[FamilyScreen]
    forecaster: Forecaster
    """For the spec's families, with no requirement."""
    forecast: Outlook | None
    """For the model that a run would recommend; None if the task learns nothing."""
    warnings: list[str]
    adaptations: Sequence[str] = ()

    @property
    def profile(self) -> Profile:
        return self.rules.profile

    @property
    def has_survivors(self) -> bool:
        return any(each.survivors for each in self.families)


def screen_dataset(spec: Spec, dataset: Dataset, registry: Registry, wider: Screen | None = None) -> Screen:
    """The screen for these rows. `registry` is narrowed to the task.

    If the features were chosen by the outcome, `wider` is the screen of all those that they were chosen from.
    """
    expected = spec.expected.model_dump(exclude_none=True)
    counts = {key: expected.pop(key) for key in ("r2", "auc") if key in expected} | dataset.counts
    spec = spec if dataset.has_outcome else spec.model_copy(update={"screen": False})
    profile, parameters = dataset.profile(spec.group_correlation), dataset.encoder.parameters()
    chosen_from = round(wider.rules.situation.features) if wider else parameters
    screen = screen_sizes(spec, registry, profile, counts, parameters, dataset.parts, chosen_from)
    replaced = [f"Under `expected:`, the data's own figures replace {listing(expected, 10)}."] * bool(expected)
    adaptations = dataset.task.adaptations(dataset.blocks.arrays) if isinstance(dataset.task, Measurement) else []
    return replace(screen, warnings=screen.warnings + replaced, adaptations=adaptations)


def screen_sizes(
    spec: Spec,
    registry: Registry,
    profile: Profile,
    counts: Json,
    parameters: int,
    parts: int,
    chosen_from: int,
    planned: bool = False,
) -> Screen:
    """The screen for a profile. If it is only `planned`, no family's libraries need be installed."""
    task: type[Task] = registry.find("task", spec.task).component
    effect, signal = design_effect(counts, spec.group_correlation, parts), task.Sampler.signal(counts)
    for key, usable in (("epsilon", task.learns), ("shortfall", signal is not None)):
        if getattr(spec, key) and not usable:
            raise SpecError(key, f"this is not forecast for {task.name}")
    chosen = math.sqrt(parameters) * math.log(max(chosen_from / max(parameters, 1), 1))
    situation = Situation(profile.n / effect, profile.m, chosen_from, task.Sampler.spread(counts), signal, chosen)
    effort = effort_for(spec, profile)
    required = spec.epsilon, spec.shortfall
    rules = Rules(profile, situation, spec.delta, spec.band, *required, effort.cost_limit / parts, spec.screen)
    is_default = not (spec.models or profile.shapes)
    usual = Forecaster().at(situation).distance.epsilon(spec.delta)
    rules = replace(rules, blend_suffices=is_default and usual <= (spec.epsilon or math.inf))
    space = SearchSpace(spec, profile, registry, planned)
    screens, warnings = _screen_families(space, rules, bool(spec.models))
    if any(required) and not spec.screen:
        warnings.append("With the screen off, `epsilon:` and `shortfall:` remove nothing.")
    screens = without_idle(screens, rules) if effort.frugal else screens
    sized = [each for each in screens if each.candidates]
    forecaster = Forecaster() if is_default else Forecaster.of(sized, profile.task)
    forecast = outlook_of(sized, forecaster, rules)
    if spec.screen and (forecast.shortfall(spec.delta) or 0) > (spec.shortfall or math.inf):
        screens = within_shortfall(screens, rules)
        if kept := [each for each in screens if each.survivors]:
            # Each of them meets it, and their blend is taken to be no better than the worst.
            forecast = max((alone(each, rules) for each in kept), key=lambda each: each.shortfall(spec.delta) or 0)
    minimum = task.Sampler.minimum_sample(counts, chosen_from) if not profile.shapes else {}
    return Screen(
        task=task,
        rules=rules,
        effort=effort,
        counts=counts,
        design_effect=effect,
        parts=parts,
        minimum_sample=minimum and minimum | {"parameters": chosen_from},
        families=screens,
        forecaster=forecaster,
        forecast=forecast if task.learns else None,
        warnings=[*registry.problems, *space.warnings, *warnings],
    )


def _screen_families(space: SearchSpace, rules: Rules, named: bool) -> tuple[list[FamilyScreen], list[str]]:
    screens, warnings = [], []
    for family in space.families:
        try:
            reductions, rescuers = space.reductions(family)
            if reductions and not (lacking := space.missing(family)):
                screens.append(screen_family(family, reductions, rescuers, rules))
            elif reductions:
                screens.append(FamilyScreen(family, reason=lacking))
                warnings.append(f"Family '{family.name}' was left out: {lacking}.")
            elif named:
                screens.append(FamilyScreen(family, reason=f"it needs {' and '.join(family.inputs)} input"))
        except SpecError:
            raise
        except Exception as error:
            screens.append(FamilyScreen(family, reason=f"its declaration failed: {type(error).__name__}: {error}"))
            warnings.append(f"Family '{family.name}' was left out: {screens[-1].reason}")
    return screens, warnings
