"""Bootstrap samples of whole patients."""

import math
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
    scoring: Array
    """How often each unit is scored in each resample."""
    judged: Array
    """Which rows an estimate is about."""
    whole: Array
    """Which units the final choice is made on."""

    @property
    def is_split(self) -> bool:
        """Whether the rows that are judged had no part in training or choosing."""
        return not self.whole.all()

    @property
    def inflation(self) -> float:
        """How much more a score varies on the rows left out, a share 1/e of all, than between whole samples."""
        return 1.0 if self.is_split else math.sqrt(math.e - 1)

    def drawn(self, resample: int) -> Array:
        return np.repeat(np.arange(len(self.unit_of)), self.counts[resample][self.unit_of])

    def left_out(self, resample: int) -> Array:
        return np.repeat(np.arange(len(self.unit_of)), self.scoring[resample][self.unit_of] * self.judged)

    @property
    def choosing(self) -> Array:
        return self.whole[self.unit_of] > 0


def resample(
    groups: Array, required: Iterable[Array], count: int, seed: int, most_units: int = MOST_UNITS
) -> Resamples:
    """Resamples that, where there are patients enough, have every required kind both drawn and left out."""
    random = np.random.default_rng(seed)
    groups = np.unique(groups, return_inverse=True)[1]
    patients = groups.max() + 1
    units = min(patients, most_units)
    unit_of = (random.permutation(patients) % units)[groups]
    counts = random.multinomial(units, np.full(units, 1 / units), count)
    holders = [np.unique(unit_of[rows]) for rows in (*required, slice(None))]
    for _ in range(20):
        for members in (each for each in holders if len(each) > 1):
            drawn = counts[:, members] > 0
            # Redrawing just these units keeps the work bounded when there are many rare classes.
            for faulty in np.flatnonzero(drawn.all(axis=1) | ~drawn.any(axis=1)):
                inside, outside = random.choice(members, 2, replace=False)
                counts[faulty, inside], counts[faulty, outside] = max(1, counts[faulty, inside]), 0
        if all((counts[:, members] > 0).any(axis=1).all() for members in holders):
            break
    return Resamples(unit_of, counts, 1 * (counts == 0), np.ones(len(groups), bool), np.ones(units, int))


def resample_split(
    groups: Array, tested: Array, required: Iterable[Array], count: int, seed: int, most_units: int
) -> Resamples:
    """For a three-way split: every choice is made on the validation rows, and only the test rows are resampled."""
    test, validation = (
        resample(groups[rows], [each[rows] for each in kinds], count, seed, most_units // 2)
        for rows, kinds in ((tested, list(required)), (~tested, []))
    )
    unit_of, before = np.empty(len(groups), int), len(validation.whole)
    unit_of[~tested], unit_of[tested] = validation.unit_of, before + test.unit_of
    whole = np.append(validation.whole, 0 * test.whole)
    return Resamples(unit_of, np.tile(whole, (count, 1)), np.pad(test.counts, ((0, 0), (before, 0))), tested, whole)
