"""Applies the disclosure rule to the features before any model sees them: rare levels are pooled, and a column that
sets fewer than five patients apart is left out."""

from dataclasses import replace

import numpy as np

from advisor.data.columns import POOLED, Feature
from advisor.data.roles import Roles, described
from advisor.errors import DataError
from advisor.plugin import FEWEST_TO_SHOW, Array, patients_with


def with_rare_values_pooled(roles: Roles, raw: Array, patients: Array) -> Roles:
    """The roles with each feature as it may be published. `raw` and `patients` cover the rows that have an outcome."""
    gaps, middle = np.isnan(raw), np.sort(raw, axis=0)[len(raw) // 2]
    lopsided = (gaps.mean(axis=0) >= 0.4) | ((raw == middle).mean(axis=0) >= 0.4)
    features, reasons = [], {}
    for feature, values, suspect in zip(roles.features, raw.T, lopsided, strict=True):
        feature, own = pooled(feature, values, patients)
        features.append(feature)
        if (suspect or feature.type == "categorical") and (reason := _too_few(feature, values, own, patients)):
            reasons[feature.name] = reason
    roles = replace(roles, features=features).without(reasons)
    roles = roles.warned(f"Not used as features: {described(reasons)}.") if reasons else roles
    if not roles.features and not roles.inputs:
        raise DataError(" ".join(["No column is left to predict from.", *roles.warnings]))
    return roles


def pooled(feature: Feature, values: Array, patients: Array) -> tuple[Feature, Array]:
    """The feature with only the levels that five patients share, and its values with -1 for the pool of the others.

    If the others together have fewer than five patients too, they count as missing.
    """
    if feature.type == "numeric":
        return feature, values
    sizes = patients_with(values, patients)
    shared = [at for at in range(len(feature.levels)) if sizes.get(at, 0) >= FEWEST_TO_SHOW]
    rare = ~np.isin(values, shared) & ~np.isnan(values)
    has_pool = bool(shared) and len(np.unique(patients[rare])) >= FEWEST_TO_SHOW
    levels = [feature.levels[at] for at in shared] + [POOLED] * has_pool
    return replace(feature, levels=levels), np.where(rare, -1 if has_pool else np.nan, values)


def _too_few(feature: Feature, given: Array, values: Array, patients: Array) -> str | None:
    if np.isnan(given).all():
        return "empty"
    if len(np.unique(given)) == 1:
        return "constant"
    if len(np.unique(patients[~np.isnan(values)])) < FEWEST_TO_SHOW:
        return "fewer than five patients " + ("have a value" if feature.type == "numeric" else "share any value")
    distinct, codes, sizes = np.unique(values, return_inverse=True, return_counts=True)
    usual = sizes[~np.isnan(distinct)].argmax()
    if len(np.unique(patients[codes != usual])) < FEWEST_TO_SHOW:
        return "the same in all but fewer than five patients"
    return None
