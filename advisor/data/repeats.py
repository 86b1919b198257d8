"""Finds the column that names a patient in several rows, when the spec declares none."""

from functools import cache

import numpy as np
import pandas as pd

from advisor.data.columns import holds_numbers
from advisor.data.non_features import (
    DATES,
    IDENTIFIER,
    IDENTIFIER_NAME,
    PATIENT_NAME,
    SERIAL_DATES,
    reason_to_leave_out,
)
from advisor.data.table import Table
from advisor.plugin import Array, Cells

_FEWEST_PATIENTS, _FEWEST_PAIRS, _MOST_WITNESSES = 8, 15, 40
_MOST_ROWS_A_PATIENT, _LARGEST_SHARE = 50, 0.2


def patient_column(table: Table, suspects: list[Cells], identifier: str | None, outcome: list[str]) -> str | None:
    """The column that names patients, found by its name or because rows that share a value are alike."""
    by_name = [cells for cells in suspects if cells.name == identifier or PATIENT_NAME.fullmatch(cells.name)]
    witnesses = cache(lambda: _Witnesses(table, outcome))
    for cells in (*by_name, *filter(_could_be_codes, suspects)):
        keys = cells.keys()
        sizes = pd.Series(keys[keys != ""]).value_counts()
        if not _FEWEST_PATIENTS <= len(sizes) < sizes.sum():
            continue
        if cells in by_name:
            return cells.name
        if sizes.sum() == len(keys) <= _MOST_ROWS_A_PATIENT * len(sizes) and sizes.max() <= _LARGEST_SHARE * len(keys):
            reason = reason_to_leave_out(cells, table)
            if reason == IDENTIFIER or (reason not in (DATES, SERIAL_DATES) and witnesses().alike_within(cells)):
                return cells.name
    return None


def _could_be_codes(cells: Cells) -> bool:
    if not holds_numbers(cells):
        return True
    numbers = cells.readable_numbers()
    if (numbers != np.round(numbers)).any():
        return False
    distinct, sizes = np.unique(numbers, return_counts=True)
    numbered = np.ptp(distinct) == len(distinct) - 1
    long_codes = distinct[0] >= 1000 and distinct[-1] < 10 * distinct[0]
    # The values of a measurement thin out in its tails; patients have much the same number of rows throughout.
    even = sizes.mean() >= 2 and (sizes == 1).mean() < 0.25
    return bool(numbered or long_codes or even or IDENTIFIER_NAME.fullmatch(cells.name))


def _ranks(cells: Cells) -> Array:
    """Equal values share a rank, and gaps come first."""
    values = cells.readable_numbers() if holds_numbers(cells) else cells.keys()
    return pd.Series(values).rank().fillna(0).to_numpy()


class _Witnesses:
    """The outcome and a sample of the other columns."""

    def __init__(self, table: Table, outcome: list[str]) -> None:
        others = [name for name in table.columns if name not in outcome]
        columns = [table.columns[name] for name in (*outcome, *others[:: 1 + len(others) // _MOST_WITNESSES])]
        self.names, self.ranks = np.array([each.name for each in columns]), np.column_stack(list(map(_ranks, columns)))
        self.is_outcome, self.numeric = np.isin(self.names, outcome), np.array(list(map(holds_numbers, columns)))
        self.graded = self.numeric & [len(np.unique(each)) >= _FEWEST_PATIENTS for each in self.ranks.T]

    def _apart(self, first: Array, second: Array) -> Array:
        gaps = np.abs(self.ranks[first] - self.ranks[second])
        return np.where(self.numeric, gaps, gaps > 0)

    def alike_within(self, suspect: Cells) -> bool:
        """Whether rows of one code differ far less than rows of neighbouring codes do.

        Rows with neighbouring values of a measurement are still alike, but neighbouring patients are strangers.
        """
        codes = _ranks(suspect)
        order = np.argsort(codes, kind="stable")
        first, second = (rows[np.diff(codes[order]) == 0] for rows in (order[:-1], order[1:]))
        if len(first) < _FEWEST_PAIRS:
            return False
        following = order[codes[order].searchsorted(codes[first], "right") % len(order)]
        near, far = self._apart(first, second), self._apart(first, following)
        # A column that seldom varies agrees by chance.
        telling = ((far > 0).sum(axis=0) >= max(_FEWEST_PAIRS / 2, len(first) / 5)) & (self.names != suspect.name)
        spreads = near.sum(axis=0) / np.maximum(far.sum(axis=0), 1)
        strangers = self._apart(first, np.random.default_rng(0).permutation(len(codes))[first])
        telling &= far.sum(axis=0) >= 0.6 * strangers.sum(axis=0)
        features = spreads[telling & ~self.is_outcome]
        same_outcome = (spreads[telling & self.is_outcome] < 0.1).any()
        fixed = np.count_nonzero(telling & self.graded & (spreads == 0))
        return bool(same_outcome or fixed >= 2 or (len(features) >= 2 and np.median(features) < 0.5))
