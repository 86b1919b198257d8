"""A task that measures files, and learns nothing from them."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np

from advisor.plugin.cells import Cells
from advisor.plugin.task import Task
from advisor.plugin.types import Array, Arrays, Json


class Measurement(Task):
    """Where true answers are given, settings are validated as usual; otherwise a family's first start is used.

    `summarise` compares an estimator's output with the block `truth`, which no estimator sees.
    """

    roles = ()
    blends = False
    files: ClassVar[Mapping[str, str]]
    """The columns of file paths, and the block that each is read as."""
    truth: ClassVar[str]
    """The optional column of files that hold the true answer, and the block that it is read as."""
    group: ClassVar[str]
    output: ClassVar[str]
    """The table that it writes into the run folder."""

    @classmethod
    def define(cls, columns: Mapping[str, Cells], options: Json) -> Self:
        return cls({})

    def encode(self, columns: Mapping[str, Cells]) -> Array:
        return np.zeros(len(columns["truth"].rows))

    def counts(self, y: Array) -> Json:
        return {}

    @classmethod
    def effective_size(cls, counts: Json) -> float:
        return float(counts["rows"])

    def strata(self, y: Array) -> Array:
        return np.zeros(len(y), int)

    def predict(self, estimator: Any, link: Arrays, X: Any) -> Array:
        return estimator.predict(X)

    def check(self, blocks: Arrays, columns: Mapping[str, Cells]) -> None:
        """Raise if a row's files or cells do not go together."""

    def pictures(self, output: Array, blocks: Arrays, rows: Array) -> list[Json]:
        """What was measured, drawn on the files: each has a `caption` and a `png` in base 64."""
        return []

    @abstractmethod
    def deliver(
        self, output: Array, blocks: Arrays, columns: Mapping[str, Cells], folder: str | None
    ) -> tuple[Arrays, dict[str, bytes], list[str]]:
        """The columns of the result, files to write under `folder` if there is one, and warnings."""
