"""An outcome's columns, and which rows have one. Two dates in one role stand for the days between them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from advisor.data.table import Table
from advisor.errors import DataError
from advisor.plugin import Array, Cells, Task


def outcome_cells(table: Table, names: Mapping[str, Sequence[str]]) -> dict[str, Cells]:
    found = {role: table.require(own) for role, own in names.items()}
    for cells in (cells for own in found.values() for cells in own):
        cells.refuse_sheet_errors()
    return {role: own[0] if len(own) == 1 else _days_between(*own) for role, own in found.items()}


class Usable(NamedTuple):
    """The rows that an outcome can use, and how many were left out for each reason."""

    rows: Array
    known: Array
    """The rows that have an outcome, usable or not."""
    left_out: dict[str, int]

    @property
    def warnings(self) -> list[str]:
        return [f"{count} of {len(self.rows)} rows {why} and were left out." for why, count in self.left_out.items()]


def outcome_name(task: type[Task], names: Mapping[str, Sequence[str]]) -> str:
    return "/".join(own[-1] for role, own in names.items() if role not in task.Keys.optional_roles())


def usable_rows(task: type[Task], columns: Mapping[str, Cells], name: str) -> Usable:
    known = task.known({role: own for role, own in columns.items() if role not in task.Keys.optional_roles()})
    rows, left_out = known.copy(), {f"have no '{name}'": int((~known).sum())}
    for why, own in task.unusable(columns).items():
        left_out[why], rows = int((rows & own).sum()), rows & ~own
    return Usable(rows, known, {why: count for why, count in left_out.items() if count})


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
