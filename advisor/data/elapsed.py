"""How long each patient had been followed at a date, so that validation by time learns nothing from after it."""

import numpy as np

from advisor.data.columns import holds_numbers
from advisor.data.dataset import Dataset
from advisor.data.non_features import holds_serial_dates, words_of
from advisor.data.outcomes import both_dates
from advisor.errors import SpecError
from advisor.plugin import Array, Cells

_DAYS = {"hours": 1 / 24, "days": 1.0, "weeks": 7.0, "months": 365.25 / 12, "years": 365.25}
_SPELLINGS = {"hrs": "hours", "d": "days", "wks": "weeks", "mo": "months", "mos": "months", "yrs": "years"}
_SPREADSHEET_1970 = 25_569


def in_days(dates: Array) -> Array:
    """Days since 1970."""
    return dates.astype("datetime64[s]").astype(float) / 86_400


def _unit_named(name: str) -> str | None:
    words = {_SPELLINGS.get(word, word).removesuffix("s") + "s" for word in words_of(name)}
    return found.pop() if len(found := words & _DAYS.keys()) == 1 else None


def elapsed_at(
    cuts: Array, times: Array, dataset: Dataset, design: Cells, unit: str | None
) -> tuple[Array | None, list[str]]:
    """For each cut and row, the follow-up that had passed, in the outcome's unit; and warnings.

    `cuts` and `times` are days if the column `design` holds dates, and otherwise its own numbers. The result is None
    for an outcome that takes no time to show.
    """
    if (follow_up := dataset.task.follow_up(dataset.y)) is None:
        if unit:
            raise SpecError("validation.unit", f"{dataset.task.name} has no follow-up time")
        return None, []
    name, warnings = dataset.columns["time"][-1], []
    step, origin = _calendar(design, times)
    if dataset.began:
        unit = "days"
        if not holds_numbers(design):
            times = in_days(both_dates(dataset.began, design)[0])
    elif not (unit := unit or _unit_named(name)) and origin is not None:
        # Follow-up cannot end in the future.
        room = in_days(np.array(np.datetime64("now"))) - (times - origin) * (step or 1)
        if (follow_up * _DAYS["months"] > room).any() and (follow_up <= room).all():
            unit = "days"
            warnings.append(f"'{name}' is taken to be in days, since months would end in the future; see `unit:`.")
    if unit is None or (step is None and unit != "same"):
        example = f"`validation: {{time: {design.name}, unit: {'days' if step else 'same'}}}`"
        choices = f"one of {', '.join(_DAYS)}" if step else f"`same` if '{design.name}' counts in it; or give dates"
        raise SpecError(
            "validation",
            f"earlier patients must be censored when later ones arrive, which needs the unit of '{name}', as in "
            f"{example} ({choices})",
        )
    ratio = 1.0 if unit == "same" or step is None else step / _DAYS[unit]
    return np.maximum(cuts[:, None] - times, 0) * ratio, warnings


def _calendar(design: Cells, times: Array) -> tuple[float | None, float | None]:
    """The days in one of the column's units, and its value at the start of 1970, as far as they are known."""
    if not holds_numbers(design):
        return 1.0, 0.0
    if times.min() >= 1900 and times.max() <= 2100:
        return _DAYS["years"], 1970.0
    if holds_serial_dates(design.name, times) and times.max() < 100_000:
        return 1.0, _SPREADSHEET_1970
    return _DAYS.get(_unit_named(design.name) or ""), None
