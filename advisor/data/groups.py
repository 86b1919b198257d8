"""Which rows must stay on the same side of every split."""

import numpy as np
import pandas as pd

from advisor.data.table import Table
from advisor.plugin import Array, Cells


def patient_keys(cells: Cells) -> Array:
    keys = cells.keys()
    cells.refuse(keys == "", "does not say whose row this is; every row needs a group")
    return keys


def patient_numbers(table: Table, group: str | None) -> Array:
    """A number for each row's patient: by the column `group` or, if the table has none, one for each row."""
    cells = table.find(group) if group else None
    return pd.factorize(cells.keys())[0] if cells else np.arange(len(table))


def group_rows(raw: Array, patients: Array | None, exact: bool = False) -> Array:
    """A number for each row, shared by rows of one patient and by copies. If `exact`, all twins in `raw` are copies."""
    groups = np.arange(len(raw)) if patients is None else pd.factorize(patients)[0]
    twins = pd.factorize(np.array([row.tobytes() for row in np.ascontiguousarray(raw) + 0.0], dtype=object))[0]
    if twins.max() + 1 == len(raw) or (not exact and _coarse(raw, twins)):
        return groups
    return joined(groups, np.column_stack([np.arange(len(raw)), np.unique(twins, return_index=True)[1][twins]]))


def joined(groups: Array, pairs: Array) -> Array:
    """The groups, merged wherever a pair of rows lies in two of them, and numbered in order of appearance."""
    from scipy.sparse import coo_array, csgraph

    links = coo_array((np.ones(len(pairs)), tuple(groups[pairs].T)), shape=(groups.max() + 1,) * 2)
    return pd.factorize(csgraph.connected_components(links, directed=False)[1][groups])[0]


def _coarse(raw: Array, twins: Array) -> bool:
    """Whether twins are what a few coarse columns produce by chance, among different patients.

    A new patient then has twins in the training data too. Holding them out together would measure something else,
    and with a handful of patterns would leave nothing to learn from.
    """
    chance = 1.0
    for column in raw.T:
        chance *= np.sum((np.unique(column, return_counts=True)[1] / len(raw)) ** 2)
    return bool(chance * (twins.max() + 1) >= 0.25)
