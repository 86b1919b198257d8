"""The part of a task that sizes a sample and balances its splits."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from advisor.plugin.forecasting import Signal
from advisor.plugin.outcome import Outcome
from advisor.plugin.types import Array, Json, Part, TaskType


class Sampler(Part[TaskType]):
    """A task's sample sizes and strata. The class methods need only counts, so they also serve a plan."""

    expects: ClassVar[Sequence[str]] = ()
    """The keys under `expected:` that it uses, besides the sizes of the table."""
    predicts: ClassVar[str] = "prediction"
    """What ε is about, as in "a patient's risk"."""
    unit: ClassVar[str] = "standard deviations of the outcome"
    """Of ε; empty for a risk."""

    def counts(self, y: Outcome) -> Json:
        """Summaries of the outcome that do not depend on row order, named as under `expected:`."""
        return {}

    @classmethod
    def planned(cls, expected: Json, keys: Any) -> Json:
        """The counts of a study with no data, from `expected:` and the task's `keys`. Raises if one is lacking."""
        return expected

    @classmethod
    def effective_size(cls, counts: Json) -> float:
        """The sample size m of the PAC relation, were the rows independent."""
        return float(counts["rows"])

    @classmethod
    def outputs(cls, counts: Json) -> int:
        """How many scores a model gives each row."""
        return 1

    @classmethod
    def spread(cls, counts: Json) -> float:
        """The outcome's standard deviation, in the unit of ε."""
        return 1.0

    @classmethod
    def signal(cls, counts: Json) -> Signal | None:
        """The attainable score. Without one no shortfall is forecast."""
        return None

    @classmethod
    def minimum_sample(cls, counts: Json, parameters: int) -> Json:
        """A published minimum size, as `n`, `criteria`, `affordable_parameters` and `assumes`; empty if none."""
        return {}

    def strata(self, y: Outcome) -> Array:
        """An integer for each row, on which folds are balanced. By default, the outcome's decile."""
        return np.searchsorted(np.quantile(y.values, np.linspace(0, 1, 11)[1:-1]), y.values)

    def required_rows(self, y: Outcome) -> dict[str, Array]:
        """Named masks of rows, such as each class, of which every fold and resample must hold at least one."""
        return {}
