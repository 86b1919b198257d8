"""What a run remembers of its inputs, and the one check of new data against it."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from advisor.data.columns import POOLED, Feature
from advisor.data.table import Table
from advisor.errors import DataError, listing, private
from advisor.plugin import FEWEST_TO_SHOW, Array, Cells, Variable, label_key, patients_with

UNSEEN, FAR = "has a value never seen in training", "is far outside the training range"
ABSENT = "is missing, and never was in training"
_FEWEST_TO_JUDGE, _FEWEST_FOR_SHAPE, _ALPHA = 5, 20, 1e-3
_MANY, _OTHER_LEVEL, _OTHER_SCALE = 0.2, 1.2, 5.0
"""A share of rows that is no accident; the least factors between medians outside the training range, and inside it."""


def level_digests(cells: Cells, rows: Array) -> list[str]:
    """Short hashes of these cells' labels, by which a rare level is known again without being stored."""
    return [hashlib.blake2b(label_key(text).encode(), digest_size=3).hexdigest() for text in cells.texts()[rows]]


@dataclass(frozen=True)
class InputCheck:
    doubts: Array
    """For each row, why its prediction is in doubt; empty text if it is not."""
    warnings: list[str]
    """With what fewer than five patients share marked as private."""
    shifted: dict[str, str]
    """The columns that cannot as a whole be the training ones, each with why."""

    def accepted(self, allow_shift: bool) -> list[str]:
        """The warnings. Raises if a column has shifted, unless that is allowed."""
        if self.shifted and not allow_shift:
            raise DataError(
                f"{self.shift_text} Check units and codes. If the data are right, give --allow-shift (in Python, "
                "allow_shift=True); the model then extrapolates."
            )
        return [self.shift_text] * bool(self.shifted) + self.warnings

    @property
    def shift_text(self) -> str:
        described = listing(f"'{name}' ({why})" for name, why in self.shifted.items())
        return f"These data cannot be measured as the training data were: {described}."


@dataclass(frozen=True)
class InputRecord:
    features: Sequence[Feature]
    variables: Sequence[Variable]
    rare: Mapping[str, Sequence[str]]
    """For each column, the digests of the levels that were too rare to keep."""
    patients: int

    @cached_property
    def _quantiles(self) -> Array:
        """Each column's 21 training quantiles, as (quantiles, columns); zeros for a category."""
        return np.reshape([each.quantiles or [0] * 21 for each in self.variables], (-1, 21)).T

    @cached_property
    def fences(self) -> Array:
        """Beyond these a value is far outside training. They follow each tail, so a heavy one is given room."""
        low, lower, middle, upper, high = self._quantiles[[0, 2, 10, 18, 20]]
        # Among many columns some value always lies a little further out.
        reach, half = max(1.0, np.log10(max(len(low), 1))), (high - low) / 2
        under, over = (reach * np.maximum(half, 2 * tail) for tail in (lower - low, high - upper))
        two_valued = np.array([each.whole and np.ptp(each.quantiles or [0]) == 1 for each in self.variables], bool)
        two_valued &= low <= 1
        under, over = np.where(two_valued, 0.5, under), np.where(two_valued, 0.5, over)
        return np.array(
            [
                np.where((low > 0.02 * middle) & (low > 0), np.maximum(low - under, low / 5**reach), low - under),
                high + over,
            ]
        )

    def read_alike(self, table: Table) -> Table:
        """The table with each column of percentages on the scale that training had: 0.45 or 45."""
        columns = dict(table.columns)
        for each in self.variables:
            cells = table.find(each.name) if each.quantiles else None
            if cells and cells.is_text and (signed := cells.percentages()).any():
                trained, seen = (
                    np.abs(each.quantiles).mean(),
                    np.abs(replace(cells, fractions=False).readable_numbers()[signed]),
                )
                if np.nansum(seen) > 0:
                    columns[cells.name] = replace(cells, fractions=bool(np.nanmean(seen) > 10 * trained))
        return replace(table, columns=columns)

    def check(self, table: Table, raw: Array, patients: Array) -> InputCheck:
        """Compare new rows with training. `raw` holds the features as encoded, and `patients` numbers each row's."""
        doubts, warnings, shifted = np.full(len(raw), "", dtype=object), [], {}
        one_each, gaps = np.unique(patients, return_index=True)[1], np.isnan(raw)
        far = (raw < self.fences[0]) | (raw > self.fences[1])
        n_far, n_gaps = far.sum(axis=0).tolist(), gaps.sum(axis=0).tolist()
        wandering = (
            self._wandering(raw[one_each]) if len(one_each) >= _FEWEST_TO_JUDGE else np.zeros(raw.shape[1], bool)
        )
        for at, (feature, trained) in enumerate(zip(self.features, self.variables, strict=True)):
            is_category = feature.type == "categorical"
            # A level that training did not have is a gap by now, unless it has joined the pooled one.
            if not (n_gaps[at] or (POOLED in feature.levels if is_category else n_far[at] or wandering[at])):
                continue
            name, why, empty = feature.name, None, gaps[:, at]
            if is_category:
                (cells,) = table.require([name])
                empty, unseen = cells.blank() & np.isnan(known := feature.positions(cells)), np.zeros(len(raw), bool)
                if (others := np.isnan(known) & ~empty).any():
                    unseen[others] = ~np.isin(level_digests(cells, others), self.rare.get(name, []))
                if unseen.any():
                    fate = "counted with the rare ones" if POOLED in feature.levels else "treated as missing"
                    doubts[unseen] += f"'{name}' {UNSEEN}; "
                    sizes = patients_with(cells.texts()[unseen], patients[unseen])
                    what = listing(
                        repr(own) if size >= FEWEST_TO_SHOW else private(repr(own)) for own, size in sizes.items()
                    )
                    warnings.append(f"Column '{name}' has {what}, never seen in training; {fate}.")
                    pool = trained.shares[-1] if POOLED in feature.levels else 0.0
                    if self._too_many(unseen[one_each][~empty[one_each]], 0.5 + pool / 2, pool):
                        why = f"{unseen[~empty].mean():.0%} of its values were never seen"
            elif n_far[at] or wandering[at]:
                if n_far[at]:
                    doubts[far[:, at]] += f"'{name}' {FAR}; "
                    warnings.append(f"Column '{name}' is far outside the training range in {n_far[at]} of these rows.")
                present = one_each[~empty[one_each]]
                why = self._shift(trained, raw[present, at], far[present, at])
            if n_gaps[at] and feature.complete and empty.any():
                doubts[empty] += f"'{name}' {ABSENT}; "
                warnings.append(
                    f"Column '{name}' was complete in training and is missing in {empty.sum()} of these rows; "
                    "the value learned in training fills the gaps."
                )
            if (
                n_gaps[at]
                and empty.all()
                and self._too_many(empty[one_each], 1, trained.missing)
                and len(one_each) >= 10
            ):
                why = "it is empty"
            if why:
                shifted[name] = why
                doubts[~(far[:, at] & (feature.type == "numeric"))] += f"'{name}' as a whole is unlike training; "
        doubtful = doubts != ""
        doubts[doubtful] = [listing(text.split("; ")[:-1], 3) for text in doubts[doubtful]]
        return InputCheck(doubts, warnings, shifted)

    def _wandering(self, raw: Array) -> Array:
        """A quick look at all columns: which have their median in a tail of the training values, or a new end."""
        low, lower, upper, high = self._quantiles[[0, 4, 16, 20]]
        present = np.maximum((~np.isnan(raw)).sum(axis=0), 1)
        tails = np.maximum((raw < lower).sum(axis=0), (raw > upper).sum(axis=0))
        return (tails >= present / 2) | (((raw < low) | (raw > high)).sum(axis=0) >= _MANY * present)

    def _too_many(self, strange: Array, least_share: float, usual_share: float = 0.0) -> bool:
        """Whether so many patients are strange that chance cannot explain it, in any of the columns."""
        if len(strange) < _FEWEST_TO_JUDGE or strange.mean() < least_share:
            return False
        from scipy.special import bdtrc

        chance = min(1.0, usual_share + 2 / (self.patients + 1))
        return bool(bdtrc(strange.sum() - 1, len(strange), chance) < _ALPHA / len(self.features))

    def _shift(self, trained: Variable, values: Array, far: Array) -> str | None:
        """Why these numbers, one a patient, cannot be the training column; None if they can."""
        if len(values) < _FEWEST_TO_JUDGE:
            return None
        low, usual, high = (trained.quantiles[at] for at in (0, 10, 20))
        outside, middle, shaped = (values < low) | (values > high), np.median(values), len(values) >= _FEWEST_FOR_SHAPE
        # Next year's date lies outside the range too, but by a small factor.
        beyond = (
            not 1 / _OTHER_LEVEL < middle / usual < _OTHER_LEVEL
            if low > 0
            else max(low - middle, middle - high) > 0.1 * (high - low)
        )
        is_code = trained.whole and high - low <= 6 and low <= 1
        lost_its_mode = (
            is_code and shaped and outside.any() and trained.quantiles.count(usual) > 12 and usual not in values
        )
        if (
            (beyond and self._too_many(outside, 0.5))
            or self._too_many(outside if is_code else far, _MANY)
            or lost_its_mode
        ):
            factor = (
                f", and its median is {middle / usual:.2g} times as large"
                if usual > 0 and middle > 0 and beyond
                else ""
            )
            return f"{outside.mean():.0%} of its values lie outside the training range{factor}"
        if shaped and low >= 0 and usual > 0 and middle > 0:
            factors = np.quantile(values, [0.5, 0.7, 0.9]) / [trained.quantiles[at] for at in (10, 14, 18)]
            # Choosing patients by this column would narrow it; a change of unit keeps its shape.
            if (
                factors.min() >= _OTHER_SCALE or factors.max() <= 1 / _OTHER_SCALE
            ) and factors.max() < 2.5 * factors.min():
                return f"its values are about {np.median(factors):.2g} times as large"
        return None
