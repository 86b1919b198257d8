"""The outcome of a set of rows, as one value."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from advisor.plugin.types import Array


@dataclass(frozen=True, eq=False)
class Outcome:
    """What was observed for each row. Indexing slices every field together.

    >>> Outcome(np.array([3.0, 1.0, 4.0]), weight=np.array([1, 2, 5]))[1:].weight
    array([2, 5])
    """

    values: Array
    """The `y` that estimators get."""
    patient: Array = field(default_factory=lambda: np.empty(0, int))
    """A number shared by the rows that stay on one side of every split. The host fills it in."""
    weight: Array | None = None
    """Each row's weight. If there is one, estimators get it as `sample_weight=`."""
    entry: Array | None = None
    """The time at which each row came under observation. If there is one, estimators get it as `entry=`."""

    def __post_init__(self) -> None:
        if len(self.patient) != len(self.values):
            object.__setattr__(self, "patient", np.arange(len(self.values)))

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Array | slice) -> "Outcome":
        weight, entry = self.weight, self.entry
        sliced = None if weight is None else weight[rows], None if entry is None else entry[rows]
        return Outcome(self.values[rows], self.patient[rows], *sliced)

    @property
    def relative_weight(self) -> Array:
        """The weights, scaled to a mean of 1; ones if there are none."""
        return np.ones(len(self)) if self.weight is None else self.weight / self.weight.mean()

    @classmethod
    def joined(cls, parts: Sequence["Outcome"]) -> "Outcome":
        """The rows of several parts of one outcome, in order."""
        own = {name: [vars(each)[name] for each in parts] for name in vars(parts[0])}
        return cls(**{name: np.concatenate(arrays) for name, arrays in own.items() if arrays[0] is not None})
