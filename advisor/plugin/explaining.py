"""What an explainer is given: one patient, and a model that it can ask about others."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from advisor.plugin.outcome import Outcome
from advisor.plugin.task import Task
from advisor.plugin.types import Array, Arrays, Json

_STEPS = np.linspace(0, 1, 21)


@dataclass(frozen=True)
class Variable:
    """One of the user's columns, as the training rows had it. In a row it is a number or a position among `levels`."""

    name: str
    missing: float = 0.0
    """The share of rows."""
    levels: Sequence[str] = ()
    shares: Sequence[float] = ()
    quantiles: Sequence[float] = ()
    """Evenly spaced, from the least value to the greatest."""
    sd: float = 1.0
    whole: bool = False

    @classmethod
    def describing(cls, names: Sequence[str], rows: Array, levels: Mapping[int, Sequence[str]]) -> list["Variable"]:
        gaps = np.isnan(rows)
        present, filled = np.maximum((~gaps).sum(axis=0), 1), np.nan_to_num(rows)
        places = np.rint(_STEPS[:, None] * (present - 1)).astype(int)
        quantiles = np.nan_to_num(np.take_along_axis(np.sort(rows, axis=0), places, axis=0)).T.tolist()
        sds = np.sqrt(np.square((filled - filled.sum(axis=0) / present) * ~gaps).sum(axis=0) / present).tolist()
        whole, missing = (filled == np.round(filled)).all(axis=0).tolist(), gaps.mean(axis=0).tolist()
        described = [cls(*own[:2], (), (), *own[2:]) for own in zip(names, missing, quantiles, sds, whole, strict=True)]
        for at, own in levels.items():
            shares = np.bincount(rows[~gaps[:, at], at].astype(int), minlength=len(own)) / present[at]
            described[at] = cls(names[at], missing[at], list(own), shares.tolist(), whole=True)
        return described

    def at(self, shares: Array) -> Array:
        """The values below which these shares of the training rows lie."""
        if self.levels:
            return np.minimum(np.searchsorted(np.cumsum(self.shares), shares), len(self.levels) - 1).astype(float)
        values = np.interp(shares, _STEPS, self.quantiles)
        return np.round(values) if self.whole else values

    @property
    def typical(self) -> float:
        return float(np.argmax(self.shares) if self.levels else self.quantiles[len(self.quantiles) // 2])

    def shown(self, value: float) -> str | float | None:
        """An encoded value as the user writes it: a number, a level, or None if it is missing."""
        return None if np.isnan(value) else self.levels[int(value)] if self.levels else float(value)


@dataclass(frozen=True)
class Linear:
    """A model that depends on the row through one score."""

    points: Sequence[float | Sequence[float]]
    """For each variable, the score's slope, or each level's points."""
    shifted: Callable[[Array, Task], Array]
    """The patient's predictions if the score moved by these amounts."""


@dataclass(frozen=True)
class Files:
    """The patient's files, for a model that takes any."""

    blocks: Arrays
    """The rows that were read together, such as a scan's slices."""
    position: int
    """The patient's row among them."""
    channels: Mapping[str, Sequence[str]]
    members: Sequence[tuple[Any, Any, float]]
    """Each member's estimator, its input for this row alone, and its weight."""
    predict: Callable[[str, Sequence[Array]], Array]
    """The predictions with each of these arrays in place of the row's own in this block; with none, as it is."""


@dataclass(frozen=True)
class HeldOutRows:
    """Rows with their outcomes, and a way to predict that never learned from them."""

    predict: Callable[[Array], Array]
    rows: Array
    y: Outcome
    refitted: bool


@dataclass(frozen=True)
class Case:
    """What an explainer is given: one patient's `row`, the model as `predict`, and the user's `options`."""

    task: Task
    variables: Sequence[Variable]
    row: Array
    """NaN where a value is missing."""
    predict: Callable[[Array, Task], Array]
    """Of rows like `row`, as the task lays them out; a survival task may be given another grid of times."""
    decision: Json = field(default_factory=dict)
    options: Json = field(default_factory=dict)
    seed: int = 0
    linear: Linear | None = None
    files: Files | None = None
    held_out: Callable[[], Iterator[HeldOutRows]] | None = None
    metric: str | None = None

    def strangers(self, count: int, random: np.random.Generator) -> Array:
        """Imagined patients. Each column is spread as in training, and the columns are independent."""
        evenly = (np.arange(count) + 0.5) / count
        return np.array([each.at(random.permutation(evenly)) for each in self.variables]).reshape(-1, count).T


@dataclass(frozen=True, kw_only=True)
class Explainer:
    """A way to explain a prediction. `explain` returns JSON; `docs/plugin-api.md` gives the keys that are displayed."""

    name: str
    tasks: Sequence[str]
    explain: Callable[[Case], Json]
    suits: Callable[[Case], bool] = lambda case: len(case.variables) > 0
    needs: str = "a model with table columns"
    """What `suits` asks for, in words."""
    options: Sequence[str] = ()
    priority: float | Callable[[Case], float] = 0
    """With no method named, the suitable explainer of highest priority is used."""
    per_row: bool = True
    """False if it describes the model as a whole."""
    description: str = ""

    def priority_for(self, case: Case) -> float:
        return self.priority(case) if callable(self.priority) else self.priority
