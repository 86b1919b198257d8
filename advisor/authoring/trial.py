"""A plugin on one of the synthetic studies, fitted by the same jobs and workers as in a run."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

from advisor.data.dataset import Dataset
from advisor.data.encoding import RAW
from advisor.data.folds import make_folds
from advisor.data.study import Study, load_study
from advisor.fitting.budget import Budget
from advisor.fitting.executor import LocalExecutor, available_cores
from advisor.fitting.jobs import Workload
from advisor.fitting.scheduler import Scheduler
from advisor.plugin import Family, Json, Profile
from advisor.plugin_choice import PluginChoice
from advisor.registry import Entry, Registry
from advisor.screening.candidates import Candidate, Reduction, candidates_of
from advisor.screening.family_screen import FamilyScreen
from advisor.screening.screen import Screen, screen_dataset
from advisor.screening.search_space import SearchSpace
from advisor.search.precompute import extract_features
from advisor.spec.loading import EXAMPLE, load_spec
from advisor.spec.model import Spec

_FOLDS, _SLOW_SECONDS = 4, 5


class Failure(Exception):
    """A check did not pass; the message says what to change."""


@dataclass(frozen=True)
class Trial:
    example: str
    spec: Spec
    study: Study
    family: Family
    reductions: list[Reduction]
    plugins: PluginChoice

    @property
    def dataset(self) -> Dataset:
        return self.study.datasets[0]

    @cached_property
    def screen(self) -> Screen:
        return screen_dataset(self.spec, self.dataset, self.study.registry)

    def candidates(self, profile: Profile | None = None) -> list[Candidate]:
        rules = self.screen.rules
        return [
            c
            for each in self.reductions
            for c in candidates_of(self.family, each, profile or rules.profile, rules.situation, rules.delta)
        ]

    @contextmanager
    def _scheduling(self, workload: Workload) -> Iterator[Scheduler]:
        with closing(LocalExecutor(workload, min(available_cores(), _FOLDS), self.plugins)) as executor:
            yield Scheduler(workload, executor)

    @contextmanager
    def scheduler(self, candidates: list[Candidate]) -> Iterator[Scheduler]:
        folds = _FOLDS if max(each.cost for each in candidates) < _SLOW_SECONDS else 2
        workload = Workload(
            self.dataset, make_folds(self.dataset, folds, 1, 0), 0, self.dataset.blocks, self.study.registry
        )
        screen = replace(self.screen, families=[FamilyScreen(self.family, candidates)])
        workload, stopped = extract_features(screen, workload, self._scheduling, Budget(math.inf, 1))
        for stop in stopped.values():
            raise Failure(f"In {stop.reason}. Its `transform` must give a row of numbers for each row.")
        with self._scheduling(workload) as scheduler:
            yield scheduler


def _blocks_wanted(entry: Entry, registry: Registry) -> set[str]:
    """The blocks read from files that can lead to this component; none for one that takes a table."""
    component = entry.component
    own = {getattr(component, "takes", None) or getattr(component, "block", "table")}
    own = set(getattr(component, "inputs", own)) - {"table", RAW}
    return own | {each.component.takes for each in registry.all("reducer").values() if each.component.gives in own}


def trials_of(entry: Entry, task: str, plugins: PluginChoice, registry: Registry) -> Iterator[Trial]:
    """One for each example study that the component can take part in."""
    registry = registry.for_task(task)
    wanted, kind, name = _blocks_wanted(entry, registry), entry.kind, entry.component.name
    families = sorted((each.component for each in registry.all("family").values()), key=lambda each: not each.baseline)
    own = registry.find("task", task).component
    own_blocks = [*own.files.values(), own.truth] if not own.learns else []
    # A plugin's own examples come first: only they have files in a new reader's format.
    examples = [
        each.component
        for each in sorted(registry.all("example").values(), key=lambda each: each.module != entry.module)
    ]
    for example in (each for each in examples if each.study.get("task") == task):
        blocks = {*example.study.get("inputs", {}).values(), *own_blocks}
        if not (wanted & blocks if wanted else not example.study.get("inputs")):
            continue
        keys: Json = example.study | {"data": EXAMPLE + example.name, "screen": False}
        keys["reducers"] = [name] if kind == "reducer" else None if blocks else []
        study = load_study(load_spec(keys), registry)
        for family in [entry.component] if kind == "family" else families:
            spec = load_spec(keys | {"models": [family.name]})
            reductions = SearchSpace(spec, study.datasets[0].profile(spec.group_correlation), registry).reductions(
                family
            )[0]
            if reductions := [
                each for each in reductions if kind != "reducer" or name in (own.name for own, _ in each)
            ]:
                yield Trial(example.name, spec, study, family, reductions, plugins)
                break
