"""Each column's type: inferred once from the training table, then imposed on every later table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from advisor.data.table import BEYOND_LIMIT, Table
from advisor.plugin import Array, Cells, label_key

POOLED = "(rare)"
"""The level that stands for all those too rare to have one of their own."""
_WITH_UNIT = re.compile(r"-?[$€£¥]\s*-?[\d.,]+|-?[\d.,]+\s*[^\d\s.,]+")


@dataclass(frozen=True)
class Feature:
    name: str
    type: Literal["numeric", "categorical"]
    levels: Sequence[str] = ()
    exact: bool = False
    """Whether letter case tells levels apart, as in the genotypes AA, Aa and aa."""
    complete: bool = True

    def decode(self, values: Array) -> Array:
        if self.type == "numeric":
            return values
        return np.array([*self.levels, ""], dtype=object)[np.nan_to_num(values, nan=-1).astype(int)]

    def encode(self, cells: Cells) -> Array:
        """Numbers, or positions among the levels, with NaN for what is missing.

        Any other level joins the pooled one if there is one, and is otherwise missing.
        """
        if self.type == "numeric":
            return cells.numbers()
        codes = self.positions(cells)
        if POOLED in self.levels:
            codes[np.isnan(codes) & (cells.keys() != "")] = self.levels.index(POOLED)
        return codes

    def positions(self, cells: Cells) -> Array:
        """Each cell's position among the levels; NaN if it is none of them."""
        cells.refuse_sheet_errors()
        position = {label_key(level): float(index) for index, level in enumerate(self.levels)}
        codes = np.array([position.get(key, np.nan) for key in cells.keys()])  # noqa: SIM118
        if self.exact:
            position = {level: float(index) for index, level in enumerate(self.levels)}
            own = np.array([position.get(text, np.nan) for text in cells.texts()])
            # A number may be spelled another way, but a rare `aa` must not be taken for `AA`.
            codes = np.where(np.isnan(own) & ~np.isnan(cells.readable_numbers()), codes, own)
        return codes


def infer_feature(cells: Cells, declared_categorical: bool, notes: list[str]) -> Feature:
    """The column's type and levels. What the user should know is added to `notes`, which quote no cell."""
    if not declared_categorical and holds_numbers(cells):
        return Feature(cells.name, "numeric", complete=not np.isnan(cells.numbers()).any())
    present = cells.keys() != ""
    levels, spellings = list(cells.labels().values()), sorted(set(cells.texts()[present]))
    exact = declared_categorical and len(spellings) > len(levels)
    if len(spellings) > len(levels) and not exact:
        first = cells.rows[present & ~np.isin(cells.texts(), levels)][0]
        notes.append(
            f"Column '{cells.name}': spellings that differ only in case or spacing, as in row {first}, were merged. "
            "List it under `categorical:` to keep them."
        )
    words = present & np.isnan(cells.readable_numbers())
    if not declared_categorical and 0 < words.sum() <= present.sum() / 2:
        notes.append(
            f"Column '{cells.name}' is mostly numbers, but is used as a category because of text such as that in row "
            f"{cells.rows[words][0]}. If it is one, list it under `categorical:`; if not, see `missing:` and "
            "`detection_limits:`."
        )
    return Feature(cells.name, "categorical", spellings if exact else levels, exact, bool(present.all()))


def holds_numbers(cells: Cells) -> bool:
    """Whether the column is numeric, perhaps with a few stray cells that `Cells.numbers` will then name."""
    if not cells.is_text:
        return True
    filled = ~cells.blank() & ~cells.sheet_errors()
    texts, readable = cells.texts()[filled], ~np.isnan(cells.readable_numbers()[filled])
    if any(re.fullmatch(r"0\d+", text) for text in set(texts)):
        return False
    if readable.all():
        return bool(filled.any())
    if len(set(texts)) > 6 and len({re.sub(r"[\d.,\s-]+", "", text) for text in texts}) == 1:
        return all(_WITH_UNIT.fullmatch(text) for text in texts)
    limits, distinct = all(map(BEYOND_LIMIT.match, texts[~readable])), len(set(texts[readable]))
    # A count such as 0, 1, 2, >2 is a category; a measurement is not, however much of it is below its limit.
    return distinct > 6 and bool(limits or readable.mean() >= 0.8 or (distinct > 20 and readable.mean() >= 0.5))


def encode_features(features: Sequence[Feature], table: Table) -> Array:
    """The raw feature matrix of a table: not yet imputed or scaled."""
    matrix = np.empty((len(table), len(features)), order="F")
    for position, (feature, cells) in enumerate(zip(features, table.require(f.name for f in features), strict=True)):
        matrix[:, position] = feature.encode(cells)
    return matrix
