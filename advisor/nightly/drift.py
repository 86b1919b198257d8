"""Which columns differ between two sets of patients by more than chance, and by enough to matter."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtr

from advisor.data.columns import Feature
from advisor.data.dataset import Dataset
from advisor.plugin import FEWEST_TO_SHOW, Array

FEWEST, _GAPS_ALPHA = 10, 0.01
_FEW_VALUES, _LEAST_SHIFT, _LEAST_SPREAD, _LEAST_SHARE = 6, 0.3, 0.5, 0.1


def drifted(features: Sequence[Feature], before: Array, after: Array, alpha: float) -> dict[str, str]:
    """Each column that moved, with how. If nothing did, the chance of naming any is about `alpha` at most."""
    if min(len(before), len(after)) < FEWEST or not features:
        return {}
    pairs = zip(features, before.T, after.T, strict=True)
    return {each.name: how for each, old, new in pairs if (how := _change(each, old, new, alpha / len(features)))}


def outcome_change(dataset: Dataset, new: Array, one_each: Array, alpha: float) -> tuple[str | None, bool]:
    """How the new patients' outcomes differ from the others', if they do; and whether more of them lack one.

    The masks have a row for each row of the table, with an outcome or without.
    """
    rows, known = dataset.rows - 1, np.zeros(len(new), bool)
    known[rows] = True
    before, after = ~known[one_each & ~new], ~known[one_each & new]
    gaps = min(len(before), len(after)) > 0 and after.mean() > before.mean() and _shares(before, after, _GAPS_ALPHA)
    signs = dataset.task.scorer.drift_scores(dataset.y).astype(float)
    old, recent = signs[(one_each & ~new)[rows]], signs[(one_each & new)[rows]]
    if min(len(old), len(recent)) < FEWEST:
        return None, bool(gaps)
    # Missing outcomes make a difference among the rest far more suspect.
    alpha = (_GAPS_ALPHA if gaps else alpha) / max(signs.shape[1], 1)
    if not any(_differ(a, b, alpha) for a, b in zip(old.T, recent.T, strict=True)):
        return None, bool(gaps)
    return "the new patients' outcomes differ from the others'" + f", and are missing in {gaps}" * bool(gaps), bool(
        gaps
    )


def _differ(old: Array, new: Array, alpha: float) -> bool:
    if len(values := np.unique(np.append(old, new))) == 2:
        return bool(_shares(old == values[1], new == values[1], alpha))
    return _means_differ(old, new, alpha, _LEAST_SHIFT)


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
                label = feature.levels[int(value)] if feature.levels else f"{value:g}"
                shared = (old == value).sum() + (new == value).sum() >= FEWEST_TO_SHOW
                return f"{label if shared else 'a rare value'} in {shares}"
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
