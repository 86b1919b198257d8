"""Imputation, scaling and one-hot encoding, learned from training rows only."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from advisor.data.columns import Feature
from advisor.plugin import Array, Arrays

MOST_LEVELS = 64
_REACH = 3
_FEWEST_GAPS, _SMALLEST_GAP_SHARE = 5, 0.05


@dataclass(frozen=True)
class Encoder:
    """Gives numeric columns first, then one column a level, then one for each feature that is often missing."""

    state: Arrays

    @classmethod
    def fit(cls, raw: Array, features: Sequence[Feature]) -> "Encoder":
        categorical = np.array([feature.type == "categorical" for feature in features], dtype=bool)
        gaps = np.isnan(raw).sum(axis=0)
        numeric = np.flatnonzero(~categorical)
        ordered, present = np.sort(raw[:, numeric], axis=0), len(raw) - gaps[numeric]
        middle = np.take_along_axis(ordered, np.array([(present - 1) // 2, present // 2]), axis=0)
        levels = [(column, level) for column in np.flatnonzero(categorical) for level in _kept_levels(raw[:, column])]
        state = {
            "numeric": numeric,
            "fill": np.nan_to_num(middle.mean(axis=0)),
            "levels": np.array(levels, dtype=np.int64).reshape(-1, 2),
            "gapped": np.flatnonzero(gaps >= max(_FEWEST_GAPS, _SMALLEST_GAP_SHARE * len(raw))),
        }
        columns = cls(state)._expand(raw)
        state["centre"] = np.nanmean(columns, axis=0)
        low, high = np.nanmin(columns, axis=0), np.nanmax(columns, axis=0)
        # Two-valued columns are scaled by half their range, so that a rare level is not blown up to unit variance.
        scale = np.where(two_valued(columns), (high - low) / 2, np.nanstd(columns, axis=0))
        state["scale"] = np.where(high > low, scale, np.inf)
        # A mistyped value far beyond anything seen would otherwise carry a linear model's prediction with it.
        state["bounds"] = np.array([low - _REACH * (high - low), high + _REACH * (high - low)])
        return cls(state)

    def transform(self, raw: Array) -> Array:
        columns = self._expand(raw)
        np.clip(columns, *self.state["bounds"], out=columns)
        columns -= self.state["centre"]
        columns /= self.state["scale"]
        columns[np.isnan(columns)] = 0.0
        return columns

    def _expand(self, raw: Array) -> Array:
        numbers = raw[:, self.state["numeric"]]
        source, level = self.state["levels"].T
        codes = raw[:, source]
        parts = (
            np.where(np.isnan(numbers), self.state["fill"], numbers),
            np.where(np.isnan(codes), np.nan, codes == level),
            np.isnan(raw[:, self.state["gapped"]]),
        )
        return np.concatenate(parts, axis=1, out=np.empty((len(raw), sum(part.shape[1] for part in parts))))


def two_valued(columns: Array) -> Array:
    return ~((columns > np.nanmin(columns, axis=0)) & (columns < np.nanmax(columns, axis=0))).any(axis=0)


def _kept_levels(codes: Array) -> Array:
    levels, counts = np.unique(codes[~np.isnan(codes)], return_counts=True)
    if len(levels) == 2:
        return levels[1:]
    return np.sort(levels[np.argsort(-counts, kind="stable")[:MOST_LEVELS]])
