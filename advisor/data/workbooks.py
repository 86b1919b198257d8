"""Spreadsheets, turned into text so that a workbook is read exactly like its own export."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from advisor.data.delimited import decimal_mark
from advisor.data.formats import duration_text, naming
from advisor.data.limits import MOST_BYTES, SHEET_ROWS, check_size
from advisor.errors import DataError, listing, suggestion
from advisor.plugin.cells import UNCALCULATED

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_FILLED_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>/]*>')
_FORMULA_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"([^>/]*)><f\b[^>]*?(?:/>|>[^<]*</f>)(?:<v>([^<]*))?')


def sheet_text(path: Path, sheet: str | None, decimal: str | None, most_rows: int) -> tuple[str, str | None]:
    """One sheet as tab-separated text, with its decimal mark."""
    from python_calamine import CalamineWorkbook, CellError, SheetVisibleEnum

    with naming(path):
        _check_size(path, most_rows)
        with CalamineWorkbook.from_path(path) as workbook:
            names, named = workbook.sheet_names, partial(workbook.get_sheet_by_name, load_merged_cells=False)
            if sheet is None:
                shown = [each.name for each in workbook.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
                wanted = shown if len(shown) == 1 else [n for n in shown if named(n).height > 1]
                if len(wanted) > 1:
                    raise DataError(f"{path} has the sheets {listing(map(repr, wanted), 10)}. Name one as `sheet`.")
            elif not (wanted := [name for name in names if name.strip().casefold() == sheet.casefold()]):
                raise DataError(f"{path} has no sheet '{sheet}'. {suggestion(sheet, names)}")
            found = named(name := (wanted or names)[0])
            rows, (top, left) = found.to_python(preserve_errors=True), found.start or (0, 0)
        for row, column in _uncalculated(path, name):
            if 0 <= row - top < len(rows) and 0 <= column - left < len(rows[0]):
                rows[row - top][column - left] = UNCALCULATED
    decimal = decimal or decimal_mark((cell for row in rows for cell in row if isinstance(cell, str)), "\t")

    def spelled(cell: Any) -> Any:
        if not isinstance(cell, float):
            if isinstance(cell, timedelta):
                return duration_text(cell.total_seconds())
            return cell.value if isinstance(cell, CellError) else cell
        # An exponent keeps a true number from reading as one with a thousands separator.
        text = str(int(cell)) if cell.is_integer() else repr(cell)
        return text.replace(".", decimal) if decimal else text if cell.is_integer() else f"{cell:.16e}"

    text = io.StringIO()
    csv.writer(text, delimiter="\t").writerows(map(spelled, row) for row in rows)
    return text.getvalue(), decimal


def _column_number(letters: bytes) -> int:
    return sum((code - 64) * 26**at for at, code in enumerate(letters[::-1]))


def _uncalculated(path: Path, sheet: str) -> Iterator[tuple[int, int]]:
    """The row and column, from 0, of each formula that a program wrote and no spreadsheet has yet calculated."""
    if path.suffix.lower() not in (".xlsx", ".xlsm"):
        return
    with zipfile.ZipFile(path) as archive:
        book, links = (archive.read(f"xl/{name}") for name in ("workbook.xml", "_rels/workbook.xml.rels"))
        entry = next(each for each in ElementTree.fromstring(book).iterfind(".//{*}sheet") if each.get("name") == sheet)
        link = next(value for key, value in entry.items() if key.endswith("}id"))
        target = next(each.attrib["Target"] for each in ElementTree.fromstring(links) if each.get("Id") == link)
        content = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    formulas = _FORMULA_CELL.findall(content) if b"<f" in content else []
    # XlsxWriter gives every formula the value 0, and asks the spreadsheet to calculate on opening.
    placeholders = b'fullCalcOnLoad="1"' in book and all(value in (b"", b"0") for *_, value in formulas)
    for letters, row, attributes, value in formulas:
        if placeholders or not (value or b't="str"' in attributes):
            yield int(row) - 1, _column_number(letters) - 1


def _check_size(path: Path, most_rows: int) -> None:
    """The reader unpacks a sheet whole and allocates its full rectangle, which a tiny file can make enormous."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if sum(each.file_size for each in archive.infolist()) > MOST_BYTES:
            raise DataError(f"{path} unpacks to more than the limit of {MOST_BYTES // 10**6} MB.")
        for name in (each for each in archive.namelist() if re.fullmatch(r"xl/worksheets/[^/]+\.xml", each)):
            rows = columns = 0
            with archive.open(name) as sheet:
                for block in iter(partial(sheet.read, 2**22), b""):
                    if found := _FILLED_CELL.findall(block):
                        columns = max(columns, *map(_column_number, {letters for letters, _ in found}))
                        rows = max(rows, int(found[-1][1]))
                    check_size(path, rows - SHEET_ROWS, columns, most_rows, rows * columns)
