"""A task reads one kind of outcome, and has a part each for sampling, predicting, scoring and reporting it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from advisor.plugin import keys, predicting, reporting, sampling, scoring
from advisor.plugin.cells import Cells
from advisor.plugin.outcome import Outcome
from advisor.plugin.types import Array, Json


class StudyFacts(NamedTuple):
    """What `Task.define` is told besides its own keys: each row's patient, the spec's metric, and if it has files."""

    patient: Array
    metric: str | None = None
    has_files: bool = False


class Task(ABC):
    """One outcome of a study. A subclass needs `name`, `encode` and a `Scorer`; `docs/plugin-api.md` has examples.

    Wherever a method takes `columns`, they are the cells of each role in `Keys`.
    """

    name: ClassVar[str]
    """What `task:` calls it."""
    kind: ClassVar[str]
    """What families, reducers and explainers list under `tasks`. It is inherited, or else the name."""
    description: ClassVar[str] = ""
    quantities: ClassVar[Sequence[str]] = ()
    """The roles whose columns hold measurements, among which a code such as 999 is looked for."""
    learns: ClassVar[bool] = True
    """If False, the single best setting is recommended, and there is nothing to refit or to promote."""
    ordered: ClassVar[bool] = False
    """Whether its classes are numbered from low to high."""

    Keys: ClassVar[type[keys.Keys]] = keys.TargetKeys
    Sampler: ClassVar[type[sampling.Sampler[Any]]] = sampling.Sampler
    Predictor: ClassVar[type[predicting.Predictor[Any]]] = predicting.Predictor
    Scorer: ClassVar[type[scoring.Scorer[Any]]]
    Reporter: ClassVar[type[reporting.Reporter[Any]]] = reporting.Reporter

    def __init_subclass__(cls) -> None:
        if hasattr(cls, "name") and not hasattr(cls, "kind"):
            cls.kind = cls.name

    def __init__(self, definition: Json) -> None:
        self.definition = definition
        """JSON that rebuilds this object, such as labels or a grid of times. A run folder stores it."""

    @cached_property
    def sampler(self) -> sampling.Sampler[Any]:
        return self.Sampler(self)

    @cached_property
    def predictor(self) -> predicting.Predictor[Any]:
        return self.Predictor(self)

    @cached_property
    def scorer(self) -> scoring.Scorer[Any]:
        return self.Scorer(self)

    @cached_property
    def reporter(self) -> reporting.Reporter[Any]:
        return self.Reporter(self)

    @classmethod
    def suits(cls, columns: Mapping[str, Cells]) -> bool:
        """Whether `advisor init` may propose this task for these columns."""
        return True

    @classmethod
    def known(cls, columns: Mapping[str, Cells]) -> Array:
        """A mask of the rows that have an outcome."""
        return ~np.any([cells.blank() for cells in columns.values()], axis=0)

    @classmethod
    def unusable(cls, columns: Mapping[str, Cells]) -> dict[str, Array]:
        """Masks of those `known` rows that say nothing, each under words such as "have a weight of zero"."""
        return {}

    @classmethod
    def define(cls, columns: Mapping[str, Cells], keys: Any, study: StudyFacts) -> Self:
        """The task for these training rows and the spec's `keys`. By default the definition holds the options."""
        return cls(keys.model_dump(mode="json", exclude={*keys.roles(), *keys.optional_roles()}))

    @abstractmethod
    def encode(self, columns: Mapping[str, Cells]) -> Outcome:
        """The outcome of these rows, in training or in a new cohort. Raises DataError for a value it cannot take."""

    def selective_gaps(self, columns: Mapping[str, Cells], known: Array) -> str | None:
        """If rows with part of an outcome differ from the `known` ones, a message that says how and what to do."""
        return None

    def leakage_targets(self, y: Outcome) -> list[Array]:
        """The arrays that each feature is checked against for target leakage. Floats count as quantities."""
        return [y.values] if y.values.ndim == 1 and not y.values.dtype.names else []

    def follow_up(self, y: Outcome) -> Array | None:
        """How long each row was watched; None if the outcome takes no time to show."""
        return None

    def censored_at(self, y: Outcome, elapsed: Array) -> Outcome:
        """The outcome as it stood when each row had been watched for `elapsed`."""
        return y
