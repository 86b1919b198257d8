"""Finds plugins. One that is broken, or that reuses a name, is reported and stops nothing else."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from typing import Any

import pluggy

from advisor.errors import SpecError, suggestion
from advisor.plugin import API_VERSION, Example, Explainer, Family, Json, Reader, Reducer, Task, hooks

DISTRIBUTION, LOCAL_MODULE = "pac-advisor", "advisor_local_"
_KINDS: dict[str, tuple[str, type]] = {
    "task": ("advisor_tasks", type(Task)),
    "family": ("advisor_families", Family),
    "reducer": ("advisor_reducers", Reducer),
    "reader": ("advisor_readers", Reader),
    "explainer": ("advisor_explainers", Explainer),
    "example": ("advisor_examples", Example),
}


@dataclass(frozen=True)
class Entry:
    kind: str
    component: Any
    package: str
    version: str
    module: str

    @property
    def local(self) -> bool:
        return self.module.startswith(LOCAL_MODULE)

    @property
    def tasks(self) -> list[str]:
        return list(getattr(self.component, "tasks", ()))

    def serves(self, outcome_kind: str) -> bool:
        return not self.tasks or outcome_kind in self.tasks

    @property
    def origin(self) -> Json:
        return {"package": self.package, "version": self.version, "revision": getattr(self.component, "version", "1")}


@dataclass
class Registry:
    entries: list[Entry] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    task: Entry | None = None
    """The task that it has been narrowed to."""

    def add(self, load: Callable[[], Any], label: str, package: str, version: str) -> None:
        """Register all of one plugin's components or, if it fails, none."""
        try:
            plugin = load()
            wanted = getattr(plugin, "ADVISOR_API", API_VERSION)
            if wanted != API_VERSION:
                raise ImportError(f"it needs plugin API {wanted}, and this advisor has {API_VERSION}")
            declared = _declarations(plugin)
        except (Exception, SystemExit) as error:
            self.problems.append(f"Plugin '{label}' of {package} was not loaded: {type(error).__name__}: {error}")
            return
        for kind, component in declared:
            entry = Entry(kind, component, package, version, getattr(plugin, "__name__", type(plugin).__module__))
            holders = [
                other
                for other in self.entries
                if (other.kind, other.component.name) == (kind, component.name)
                and (not entry.tasks or any(map(other.serves, entry.tasks)))
            ]
            if holders:
                self.problems.append(
                    f"The {kind} name '{component.name}' is declared by both {holders[0].package} and {package}; "
                    f"the one from {holders[0].package} is used."
                )
            else:
                self.entries.append(entry)

    def for_task(self, name: str) -> "Registry":
        """The components that serve this task's kind of outcome."""
        task = self.find("task", name, "task")
        return Registry([each for each in self.entries if each.serves(task.component.kind)], self.problems, task)

    def all(self, kind: str) -> dict[str, Entry]:
        return {entry.component.name: entry for entry in self.entries if entry.kind == kind}

    def find(self, kind: str, name: str, key: str = "") -> Entry:
        """The named component; `key` is the spec key to blame if there is none."""
        available = self.all(kind)
        if name not in available:
            scope = f" for {self.task.component.name}" if self.task and kind != "example" else ""
            problem = f"there is no {kind} '{name}'{scope}. {suggestion(name, available)}"
            raise SpecError(key, " ".join([problem, *self.problems]))
        return available[name]


def _declarations(plugin: Any) -> list[tuple[str, Any]]:
    # A manager for each plugin, since pluggy abandons a hook call at the first plugin that raises.
    manager = pluggy.PluginManager("advisor")
    manager.add_hookspecs(hooks)
    manager.register(plugin)
    manager.check_pending()
    declared = []
    for kind, (hook, expected) in _KINDS.items():
        for components in getattr(manager.hook, hook)():
            for component in components:
                if not isinstance(component, expected):
                    raise TypeError(f"{hook} returned {component!r}, which is not a {kind}")
                if (name := component.name) != name.lower() and kind != "example":  # type: ignore[attr-defined]
                    raise ValueError(f"the {kind} name '{name}' must be in lower case, as a spec's names are")
                declared.append((kind, component))
    return declared


@cache
def installed() -> Registry:
    """Every installed plugin, built-ins first so that they keep their names."""
    registry = Registry()
    points = [(point.dist.name, point.dist.version, point) for point in entry_points(group="advisor") if point.dist]
    for package, version, point in sorted(points, key=lambda each: (each[0] != DISTRIBUTION, each[0], each[2].name)):
        registry.add(point.load, point.name, package, version)
    return registry
