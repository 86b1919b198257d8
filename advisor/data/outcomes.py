"""An outcome's columns, and which rows have one. Two dates in one role stand for the days between them."""

from collections.abc import Mapping, Sequence

import numpy as np

from advisor.data.table import Table
from advisor.errors import DataError
from advisor.plugin import Array, Cells, Task


def outcome_cells(table: Table, names: Mapping[str, Sequence[str]]) -> dict[str, Cells]:
    found = {role: table.require(own) for role, own in names.items()}
    for cells in (cells for own in found.values() for cells in own):
        cells.refuse_sheet_errors()
    return {role: own[0] if len(own) == 1 else _days_between(*own) for role, own in found.items()}


def both_dates(start: Cells, end: Cells) -> list[Array]:
    """The dates of two columns. Read together, either can show the other whether the day comes first."""
    both = Cells(f"{start.name}' or '{end.name}", np.append(start.texts(), end.texts()), np.tile(start.rows, 2))
    return np.split(both.dates(), 2)


def _days_between(start: Cells, end: Cells) -> Cells:
    first, last = both_dates(start, end)
    end.refuse(last < first, f"is before '{start.name}'")
    return Cells(end.name, (last - first) / np.timedelta64(1, "D"), end.rows)


def refuse_selective_gaps(task: Task, columns: Mapping[str, Cells], known: Array, remedy: str) -> None:
    """Raise if leaving out the rows with no outcome would bias the result. `remedy` says how to do so anyway."""
    if not known.all() and (problem := task.selective_gaps(columns, known)):
        raise DataError(f"{problem} {remedy}")
