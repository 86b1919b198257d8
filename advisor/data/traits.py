"""A file's size, scanner, brightness and the like; and whether one of them is a shortcut to the outcome."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from advisor.data.columns import Feature
from advisor.plugin import Array, Cells, Reader

_STRONG, _SURPRISE, _MOST_LEVELS = 0.6, 3.5, 12
"""Somers' D, which is an AUC of 0.8; and standard errors, counted in patients."""


@dataclass(frozen=True)
class Trait:
    feature: Feature
    values: Array
    """For each row: a number, or the position of its level."""
    is_incidental: bool


def traits_of(
    reader: Reader, cells: Cells, origins: Mapping[str, dict[str, str]], files: Mapping[str, Any]
) -> list[Trait]:
    """`origins` and the converted `files` are by the names in `cells`."""
    measured = {name: reader.traits(file) for name, file in files.items()}
    numbers, words = (pd.DataFrame([own[name] for name in cells.texts()]) for own in (measured, origins))
    traits = [
        Trait(Feature(f"the {name} of {cells.name}", "numeric"), own.to_numpy(float), name in reader.incidental)
        for name, own in numbers.items()
    ]
    for name, own in words.fillna("").replace("", "unknown").items():
        common = own.value_counts().index[:_MOST_LEVELS]
        codes, levels = pd.factorize(own.where(own.isin(common), "other"))
        traits.append(Trait(Feature(f"the {name} of {cells.name}", "categorical", list(levels)), codes * 1.0, True))
    return traits


def _by_other_patients(levels: Array, target: Array, patients: Array) -> Array:
    """For each row, the mean target of its level among the other half of the patients, less that half's own mean."""
    scores, second = np.zeros(len(target)), np.random.default_rng(0).permutation(patients.max() + 1)[patients] % 2 == 1
    for half in (second, ~second):
        means = pd.Series(target[~half] - target[~half].mean()).groupby(levels[~half]).mean()
        scores[half] = means.reindex(levels[half], fill_value=0.0)
    return scores


def _tells(trait: Trait, target: Array, rows: Array, patients: Array) -> bool:
    values = trait.values[rows]
    scores = _by_other_patients(values, target, patients) if trait.feature.levels else values
    if not (np.ptp(scores) and np.ptp(target)):
        return False
    ranks, own = (pd.Series(each).rank().to_numpy() for each in (scores, target))
    # For two classes this is Somers' D, and for a quantity Spearman's correlation.
    strength, correlation = np.cov(ranks, own)[0, 1], np.corrcoef(ranks, own)[0, 1]
    strength /= np.cov(own.argsort().argsort(), own)[0, 1]
    if not trait.feature.levels:
        strength, correlation = abs(strength), abs(correlation)
    return bool(strength >= _STRONG and correlation * np.sqrt(patients.max() + 1) >= _SURPRISE)


def shortcut_warnings(traits: Sequence[Trait], targets: Sequence[Array], rows: Array, patients: Array) -> list[str]:
    """`targets` and `patients` are of the `rows` that have an outcome. A target of floats is a quantity."""
    if patients.max() < 3:
        return []
    each_class = [
        own * 1.0
        for each in targets
        for own in ([each] if each.dtype.kind == "f" else each == np.unique(each)[:, None])
    ]
    return [
        f"By itself, {trait.feature.name} predicts the outcome well. A model may learn that in place of the disease, "
        "and fail elsewhere. Check whether the outcomes come from different scanners, sites or exports."
        for trait in traits
        if trait.is_incidental and any(_tells(trait, each, rows, patients) for each in each_class)
    ]
