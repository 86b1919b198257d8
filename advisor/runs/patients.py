"""Hashed keys of the training patients, so that a later cohort can be checked for overlap."""

import hashlib

import numpy as np

from advisor.data.table import Table
from advisor.plugin import Array, Json

_DISTINCTIVE = 1e-3  # twins expected by chance
_ORDINARY_SHARE = 0.1


def _hashed(salt: str, values: list[bytes]) -> list[str]:
    return [hashlib.blake2b(value, digest_size=10, key=salt.encode()[:64]).hexdigest() for value in values]


def _row_bytes(raw: Array) -> list[bytes]:
    # Single precision, so that a table still matches after a round trip through text.
    return [
        row.tobytes() for row in np.nan_to_num(raw + 0.0, nan=-1e30).clip(-1e30, 1e30).astype(np.float32, order="C")
    ]


def row_keys(table: Table, key_column: str | None, raw: Array, salt: str) -> Array:
    """For each row, a hash of its patient's key or, with no such column, of its features."""
    cells = table.find(key_column or "")
    return np.array(_hashed(salt, [key.encode() for key in cells.keys()] if cells else _row_bytes(raw)))  # noqa: SIM118


def record_patients(table: Table, key_column: str | None, raw: Array, salt: str) -> Json:
    """The hashed patient keys, and hashes of the rows too distinctive for another patient to share."""
    chance = np.ones(len(raw))
    for column in raw.T[:50]:
        _, position, counts = np.unique(column, return_inverse=True, return_counts=True)
        chance *= counts[position] / len(raw)
    keys = [key.encode() for key in set(table.columns[key_column].keys()) if key] if key_column else []
    rows = _row_bytes(raw[chance * len(raw) < _DISTINCTIVE])
    return {
        "salt": salt,
        "column": key_column,
        "keys": sorted(_hashed(salt, keys)),
        "rows": sorted(set(_hashed(salt, rows))),
    }


def seen_in_training(patients: Json, table: Table, raw: Array) -> Array:
    """Which rows belong to a training patient."""
    keys = row_keys(table, patients["column"], raw, patients["salt"])
    if table.find(patients["column"] or ""):
        return np.isin(keys, patients["keys"])
    copies = np.isin(keys, patients["rows"])
    # A few identical rows occur in any real cohort.
    return copies & (copies.sum() > _ORDINARY_SHARE * min(len(raw), len(patients["rows"])))
