"""Hashed keys of the training patients, so that a later cohort can be checked for overlap."""

import hashlib
import math
from collections.abc import Mapping

import numpy as np

from advisor.data.files import row_digests
from advisor.data.table import Table
from advisor.plugin import Array, Arrays, Json

_Z, _MANY_ROWS, _FEWEST_CELLS = 4.0, 40, 15
_ORDINARY_SHARE = 0.1
"""A few identical rows occur in any two real cohorts."""


def _hashed(salt: str, values: list[bytes]) -> list[str]:
    return [hashlib.blake2b(value, digest_size=10, key=salt.encode()[:64]).hexdigest() for value in values]


def _row_bytes(raw: Array) -> list[bytes]:
    # Single precision, so that a table still matches after a round trip through text.
    return [
        row.tobytes() for row in np.nan_to_num(raw + 0.0, nan=-1e30).clip(-1e30, 1e30).astype(np.float32, order="C")
    ]


def identities(blocks: Arrays, inputs: Mapping[str, str]) -> Array:
    """The raw table, with two numbers that stand for each row's files."""
    if not inputs:
        return blocks["table"]
    digests = b"".join(digest[:6] for digest in row_digests(blocks, inputs.values()))
    return np.hstack([blocks["table"], np.frombuffer(digests, np.uint8).reshape(-1, 2, 3) @ [1.0, 2**8, 2**16]])


def row_keys(table: Table, key_column: str | None, raw: Array, salt: str) -> Array:
    """For each row, a hash of its patient's key or, with no such column, of its features."""
    cells = table.find(key_column or "")
    return np.array(_hashed(salt, [key.encode() for key in cells.keys()] if cells else _row_bytes(raw)))  # noqa: SIM118


def record_patients(table: Table, key_column: str | None, raw: Array, salt: str) -> Json:
    """The hashed keys and rows, and the share of rows that equal another: the chance that a stranger's would."""
    rows, counts = np.unique(row_keys(table, None, raw, salt), return_counts=True)
    keys = row_keys(table, key_column, raw, salt)[table.columns[key_column].keys() != ""] if key_column else []
    twins = float(counts[counts > 1].sum() / max(len(raw), 1))
    return {
        "salt": salt,
        "column": key_column,
        "keys": sorted(set(map(str, keys))),
        "rows": rows.tolist(),
        "twins": twins,
    }


def seen_in_training(patients: Json, table: Table, raw: Array) -> Array:
    """Which rows belong to a training patient: by their key or, failing that, as more copies than chance explains."""
    keys = row_keys(table, patients["column"], raw, patients["salt"])
    if table.find(patients["column"] or ""):
        return np.isin(keys, patients["keys"])
    copies, twins = np.isin(keys, patients["rows"]), patients["twins"]
    by_chance = len(raw) * twins + _Z * math.sqrt(2 * len(raw) * twins * (1 - twins))
    surplus = copies.sum() - by_chance > _ORDINARY_SHARE * (1 - twins) * min(len(raw), len(patients["rows"]))
    # A table full of duplicates hides its surplus, but two cohorts do not have the very same many rows.
    the_same = 4 * len(patients["rows"]) >= len(raw) >= _MANY_ROWS and set(keys) == set(patients["rows"])
    return copies & ((surplus and copies.sum() * raw.shape[1] >= _FEWEST_CELLS) or the_same)
