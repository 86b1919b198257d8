"""The attainable score of each task, and what is left of it when part of the signal is missed."""

import math
from bisect import bisect_left
from collections.abc import Callable
from statistics import NormalDist

from advisor.plugin import Json, Signal

_NORMAL, _GRID = NormalDist(), [0.5 + step / 2000 for step in range(1, 1000)]


def of_r2(counts: Json, usual: float) -> Signal:
    r2 = counts.get("r2", usual)
    return Signal(
        r2,
        "r2" not in counts,
        r2,
        lambda found, shrunk: r2 * found * (1 - (1 - shrunk) ** 2),
        lambda other: of_r2({}, other),
    )


def of_concordance(counts: Json, usual: float, cox_snell: Callable[[float], float]) -> Signal:
    """For an AUC or a C index, taking scores to be normal in both groups. `cox_snell` gives the R² of such a figure."""
    score = counts.get("auc", usual)
    if "r2" in counts:
        score = _GRID[min(bisect_left(_GRID, counts["r2"], key=cox_snell), len(_GRID) - 1)]
    z = _NORMAL.inv_cdf(score)
    explained = 2 * z**2 / (2 * z**2 + math.pi**2 / 3)
    return Signal(
        score,
        not counts.keys() & {"auc", "r2"},
        explained,
        # Shrinking all predictions alike leaves their order, and so this score, as it is.
        lambda found, _: _NORMAL.cdf(z * found**0.5),
        lambda other: of_concordance({}, other, cox_snell),
    )
