"""Who is the same patient: the one decision, from keys and features together, for `validate`, `explain` and triage.

An equal key counts only if the features bear it out, since two hospitals may both number their patients from 1. A
copied row counts under any key, unless the table is so coarse that strangers coincide.
"""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from advisor.plugin import Array, Json
from advisor.runs.patients import FEATURES, WITH_OUTCOME, Cohort, hashed_keys, hashed_rows, pads

_Z, _POWER, _PART_OF_THE_WAY, _STRANGERS = 4.0, 6.0, 1 / 3, 4000
_FALSE_MATCHES, _FEW, _DRAWS, _MANY_ROWS = 0.1, 0.2, 100, 20


@dataclass(frozen=True)
class Overlap:
    seen: Array
    """The rows of training patients."""
    unclear: Array
    """Rows that may be such, and are too many to leave out on suspicion."""
    doubt: str | None = None
    """Why the overlap cannot be told for certain, if it cannot."""

    @property
    def new(self) -> Array:
        return ~self.seen & ~self.unclear


def find_overlap(record: Json, cohort: Cohort) -> Overlap:
    """Compare a cohort with a run's `patients.json`."""
    record = record if "views" in record else _from_format_1(record)
    views = {
        name: hashed_rows(own, record["salt"])
        for name, own in cohort.views(record["rough"]).items()
        if name in record["views"]
    }
    by_key, unclear = _by_key(record, cohort, views)
    seen, doubt = by_key.copy(), None
    if views and not by_key.all():
        seen[~by_key], doubt = _by_rows(record, {name: own[~by_key] for name, own in views.items()})
    if cohort.keys is not None and record.get("fields", {}).get("repeated"):
        seen |= np.isin(cohort.keys, cohort.keys[seen]) & (cohort.keys != "")
    unclear &= ~seen
    if unclear.sum() <= _FEW * (~seen).sum():
        return Overlap(seen | unclear, np.zeros(len(seen), bool), doubt)
    return Overlap(
        seen,
        unclear,
        f"{unclear.sum()} rows have a '{record['column']}' that training had too, and their features cannot tell "
        "whether they are the same patients. If they are others, give them keys that training did not use",
    )


def _from_format_1(record: Json) -> Json:
    """The first release kept each distinct row once, and no fields."""
    view = {"rows": record["rows"], "chance": max(record["twins"], 0.01), "counted": not record["twins"]}
    return record | {"views": {FEATURES: view}, "rough": {"columns": []}}


def _by_key(record: Json, cohort: Cohort, views: dict[str, Array]) -> tuple[Array, Array]:
    """The rows whose key and features are a training patient's, and those whose features cannot tell."""
    same, unclear = np.zeros((2, len(cohort.rows)), bool)
    if cohort.keys is None or not record["keys"]:
        return same, unclear
    places = pd.Index(record["keys"]).get_indexer(hashed_keys(cohort.keys, record["salt"]))
    if not (shared := places >= 0).any():
        return same, unclear
    copies = shared & np.isin(views[FEATURES], record["views"][FEATURES]["rows"])
    if "fields" not in record:
        one_numbering = copies.sum() >= shared.sum() / 2 or not _numbered(cohort.keys)
        return shared & one_numbering, shared & (not one_numbering)
    layout, rows = record["fields"], np.flatnonzero(shared)
    if layout["repeated"]:
        rows = rows[np.unique(cohort.keys[rows], return_index=True)[1]]
    fields = cohort.fields(layout)
    stored = np.frombuffer(bytes.fromhex(layout["values"]), np.uint8).reshape(-1, fields.shape[1])
    theirs = stored[places[rows]] - pads(cohort.keys[rows], record["salt"], fields.shape[1])
    alike, told = _alike(layout, fields, cohort.keys, rows, theirs)
    if not told and not layout["repeated"]:
        alike |= (fields[rows] == theirs).all(axis=1)
    elif not told and (alike.any() or not _numbered(cohort.keys)):
        alike[:] = True
    elif not told:
        unclear = shared
    same[rows[alike]] = True
    return (np.isin(cohort.keys, cohort.keys[same]) if layout["repeated"] else same), unclear


def _alike(layout: Json, fields: Array, keys: Array, rows: Array, theirs: Array) -> tuple[Array, bool]:
    """Which of `rows` resemble the training patient of their key, and whether the others clearly do not.

    The score is Fellegi and Sunter's (1969) log likelihood ratio, set against its spread among mismatched pairs.
    """
    within, between = np.clip([layout["within"], layout["between"]], 1e-6, 1 - 1e-6)
    weights = np.log(within / between) - np.log((1 - within) / (1 - between))
    scores, random = (fields[rows] == theirs) @ weights, np.random.default_rng(0)
    own, other = random.integers(len(rows), size=_STRANGERS), random.integers(len(fields), size=_STRANGERS)
    strangers = ((fields[other] == theirs[own]) @ weights)[keys[other] != keys[rows[own]]]
    if len(strangers) < 2:
        return scores > (within + between) @ weights / 2, False
    floor, spread, ideal = strangers.mean(), strangers.std() + 1e-9, within @ weights
    alike = scores > max(strangers.max(), (floor + ideal) / 2)
    if alike.all():
        return alike, True
    lead, error = scores[~alike].mean() - floor, spread / np.sqrt((~alike).sum())
    if lead > max(_Z * error, _PART_OF_THE_WAY * (ideal - floor)):
        return np.ones(len(rows), bool), True
    if lead > _Z * error:  # two numberings in one table
        alike |= scores > (floor + ideal) / 2
    return alike, bool(ideal - floor > _POWER * error)


def _numbered(keys: Array) -> bool:
    """Whether the keys just count patients, so that another cohort's would coincide with them."""
    numbers = {int(found[-1][-15:]) for key in set(keys) if (found := re.findall(r"\d+", key))}
    return len(numbers) > 0 and min(numbers) <= 10_001 and max(numbers) - min(numbers) < 20 * len(set(keys))


def _by_rows(record: Json, views: dict[str, Array]) -> tuple[Array, str | None]:
    """The rows that are copies of training rows, and why that is in doubt if it is."""
    size = len(next(iter(views.values())))
    (exact, rough), distinct = np.zeros((2, size), bool), np.unique(next(iter(views.values())), return_index=True)[1]
    for name, hashes in views.items():
        patterns, counts = np.unique(record["views"][name]["rows"], return_counts=True)
        found, is_exact = np.isin(hashes, patterns[counts == 1]), name in (FEATURES, WITH_OUTCOME)
        fewest = 1 if is_exact else max(5, 0.1 * min(size, len(patterns)))
        # A large cohort shows better than training did how often different rows look alike.
        sizes = np.unique(hashes[distinct], return_counts=True)[1]
        chance = max(record["views"][name]["chance"], counts.sum() * (sizes @ (sizes - 1)) / size**2)
        if len(np.unique(hashes[found])) >= max(fewest, size * chance / _FALSE_MATCHES):
            (exact if is_exact else rough)[found] = True
    if (altered := rough & ~exact).sum() >= 5:
        doubt = f"{altered.sum()} rows are training rows with small changes, and others may have escaped notice"
        return (np.ones(size, bool) if (exact | rough).mean() > 0.6 and altered.mean() > 0.5 else exact | rough), doubt
    for name in (each for each in (WITH_OUTCOME, FEATURES) if each in views):
        trained = record["views"][name]
        copies, surplus = _copies(np.array(trained["rows"]), views[name], exact, trained)
        if surplus:
            whole = trained.get("counted", True) and copies.sum() == len(trained["rows"])
            if whole or (copies & ~exact).sum() <= 0.02 * size:
                return exact | copies, None
            return exact | copies, (
                "more rows equal a training row than chance explains, but the features are too coarse to tell which "
                "are the same patients. Give both tables an `id:`"
            )
    return exact | rough, None


def _copies(trained: Array, hashes: Array, first: Array, view: Json) -> tuple[Array, bool]:
    """The rows that equal a training row, no more of each than training had; and whether they exceed chance.

    Chance is what dealing all the rows afresh to the two tables gives. The rows in `first` are taken before others.
    """
    codes = np.unique(np.append(trained, hashes), return_inverse=True)[1]
    old, new = (np.bincount(each, minlength=codes.max() + 1) for each in np.split(codes, [len(trained)]))
    if not view.get("counted", True):
        copies, twins = old[codes[len(trained) :]] > 0, view["chance"]
        surplus = copies.mean() - twins > _Z * np.sqrt(2 * twins * (1 - twins) / len(hashes)) + 0.1 * (1 - twins)
        return copies, bool(surplus or (len(old) >= _MANY_ROWS and np.array_equal(old > 0, new > 0)))
    order, copies = np.argsort(~first, kind="stable"), np.zeros(len(hashes), bool)
    own = codes[len(trained) :][order]
    copies[order] = pd.Series(own).groupby(own).cumcount().to_numpy() < old[own]
    if copies.sum() < _MANY_ROWS:
        return copies, False
    pooled = old + new
    dealt = np.random.default_rng(0).multivariate_hypergeometric(pooled, len(trained), _DRAWS, method="count")
    matched = np.minimum(dealt, pooled - dealt).sum(axis=1)
    return copies, bool(copies.sum() > matched.mean() + _Z * matched.std() or np.array_equal(old, new))
