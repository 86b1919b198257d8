"""Workbooks, Parquet and the files of SPSS, Stata and SAS."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from advisor.data.delimited import decimal_mark
from advisor.data.limits import MOST_BYTES, SHEET_ROWS, check_size
from advisor.errors import DataError, listing, suggestion
from advisor.plugin import label_key
from advisor.plugin.cells import MISSING_NUMBER

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_STATISTICS = {".sav": "sav", ".zsav": "sav", ".por": "por", ".dta": "dta", ".sas7bdat": "sas7bdat", ".xpt": "xport"}
TYPED_FORMATS = (".parquet", *_STATISTICS)
_NO_ANSWER = MISSING_NUMBER - {"none"} | {"not known", "not done", "not recorded", "refused", "don't know"}
_FILLED_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>/]*>')


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Each library raises errors of its own for a damaged file."""
    try:
        yield
    except DataError:
        raise
    except Exception as error:
        raise DataError(f"Cannot read {path} as a {path.suffix} file: {str(error).rstrip('.')}.") from None


def sheet_text(path: Path, sheet: str | None, decimal: str | None, most_rows: int) -> tuple[str, str | None]:
    """One sheet as tab-separated text, with its decimal mark, so that it is then read like any other export."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    with _naming(path):
        _check_workbook_size(path, most_rows)
        with CalamineWorkbook.from_path(path) as workbook:
            names, named = workbook.sheet_names, partial(workbook.get_sheet_by_name, load_merged_cells=False)
            if sheet is None:
                shown = [each.name for each in workbook.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
                wanted = shown if len(shown) == 1 else [n for n in shown if named(n).height > 1]
                if len(wanted) > 1:
                    raise DataError(f"{path} has the sheets {listing(map(repr, wanted), 10)}. Name one as `sheet`.")
            elif not (wanted := [name for name in names if name.strip().casefold() == sheet.casefold()]):
                raise DataError(f"{path} has no sheet '{sheet}'. {suggestion(sheet, names)}")
            rows = named((wanted or names)[0]).to_python()
    decimal = decimal or decimal_mark((cell for row in rows for cell in row if isinstance(cell, str)), "\t")

    def spelled(cell: Any) -> Any:
        # An exponent keeps a true number from reading as one with a thousands separator.
        if not isinstance(cell, float):
            return cell
        text = str(int(cell)) if cell.is_integer() else repr(cell)
        return text.replace(".", decimal) if decimal else text if cell.is_integer() else f"{cell:.16e}"

    text = io.StringIO()
    csv.writer(text, delimiter="\t").writerows(map(spelled, row) for row in rows)
    return text.getvalue(), decimal


def _check_workbook_size(path: Path, most_rows: int) -> None:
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
                        letters = max({each for each, _ in found}, key=lambda each: (len(each), each))
                        columns = max(columns, sum((code - 64) * 26**at for at, code in enumerate(letters[::-1])))
                        rows = max(rows, int(found[-1][1]))
                    check_size(path, rows - SHEET_ROWS, columns, most_rows, rows * columns)


def typed_frame(path: Path, encoding: str | None, types: Mapping[str, str], most_rows: int) -> pd.DataFrame:
    with _naming(path):
        if path.suffix.lower() == ".parquet":
            from pyarrow import parquet

            described = parquet.read_metadata(path)
            check_size(path, described.num_rows, described.num_columns, most_rows)
            frame = pd.read_parquet(path)
            frame = frame.reset_index([name for name in frame.index.names if name and name not in frame])
        else:
            frame = _labelled_frame(path, encoding, types, most_rows)
        # A single-precision 0.1 is the 0.1 that was typed, not 0.10000000149.
        singles = {
            name: column.astype(str).astype(float) for name, column in frame.items() if column.dtype == "float32"
        }
        frame = frame.assign(**singles)
        return frame[(frame.notna() & frame.ne("")).any(axis=1)]


def _labelled_frame(path: Path, encoding: str | None, types: Mapping[str, str], most_rows: int) -> pd.DataFrame:
    import pyreadstat

    kind = _STATISTICS[path.suffix.lower()]
    read = partial(getattr(pyreadstat, f"read_{kind}"), path, **({"encoding": encoding} if encoding else {}))
    described = read(metadataonly=True)[1]
    check_size(path, described.number_rows or 0, described.number_columns, most_rows)
    frame, described = read(row_limit=most_rows + 1)
    labels = described.variable_value_labels
    catalogues = [each for each in (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")) if each.exists()]
    if kind in ("sas7bdat", "xport") and catalogues:
        formats = pyreadstat.read_sas7bcat(catalogues[0])[1].value_labels
        labels = {name: formats[own] for name, own in described.variable_to_label.items() if own in formats}
    for name, own in labels.items():
        codes = frame[name].replace("", None)
        suggested = "categorical" if codes.dropna().isin(own).all() else "numeric"
        if types.get(name.casefold(), suggested) == "categorical":
            frame[name] = codes.map(own).astype(object).fillna(codes)
        else:
            # A measurement with a few labelled values stays a number; only a label such as "missing" changes it.
            frame[name] = codes.mask(codes.isin([code for code in own if label_key(own[code]) in _NO_ANSWER]))
    return frame
