"""Which columns differ between two sets of patients by more than chance, and by enough to matter."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtr

from advisor.data.columns import Feature
from advisor.plugin import Array

FEWEST = 10
_FEW_VALUES, _LEAST_SHIFT, _LEAST_SPREAD, _LEAST_SHARE = 6, 0.3, 0.5, 0.1


def drifted(features: Sequence[Feature], before: Array, after: Array, alpha: float) -> dict[str, str]:
    """Each column that moved, with how. If nothing did, the chance of naming any is about `alpha` at most."""
    if min(len(before), len(after)) < FEWEST or not features:
        return {}
    pairs = zip(features, before.T, after.T, strict=True)
    return {each.name: how for each, old, new in pairs if (how := _change(each, old, new, alpha / len(features)))}


def _change(feature: Feature, old: Array, new: Array, alpha: float) -> str | None:
    if shares := _shares(np.isnan(old), np.isnan(new), 0.1 * alpha):
        return f"missing or unknown in {shares}"
    old, new = old[~np.isnan(old)], new[~np.isnan(new)]
    if min(len(old), len(new)) < FEWEST:
        return None
    values = np.unique(np.append(old, new))
    if feature.levels or len(values) <= _FEW_VALUES:
        for value in values:
            if shares := _shares(old == value, new == value, 0.9 * alpha / (len(values) - (len(values) == 2))):
                return f"{feature.levels[int(value)] if feature.levels else f'{value:g}'} in {shares}"
        return None
    # Normal scores lose nothing on a normal column, and are not misled by a skewed one.
    scores = ndtri(pd.Series(np.append(old, new)).rank().to_numpy() / (len(old) + len(new) + 1))
    if _means_differ(scores[: len(old)], scores[len(old) :], 0.85 * alpha, _LEAST_SHIFT):
        return f"mean {new.mean():.4g}, from {old.mean():.4g}"
    if _means_differ(np.abs(scores[: len(old)]), np.abs(scores[len(old) :]), 0.05 * alpha, _LEAST_SPREAD):
        return f"SD {new.std():.4g}, from {old.std():.4g}"
    return None


def _means_differ(old: Array, new: Array, alpha: float, least: float) -> bool:
    freedom = len(old) + len(new) - 2
    effect = abs(new.mean() - old.mean()) / np.sqrt((len(old) * old.var() + len(new) * new.var()) / freedom + 1e-12)
    return bool(effect >= least and 2 * stdtr(freedom, -effect / np.sqrt(1 / len(old) + 1 / len(new))) < alpha)


def _shares(old: Array, new: Array, alpha: float) -> str | None:
    if abs(new.mean() - old.mean()) < _LEAST_SHARE:
        return None
    from scipy.stats import fisher_exact

    unlikely = fisher_exact([[old.sum(), (~old).sum()], [new.sum(), (~new).sum()]]).pvalue < alpha
    return f"{new.mean():.0%}, from {old.mean():.0%}" if unlikely else None
