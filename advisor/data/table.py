"""The one reader of tables, for every command."""

import csv
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from advisor.data.delimited import Parsed, parse, read_text
from advisor.data.formats import TYPED_FORMATS, duration_text, typed_frame
from advisor.data.limits import MOST_BYTES, MOST_ROWS, check_size
from advisor.data.workbooks import WORKBOOKS, sheet_text
from advisor.errors import DataError, SpecError, listing, suggestion
from advisor.plugin import Array, Cells, label_key
from advisor.plugin.cells import parse_number
from advisor.registry import Registry
from advisor.spec.confinement import Confinement
from advisor.spec.loading import EXAMPLE

TableSource = Any  # a path, "example:NAME" or a pandas DataFrame
FILE_OPTIONS = ("decimal", "sheet", "encoding")
"""The fields of `Reading` that belong to one file, and can be given wherever one is read."""
BEYOND_LIMIT = re.compile(r"^[<>≤≥]=?\s*(?=-?[\d.,]+$)")
_FEW_ROWS = 50
_LONG = 1e15
"""Longer whole numbers are identifiers, which a float would merge."""


@dataclass(frozen=True)
class Table:
    columns: dict[str, Cells]
    folder: Path
    """Where file paths in its cells start from."""
    synthetic: bool = False
    confinement: Confinement | None = None
    """Where those paths must stay."""

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def rows(self) -> Array:
        return next(iter(self.columns.values())).rows

    def find(self, name: str) -> Cells | None:
        """The column of this name or, if there is just one, of this name in another letter case."""
        if name in self.columns:
            return self.columns[name]
        alike = [cells for other, cells in self.columns.items() if other.casefold() == name.casefold()]
        return alike[0] if len(alike) == 1 else None

    def named_by(self, key: str, name: str) -> Cells:
        """The column that a key of the spec names."""
        if (cells := self.find(name)) is None:
            raise SpecError(key, f"the data have no column '{name}'. {suggestion(name, self.columns)}")
        return cells

    def require(self, names: Iterable[str]) -> list[Cells]:
        found = {name: self.find(name) for name in names}
        if absent := [name for name, cells in found.items() if cells is None]:
            spare = [name for name in self.columns if name not in found]
            hint = suggestion(absent[0], spare) if spare else ""
            raise DataError(f"The data lack the column {listing(map(repr, absent))}. {hint}".strip())
        return [cells for cells in found.values() if cells]

    @property
    def in_any_case(self) -> dict[str, Cells]:
        """The columns, each also under its name in lower case."""
        return {name.casefold(): cells for name, cells in self.columns.items()} | self.columns

    @cached_property
    def originals(self) -> Array:
        """Which rows are not exact copies of an earlier row."""
        return ~pd.DataFrame(dict(enumerate(cells.values for cells in self.columns.values()))).duplicated().to_numpy()

    def without(self, missing: "Missing") -> "Table":
        """The table with gaps in place of these codes."""
        return replace(self, columns={name: _masked(cells, missing) for name, cells in self.columns.items()})

    def take(self, keep: Array) -> "Table":
        if keep.dtype == bool and keep.all():
            return self
        return replace(self, columns={name: cells.take(keep) for name, cells in self.columns.items()})


Missing = Sequence[str | Mapping[str, Sequence[str]]]
"""Codes that mean missing in every column, or in the columns that a mapping names."""


@dataclass(frozen=True)
class Reading:
    """Options for reading a table. All but the last two fields are the spec's keys of the same names."""

    decimal: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    missing: Missing = ()
    detection_limits: bool = False
    types: Mapping[str, str] = field(default_factory=dict)
    """Each feature's type in training, which decides whether a file's value labels apply."""
    fractions: bool = True
    """Whether `45%` is 0.45 or 45."""


def read_table(
    source: TableSource,
    as_text: Collection[str] = (),
    reading: Reading | None = None,
    most_rows: int = MOST_ROWS,
    registry: Registry | None = None,
) -> Table:
    """Read a file, a DataFrame or an example from `registry`. Columns named in `as_text` keep their cells as typed."""
    reading = reading or Reading()
    if reading.decimal not in (None, ".", ","):
        raise DataError(f"The decimal mark is a point or a comma, not '{reading.decimal}'.")
    if isinstance(source, pd.DataFrame):
        check_size("The table", len(source), source.shape[1], most_rows)
        return Table(_columns(source, source.columns.tolist(), reading.decimal or ".", reading), Path())
    if not isinstance(source, str | os.PathLike):
        raise DataError(f"Data must be a file's path or a pandas DataFrame, not {type(source).__name__}.")
    if registry and str(source).startswith(EXAMPLE):
        example = registry.find("example", str(source).removeprefix(EXAMPLE), key="data").component
        return replace(read_table(example.load(), as_text, reading), synthetic=example.synthetic)
    path = Path(source)
    try:
        if path.stat().st_size > MOST_BYTES:
            raise DataError(f"{path} is larger than the limit of {MOST_BYTES // 10**6} MB.")
        frame, header, decimal = _parsed(path, {name.casefold() for name in as_text}, reading, most_rows)
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from None
    except (csv.Error, pd.errors.ParserError) as error:
        cause = str(error).split("error: ")[-1].strip()
        raise DataError(f"{path} is not a regular table: {cause}. Look for a stray quote or separator.") from None
    check_size(path, len(frame), frame.shape[1], most_rows)
    return Table(_columns(frame, header, decimal, reading), path.parent)


def _parsed(path: Path, as_text: set[str], reading: Reading, most_rows: int) -> Parsed:
    suffix = path.suffix.lower()
    if suffix in WORKBOOKS:
        text, decimal = sheet_text(path, reading.sheet, reading.decimal, most_rows)
        return parse(text, as_text, decimal, "\t")
    if suffix in TYPED_FORMATS:
        frame = typed_frame(path, reading.encoding, reading.types, most_rows)
        return frame, list(frame.columns), reading.decimal or "."
    return parse(read_text(path, reading.encoding, most_rows), as_text, reading.decimal)


def _columns(frame: pd.DataFrame, header: list[Any], decimal: str | None, reading: Reading) -> dict[str, Cells]:
    if frame.empty:
        raise DataError("The data have no rows." if len(header) else "The data have no columns.")
    rows = np.arange(1, len(frame) + 1)
    columns: dict[str, Cells] = {}
    for position, (typed_name, values) in enumerate(zip(header, _each_column(frame), strict=True)):
        name = str(typed_name).strip()
        if not name and frame.iloc[:, position].isna().all():
            continue
        name = name or f"Unnamed: {position}"
        if name in columns:
            raise DataError(f"Two columns are called '{name}'. Rename one.")
        columns[name] = _as_told(Cells(name, values, rows, decimal, reading.fractions), reading)
    return columns


def _as_told(cells: Cells, reading: Reading) -> Cells:
    if reading.detection_limits and cells.is_text:
        cells = replace(cells, values=np.array([BEYOND_LIMIT.sub("", text) for text in cells.texts()], dtype=object))
    return _masked(cells, reading.missing)


def missing_codes_of(column: str, missing: Missing) -> list[str]:
    own = [each for each in missing if not isinstance(each, str)]
    codes = [code for each in own for name in each if name.casefold() == column.casefold() for code in each[name]]
    return codes + [each for each in missing if isinstance(each, str)]


def _masked(cells: Cells, missing: Missing) -> Cells:
    if not missing or not (codes := missing_codes_of(cells.name, missing)):
        return cells
    gaps = np.isin(cells.keys(), list(map(label_key, codes))) if cells.is_text else np.zeros(len(cells.rows), bool)
    for code in codes:
        # A code such as 99.9 may have passed through single precision; a whole number cannot have changed.
        if not re.match(r"0\d", code) and (number := parse_number(code, "," if "," in code else ".")) is not None:
            same = np.isclose(cells.readable_numbers(), number, rtol=0 if number.is_integer() else 1e-7, atol=0)
            gaps |= same if not cells.is_text else same & [not re.match(r"0\d", text) for text in cells.texts()]
    return replace(cells, values=np.where(gaps, "" if cells.is_text else np.nan, cells.values))


def _each_column(frame: pd.DataFrame) -> Iterator[Array]:
    if len(frame) > _FEW_ROWS:
        yield from (_values(series) for _, series in frame.items())
        return
    # Making a Series of each column would be most of the time of predicting for one patient.
    for position, (dtype, cells) in enumerate(zip(frame.dtypes.tolist(), frame.to_numpy(object).T, strict=True)):
        if isinstance(dtype, np.dtype) and (dtype.char == "d" or (dtype.kind == "i" and max(map(abs, cells)) < _LONG)):
            yield cells.astype(float)
        elif all(type(each) is str for each in cells):
            yield cells.copy()
        else:
            yield _values(frame.iloc[:, position])


def _values(series: pd.Series) -> Array:
    if series.dtype.kind == "m":
        return np.array(list(map(duration_text, series.dt.total_seconds())), dtype=object)
    if series.dtype.kind in "iuf":
        numbers = series.to_numpy(dtype=float, na_value=np.nan)
        if series.dtype.kind == "f":
            return _as_typed(numbers) if series.dtype.itemsize == 4 else numbers
        if not (np.abs(numbers) >= _LONG).any():
            return numbers
    return np.where(series.isna(), "", series.astype(str).to_numpy(dtype=object))


def _as_typed(singles: Array) -> Array:
    """A single-precision 0.1 is the 0.1 that was typed, not 0.10000000149. Arrow prints the shortest such decimal."""
    import pyarrow

    return np.array(pyarrow.array(singles.astype(np.float32)).cast("string").cast("float64"))
