"""Validation other than by random folds: a three-way split, forward in time, or one site at a time."""

import numpy as np
import pandas as pd

from advisor.data.columns import holds_numbers
from advisor.data.dataset import Dataset
from advisor.data.elapsed import elapsed_at, in_days
from advisor.data.folds import Folds, required_rows, strata_by_patient
from advisor.errors import DataError
from advisor.plugin import Array, Cells
from advisor.spec.model import Validation

MOST_SITE_FOLDS, TIME_FOLDS, _FIRST_SHARE = 20, 5, 0.5


def designed_folds(dataset: Dataset, validation: Validation, wanted: int | None, seed: int) -> Folds:
    if dataset.design is None:
        folds = _split(dataset, np.array(validation.split), seed)
    elif validation.time:
        folds = _by_time(dataset, dataset.design, wanted or TIME_FOLDS, validation.unit)
    else:
        folds = _by_site(dataset.design, dataset.y.patient)
    task, scored, tested = dataset.task, folds.assignment[0] >= 0, folds.tested
    parts = {
        f"the training rows of fold {split + 1}": (folds.training(split), folds.outcome_for(split, task, dataset.y), 1)
        for split in range(folds.count)
    }
    if tested is None:
        parts["the held-out rows"] = scored, dataset.y, 2
    else:
        parts |= {"the validation rows": (scored & ~tested, dataset.y, 1), "the test rows": (tested, dataset.y, 2)}
    kinds = {name: {"a row": part} | required_rows(dataset, y) for name, (part, y, _) in parts.items()}
    for kind in ["a row", *required_rows(dataset)]:
        for name, (part, _, fewest) in parts.items():
            rows = kinds[name].get(kind, False)
            if (found := len(np.unique(dataset.y.patient[rows & part]))) < fewest:
                raise DataError(
                    f"Validation by {folds.design} is not possible: {name} have {found} patients with {kind}."
                )
    return folds


def _split(dataset: Dataset, shares: Array, seed: int) -> Folds:
    """Within each stratum, patients in random order are cut at the given shares."""
    strata, random = strata_by_patient(dataset).argmax(axis=1), np.random.default_rng(seed)
    shuffled = pd.Series(random.random(len(strata))).groupby(strata)
    place = ((shuffled.rank() - random.random(strata.max() + 1)[strata]) / shuffled.transform("size")).to_numpy()
    part = np.searchsorted(shares.cumsum()[:2] / shares.sum(), place)[dataset.y.patient]
    return Folds(np.where(part, 0, -1)[None], 1, [], "split", part == 2)


def _by_time(dataset: Dataset, cells: Cells, count: int, unit: str | None) -> Folds:
    """The later half of the patients in blocks, each predicted from all before it. A patient's first row dates them."""
    cells.refuse(cells.blank(), "does not say when; validation by time needs that for every row")
    groups, times = dataset.y.patient, cells.numbers() if holds_numbers(cells) else in_days(cells.dates())
    first = pd.Series(times).groupby(groups).min().to_numpy()
    starts = np.unique(np.quantile(first, np.linspace(_FIRST_SHARE, 1, count + 1)[:-1], method="higher"))
    starts = starts[starts > first.min()] if starts[-1] > first.min() else np.unique(first)[1:2]
    if not len(starts):
        raise DataError(f"Column '{cells.name}' has one time only, so it cannot order the patients.")
    elapsed, warnings = elapsed_at(starts, times, dataset, cells, unit)
    assignment = (np.searchsorted(starts, first, "right") - 1)[groups][None]
    return Folds(assignment, len(starts), warnings, "time", elapsed=elapsed)


def _by_site(cells: Cells, groups: Array) -> Folds:
    cells.refuse(cells.keys() == "", "does not say where; validation by site needs that for every row")
    sites = np.unique(cells.keys(), return_inverse=True)[1]
    home = sites[np.unique(groups, return_index=True)[1]][groups]
    moved = len(np.unique(groups[home != sites]))
    warnings = [f"{moved} patients have rows at several values of '{cells.name}', and count with their first."]
    homes = np.unique(home)
    fold_of = homes.searchsorted(home) % MOST_SITE_FOLDS
    seen_at = np.where(np.isin(sites, homes), homes.searchsorted(sites) % MOST_SITE_FOLDS, -1)
    if not fold_of.any():
        raise DataError(f"Column '{cells.name}' has one site only; validation by site needs at least two.")
    return Folds(fold_of[None], int(fold_of.max()) + 1, warnings * bool(moved), "site", seen_at=seen_at)
