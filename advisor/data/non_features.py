"""Columns that say nothing about a patient's condition: identifiers, dates, free text and an exporter's bookkeeping.

Nothing here depends on the order of the rows.
"""

import re

import numpy as np

from advisor.data.columns import holds_numbers
from advisor.data.limits import FEWEST_ROWS
from advisor.data.table import Table
from advisor.plugin import Array, Cells

IDENTIFIER, FREE_TEXT = "an identifier", "an identifier or free text"
DATES, SERIAL_DATES = "dates", "dates, saved as numbers"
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
_MAY_BE_A_MEASUREMENT = re.compile(r".*[\W_](index|number|no|nr)", re.I)
_DATE_WORDS = {"date", "dates", "dob", "dod", "dt", "datum", "fecha", "birthdate", "birthday", "datetime", "timestamp"}
_OCCASIONS = {"admitted", "admission", "discharged", "discharge", "born", "diagnosed", "enrolled", "seen", "visit"}
_MONEY = {"salary", "income", "wage", "pay", "price", "cost", "costs", "charges", "earnings", "expenses", "revenue"}
_SPREADSHEET_DAYS = 32_874, 49_310
"""1990 to 2034."""
_FEWEST_ROWS_TO_JUDGE, _TIES_EXPECTED = 20, 6.0

_BOOKKEEPING = {
    # Each exporter's mark, which one column's name must bear, and the names of all that it adds.
    "pyradiomics": (
        r"diagnostics[\W_](versions|configuration|image|mask)|general_info_",
        r"(.*[\W_])?(diagnostics[\W_]|general_info_).*",
    ),
    "REDCap": (r"^redcap_|^record_id$", r"redcap_.*|.*_complete"),
    "CellProfiler": (
        r"^ImageNumber$",
        r"(Image|Object)Number|(Image_)?(Metadata|ExecutionTime|ModuleError|FileName|PathName|Group)_.*",
    ),
    "Qualtrics": (
        r"^ResponseId$",
        r"Status|IPAddress|Progress|Duration \(in seconds\)|Finished|Location(Lat|Long)itude|DistributionChannel",
    ),
    "KoboToolbox": (r"^_uuid$", r"_.*"),
    "SPSS, Stata or SAS": (r"", r"filter_\$|_merge|_est_\w+|_TYPE_|_FREQ_|_N_"),
}


def words_of(name: str) -> set[str]:
    """The words of a column's name in lower case, whether it is written `death_date` or `deathDate`."""
    return set(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def bookkeeping(table: Table) -> dict[str, str]:
    """The columns that an exporting program added about its own work, each with the reason to leave it out."""
    found: dict[str, str] = {}
    for exporter, (mark, own) in _BOOKKEEPING.items():
        if any(map(re.compile(mark, re.I).search, table.columns)):
            found |= dict.fromkeys(filter(re.compile(own, re.I).fullmatch, table.columns), f"bookkeeping of {exporter}")
    return found


def reason_to_leave_out(cells: Cells, table: Table) -> str | None:
    """Why a column that the spec does not mention is unsafe or useless as a feature; None if it is neither."""
    if cells.is_text and not holds_numbers(cells):
        keys = cells.keys()
        distinct = set(keys) - {""}
        if not distinct:
            return "empty"
        some = np.sort(keys[keys != ""])[:: 1 + len(keys) // 200]
        if sum(bool(_DATE.fullmatch(key)) for key in some) >= 0.8 * len(some):
            return DATES
        mostly_unique = len(distinct) >= FEWEST_ROWS and len(distinct) > 0.75 * np.count_nonzero(keys != "")
        return FREE_TEXT if mostly_unique else None
    numbers = cells.readable_numbers()
    if not (filled := ~np.isnan(numbers)).any():
        return "empty" if cells.blank().all() else None
    if holds_serial_dates(cells.name, numbers[filled]):
        return SERIAL_DATES
    if (numbers[filled] != np.round(numbers[filled])).any():
        return None
    distinct_numbers = np.unique(numbers[filled])
    if len(distinct_numbers) < _FEWEST_ROWS_TO_JUDGE:
        return None
    # Copied rows repeat their identifier.
    unique_share = len(distinct_numbers) / np.count_nonzero(filled & table.originals)
    gaps = np.diff(distinct_numbers)
    numbered = (unique_share >= 0.9 and np.ptp(gaps) == 0) or (unique_share == 1 and _ties(gaps) >= _TIES_EXPECTED)
    named_so = IDENTIFIER_NAME.fullmatch(cells.name) or PATIENT_NAME.fullmatch(cells.name)
    needed = 0.98 if _MAY_BE_A_MEASUREMENT.fullmatch(cells.name) and not PATIENT_NAME.fullmatch(cells.name) else 1 / 3
    return IDENTIFIER if numbered or (named_so and unique_share >= needed) else None


def _ties(gaps: Array) -> float:
    """How many equal pairs a measurement would have, were its whole numbers this closely spaced."""
    return float(np.sum(0.5 / np.convolve(gaps, np.full(9, 1 / 9), "valid")))


def holds_serial_dates(name: str, numbers: Array) -> bool:
    """Whether these are dates as a spreadsheet, SAS or Stata counts them, or written as 20240331."""
    low, high = numbers.min(), numbers.max()
    if high < 10_000 or low < 0:
        return False
    words = words_of(name)
    if words & _MONEY:
        return False
    if low >= 19_000_101 and high < 21_000_000 and (numbers % 100 <= 31).all() and (numbers // 100 % 100 <= 12).all():
        return True
    if words & _DATE_WORDS or (words & _OCCASIONS and low >= 10_000):
        return True
    whole = (numbers == np.round(numbers)).all() and (numbers % 10).any()
    return bool(whole and _SPREADSHEET_DAYS[0] <= low and high <= _SPREADSHEET_DAYS[1] and len(set(numbers)) >= 20)
