"""Target leakage: columns that give the outcome away, such as a cause of death or a later treatment.

Strength runs from 0 to 1: Somers' D, a squared rank correlation, or balanced accuracy above chance. This is the one
look at features and outcome together outside the folds, and it can only take a feature away.
"""

import math
from itertools import pairwise

import numpy as np
import pandas as pd

from advisor.data.roles import Roles
from advisor.errors import DataError, SpecError, listing
from advisor.plugin import Array, Outcome, Task

_MOST_ROWS, _MOST_VALUES = 3000, 12
_GRADED, _CODED, _SUSPICIOUS, _ORDINARY = 0.99, 0.92, 0.95, 0.8
_EXACT = 0.999
_SURPRISE = 9.0
"""The least log-odds against chance, beyond what trying every column explains."""


def without_target_leakage(roles: Roles, raw: Array, outcomes: list[tuple[Task, Outcome, Array]]) -> Roles:
    """The roles without such columns. `outcomes` holds each task, its outcome, and which rows have one.

    It asks instead where the column may be a real predictor: if it follows a measured outcome closely and not
    exactly, or if no other column predicts anything.
    """
    if not roles.features:
        return roles
    categorical = np.array([feature.type == "categorical" for feature in roles.features])
    graded, coded, inexact = np.zeros((3, len(categorical)))
    looks = []
    for task, y, known in outcomes:
        some = np.random.default_rng(0).permutation(len(y))[:_MOST_ROWS]
        for target in (targets := task.leakage_targets(y[some])):
            looks.append((raw[np.flatnonzero(known)[some]], target))
            found = _strengths(looks[-1][0], categorical, target)
            graded, coded = np.maximum(graded, found[0]), np.maximum(coded, found[1])
            inexact += (len(targets) == 1 and target.dtype.kind == "f") * (found[0] >= _GRADED) * (found[0] < _EXACT)
    names = np.array([feature.name for feature in roles.features], dtype=object)
    revealing = (graded >= _GRADED) | (coded >= _CODED)
    removing = revealing & ~np.isin(names, list(roles.trusted))
    removed = list(names[removing])
    remedy = "If it is really known before the outcome, list it under `trusted:`."
    if asked := [name for name in removed if name in roles.listed]:
        raise SpecError("features", f"column '{asked[0]}' gives the outcome away by itself; remove it. {remedy}")
    if removed and (
        inexact[removing].any()
        or not (roles.inputs or any(_any_signal(own[:, ~removing], categorical[~removing], y) for own, y in looks))
    ):
        listed = ", ".join(removed[:8])
        raise DataError(
            f"Column {listing(map(repr, removed), 8)} gives the outcome away by itself, and the model depends on "
            f"whether that is a leak. If it is known before the outcome, add `trusted: [{listed}]` to the spec; if "
            f"not, `ignore: [{listed}]`."
        )
    warnings = [f"Not used as features, as each gives the outcome away: {listing(map(repr, removed), 8)}. {remedy}"]
    warnings *= bool(removed)
    # Many strong columns mean an easy problem; one that stands alone is more likely a leak.
    strong = np.flatnonzero(~revealing & (graded >= _ORDINARY))
    if len(strong) == 1 and graded[strong[0]] >= _SUSPICIOUS and names[strong[0]] not in roles.trusted:
        warnings.append(f"Column '{names[strong[0]]}' nearly gives the outcome away by itself. {remedy}")
    return roles.without(dict.fromkeys(removed, "gives the outcome away")).warned(*warnings)


def _any_signal(raw: Array, categorical: Array, target: Array) -> bool:
    """Whether any column or level is associated with the outcome, well beyond what trying them all explains."""
    levels = [column == level for column in raw[:, categorical].T for level in np.unique(column)[:_MOST_VALUES]]
    columns = np.column_stack([pd.DataFrame(raw[:, ~categorical]).rank().to_numpy(), *levels])
    targets = pd.Series(target).rank().to_numpy()[:, None] if target.dtype.kind == "f" else pd.get_dummies(target)
    first, second = (
        ((each - each.mean()) / each.std()).fillna(0).to_numpy(float)
        for each in (pd.DataFrame(columns, dtype=float), pd.DataFrame(targets, dtype=float))
    )
    squares = (first.T @ second) ** 2 / len(raw)
    return bool(squares.size and squares.max() > 2 * math.log(squares.size) + _SURPRISE)


def _strengths(raw: Array, categorical: Array, target: Array) -> tuple[Array, Array]:
    """How well each column predicts the target: by its order, and by its few values or its gaps."""
    gaps, bar = np.isnan(raw), math.log(raw.shape[1]) + _SURPRISE
    ordered = np.sort(raw, axis=0)
    few = categorical | ((np.diff(ordered, axis=0) > 0).sum(axis=0) < _MOST_VALUES)
    usable = ~categorical & (gaps.mean(axis=0) < 0.5)
    graded, coded = np.zeros((2, raw.shape[1]))
    if target.dtype.kind == "f":
        ranks = pd.DataFrame(raw[:, usable]).rank().to_numpy()
        own = np.where(gaps[:, usable], np.nan, pd.Series(target).rank().to_numpy()[:, None])
        ranks, own = (np.nan_to_num(each - np.nanmean(each, axis=0)) for each in (ranks, own))
        spread = np.square(ranks).sum(axis=0) * np.square(own).sum(axis=0)
        graded[usable] = (ranks * own).sum(axis=0) ** 2 / np.maximum(spread, 1e-9) * (len(raw) >= bar)
        # A column that is the outcome cut into bands.
        for column in np.flatnonzero(few):
            present = ~gaps[:, column]
            bands = np.unique(raw[present, column], return_inverse=True)[1]
            if 0 < bands.max(initial=0) < _MOST_VALUES and _arrangements(bands) >= bar:
                graded[column] = max(graded[column], _separation(target[present, None], bands)[0])
        return graded, coded
    classes = np.unique(target, return_inverse=True)[1]
    if classes.max() and _arrangements(classes) >= bar:
        graded[usable] = _separation(raw[:, usable], classes)
        for column in np.flatnonzero(few | gaps.any(axis=0)):
            values = raw[:, column] if few[column] else gaps[:, column]
            coded[column] = _agreement(np.unique(values, return_inverse=True)[1], classes)
        coded *= _arrangements(classes) * coded**4 >= bar
    return graded, coded


def _arrangements(classes: Array) -> float:
    """The log of the number of ways to deal these classes to the rows."""
    return math.lgamma(len(classes) + 1) - sum(math.lgamma(size + 1) for size in np.bincount(classes))


def _separation(values: Array, classes: Array) -> Array:
    """For each column, the least Somers' D between classes that are neighbours in it."""
    ranks = pd.DataFrame(values).rank()
    order = ranks.groupby(classes).mean().to_numpy().argsort(axis=0)
    least = np.ones(values.shape[1])
    for lower, upper in pairwise(order):
        above = (classes[:, None] == upper) & ~np.isnan(values)
        pair = ranks if len(order) == 2 else ranks.where(above | (classes[:, None] == lower)).rank()
        size, others = above.sum(axis=0), pair.count().to_numpy() - above.sum(axis=0)
        wins = pair.where(above).sum().to_numpy() - size * (size + 1) / 2
        # Gaps can leave too few of a class for its place to mean anything.
        enough = np.minimum(size, others) >= np.bincount(classes).min() / 2
        least = np.minimum(least, enough * (2 * wins / np.maximum(size * others, 1) - 1))
    return least


def _agreement(levels: Array, classes: Array) -> float:
    """How well the other rows of a row's level tell its class."""
    counts = np.zeros((levels.max() + 1, classes.max() + 1))
    np.add.at(counts, (levels, classes), 1)
    sizes, count = counts.sum(axis=0), counts.shape[1]
    votes = (counts[levels] - np.eye(count)[classes]) / sizes
    right = (votes.argmax(axis=1) == classes) & votes.any(axis=1)
    return float((np.mean(np.bincount(classes, right) / sizes) * count - 1) / (count - 1))
