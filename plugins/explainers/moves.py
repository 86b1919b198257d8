"""The changes that a counterfactual may make, and what each costs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from advisor.plugin import Array, Case, InputError, label_key, suggestion


@dataclass(frozen=True)
class Moves:
    """A number may move within its range, at a distance of 1 an SD. Another category is at a distance of 1."""

    row: Array
    free: Array
    """The positions of the columns that may change; the other fields cover only these."""
    low: Array
    high: Array
    scale: Array
    whole: Array
    levels: Mapping[int, Array]
    """For each free category, the levels that it may take."""

    @classmethod
    def of(cls, case: Case) -> "Moves":
        variables, row, names = case.variables, case.row, [each.name for each in case.variables]

        def position(name: str) -> int:
            alike = [at for at, own in enumerate(names) if own.casefold() == name.strip().casefold()]
            if not alike:
                raise InputError(f"The model has no column '{name}'. {suggestion(name, names)}")
            return names.index(name) if name in names else alike[0]

        freeze, limits = case.options.get("freeze", ()), dict[int, tuple[float, float]]()
        frozen = {position(name) for name in ([freeze] if isinstance(freeze, str) else freeze)}
        bounds = {position(name): own for name, own in case.options.get("bounds", {}).items()}
        levels = {}
        for at, each in enumerate(variables):
            if at in frozen or np.isnan(row[at]):
                continue
            if each.levels:
                levels[len(limits)] = _levels(each.name, each.levels, bounds.get(at, each.levels))
                limits[at] = 0, len(each.levels) - 1
            else:
                low, high = _range(each.name, bounds.get(at, (None, None)))
                # Beyond the training range the model has seen nothing, so a bound can only narrow it.
                low, high = max(low, min(each.quantiles[0], row[at])), min(high, max(each.quantiles[-1], row[at]))
                limits[at] = (np.ceil(low), np.floor(high)) if each.whole and row[at] % 1 == 0 else (low, high)
        free, ends = np.array(list(limits), int), np.array(list(limits.values()), float).reshape(-1, 2).T
        scale = np.array([variables[at].sd or 1.0 for at in free])
        whole = np.array([variables[at].whole and row[at] % 1 == 0 for at in free], bool)
        return cls(row, free, ends[0], ends[1], scale, whole, levels)

    @property
    def own(self) -> Array:
        return self.row[self.free]

    @property
    def possible(self) -> bool:
        return bool((self.low <= self.high).all())

    def valid(self, values: Array) -> Array:
        """The nearest values that a patient could have, within the bounds."""
        values = np.clip(np.where(self.whole, np.round(values), values), self.low, self.high)
        for at, allowed in self.levels.items():
            values[:, at] = allowed[np.abs(values[:, at, None] - allowed).argmin(axis=1)]
        return values

    def rows(self, values: Array) -> Array:
        rows = np.tile(self.row, (len(values), 1))
        rows[:, self.free] = values
        return rows

    def distances(self, values: Array) -> Array:
        steps = (values - self.own) / self.scale
        steps[:, list(self.levels)] = steps[:, list(self.levels)] != 0
        return np.linalg.norm(steps, axis=1)


def _range(name: str, given: Any) -> tuple[float, float]:
    try:
        low, high = given.split(":") if isinstance(given, str) else given
        ends = [default if end in (None, "") else float(end) for end, default in ((low, -np.inf), (high, np.inf))]
    except (TypeError, ValueError):
        ends = [np.nan, np.nan]
    if not ends[0] <= ends[1]:
        raise InputError(f"The bounds of '{name}' must be a lower and a higher number, as in 40:70, or :70.")
    return ends[0], ends[1]


def _levels(name: str, levels: Any, given: Iterable[str] | str) -> Array:
    known = {label_key(level): at for at, level in enumerate(levels)} | {level: at for at, level in enumerate(levels)}
    wanted = [str(each) for each in (given.split(",") if isinstance(given, str) else given)]
    for level in wanted or [""]:
        if level not in known and label_key(level) not in known:
            raise InputError(f"Column '{name}' has no level '{level}'. {suggestion(level, levels)}")
    return np.unique([known[level if level in known else label_key(level)] for level in wanted]).astype(float)
