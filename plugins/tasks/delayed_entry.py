"""The times at which patients came under observation, and what makes them unusable."""

import math
from collections.abc import Mapping

import numpy as np

from advisor.plugin import FEWEST_TO_SHOW, Array, Cells, DataError, rounded

from ..common.curves import any_event, entries

_MOST_REVERSED = 0.02


def never_observed(columns: Mapping[str, Cells]) -> dict[str, Array]:
    """The rows that end no later than they enter. Raises if more than a few end before it."""
    if not (entry := columns.get("entry")):
        return {}
    time = columns["time"]
    watched = time.readable_numbers() - entry.readable_numbers()
    if np.sum(watched < 0) > max(1, _MOST_REVERSED * len(watched)):
        time.refuse(watched < 0, f"is before '{entry.name}'; both must count from one origin, such as birth")
    return {f"have a '{time.name}' no later than their '{entry.name}'": watched <= 0}


def entries_of(columns: Mapping[str, Cells]) -> Array | None:
    if not (cells := columns.get("entry")):
        return None
    cells.refuse(
        ~(cells.numbers() >= 0), "is not a time of entry; write 0 for a patient who was followed from the start"
    )
    return cells.numbers()


def refuse_thin_start(y: Array, name: str) -> None:
    """Raise if an early event came while a handful were at risk. Its share of them would enter every later risk."""
    if (entry := entries(y)) is None:
        return
    ended = np.sort(y["time"][any_event(y)["event"]])
    at_risk = np.sort(entry).searchsorted(ended) - np.sort(y["time"]).searchsorted(ended)
    if (thin := (at_risk < FEWEST_TO_SHOW) & (ended < np.median(entry))).any():
        start = rounded(ended[thin].max() * (1 + 1e-9), math.ceil)
        raise DataError(
            f"Fewer than {FEWEST_TO_SHOW} patients were under observation at one of the first events, so risks from "
            f"time 0 cannot be estimated. Start later: raise every '{name}' below {start:g} to that, and remove the "
            "rows that end by then. Risks are then for those who reach that time without the event."
        )
