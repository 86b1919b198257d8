"""All that the screen may know about the data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from advisor.plugin.types import Array


@dataclass(frozen=True, eq=False)
class Profile:
    """Sizes of the data, with nothing about how features and outcome are related."""

    task: str
    n: int
    """Rows."""
    patients: int
    m: float
    """Effective sample size."""
    d: int
    """Columns of the encoded table."""
    spectrum: Array
    """Non-zero eigenvalues of X'X for the centred, scaled table, largest first."""
    outputs: int = 1
    """Scores that a model gives each row: the number of classes if there are more than two."""
    indicators: int = 0
    """How many of the d columns take only two values."""
    shapes: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    """For each block read from files, the largest extent of one row's array."""
    channels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    ordered: bool = False
    """Whether the rows are slices with known neighbours."""

    @property
    def rank(self) -> int:
        return len(self.spectrum)

    def sizes(self) -> dict[str, float]:
        """The names that every formula can use."""
        return {name: getattr(self, name) for name in ("n", "patients", "m", "d", "rank", "outputs")}

    @staticmethod
    def flat_spectrum(n: int, d: int) -> Array:
        """The spectrum of uncorrelated features, assumed when there are no data to look at."""
        rank = max(1, min(n - 1, d))
        return np.full(rank, n * d / rank)
