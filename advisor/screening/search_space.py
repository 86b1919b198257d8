"""Which families and reducers a spec puts before the screen, and with which spaces."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

import yaml

from advisor.data.encoding import RAW
from advisor.errors import SpecError, listing, suggestion
from advisor.plugin import Family, Profile, Reducer, Space
from advisor.provenance import extra_with, is_installed
from advisor.registry import Registry
from advisor.screening.candidates import Reduction, settings
from advisor.screening.family_screen import extended
from advisor.spec.model import Spec

NO_REDUCER = "none"
Component = TypeVar("Component", Family, Reducer)


def missing(component: Family | Reducer) -> str | None:
    if not (absent := [module for module in component.requires if not is_installed(module)]):
        return None
    extra = extra_with(absent)
    remedy = f"which the extra `{extra}` installs" if extra else "which is not installed"
    return f"it needs {' and '.join(absent)}, {remedy}"


class SearchSpace:
    """The families of a run, and the reducers that may go before each. `registry` is narrowed to the task."""

    def __init__(self, spec: Spec, profile: Profile, registry: Registry, planned: bool = False) -> None:
        self._spec, self._profile, self._planned = spec, profile, planned
        self._blocks = {*profile.shapes, *(["table", RAW] if profile.d else [])}
        families, reducers = registry.all("family"), registry.all("reducer")
        for name in spec.settings:
            if name not in families and name not in reducers:
                problem = f"there is no family or reducer '{name}'. {suggestion(name, [*families, *reducers])}"
                raise SpecError(f"settings.{name}", problem)
        named = [registry.find("family", name, "models").component for name in dict.fromkeys(spec.models or ())]
        offered = [entry.component for entry in families.values() if entry.component.offered(profile)]
        self.families = [self._with_settings(family) for family in named or offered]

        for name in set(spec.reducers or ()) - {NO_REDUCER}:
            registry.find("reducer", name, "reducers")
        # A reducer that only prepares some family's input is no choice of the user's.
        wanted = [
            entry.component
            for name, entry in reducers.items()
            if spec.reducers is None or name in spec.reducers or entry.component.gives != "table"
        ]
        wanted = [each for each in wanted if each.takes in {*self._blocks, "table"}]
        absent = {each.name: why for each in wanted if (why := self.missing(each))}
        self._reducers = [self._with_settings(reducer) for reducer in wanted if reducer.name not in absent]
        self.warnings = [f"Reducer '{name}' was left out: {why}." for name, why in absent.items()]

    def missing(self, component: Family | Reducer) -> str | None:
        """Why it cannot be trained here. A plan trains nothing, and so needs no library."""
        if self._planned:
            return None
        if why := missing(component):
            return why
        if self._spec.confinement and component.is_local:
            choices = settings(component.space_for(self._profile))
            if not all(component.is_local(params) for params, _ in choices):
                return "it needs a download, which a restricted spec may not start"
        return None

    def _with_settings(self, component: Component) -> Component:
        given = self._spec.settings.get(component.name)
        if not given:
            return component

        def space(profile: Profile) -> Space:
            own = dict(component.space_for(profile))
            for name, values in given.items():
                key = f"settings.{component.name}.{name}"
                if name not in own:
                    raise SpecError(key, f"{component.name} has no such hyperparameter. {suggestion(name, own)}")
                own[name] = _like(own[name], values, key, bool(self._spec.confinement))
            return own

        return replace(component, space=space)

    def reductions(self, family: Family) -> tuple[list[Reduction], list[Reducer]]:
        """What to put in front of a family, and the reducers held back in case it proves too large."""
        listed, profile = self._spec.reducers, self._profile
        usable = [
            r for r in self._reducers if r.gives in family.inputs and set(family.inputs) <= {*self._blocks, r.gives}
        ]
        extractors = [each for each in usable if each.takes != each.gives and (listed or each.offered(profile))]
        shrinkers = [each for each in usable if each.takes == each.gives]
        chosen = [
            each
            for each in shrinkers
            if listed or (each.takes in self._blocks and each.offered(profile) and family.reducible)
        ]
        sources = extended([()], extractors, profile)
        direct = set(family.inputs) <= self._blocks
        plain: list[Reduction] = [()] if direct and (not listed or NO_REDUCER in listed or not sources) else []
        # A listed reducer of tables also follows each one that extracts a table from files.
        shrunk = extended(plain + sources if listed else plain, chosen, profile)
        unshrunk = plain + sources if not listed or NO_REDUCER in listed or not shrunk else []
        return unshrunk + shrunk, [each for each in shrinkers if each not in chosen and each.rescues]


def _like(declared: Sequence[Any], values: list[Any], key: str, restricted: bool) -> list[Any]:
    """A spec's values, which arrive as text, in the type that the family declares; numbers in rising order."""
    if isinstance(example := declared[0], str):
        if restricted and not {*map(str, values)} <= {*declared}:  # free text could name a file, or a download
            raise SpecError(key, f"a restricted spec chooses among {listing(declared, 20)}")
        return [str(value) for value in values]
    try:
        parsed = [yaml.safe_load(value) if isinstance(value, str) else value for value in values]
        parsed = [float(value) if isinstance(value, str) else value for value in parsed]
        if all(
            isinstance(value, int | float) and isinstance(value, bool) == isinstance(example, bool) for value in parsed
        ):
            return sorted(set(parsed))
    except (ValueError, yaml.YAMLError):
        pass
    raise SpecError(key, f"the values must be like {example!r}")
