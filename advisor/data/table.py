"""The one reader of tables, for every command."""

import csv
import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from advisor.data.delimited import Parsed, parse, read_text
from advisor.data.formats import TYPED_FORMATS, WORKBOOKS, sheet_text, typed_frame
from advisor.data.limits import MOST_BYTES, MOST_ROWS, check_size
from advisor.errors import DataError, SpecError, listing, suggestion
from advisor.plugin import Array, Cells, label_key
from advisor.registry import installed
from advisor.spec.loading import EXAMPLE

TableSource = Any  # a path, "example:NAME" or a pandas DataFrame
FILE_OPTIONS = ("decimal", "sheet", "encoding")
"""The fields of `Reading` that belong to one file, and can be given wherever one is read."""
BEYOND_LIMIT = re.compile(r"^[<>≤≥]=?\s*(?=-?[\d.,]+$)")


@dataclass(frozen=True)
class Table:
    columns: dict[str, Cells]
    folder: Path
    """Where file paths in its cells start from."""
    synthetic: bool = False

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

    def take(self, keep: Array) -> "Table":
        if keep.dtype == bool and keep.all():
            return self
        return Table({name: cells.take(keep) for name, cells in self.columns.items()}, self.folder, self.synthetic)


@dataclass(frozen=True)
class Reading:
    """What a file cannot say about itself. All but the last field are the spec's keys of the same names."""

    decimal: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    missing: Sequence[str] = ()
    detection_limits: bool = False
    types: Mapping[str, str] = field(default_factory=dict)
    """Each feature's type in training, which decides whether a file's value labels apply."""


def read_table(
    source: TableSource, as_text: Collection[str] = (), reading: Reading | None = None, most_rows: int = MOST_ROWS
) -> Table:
    """Read a file, an example or a DataFrame. Columns named in `as_text` keep their cells as typed."""
    reading = reading or Reading()
    if reading.decimal not in (None, ".", ","):
        raise DataError(f"The decimal mark is a point or a comma, not '{reading.decimal}'.")
    if isinstance(source, pd.DataFrame):
        check_size("The table", len(source), source.shape[1], most_rows)
        return Table(_columns(source, list(source.columns), reading.decimal or ".", reading), Path())
    if not isinstance(source, str | os.PathLike):
        raise DataError(f"Data must be a file's path or a pandas DataFrame, not {type(source).__name__}.")
    if str(source).startswith(EXAMPLE):
        example = installed().find("example", str(source).removeprefix(EXAMPLE), key="data").component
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
    for position, (typed_name, (_, series)) in enumerate(zip(header, frame.items(), strict=True)):
        name = str(typed_name).strip()
        if not name and series.isna().all():
            continue
        name = name or f"Unnamed: {position}"
        if name in columns:
            raise DataError(f"Two columns are called '{name}'. Rename one.")
        columns[name] = _as_told(Cells(name, _values(series), rows, decimal), reading)
    return columns


def _as_told(cells: Cells, reading: Reading) -> Cells:
    if reading.detection_limits and cells.is_text:
        cells = replace(cells, values=np.array([BEYOND_LIMIT.sub("", text) for text in cells.texts()], dtype=object))
    if reading.missing:
        gaps = np.isin(cells.keys(), [label_key(code) for code in reading.missing])
        cells = replace(cells, values=np.where(gaps, "" if cells.is_text else np.nan, cells.values))
    return cells


def _values(series: pd.Series) -> Array:
    if series.dtype.kind in "iuf":
        numbers = series.to_numpy(dtype=float, na_value=np.nan)
        # Longer whole numbers are identifiers, which a float would merge.
        if series.dtype.kind == "f" or not (np.abs(numbers) >= 1e15).any():
            return numbers
    return np.where(series.isna(), "", series.astype(str).to_numpy(dtype=object))
