"""Every setting of a family, with its capacity, richness and predicted cost."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import accumulate, product
from typing import Any

import numpy as np

from advisor.plugin import Family, Json, Profile, Reducer, Space
from advisor.screening.laws import Situation
from advisor.screening.pac import Distance, predicted_gap

MOST_SETTINGS = 20_000


@dataclass(frozen=True)
class Recipe:
    """All that is needed to build a pipeline, as plain data."""

    family: str
    params: Json
    reducers: tuple[tuple[str, Json], ...] = ()
    bags: int = 1
    imputed: bool = False
    """Whether gaps are filled by regression, and not by the median."""

    def record(self) -> Json:
        reducers = [{"name": name, "params": params} for name, params in self.reducers]
        filling = {"imputation": "regression"} if self.imputed else {}
        return {"family": self.family, "params": self.params, "reducers": reducers, "bags": self.bags, **filling}

    @classmethod
    def from_record(cls, record: Json) -> "Recipe":
        reducers = tuple((step["name"], step["params"]) for step in record["reducers"])
        return cls(record["family"], record["params"], reducers, record["bags"], "imputation" in record)

    @cached_property
    def key(self) -> str:
        return json.dumps(self.record(), sort_keys=True)

    @cached_property
    def reducer_names(self) -> tuple[str, ...]:
        return tuple(name for name, _ in self.reducers)

    @property
    def is_plain(self) -> bool:
        return not self.reducers and self.bags == 1 and not self.imputed

    def without(self, name: str | None) -> "Recipe":
        return replace(self, params={key: value for key, value in self.params.items() if key != name})


Reduction = tuple[tuple[Reducer, Json], ...]
"""The reducers before a model, in order, each with its setting."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Candidate:
    """One setting of a family, behind its reducers."""

    recipe: Recipe
    family: Family
    reduction: Reduction
    capacity: float
    capacity_ratio: float
    """Calibrated V/m: the capacity over C m."""
    variance: float
    """Of its predictions between studies, in coefficients of a linear model."""
    distance: Distance
    epsilon: float
    richness: tuple[float, ...]
    cost: float
    position: dict[str, int]
    """Where each hyperparameter's value stands in the family's space."""
    reducing_cost: float = 0.0
    """Predicted seconds for its reducers. The cost rule leaves it out, or it would decide between a spec's reducers."""

    def record(self) -> Json:
        """The fields of a result's `Setting`."""
        sizes = ("capacity", "capacity_ratio", "predicted_gap", "epsilon", "cost")
        return self.recipe.record() | {name: float(f"{getattr(self, name):.6g}") for name in sizes}

    @property
    def path_key(self) -> str:
        """Shared by the candidates that differ only along their family's path, or in imputation. A blend takes one."""
        return replace(self.recipe, imputed=False).without(self.family.path).key

    def imputing(self) -> "Candidate":
        return replace(self, recipe=replace(self.recipe, imputed=True))

    @property
    def predicted_gap(self) -> float:
        law = self.family.gap_law
        return min(1.0, law.at(self.capacity_ratio) if law else predicted_gap(self.capacity, self.capacity_ratio))

    @property
    def has_equation(self) -> bool:
        return self.family.linear and self.recipe.is_plain


def settings(space: Space) -> list[tuple[Json, dict[str, int]]]:
    """Each combination of values, with their positions."""
    if not 0 < math.prod(map(len, space.values())) <= MOST_SETTINGS:
        raise ValueError(f"a space must hold between 1 and {MOST_SETTINGS:,} settings")
    values = {name: [_plain(value) for value in ladder] for name, ladder in space.items()}
    positions = (dict(zip(space, each, strict=True)) for each in product(*(range(len(v)) for v in values.values())))
    return [({name: values[name][index] for name, index in position.items()}, position) for position in positions]


def _plain(value: Any) -> Any:
    plain = value.item() if isinstance(value, np.generic) else value
    json.dumps(plain, allow_nan=False)
    return plain


def profiles_along(reduction: Reduction, profile: Profile) -> list[Profile]:
    """What each reducer sees and, last, what the model sees."""
    return list(accumulate(reduction, lambda seen, step: step[0].effect(step[1], seen), initial=profile))


def candidates_of(
    family: Family, reduction: Reduction, profile: Profile, situation: Situation, delta: float
) -> list[Candidate]:
    *before, seen = profiles_along(reduction, profile)
    stages = list(zip(reduction, before, strict=True))
    steps = tuple((reducer.name, params) for reducer, params in reduction)
    refitted = sum(reducer.cost(own, given) for (reducer, own), given in stages if reducer.learns and reducer.cost)
    constant, calibration = family.constant_for(profile.task), family.calibration.get(profile.task)
    found = []

    @cache
    def stability(capacity: float) -> Json:
        distance = situation.setting_distance(
            variance := situation.setting_variance(capacity / constant, calibration, seen.d)
        )
        return {"variance": variance, "distance": distance, "epsilon": distance.epsilon(delta)}

    for params, position in settings(family.space_for(seen)):
        capacity = family.capacity(params, seen)
        for (reducer, own), given in reversed(stages):
            capacity = reducer.capacity({**own, "V": capacity}, given)
        if not 0 < capacity < math.inf:
            raise ValueError(f"its capacity is {capacity} at {params}")
        found.append(
            Candidate(
                recipe=Recipe(family.name, params, steps),
                family=family,
                reduction=reduction,
                capacity=capacity,
                capacity_ratio=capacity / (constant * profile.m),
                **stability(capacity),
                richness=tuple(map(float, family.richness(params, seen))) if family.richness else (),
                cost=family.cost_of(params, seen),
                position=position,
                reducing_cost=refitted,
            )
        )
    return found


def filled_formula(family: Family, reduction: Reduction, params: Json, profile: Profile) -> str:
    *before, seen = profiles_along(reduction, profile)
    filled = family.capacity.filled(params, seen)
    for (reducer, own), given in reversed(list(zip(reduction, before, strict=True))):
        if reducer.capacity.expression != "V":
            filled = reducer.capacity.filled({**own, "V": f"({filled})"}, given)
    return filled


def along_paths(candidates: Iterable[Candidate]) -> list[list[Candidate]]:
    """The candidates in groups that one call can fit, each in the order of its family's path."""
    paths: dict[str, list[Candidate]] = {}
    for each in candidates:
        paths.setdefault(each.path_key, []).append(each)
    return [sorted(own, key=lambda each: each.position.get(each.family.path or "", 0)) for own in paths.values()]
