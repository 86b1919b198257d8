"""An outcome's columns. Two dates in one role stand for the days between them."""

from collections.abc import Mapping, Sequence

import numpy as np

from advisor.data.table import Table
from advisor.plugin import Cells


def outcome_cells(table: Table, names: Mapping[str, Sequence[str]]) -> dict[str, Cells]:
    found = {role: table.require(own) for role, own in names.items()}
    return {role: own[0] if len(own) == 1 else _days_between(*own) for role, own in found.items()}


def _days_between(start: Cells, end: Cells) -> Cells:
    # Read together, either column can show the other whether the day comes first.
    both = Cells(f"{start.name}' or '{end.name}", np.append(start.texts(), end.texts()), np.tile(start.rows, 2))
    first, last = np.split(both.dates(), 2)
    end.refuse(last < first, f"is before '{start.name}'")
    return Cells(end.name, (last - first) / np.timedelta64(1, "D"), end.rows)
