"""Parquet, and the files of SPSS, Stata and SAS."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import time
from functools import partial
from pathlib import Path

import pandas as pd

from advisor.data.limits import check_size
from advisor.errors import DataError
from advisor.plugin import label_key
from advisor.plugin.cells import MISSING_NUMBER

_STATISTICS = {".sav": "sav", ".zsav": "sav", ".por": "por", ".dta": "dta", ".sas7bdat": "sas7bdat", ".xpt": "xport"}
TYPED_FORMATS = (".parquet", *_STATISTICS)
_MISSING = re.compile(r"\bmissing\b")
_DURATION = re.compile(r"([DM]?TIME|HHMM|MMSS)[\d.]*")
_NO_ANSWER = re.compile(
    r"\b(missing|unknown|refused|declined|unavailable|n/a|(don.?t|do not|does not) know|no (answer|data|response|value)"
    r"|not (known|done|recorded|measured|available|applicable|assessed|asked|answered|stated|tested|collected))\b"
)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Turn whatever a library raises for a damaged file into an error that names the file."""
    try:
        yield
    except DataError:
        raise
    except Exception as error:
        raise DataError(f"Cannot read {path} as a {path.suffix} file: {str(error).rstrip('.')}.") from None


def duration_text(seconds: float) -> str:
    """A duration as a spreadsheet exports it, such as `26:30:00`; empty if it is NaN."""
    if pd.isna(seconds):
        return ""
    minutes, rest = divmod(round(abs(seconds), 3), 60)
    return f"{'-' * (seconds < 0)}{minutes // 60:.0f}:{minutes % 60:02.0f}:{rest:06.3f}".removesuffix(".000")


def typed_frame(path: Path, encoding: str | None, types: Mapping[str, str], most_rows: int) -> pd.DataFrame:
    with naming(path):
        if path.suffix.lower() == ".parquet":
            from pyarrow import parquet

            described = parquet.read_metadata(path)
            check_size(path, described.num_rows, described.num_columns, most_rows)
            frame = pd.read_parquet(path)
            frame = frame.reset_index([name for name in frame.index.names if name and name not in frame])
        else:
            frame = _labelled_frame(path, encoding, types, most_rows)
        return frame[(frame.notna() & frame.ne("")).any(axis=1)]


def _labelled_frame(path: Path, encoding: str | None, types: Mapping[str, str], most_rows: int) -> pd.DataFrame:
    import pyreadstat

    kind = _STATISTICS[path.suffix.lower()]
    read = partial(getattr(pyreadstat, f"read_{kind}"), path, **({"encoding": encoding} if encoding else {}))
    described = read(metadataonly=True)[1]
    check_size(path, described.number_rows or 0, described.number_columns, most_rows)
    frame, described = read(row_limit=most_rows + 1)
    labels = described.variable_value_labels
    frame = frame.astype({name: "float32" for name, own in described.readstat_variable_types.items() if own == "float"})
    # pyreadstat turns a duration into a time of day, which drops whole days.
    clocks = [name for name, own in frame.items() if own.dtype == object and isinstance(own.bfill().get(0), time)]
    formatted = [name for name, own in described.original_variable_types.items() if _DURATION.fullmatch(own or "")]
    if clocks := list(dict.fromkeys(clocks + formatted)):
        raw = read(row_limit=most_rows + 1, usecols=clocks, disable_datetime_conversion=True)[0]
        frame[clocks] = raw[clocks].apply(pd.to_timedelta, unit="ms" if kind == "dta" else "s")
    catalogues = [each for each in (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")) if each.exists()]
    if kind in ("sas7bdat", "xport") and catalogues:
        formats = pyreadstat.read_sas7bcat(catalogues[0])[1].value_labels
        labels = {name: formats[own] for name, own in described.variable_to_label.items() if own in formats}
    for name, own in labels.items():
        codes, keys = frame[name].replace("", None), {code: label_key(label) for code, label in own.items()}
        suggested = "categorical" if codes.dropna().isin(own).all() else "numeric"
        if types.get(name.casefold(), suggested) == "categorical":
            codes = codes.mask(codes.isin([code for code, key in keys.items() if _MISSING.match(key)]))
            frame[name] = codes.map(own).astype(object).fillna(codes)
        else:
            # A measurement with a few labelled values stays a number; only a label such as "missing" changes it.
            gaps = [code for code, key in keys.items() if key in MISSING_NUMBER - {"none"} or _NO_ANSWER.search(key)]
            frame[name] = codes.mask(codes.isin(gaps))
    return frame
