"""Stratified, grouped folds, shared by every candidate."""

from dataclasses import dataclass

import numpy as np

from advisor.data.dataset import Dataset
from advisor.data.limits import FEWEST_PATIENTS
from advisor.errors import DataError, withheld
from advisor.plugin import Array, Outcome, Task

_ATTEMPTS = 20


@dataclass(frozen=True)
class Folds:
    assignment: Array
    """For each repeat and row, the fold in which the row is held out; -1 if it is only ever trained on."""
    count: int
    warnings: list[str]
    design: str = "cross-validation"
    tested: Array | None = None
    """In a three-way split, the rows that are scored and take no part in any choice."""
    seen_at: Array | None = None
    """By site, the fold of the site where each row was recorded, which need not be its patient's."""
    elapsed: Array | None = None
    """By time, for each fold and row: how long the row had been followed when that fold's patients began to arrive."""

    def outcome_for(self, split: int, task: Task, y: Outcome) -> Outcome:
        """The outcome that a split may train on."""
        return y if self.elapsed is None else task.censored_at(y, self.elapsed[split])

    @property
    def repeats(self) -> int:
        return len(self.assignment)

    def __len__(self) -> int:
        return self.count * self.repeats

    def held_out(self, split: int) -> Array:
        repeat, fold = divmod(split, self.count)
        return self.assignment[repeat] == fold

    def training(self, split: int) -> Array:
        if self.design == "time":
            return self.assignment[0] < split
        return ~self.held_out(split) & (self.seen_at != split)

    @property
    def scored(self) -> Array:
        """The rows that get a held-out prediction."""
        return np.flatnonzero(self.assignment[0] >= 0)

    @property
    def repeated(self) -> Array:
        """The scored rows, laid out like held-out predictions: one repeat after another."""
        return np.tile(self.scored, self.repeats)


def required_rows(dataset: Dataset, y: Outcome | None = None) -> dict[str, Array]:
    """Named sets of rows that every training set must draw on."""
    required = dataset.task.sampler.required_rows(dataset.y if y is None else y)
    if dataset.parts == 1:
        return required
    kinds = required or {"a row": dataset.y.patient >= 0}
    parts = {number: dataset.blocks.part == number for number in range(dataset.parts)}
    return {f"{k} in part {n + 1} of `separate:`": rows & own for k, rows in kinds.items() for n, own in parts.items()}


def make_folds(dataset: Dataset, wanted: int, repeats: int, seed: int) -> Folds:
    """`wanted` folds, or as many as can each hold every class (or an event), whatever the row order."""
    groups = dataset.y.patient
    patients = groups.max() + 1
    if patients < FEWEST_PATIENTS:
        raise DataError(f"There are only {patients} distinct patients; at least {FEWEST_PATIENTS} are needed.")
    required = required_rows(dataset)
    holders = {name: len(np.unique(groups[rows])) for name, rows in required.items()} | {"a row": patients}
    scarcest = min(holders, key=lambda name: holders[name])
    scarcity = f"{holders[scarcest]} patient{' has' if holders[scarcest] == 1 else 's have'} {scarcest}"
    if holders[scarcest] < 2:
        raise DataError(f"In '{dataset.name}' only {scarcity}; validation needs at least 2. Merge it or collect more.")

    composition, random = strata_by_patient(dataset), np.random.default_rng(seed)
    for count in range(min(wanted, holders[scarcest]), 1, -1):
        found = []
        for _ in range(_ATTEMPTS * repeats):
            fold_of = deal(composition, count, random)[groups]
            if all(len(np.unique(fold_of[rows])) == count for rows in (*required.values(), groups >= 0)):
                found.append(fold_of)
            if len(found) == repeats:
                lowered = [withheld(f"Using {count} folds instead of {wanted}: only {scarcity}.")] * (count < wanted)
                return Folds(np.array(found), count, lowered)
    raise DataError(f"No folds can keep each patient together and hold every kind of outcome: only {scarcity}.")


def strata_by_patient(dataset: Dataset) -> Array:
    strata = np.unique(dataset.task.sampler.strata(dataset.y), return_inverse=True)[1]
    composition = np.zeros((dataset.y.patient.max() + 1, strata.max() + 1))
    np.add.at(composition, (dataset.y.patient, strata), 1)
    return composition


def deal(composition: Array, count: int, random: np.random.Generator) -> Array:
    """Give each patient to the fold that most lacks their strata, scarce strata and large patients first."""
    share = composition / composition.sum(axis=0)
    order = random.permutation(len(share))
    order = order[np.lexsort((share[order].argmax(axis=1), -share[order].max(axis=1)))]
    fold_of = np.empty(len(share), dtype=np.int64)
    if (composition.sum(axis=1) == 1).all():
        # Single rows can be dealt like cards, which also keeps neighbouring strata balanced.
        order = order[np.argsort(composition[order].argmax(axis=1), kind="stable")]
        fold_of[order] = np.arange(len(order)) % count
        return fold_of
    held, sizes = np.zeros((count, share.shape[1])), np.zeros(count)
    for patient in order:
        fold = fold_of[patient] = np.lexsort((sizes, (held @ share[patient]).round(12)))[0]
        held[fold] += share[patient]
        sizes[fold] += composition[patient].sum()
    return fold_of


def some_patients(task: Task, y: Outcome, share: float, seed: int) -> Array:
    """Which rows belong to a random share of the patients, with at least one of each required kind."""
    random, groups = np.random.default_rng(seed), y.patient
    patients = random.permutation(np.unique(groups))
    needed = [random.choice(groups[rows]) for rows in task.sampler.required_rows(y).values()]
    return np.isin(groups, [*patients[: max(2, round(share * len(patients)))], *needed])
