"""The one reader of tables, for every command."""

import csv
import io
import os
import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes

from advisor.errors import DataError, listing, suggestion
from advisor.plugin import Array, Cells
from advisor.plugin.cells import parse_number
from advisor.registry import installed
from advisor.spec.loading import EXAMPLE

TableSource = Any  # a path, "example:NAME" or a pandas DataFrame
MOST_BYTES = 1_000_000_000
_SAMPLE_LINES = 60
_PLAIN_NUMBER = {mark: re.compile(rf"\s*(-?(0|[1-9]\d*)([{mark}]\d+)?([eE][+-]?\d+)?)?\s*") for mark in ".,"}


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

    def require(self, names: Iterable[str]) -> list[Cells]:
        found = {name: self.find(name) for name in names}
        if absent := [name for name, cells in found.items() if cells is None]:
            spare = [name for name in self.columns if name not in found]
            hint = suggestion(absent[0], spare) if spare else ""
            raise DataError(f"The data lack the column {listing(map(repr, absent))}. {hint}".strip())
        return [cells for cells in found.values() if cells]

    def take(self, keep: Array) -> "Table":
        if keep.dtype == bool and keep.all():
            return self
        return Table({name: cells.take(keep) for name, cells in self.columns.items()}, self.folder, self.synthetic)


def read_table(source: TableSource, as_text: Collection[str] = (), decimal: str | None = None) -> Table:
    """Read a file, an example or a DataFrame. Columns named in `as_text` keep their cells as typed."""
    if isinstance(source, pd.DataFrame):
        return Table(_columns(source, list(source.columns), decimal or "."), Path())
    if not isinstance(source, str | os.PathLike):
        raise DataError(f"Data must be a file's path or a pandas DataFrame, not {type(source).__name__}.")
    if str(source).startswith(EXAMPLE):
        example = installed().find("example", str(source).removeprefix(EXAMPLE), key="data").component
        return replace(read_table(example.load(), as_text), synthetic=example.synthetic)
    path = Path(source)
    try:
        return Table(_parse(_text(path), {name.casefold() for name in as_text}, decimal), path.parent)
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from None
    except (csv.Error, pd.errors.ParserError) as error:
        cause = str(error).split("error: ")[-1].strip()
        raise DataError(f"{path} is not a regular table: {cause}. Look for a stray quote or separator.") from None


def _text(path: Path) -> str:
    if path.stat().st_size > MOST_BYTES:
        raise DataError(f"{path} is larger than the limit of 1 GB.")
    decoded = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252", "cp1251"], threshold=0.9).best()
    if decoded is None or "\0" in str(decoded):
        raise DataError(f"{path} is not a text table. Save it as CSV.")
    return str(decoded).lstrip("\ufeff")


def _parse(text: str, as_text: set[str], decimal: str | None) -> dict[str, Cells]:
    separator, header_at, sample = _layout(text)
    header, body = sample[header_at], [row for row in sample[header_at + 1 :] if any(row)]
    decimal = decimal or _decimal_mark(body, separator)
    plain = _PLAIN_NUMBER[decimal or "."].fullmatch
    # The fast parser takes the columns that start as plain numbers; Cells reads the rest cell by cell.
    textual = {
        position: str
        for position, name in enumerate(header)
        if name.strip().casefold() in as_text
        or decimal is None
        or not all(plain(row[position]) for row in body if position < len(row))
    }
    stream = io.StringIO(text, newline=None)
    next(islice(csv.reader(stream, delimiter=separator), header_at, None))
    frame = pd.read_csv(
        stream,
        sep=separator,
        names=range(max(map(len, [header, *body]))),
        dtype=textual,
        decimal=decimal or ".",
        keep_default_na=False,
        na_values=[""],
        skipinitialspace=True,
        low_memory=False,
        index_col=False if body else None,
    ).dropna(how="all")
    surplus = frame.iloc[:, len(header) :].notna().any(axis=1).to_numpy()
    if surplus.any():
        raise pd.errors.ParserError(f"row {surplus.argmax() + 1} has more cells than the header has names")
    return _columns(frame.iloc[:, : len(header)], header, decimal)


def _layout(text: str) -> tuple[str, int, list[list[str]]]:
    """The separator that gives the most regular rows, the header's position, and the first rows."""
    lines = list(islice(io.StringIO(text, newline=None), _SAMPLE_LINES))
    layouts = []
    for separator in "\t;|,":
        rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
        widths = Counter(len(row) for row in rows if "".join(row).strip())
        if not widths:
            raise DataError("The data file is empty.")
        width = max(widths, key=lambda each: (widths[each], each))
        layouts.append((widths[width] * (width > 1), separator, width, rows))
    _, separator, width, rows = max(layouts, key=lambda layout: layout[0])
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    # A title fills one or two cells of its row; a header fills nearly all.
    enough = max(min(2, max(filled)), min(width, max(filled)) * 0.6)
    return separator, next(position for position, count in enumerate(filled) if count >= enough), rows


def _decimal_mark(rows: list[list[str]], separator: str) -> str | None:
    """The mark that the cells prove, or None if they hold only numbers like 1,234 that read both ways."""
    proven, open_question = Counter[str](), False
    for cell in islice((cell for row in rows for cell in row if "," in cell or "." in cell), 2000):
        with_point, with_comma = parse_number(cell, "."), parse_number(cell, ",")
        if with_point is None or with_comma is None:
            proven["." if with_comma is None else ","] += with_point != with_comma
        elif with_point == with_comma:
            proven["."] += 1
        else:
            open_question |= "," in cell or separator == ";"
    if proven.total():
        return proven.most_common(1)[0][0]
    return None if open_question else "."


def _columns(frame: pd.DataFrame, header: list[Any], decimal: str | None) -> dict[str, Cells]:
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
        columns[name] = Cells(name, _values(series), rows, decimal)
    return columns


def _values(series: pd.Series) -> Array:
    if series.dtype.kind in "iuf":
        numbers = series.to_numpy(dtype=float, na_value=np.nan)
        # Longer whole numbers are identifiers, which a float would merge.
        if series.dtype.kind == "f" or not (np.abs(numbers) >= 1e15).any():
            return numbers
    return np.where(series.isna(), "", series.astype(str).to_numpy(dtype=object))
