"""Finds numbers that stand for something else, such as 999 for unknown or an age of 300 for the very old."""

import re
from collections.abc import Mapping

import numpy as np

from advisor.errors import DataError, private
from advisor.plugin import FEWEST_TO_SHOW, Array, Cells

_USUAL_CODE = re.compile(r"-?(9+[6-9]|9+\.9+|888+|777+)|-[17-9]|9")
_FEWEST_OTHERS, _MOST_CODES = 10, 3


def spikes(values: Array, patients: Array, lone_too: bool = False, repeated_too: bool = True) -> list[float]:
    """The values at either end of a column that lie far beyond all the rest, and are usual codes or keep recurring.

    Far means by a multiple of the rest's range, and on a logarithmic scale too, so that a heavy tail is not one.
    With `lone_too`, any value that is ten ranges away counts.
    """
    distinct, sizes = np.unique(values[~np.isnan(values)], return_counts=True)
    found: list[float] = []
    for side in (1, -1):
        ordered, counts = side * distinct[::side], sizes[::side]
        # Codes come in families, such as 997, 998 and 999, so the gap may lie below the last few values.
        for start in range(max(2, len(ordered) - _MOST_CODES), len(ordered)):
            if counts[:start].sum() < max(_FEWEST_OTHERS, counts[start:].sum() / 4):
                continue
            rest, suspects = ordered[:start], side * ordered[start:]
            unit = np.median(np.abs(rest)) or 1.0
            far, far_in_logs = _gap(ordered[: start + 1]), _gap(np.arcsinh(ordered[: start + 1] / unit))
            if all(_USUAL_CODE.fullmatch(f"{each:g}") for each in suspects):
                # A negative code among positive measurements needs no wide gap.
                alien = side < 0 and suspects.max() < 0 <= (side * rest).min() and start >= _FEWEST_OTHERS
                small, recurs = np.abs(suspects).max() < 10, counts[start:].sum() >= 3
                is_spike = (far >= 1 and far_in_logs >= 0.25 and (recurs or not small)) or (
                    alien and (not small or (recurs and far >= 0.2))
                )
            else:
                recurs = all(len(np.unique(patients[values == each])) >= 3 for each in suspects)
                is_spike = repeated_too and recurs and start >= _FEWEST_OTHERS and far >= 1.5 and far_in_logs >= 0.5
                # A zero that many have means none, as for a dose.
                is_spike &= 0 not in suspects or counts[start:].sum() < 0.1 * counts.sum()
                is_spike |= lone_too and far >= 10 and far_in_logs >= 1
            if is_spike:
                found += suspects.tolist()
                break
        distinct, sizes = distinct[~np.isin(distinct, found)], sizes[~np.isin(distinct, found)]
    return found


def _gap(ordered: Array) -> float:
    return float((ordered[-1] - ordered[-2]) / (ordered[-2] - ordered[0]))


def _may_have_spikes(raw: Array) -> Array:
    """A quick look at all columns at once: a wide gap among the last few values at either end, or a negative end."""
    ordered = np.sort(raw, axis=0)
    low, high, steps = ordered[0], np.fmax.reduce(ordered, axis=0), np.nan_to_num(np.diff(ordered, axis=0))
    return (steps.max(axis=0, initial=0) >= 0.24 * (high - low)) | ((low < 0) & (low == np.round(low)))


def missing_codes(columns: Mapping[str, Array], patients: Array) -> tuple[dict[str, list[str]], list[str]]:
    """For each of these numeric columns that has them, the codes to read as missing; and a warning for each."""
    found, warnings = {}, []
    suspect = _may_have_spikes(np.column_stack(list(columns.values()))) if columns else np.empty(0, bool)
    for name, values in (each for each, own in zip(columns.items(), suspect, strict=True) if own):
        if codes := spikes(values, patients):
            found[name], rows = [f"{code:.15g}" for code in codes], np.isin(values, codes)
            shown = [
                text
                if _USUAL_CODE.fullmatch(text) or len(set(patients[values == code])) >= FEWEST_TO_SHOW
                else "a value"
                for text, code in zip(found[name], codes, strict=True)
            ]
            warnings.append(
                f"Column '{name}' has {' and '.join(dict.fromkeys(shown))} in {rows.sum()} "
                f"row{'s' * int(rows.sum() > 1)}, far from all its other values, so that is read as a code for "
                "missing. If it is a real measurement, list the column under `trusted:`."
            )
    return found, warnings


def refuse_coded_outcome(cells: Cells, patients: Array, is_time: bool, remedy: str | None = None) -> None:
    """Raise if an outcome has such a code, since leaving its rows out is for the user to decide.

    By default the message gives the lines of a spec that settle it; `remedy` replaces them.
    """
    values = cells.readable_numbers()
    # Many patients are rightly censored at one late time, when a study closes.
    if codes := spikes(values, patients, lone_too=True, repeated_too=not is_time):
        shown = private(", ".join(f"{code:.15g}" for code in codes))
        remedy = remedy or (
            f"If it is a code or a slip, add `missing: {{{cells.name}: [{shown}]}}` to the spec; if it is real, "
            f"`trusted: [{cells.name}]`."
        )
        row = cells.rows[np.isin(values, codes)][0]
        raise DataError(f"Column '{cells.name}', row {row}: {shown} lies far from all other values. {remedy}")
