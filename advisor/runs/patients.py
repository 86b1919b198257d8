"""Hashes of the training patients' keys and rows, by which a later cohort is checked for overlap."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from advisor.data.blocks import Blocks
from advisor.data.files import row_digests, values_of
from advisor.data.table import Table
from advisor.plugin import Array, Json, Outcome

FEATURES, WITH_OUTCOME = "features", "features and outcome"
_MOST_FIELDS, _MOST_ROUGH_COLUMNS, _BLOCKS, _ROUGH_STEP, _MOST_AGREEMENT = 24, 12, 4, 0.1, 0.9


@dataclass(frozen=True)
class Cohort:
    """The keys, features and outcomes by which a table's rows are matched with another's."""

    keys: Array | None
    """Each row's `group` or `id`."""
    rows: Array
    """The raw features, with two numbers that stand for each row's files."""
    looks: Array
    """The raw features, with a few statistics of the files, in which one patient's files tend to be alike."""
    outcome: Array

    @classmethod
    def of(
        cls, table: Table, key_column: str | None, blocks: Blocks, inputs: Mapping[str, str], y: Outcome, known: Array
    ) -> "Cohort":
        """`y` is the first outcome, of the rows that are `known` to have one."""
        rows = looks = blocks["table"]
        if inputs:
            digests = b"".join(digest[:6] for digest in row_digests(blocks, inputs.values()))
            rows = np.hstack([rows, np.frombuffer(digests, np.uint8).reshape(-1, 2, 3) @ [1.0, 2**8, 2**16]])
            looks = np.hstack([list(map(_statistics, values_of(blocks[next(iter(inputs.values()))]))), looks])
        values = structured_to_unstructured(y.values, float) if y.values.dtype.names else y.values.reshape(len(y), -1)
        outcome = np.full((len(rows), values.shape[1]), np.nan)
        outcome[known] = values
        cells = table.find(key_column or "")
        return cls(cells.keys() if cells else None, rows, looks, outcome)

    def take(self, rows: Array) -> "Cohort":
        return Cohort(
            None if self.keys is None else self.keys[rows], self.rows[rows], self.looks[rows], self.outcome[rows]
        )

    def views(self, rough: Json) -> dict[str, Array]:
        """Ways to compare whole rows: exactly, and rounded with a quarter of the columns left out."""
        found = {WITH_OUTCOME: np.hstack([self.rows, self.outcome]), FEATURES: self.rows}
        if len(rough["columns"]) >= 3:
            rounded = np.round(self.rows[:, rough["columns"]] / rough["steps"] + 0.137)  # off the round values
            blocks = np.arange(len(rough["columns"])) % _BLOCKS
            found |= {f"rough {block}": rounded[:, blocks != block] for block in range(_BLOCKS)}
        return found

    def fields(self, layout: Json) -> Array:
        """A byte for the exact value of each of a few columns, and one for its quartile."""
        values = self.looks[:, layout["columns"]]
        exact = (_singles(values).view(np.uint32).astype(np.uint64) * 2654435761 >> 24) % 256
        quartile = (values[:, :, None] > np.reshape(layout["quartiles"], (-1, 3))).sum(axis=2) + 4 * np.isnan(values)
        return np.hstack([exact, quartile]).astype(np.uint8)


def _statistics(values: Array) -> list[float]:
    some = np.ravel(values)[:: 1 + values.size // 4096].astype(float)
    return [some.mean(), some.std(), *(float(part.sum()) / max(len(part), 1) for part in np.array_split(some, 4))]


def _singles(raw: Array) -> Array:
    # Single precision, so that a table still matches after a round trip through text.
    return np.nan_to_num(raw + 0.0, nan=-1e30).clip(-1e30, 1e30).astype(np.float32, order="C")


def _hashed(salt: str, values: list[bytes], size: int = 10) -> list[str]:
    return [hashlib.blake2b(value, digest_size=size, key=salt.encode()[:64]).hexdigest() for value in values]


def hashed_keys(keys: Array, salt: str) -> Array:
    return np.array(_hashed(salt, [key.encode() for key in keys]))


def hashed_rows(raw: Array, salt: str) -> Array:
    return np.array(_hashed(salt, [row.tobytes() for row in _singles(raw)]))


def pads(keys: Array, salt: str, size: int) -> Array:
    """Bytes that hide a patient's fields from anyone who lacks their key."""
    digests = _hashed(salt, [b"pad " + key.encode() for key in keys], max(size, 1))
    return np.frombuffer(bytes.fromhex("".join(digests)), np.uint8).reshape(len(keys), -1)[:, :size]


def collision_chances(columns: Array) -> Array:
    """For each column, the chance that two rows drawn at random agree in it."""
    ordered = np.sort(_singles(columns), axis=0)
    starts = np.maximum.accumulate(
        np.where(np.diff(ordered, axis=0, prepend=-np.inf) > 0, np.arange(len(ordered))[:, None], 0)
    )
    return (2 * (np.arange(len(ordered))[:, None] - starts) + 1).sum(axis=0) / max(len(ordered), 1) ** 2


def record_patients(cohort: Cohort, key_column: str | None, salt: str) -> Json:
    """What `patients.json` holds."""
    record: Json = {"salt": salt, "column": key_column, "keys": [], "views": {}, "rough": {"columns": [], "steps": []}}
    if not len(cohort.rows):
        return record
    columns = np.sort(np.argsort(collision_chances(cohort.rows), kind="stable")[:_MOST_ROUGH_COLUMNS])
    steps = _ROUGH_STEP * np.nan_to_num(np.ma.masked_invalid(cohort.rows[:, columns]).std(axis=0).filled(0))
    record["rough"] = {"columns": columns.tolist(), "steps": np.where(steps > 0, steps, 1).tolist()}
    for name, view in cohort.views(record["rough"]).items():
        hashes = np.sort(hashed_rows(view, salt))
        # Good and Turing's estimate, or that for independent columns, of a stranger matching a row that occurs once.
        pairs = np.sum(np.unique(hashes, return_counts=True)[1] == 2)
        chance = max(2 * pairs / len(view), len(view) * float(np.prod(collision_chances(view))))
        record["views"][name] = {"rows": hashes.tolist(), "chance": float(chance)}
    if cohort.keys is not None and (keyed := cohort.take(cohort.keys != "")).rows.size:
        record |= _record_keys(keyed, salt)
    return record


def _record_keys(cohort: Cohort, salt: str) -> Json:
    """Each patient's hashed key and hidden fields, and how often a field agrees between and within patients."""
    assert cohort.keys is not None
    keys, first = np.unique(cohort.keys, return_index=True)
    last = len(cohort.keys) - 1 - np.unique(cohort.keys[::-1], return_index=True)[1]
    columns = np.arange(cohort.looks.shape[1])[:: 1 + cohort.looks.shape[1] // (_MOST_FIELDS + 1)]
    quartiles = np.quantile(np.nan_to_num(cohort.looks[:, columns]), [0.25, 0.5, 0.75], axis=0)
    layout: Json = {"columns": columns.tolist(), "quartiles": quartiles.T.tolist()}
    fields, again = cohort.fields(layout), first != last
    between, repeated = collision_chances(fields[first]), again.mean() > 0.1
    within = (fields[first] == fields[last])[again].mean(axis=0) if repeated else _MOST_AGREEMENT
    layout |= {"repeated": bool(repeated), "between": between.tolist()}
    layout["within"] = np.maximum(np.minimum(within, _MOST_AGREEMENT), between).tolist()
    hashes, hidden = hashed_keys(keys, salt), fields[first] + pads(keys, salt, fields.shape[1])
    order = np.argsort(hashes)
    return {"keys": hashes[order].tolist(), "fields": layout | {"values": hidden[order].tobytes().hex()}}
