"""Bootstrap samples of whole patients."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from advisor.plugin import Array

MOST_UNITS = 200


@dataclass(frozen=True)
class Resamples:
    unit_of: Array
    """Each row's unit: its patient or, in a large table, a random bundle of patients."""
    counts: Array
    """How often each resample drew each unit."""

    def drawn(self, resample: int) -> Array:
        return np.repeat(np.arange(len(self.unit_of)), self.counts[resample][self.unit_of])

    def left_out(self, resample: int) -> Array:
        return np.flatnonzero(self.counts[resample][self.unit_of] == 0)


def resample(
    groups: Array, essentials: Iterable[Array], count: int, seed: int, most_units: int = MOST_UNITS
) -> Resamples:
    """Resamples that, where there are patients enough, have every essential kind both drawn and left out."""
    random = np.random.default_rng(seed)
    patients = groups.max() + 1
    units = min(patients, most_units)
    unit_of = (random.permutation(patients) % units)[groups]
    counts = random.multinomial(units, np.full(units, 1 / units), count)
    holders = [np.unique(unit_of[rows]) for rows in (*essentials, slice(None))]
    for _ in range(20):
        for members in (each for each in holders if len(each) > 1):
            drawn = counts[:, members] > 0
            # Redrawing just these units keeps the work bounded when there are many rare classes.
            for faulty in np.flatnonzero(drawn.all(axis=1) | ~drawn.any(axis=1)):
                inside, outside = random.choice(members, 2, replace=False)
                counts[faulty, inside], counts[faulty, outside] = max(1, counts[faulty, inside]), 0
        if all((counts[:, members] > 0).any(axis=1).all() for members in holders):
            break
    return Resamples(unit_of, counts)
