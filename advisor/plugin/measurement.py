"""A task that measures files, where others predict an outcome."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from advisor.plugin import keys
from advisor.plugin.cells import Cells
from advisor.plugin.outcome import Outcome
from advisor.plugin.task import Task
from advisor.plugin.types import Array, Arrays, Json


class Measurement(Task):
    """A task that measures files. Settings are validated where there are true answers; else the first start is used.

    Its predictor's `summarise` compares an estimator's output with the block `truth`. A family that lists that
    block among its `inputs` may learn from it in `fit`.
    """

    Keys = keys.Keys
    learns = False
    files: ClassVar[Mapping[str, str]]
    """The columns of file paths, and the block that each is read as."""
    truth: ClassVar[str]
    """The optional column of files that hold the true answer, and the block that it is read as."""
    group: ClassVar[str]
    output: ClassVar[str]
    """The table that it writes into the run folder."""

    def encode(self, columns: Mapping[str, Cells]) -> Outcome:
        return Outcome(np.zeros(len(columns["truth"].rows)))

    def check(self, blocks: Arrays, columns: Mapping[str, Cells]) -> None:
        """Raise if a row's files or cells do not go together."""

    def adaptations(self, blocks: Arrays) -> list[str]:
        """Sentences for the screen, on how these files make the problem small enough for the sample."""
        return []

    def pictures(self, output: Array, blocks: Arrays, rows: Array) -> list[Json]:
        """The `output` drawn on these rows' files. Each picture has a `caption` and a `png` in base 64."""
        return []

    @abstractmethod
    def deliver(
        self, output: Array, blocks: Arrays, columns: Mapping[str, Cells], folder: str | None
    ) -> tuple[Arrays, dict[str, bytes], list[str]]:
        """The columns of the result, files to write under `folder` if there is one, and warnings."""
