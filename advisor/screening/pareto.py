"""Dominance, for the screen and for the verdict."""

from collections.abc import Sequence

import numpy as np


def undominated(objectives: Sequence[Sequence[float]]) -> list[int]:
    """The positions of the rows that no other beats, where lower is better in every column."""
    from pymoo.util.nds.non_dominated_sorting import NonDominatedSorting

    # Single precision makes equal the figures that differ only by rounding.
    matrix = np.array(objectives, dtype=np.float32).astype(float)
    return sorted(NonDominatedSorting().do(matrix, only_non_dominated_front=True).tolist())
