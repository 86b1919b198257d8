"""Imputation, scaling and one-hot encoding, learned from training rows only."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from advisor.data import imputation
from advisor.data.columns import Feature
from advisor.plugin import Array, Arrays, Json, Tensor, shared_values

MOST_LEVELS = 64
IMPUTED, RAW = "imputed table", "raw"
"""Further blocks: the table with its gaps filled by regression, and the features as they were read."""
_REACH, _ROWS_TO_ORDER = 3, 500
_FEWEST_GAPS, _SMALLEST_GAP_SHARE = 5, 0.05


@dataclass(frozen=True)
class Encoder:
    """Gives numeric columns first, then one column a level, then one for each feature that is often missing."""

    state: Arrays

    @classmethod
    def fit(
        cls, raw: Array, features: Sequence[Feature], patients: Array | None = None, used: Sequence[str] | None = None
    ) -> "Encoder":
        """Learn the `used` features from training rows. With their `patients`, no fill or limit is one's own."""
        order = _order_by_contents(raw)
        if used is not None:
            order = order[np.array([features[column].name in used for column in order], dtype=bool)]
        categorical = np.array([feature.type == "categorical" for feature in features], dtype=bool)[order]
        gaps, numeric = np.isnan(raw).sum(axis=0), order[~categorical]
        ordered, present = np.sort(raw[:, numeric], axis=0), len(raw) - gaps[numeric]
        middle = np.take_along_axis(ordered, np.array([(present - 1) // 2, present // 2]), axis=0)
        levels = [(column, level) for column in order[categorical] for level in _kept_levels(raw[:, column])]
        fill = middle.mean(axis=0)
        if patients is not None:
            fill = shared_values(fill[None], raw[:, numeric], patients)[0]
        state = {
            "used": np.sort(order),
            "numeric": numeric,
            "fill": np.nan_to_num(fill),
            "levels": np.array(levels, dtype=np.int64).reshape(-1, 2),
            "gapped": order[gaps[order] >= max(_FEWEST_GAPS, _SMALLEST_GAP_SHARE * len(raw))],
        }
        columns = cls(state)._expand(raw)
        state["centre"] = np.nanmean(columns, axis=0)
        low, high = np.nanmin(columns, axis=0), np.nanmax(columns, axis=0)
        # Two-valued columns are scaled by half their range, so that a rare level is not blown up to unit variance.
        scale = np.where(two_valued(columns), (high - low) / 2, np.nanstd(columns, axis=0))
        state["scale"] = np.where(high > low, scale, np.inf)
        # A mistyped value far beyond anything seen would otherwise carry a linear model's prediction with it.
        state["bounds"] = np.array([low - _REACH * (high - low), high + _REACH * (high - low)])
        if patients is not None:
            step = 10 ** np.floor(np.log10(np.where(high > low, _REACH * (high - low), 1)))
            state["bounds"] = np.array([np.floor(state["bounds"][0] / step), np.ceil(state["bounds"][1] / step)]) * step
        return cls(state)

    def parameters(self) -> int:
        """How many coefficients a regression on these columns would estimate: k − 1 for a factor of k levels."""
        varying, start = np.isfinite(self.state["scale"]), len(self.state["numeric"])
        factors = self.state["levels"][varying[start : start + len(self.state["levels"])], 0]
        return int(varying.sum()) - sum(2 < size < MOST_LEVELS for size in np.bincount(factors).tolist())

    def transform(self, raw: Array) -> Array:
        columns = self._expand(raw).astype(float, copy=False)
        np.clip(columns, *self.state["bounds"], out=columns)
        columns -= self.state["centre"]
        columns /= self.state["scale"]
        columns[np.isnan(columns)] = 0.0
        return columns

    def _gaps(self, raw: Array) -> Array:
        """Which of the encoded columns, up to those that say so, each row lacks."""
        return np.isnan(raw[:, np.append(self.state["numeric"], self.state["levels"][:, 0])])

    def imputing(self, raw: Array) -> "Encoder":
        """The same, having learned from these training rows how to impute."""
        gaps = self._gaps(raw)
        mean, precision = imputation.fit_imputation(np.where(gaps, np.nan, self.transform(raw)[:, : gaps.shape[1]]))
        return Encoder(self.state | {"mean": mean, "precision": precision})

    def imputed(self, raw: Array, table: Array) -> Array:
        """`table`, which encodes `raw`, with each gap estimated from the row's other columns, and no longer marked."""
        gaps, mean = self._gaps(raw), self.state["mean"]
        known = table[:, : len(mean)]
        if isinstance(gaps, Tensor) or gaps.any():
            guessed = mean + imputation.expected((known - mean) * ~gaps, 1.0 * gaps, self.state["precision"])
            known = np.where(gaps, guessed, known)
        return np.concatenate([known, np.zeros((len(raw), table.shape[1] - len(mean)))], axis=1)

    def recoverable(self, raw: Array) -> float:
        """The largest share of a column's variance that lies in its gaps and that imputation restores."""
        gaps = self._gaps(raw)
        filled = self.imputed(raw, self.transform(raw))[:, : gaps.shape[1]] - self.state["mean"]
        seen = np.square(filled * ~gaps).sum(axis=0) / np.maximum((~gaps).sum(axis=0), 1)
        return float((np.square(filled * gaps).mean(axis=0) / np.maximum(seen, 0.3)).max(initial=0))

    def blocks(self, raw: Array, wanted: Collection[str] = (), table: Array | None = None) -> Arrays:
        """The encoded `table`, unless it is given, and those further blocks that are `wanted`."""
        found = {"table": self.transform(raw) if table is None else table}
        found |= {IMPUTED: self.imputed(raw, found["table"])} if IMPUTED in wanted else {}
        return found | ({RAW: raw[:, self.state["used"]]} if RAW in wanted else {})

    def names(self, features: Sequence[Feature]) -> list[str]:
        return [
            *(features[column].name for column in self.state["numeric"]),
            *(f"{features[column].name} = {features[column].levels[level]}" for column, level in self.state["levels"]),
            *(f"{features[column].name} missing" for column in self.state["gapped"]),
        ]

    def in_units(self, weights: Array, features: Sequence[Feature]) -> tuple[float, list[Json]]:
        """A linear score on the encoded columns as a constant and a term for each raw feature."""
        state, slopes = self.state, weights / self.state["scale"]
        terms: list[Json] = [{"feature": feature.name, "if_missing": 0.0} for feature in features]
        for at, column in enumerate(state["numeric"]):
            low, high = state["bounds"][:, at].tolist()
            terms[column] |= {
                "coefficient": float(slopes[at]),
                "fill": float(state["fill"][at]),
                "low": low,
                "high": high,
            }
        for term, feature in zip(terms, features, strict=True):
            term |= {"levels": dict.fromkeys(feature.levels, 0.0)} if feature.type == "categorical" else {}
        for at, (column, level) in enumerate(state["levels"], len(state["numeric"])):
            terms[column]["levels"][features[column].levels[level]] = float(slopes[at])
            terms[column]["if_missing"] += float(slopes[at] * state["centre"][at])
        for at, column in enumerate(state["gapped"], len(slopes) - len(state["gapped"])):
            terms[column]["if_missing"] += float(slopes[at])
        used = set(self.sources().tolist())
        return float(-slopes @ state["centre"]), [term for column, term in enumerate(terms) if column in used]

    def sources(self) -> Array:
        """The raw feature behind each encoded column."""
        return np.concatenate([self.state["numeric"], self.state["levels"][:, 0], self.state["gapped"]])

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


def _order_by_contents(raw: Array) -> Array:
    """An order of the columns that their names, places and units do not change, so that neither can a seeded fit."""
    rises = np.nan_to_num(np.sign(np.diff(raw[:_ROWS_TO_ORDER], axis=0)), nan=2).astype(np.int64)
    return np.argsort(np.random.default_rng(0).integers(2**40, size=len(rises)) @ rises, kind="stable")


def two_valued(columns: Array) -> Array:
    return ~((columns > np.nanmin(columns, axis=0)) & (columns < np.nanmax(columns, axis=0))).any(axis=0)


def _kept_levels(codes: Array) -> Array:
    levels, counts = np.unique(codes[~np.isnan(codes)], return_counts=True)
    if len(levels) == 2:
        return levels[1:]
    return np.sort(levels[np.argsort(-counts, kind="stable")[:MOST_LEVELS]])
