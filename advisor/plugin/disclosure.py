"""The disclosure rule: nothing that fewer than five patients share appears in a document that is handed on.

Labels are pooled, measurements are averaged over five patients, and times are rounded. Messages mark a cell's
contents with `private`.
"""

import math
from collections.abc import Callable

import numpy as np

from advisor.plugin.types import Array

FEWEST_TO_SHOW = 5


def patients_with(values: Array, patients: Array) -> dict[object, int]:
    """For each distinct value, how many patients have it. `patients` gives each row's patient as an integer."""
    import pandas as pd

    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    pairs = np.unique(codes + len(distinct) * patients.astype(np.int64))
    return dict(zip(distinct.tolist(), np.bincount(pairs % max(len(distinct), 1)).tolist(), strict=True))


def shared_values(targets: Array, columns: Array, patients: Array) -> Array:
    """Figures near `targets` that may be published: each is the mean of the five patients nearest to it.

    `columns` is (rows, columns) with NaN for gaps, and `targets` is (figures, columns). A value that five patients
    share comes back as it is. A column that fewer than five have gives NaN.
    """
    import pandas as pd

    own = columns if len(np.unique(patients)) == len(patients) else pd.DataFrame(columns).groupby(patients).first()
    own = np.sort(np.asarray(own, dtype=float), axis=0)
    if len(own) < FEWEST_TO_SHOW:
        return np.full(np.shape(targets), np.nan)
    figures, steps = [], np.arange(-FEWEST_TO_SHOW, FEWEST_TO_SHOW)[:, None]
    for target in targets:
        places = (own < target).sum(axis=0) + steps
        around = np.where((places >= 0) & (places < len(own)), np.take_along_axis(own, places % len(own), 0), np.nan)
        # Rounding makes a tie between the two sides fall the same way in any unit.
        apart = np.abs(around - target)
        order = np.argsort((apart / np.fmax.reduce(apart, initial=1e-300)).round(9), axis=0, kind="stable")
        nearest = np.take_along_axis(around, order[:FEWEST_TO_SHOW], 0)
        figures.append(np.where(np.ptp(nearest, axis=0) == 0, nearest[0], nearest.mean(axis=0)))
    return np.array(figures).reshape(np.shape(targets))


def rounded(value: float, towards: Callable[[float], int] = round) -> float:
    """A time or a limit to two significant digits. `towards` may be `math.floor` or `math.ceil`."""
    if value == 0 or not math.isfinite(value):
        return float(value)
    power = math.floor(math.log10(abs(value))) - 1
    return float(f"{towards(round(value / 10.0**power, 9))}e{power}")
