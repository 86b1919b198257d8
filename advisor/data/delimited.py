"""Delimited text as people save it: any common separator, decimal mark and encoding, perhaps under a title."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterable
from functools import partial
from itertools import islice
from pathlib import Path

import pandas as pd
from charset_normalizer import from_bytes

from advisor.data.limits import SHEET_ROWS, check_size
from advisor.errors import DataError
from advisor.plugin.cells import parse_number

Parsed = tuple[pd.DataFrame, list[str], str | None]
"""The cells, the header, and the decimal mark if it is known."""

SEPARATORS = "\t;|,"
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "cp1251"]
_SAMPLE_LINES, _CLEAR_LEAD = 60, 40
_SEARCHED = 3_000_000
"""The characters in which to look for codes with leading zeros that the first lines lack."""
_PLAIN_NUMBER = {mark: re.compile(rf"\s*(-?(0|[1-9]\d*)([{mark}]\d+)?([eE][+-]?\d+)?)?\s*") for mark in ".,"}


def read_text(path: Path, encoding: str | None, most_rows: int) -> str:
    with path.open("rb") as file:
        lines = cells = 0
        for block in iter(partial(file.read, 2**22), b""):
            lines, cells = lines + block.count(b"\n"), cells + max(block.count(each.encode()) for each in SEPARATORS)
            # A spreadsheet can export a whole sheet of empty rows, so the exact count comes after parsing.
            check_size(path, lines - SHEET_ROWS, 0, most_rows, cells)
    if encoding:
        try:
            return path.read_bytes().decode(encoding).lstrip("\ufeff")
        except (LookupError, ValueError) as error:
            raise DataError(f"Cannot read {path} as {encoding}: {error}.") from None
    readings = from_bytes(path.read_bytes(), cp_isolation=_ENCODINGS, threshold=math.inf)
    # The library ranks by how much a reading looks like prose, and finds ≥ less so than its three bytes in cp1252.
    decoded = min(readings, key=lambda each: each.encoding != "utf_8", default=None)
    if decoded is None or "\0" in str(decoded):
        raise DataError(f"{path} is not a text table in a usual encoding. Set `encoding:`, or save it as UTF-8 CSV.")
    return str(decoded).lstrip("\ufeff")


def parse(text: str, as_text: set[str], decimal: str | None, separators: str = SEPARATORS) -> Parsed:
    separator, header_at, sample = _layout(text, separators)
    header, body = sample[header_at], [row for row in sample[header_at + 1 :] if any(row)]
    check_size("The table", 0, len(header))
    decimal = decimal or decimal_mark((cell for row in body for cell in row), separator)
    plain = _PLAIN_NUMBER[decimal or "."].fullmatch
    zero_led = re.compile(rf'(?:^|{re.escape(separator)})"?0\d')
    later = filter(zero_led.search, text[:_SEARCHED].splitlines()[len(sample) :])
    body += [row for row in csv.reader(islice(later, _SAMPLE_LINES), delimiter=separator) if len(row) == len(header)]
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
    )
    # Both tests are mostly spared, which matters when a study has thousands of small files.
    frame = frame.dropna(how="all") if frame[0].hasnans else frame
    if frame.shape[1] > len(header):
        if (surplus := frame.iloc[:, len(header) :].notna().any(axis=1).to_numpy()).any():
            raise pd.errors.ParserError(f"row {surplus.argmax() + 1} has more cells than the header has names")
        frame = frame.iloc[:, : len(header)]
    return frame, header, decimal


def _layout(text: str, separators: str) -> tuple[str, int, list[list[str]]]:
    """The separator that gives the most regular rows, the header's position, and the first rows."""
    head = "\n".join(text.split("\n", _SAMPLE_LINES + 1)[: _SAMPLE_LINES + 1])  # a stream would copy all of it
    lines = list(islice(io.StringIO(head, newline=None), _SAMPLE_LINES))
    check_size("The table", 0, max((line.count(each) for line in lines for each in separators), default=0) // 2)
    layouts = []
    # A wide table's line is too long to be one field, which is all that a separator it lacks can make of it.
    longest = max(lines, key=len, default="")
    plausible = [each for each in separators if max(map(len, longest.split(each))) < csv.field_size_limit()]
    for separator in plausible or separators:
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


def decimal_mark(cells: Iterable[str], separator: str) -> str | None:
    """The mark that the cells prove, or None if they hold only numbers like 1,234 that read both ways."""
    proven, open_question = Counter[str](), False
    for cell in islice((cell for cell in cells if "," in cell or "." in cell), 2000):
        if abs(proven["."] - proven[","]) >= _CLEAR_LEAD:
            break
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
