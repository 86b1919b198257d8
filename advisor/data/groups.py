"""Which rows must stay on the same side of every split."""

import numpy as np
import pandas as pd

from advisor.data.columns import IDENTIFIER_NAME, PATIENT_NAME, holds_numbers, reason_to_leave_out
from advisor.data.table import Table
from advisor.plugin import Array, Cells

_FEWEST_PATIENTS, _FEWEST_PAIRS, _MOST_ROWS_A_PATIENT, _MOST_WITNESSES = 8, 15, 50, 40


def patient_column(table: Table, suspects: list[Cells], identifier: str | None, outcome: list[str]) -> str | None:
    """The column that names a patient in several rows, by its name or because rows that share a value are alike."""
    by_name = [cells for cells in suspects if cells.name == identifier or PATIENT_NAME.fullmatch(cells.name)]
    for cells in (*by_name, *filter(_could_be_codes, suspects)):
        keys = cells.keys()
        codes, distinct = pd.factorize(pd.Series(keys).mask(keys == ""))
        if not _FEWEST_PATIENTS <= len(distinct) < np.count_nonzero(codes >= 0):
            continue
        if cells in by_name:
            return cells.name
        if (keys != "").all() and len(keys) <= _MOST_ROWS_A_PATIENT * len(distinct):
            reason = reason_to_leave_out(cells)
            if reason == "an identifier" or (reason != "dates" and _alike_within(codes, table, cells.name, outcome)):
                return cells.name
    return None


def _could_be_codes(cells: Cells) -> bool:
    if not holds_numbers(cells):
        return True
    numbers = cells.readable_numbers()
    if (numbers != np.round(numbers)).any():
        return False
    distinct = np.unique(numbers)
    numbered = distinct[0] in (0, 1) and np.ptp(distinct) == len(distinct) - 1
    long_codes = distinct[0] >= 1000 and distinct[-1] < 10 * distinct[0]
    return bool(numbered or long_codes or (np.diff(numbers) >= 0).all() or IDENTIFIER_NAME.fullmatch(cells.name))


def _alike_within(codes: Array, table: Table, suspect: str, outcome: list[str]) -> bool:
    """Whether rows of one code differ far less than strangers: in the outcome, in most columns, or not at all in some."""
    order = np.argsort(codes, kind="stable")
    first, second = (rows[np.diff(codes[order]) == 0] for rows in (order[:-1], order[1:]))
    if len(first) < _FEWEST_PAIRS:
        return False
    strangers = np.random.default_rng(0).permutation(len(codes))
    others = [name for name in table.columns if name != suspect and name not in outcome]
    spreads, fixed = {}, 0
    for name in (*outcome, *others[:: 1 + len(others) // _MOST_WITNESSES]):
        cells = table.columns[name]
        numeric = holds_numbers(cells)
        values = pd.Series(cells.readable_numbers()).rank().fillna(0).to_numpy() if numeric else cells.keys()
        near, far = (
            np.mean(np.abs(a - b) if numeric else a != b)
            for a, b in ((values[first], values[second]), (values, values[strangers]))
        )
        # A column that seldom varies agrees by chance.
        if np.mean(values != values[strangers]) * len(first) >= _FEWEST_PAIRS / 2:
            spreads[name] = near / far
            fixed += numeric and near == 0 and len(np.unique(values)) >= _FEWEST_PATIENTS
    features = [spread for name, spread in spreads.items() if name not in outcome]
    same_outcome = any(spreads.get(name, 1) < 0.1 for name in outcome)
    return bool(same_outcome or fixed >= 2 or (len(features) >= 2 and np.median(features) < 0.5))


def patient_keys(cells: Cells) -> Array:
    keys = cells.keys()
    cells.refuse(keys == "", "does not say whose row this is; every row needs a group")
    return keys


def group_rows(raw: Array, patients: Array | None, exact: bool = False) -> Array:
    """A number for each row, shared by rows of one patient and by copies. If `exact`, all twins in `raw` are copies."""
    groups = np.arange(len(raw)) if patients is None else pd.factorize(patients)[0]
    twins = pd.factorize(np.array([row.tobytes() for row in np.ascontiguousarray(raw) + 0.0], dtype=object))[0]
    if twins.max() + 1 == len(raw) or (not exact and _coarse(raw, twins)):
        return groups
    while True:
        merged = _lowest_within(_lowest_within(groups, twins), groups)
        if (merged == groups).all():
            return pd.factorize(groups)[0]
        groups = merged


def _lowest_within(values: Array, sets: Array) -> Array:
    lowest = np.full(sets.max() + 1, len(values))
    np.minimum.at(lowest, sets, values)
    return lowest[sets]


def _coarse(raw: Array, twins: Array) -> bool:
    """Whether twins are what a few coarse columns produce by chance, among different patients.

    A new patient then has twins in the training data too. Holding them out together would measure something else,
    and with a handful of patterns would leave nothing to learn from.
    """
    chance = 1.0
    for column in raw.T:
        chance *= np.sum((np.unique(column, return_counts=True)[1] / len(raw)) ** 2)
    return bool(chance * (twins.max() + 1) >= 0.25)
