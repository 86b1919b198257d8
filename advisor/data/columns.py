"""Each column's type: inferred once from the training table, then imposed on every later table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from advisor.data.limits import FEWEST_ROWS
from advisor.data.table import BEYOND_LIMIT, Table
from advisor.errors import listing
from advisor.plugin import Array, Cells, label_key

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(\d{{4}}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3(\d\d){{1,2}}|\d\d?[- ]?{_MONTH}[- ,]*\d{{2,4}}"
    rf"|{_MONTH} \d\d?,? \d{{4}})([ t]\d\d?:\d\d.*)?"
)
PATIENT_NAME = re.compile(
    r"(patient|subject|participant|person|pat|subj)[\W_]?(id|no|nr|number|code)?|pid|mrn|id", re.I
)
IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|mrn|index|rownames|no|nr|number)|unnamed: \d+|record|case)|.*[a-z]I[Dd]"
)
_WITH_UNIT = re.compile(r"-?[$€£¥]\s*-?[\d.,]+|-?[\d.,]+\s*[^\d\s.,]+")
_FEWEST_ROWS_TO_JUDGE = 20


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

    def encode(self, cells: Cells) -> tuple[Array, list[str]]:
        """Numbers, or positions among the levels, with NaN for what is missing; and the levels never seen."""
        if self.type == "numeric":
            return cells.numbers(), []
        keys = cells.keys()
        position = {label_key(level): float(index) for index, level in enumerate(self.levels)}
        codes = np.array([position.get(key, np.nan) for key in keys])
        if self.exact:
            position = {level: float(index) for index, level in enumerate(self.levels)}
            codes = np.array([position.get(text, code) for text, code in zip(cells.texts(), codes, strict=True)])
        return codes, sorted(set(cells.texts()[np.isnan(codes) & ~cells.blank()]))


def infer_feature(cells: Cells, declared_categorical: bool, notes: list[str]) -> Feature:
    if not declared_categorical and holds_numbers(cells):
        return Feature(cells.name, "numeric", complete=not np.isnan(cells.numbers()).any())
    present = cells.keys() != ""
    levels, spellings = list(cells.labels().values()), sorted(set(cells.texts()[present]))
    exact = declared_categorical and len(spellings) > len(levels)
    if len(spellings) > len(levels) and not exact:
        notes.append(
            f"Column '{cells.name}': spellings such as {listing(map(repr, sorted(set(spellings) - set(levels))), 2)} "
            "were merged with others that differ only in case or spacing. List it under `categorical:` to keep them."
        )
    words = present & np.isnan(cells.readable_numbers())
    if not declared_categorical and 0 < words.sum() <= present.sum() / 2:
        notes.append(
            f"Column '{cells.name}' is mostly numbers, but is used as a category because of "
            f"{listing(map(repr, sorted(set(cells.texts()[words]))), 3)}. If it is one, list it under `categorical:`; "
            "if not, see `missing:` and `detection_limits:`."
        )
    return Feature(cells.name, "categorical", spellings if exact else levels, exact, bool(present.all()))


def holds_numbers(cells: Cells) -> bool:
    """Whether the column is numeric, perhaps with a few stray cells that `Cells.numbers` will then name."""
    if not cells.is_text:
        return True
    filled = ~cells.blank()
    texts, readable = cells.texts()[filled], ~np.isnan(cells.readable_numbers()[filled])
    if any(re.fullmatch(r"0\d+", text) for text in texts):
        return False
    if readable.all():
        return bool(filled.any())
    if len(set(texts)) > 6 and len({re.sub(r"[\d.,\s-]+", "", text) for text in texts}) == 1:
        return all(_WITH_UNIT.fullmatch(text) for text in texts)
    limits, distinct = all(map(BEYOND_LIMIT.match, texts[~readable])), len(set(texts[readable]))
    # A count such as 0, 1, 2, >2 is a category; a measurement is not, however much of it is below its limit.
    return distinct > 6 and bool(limits or readable.mean() >= 0.8 or (distinct > 20 and readable.mean() >= 0.5))


def reason_to_leave_out(cells: Cells) -> str | None:
    """Why a column that the spec does not mention is unsafe or useless as a feature."""
    filled = ~cells.blank()
    if cells.is_text and not holds_numbers(cells):
        keys = cells.keys()
        keys = keys[keys != ""]
        if not len(keys):
            return "empty"
        if sum(bool(_DATE.fullmatch(key)) for key in keys[:200]) >= 0.8 * min(len(keys), 200):
            return "dates"
        mostly_unique = len(set(keys)) >= FEWEST_ROWS and len(set(keys)) > 0.75 * len(keys)
        return "an identifier or free text" if mostly_unique else None
    if not filled.any():
        return "empty"
    numbers = cells.readable_numbers()[filled]
    if len(numbers) < _FEWEST_ROWS_TO_JUDGE or (numbers != np.round(numbers)).any():
        return None
    # Copied rows repeat their identifier, so each value is judged where it first occurs.
    firsts = numbers[np.sort(np.unique(numbers, return_index=True)[1])]
    if len(firsts) < max(_FEWEST_ROWS_TO_JUDGE, len(numbers) / 3):
        return None
    steps, nearly_unique = np.diff(firsts), len(firsts) >= 0.9 * len(numbers)
    counts_rows = nearly_unique and (np.ptp(firsts) == len(firsts) - 1 or (steps > 0).all() or (steps < 0).all())
    counts_rows |= bool((steps == 1).all())
    named_so = IDENTIFIER_NAME.fullmatch(cells.name) or PATIENT_NAME.fullmatch(cells.name)
    return "an identifier" if counts_rows or named_so else None


def encode_features(features: Sequence[Feature], table: Table) -> tuple[Array, list[str]]:
    """The raw feature matrix of a table, and warnings on what training never met."""
    matrix = np.empty((len(table), len(features)), order="F")
    warnings = []
    for position, (feature, cells) in enumerate(zip(features, table.require(f.name for f in features), strict=True)):
        matrix[:, position], unseen = feature.encode(cells)
        if unseen:
            warnings.append(
                f"Column '{feature.name}' has {listing(map(repr, unseen))}, never seen in training; treated as missing."
            )
        elif feature.complete and (gaps := np.isnan(matrix[:, position]).sum()):
            warnings.append(
                f"Column '{feature.name}' was complete in training and is missing in {gaps} of these rows; "
                "the value learned in training fills the gaps."
            )
    return matrix, warnings
