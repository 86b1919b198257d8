"""One column of a user's table, and how its cells become numbers or labels."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from advisor.errors import DataError, private
from advisor.plugin.types import Array

MISSING_NUMBER = frozenset(
    [
        "",
        ".",
        "-",
        "--",
        "–",
        "—",
        "?",
        "na",
        "n/a",
        "n.a.",
        "#n/a",
        "nan",
        "<na>",
        "null",
        "none",
        "missing",
        "unknown",
    ]
)
# "None" and "NA" can be real categories, so fewer spellings mean "missing" among labels.
MISSING_LABEL = frozenset(["", ".", "?", "n/a", "n.a.", "#n/a", "nan", "<na>", "null", "missing"])

_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?")
_DURATION = re.compile(r"(-?)(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)")
UNCALCULATED = "#UNCALCULATED!"
_SHEET_ERROR = re.compile(rf"#(REF!|DIV/0!|VALUE!|NAME\?|NUM!|NULL!|SPILL!|CALC!)|Err:\d{{3}}|{UNCALCULATED}", re.I)
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}([, '’]\d{3})+(\.\d*)?"),  # noqa: RUF001
    ",": re.compile(r"[+-]?[1-9]\d{0,2}([. '’]\d{3})+(,\d*)?"),  # noqa: RUF001
}


def _tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).split()).casefold()


def parse_number(text: str, decimal: str, fractions: bool = True) -> float | None:
    """The number that `text` spells with this decimal mark, if it spells one.

    `45%` is 0.45, as a spreadsheet stores it, unless `fractions` is False. A duration such as `26:30:00` is in hours.
    """
    text = _tidy(text).replace("−", "-")
    text, percent = text.removesuffix("%").strip(), fractions and text.endswith("%")
    if _GROUPED[decimal].fullmatch(text):
        text = re.sub(rf"[^\d+\-{decimal}]", "", text)
    text = text.replace(decimal, ".")
    if _PLAIN.fullmatch(text):
        return float(f"{float(text) / 100:.15g}") if percent else float(text)
    if parts := _DURATION.fullmatch(text):
        return (int(parts[2]) + int(parts[3]) / 60 + float(parts[4]) / 3600) * (-1 if parts[1] else 1)
    return None


@lru_cache(maxsize=4096)
def label_key(text: str) -> str:
    """The key that two spellings of one label share: `Yes` and ` yes`, or `1` and `1.0`, but not `01` and `1`."""
    return re.sub(r"^(-?\d+)[.,]0*$|^([^.]+)\.$", r"\1\2", _tidy(text))


@dataclass(frozen=True, eq=False)
class Cells:
    """A column: numbers with NaN for a gap, or text with "" for a gap."""

    name: str
    values: Array
    rows: Array
    """Each cell's row in the user's table, counted from 1 below the header."""
    decimal: str | None = "."
    """The file's decimal mark; None if the file leaves it open."""
    fractions: bool = True
    """Whether `45%` is 0.45 or 45."""

    @property
    def is_text(self) -> bool:
        return self.values.dtype == object

    def take(self, keep: Array) -> "Cells":
        return replace(self, values=self.values[keep], rows=self.rows[keep])

    def refuse(self, where: Array, problem: str) -> None:
        """Raise if `where` holds anywhere, naming the first such row and its value."""
        if np.count_nonzero(where):
            first = int(where.argmax())
            others = f" ({where.sum() - 1} more like it)" if where.sum() > 1 else ""
            value = private(self.texts()[first])
            raise DataError(f"Column '{self.name}', row {self.rows[first]}: '{value}' {problem}{others}.")

    @cached_property
    def _distinct(self) -> tuple[list[str], Array]:
        import pandas as pd

        is_single = len(self.values) == 1
        codes, distinct = (np.zeros(1, int), self.values) if is_single else pd.factorize(self.values, False, False)
        if self.is_text:
            return [text.strip() for text in distinct], codes
        return ["" if np.isnan(value) else f"{value:.15g}" for value in distinct], codes

    def texts(self) -> Array:
        distinct, codes = self._distinct
        return np.array(distinct, dtype=object)[codes]

    def keys(self) -> Array:
        """The `label_key` of each cell, "" where it is missing."""
        distinct, codes = self._distinct
        keys = [label_key(text) for text in distinct]
        return np.array(["" if key in MISSING_LABEL else key for key in keys], dtype=object)[codes]

    def labels(self) -> dict[str, str]:
        """Each key that occurs, in order, with its commonest spelling."""
        spellings = Counter(zip(self.keys(), self.texts(), strict=True))
        commonest = {key: text for key, text in sorted(spellings, key=lambda pair: (spellings[pair], pair[1])) if key}
        return {key: commonest[key] for key in sorted(commonest, key=lambda k: (parse_number(k, ".") or 0.0, k))}

    def blank(self) -> Array:
        """Where a cell would be missing if the column held numbers."""
        if not self.is_text:
            return np.isnan(self.values)
        distinct, codes = self._distinct
        return np.array([_tidy(text) in MISSING_NUMBER for text in distinct], dtype=bool)[codes]

    def _matching(self, test: Callable[[str], object]) -> Array:
        distinct, codes = self._distinct if self.is_text else ([""], np.zeros(len(self.values), int))
        return np.array([bool(test(text)) for text in distinct], dtype=bool)[codes]

    def percentages(self) -> Array:
        """Where a cell is written with a per cent sign."""
        return self._matching(lambda text: text.endswith("%"))

    def sheet_errors(self) -> Array:
        """Where a cell is a spreadsheet's error, such as `#REF!`."""
        return self._matching(_SHEET_ERROR.fullmatch)

    def refuse_sheet_errors(self) -> None:
        """Raise if a cell is a spreadsheet's error, or a formula with no value."""
        if self.is_text and any(map(_SHEET_ERROR.fullmatch, self._distinct[0])):
            self.refuse(self.texts() == UNCALCULATED, "is a formula with no value; open the workbook and save it again")
            self.refuse(
                self.sheet_errors(), "is a spreadsheet's error; mend it, or list it under `missing:` in the spec"
            )

    def readable_numbers(self, decimal: str | None = None) -> Array:
        """Each cell's number, NaN where it spells none."""
        if not self.is_text:
            return self.values
        distinct, codes = self._distinct
        mark = decimal or self.decimal or "."
        return np.array([parse_number(text, mark, self.fractions) for text in distinct], dtype=float)[codes]

    def dates(self) -> Array:
        """Each cell's date. A column that reads both as day/month and as month/day is refused."""
        import pandas as pd

        texts = pd.Series(self.texts(), dtype=str).mask(self.blank(), "")
        self.refuse(texts.str.fullmatch(r"\d{1,7}(\.\d+)?").to_numpy(bool), "is a number, not a date")
        texts = texts.str.replace(r"^(\d{4})[./](\d+)[./]", r"\1-\2-", regex=True)
        year_first = texts.str.match(r"\d{4}")
        iso = pd.to_datetime(texts.where(year_first), format="mixed", errors="coerce", utc=True)
        numeric = texts.str.extract(r"^(\d\d?)[./-](\d\d?)[./-]").astype(float)
        day_first, month_first = (numeric[0] > 12).any(), (numeric[1] > 12).any()
        unclear = (numeric[0].notna() & (numeric[0] != numeric[1])).to_numpy() & (day_first == month_first)
        self.refuse(unclear, "could be day/month or month/day; write dates as 2024-03-31")
        others = pd.to_datetime(texts.mask(year_first), format="mixed", dayfirst=day_first, errors="coerce", utc=True)
        dates = np.where(year_first, *(each.dt.tz_localize(None).to_numpy("datetime64[s]") for each in (iso, others)))
        self.refuse(np.isnat(dates) & ~self.blank(), "is not a date")
        return dates

    def numbers(self) -> Array:
        """Each cell's number, NaN where it is missing. Any other text is refused."""
        numbers = self.readable_numbers()
        if self.is_text:
            self.refuse_sheet_errors()
            if self.fractions and (signed := self.percentages()).any():
                self.refuse(~signed & (np.abs(numbers) > 1), "lacks the % that other cells have; write all alike")
            self.refuse(
                np.isnan(numbers) & ~self.blank(),
                "is not a number; write a plain number with no unit, list the text under `missing:` in the spec, "
                "or set `detection_limits: true` to read <0.1 as 0.1",
            )
            if self.decimal is None:
                differs = np.abs(numbers - self.readable_numbers(",")) > 0
                self.refuse(differs, "could hold a decimal mark or a thousands separator; set `decimal:` in the spec")
        self.refuse(np.abs(numbers) > 1e100, "is infinite or too large to compute with")
        return numbers
