"""Finds follow-up that does not start at time 0: a column of entry times, or start-stop rows.

Such a column is a lower bound on the outcome, so it would predict well and mean nothing.
"""

from collections.abc import Mapping

import numpy as np

from advisor.data.columns import holds_numbers
from advisor.data.non_features import words_of
from advisor.data.roles import Roles
from advisor.data.table import Table
from advisor.errors import DataError
from advisor.plugin import Array

_STARTS = {"start", "tstart", "begin", "entry", "enter", "entered", "ageentry", "entryage", "left", "from", "t"}
_FEWEST_CONTRADICTIONS = 12


def without_lower_bounds(
    table: Table, roles: Roles, ignored: set[str], columns: Mapping[str, list[str]], times: Array
) -> Roles:
    """The roles without the columns that are measured during follow-up, such as a length of stay.

    Raises if a column that is not the `entry` among the outcome's `columns` says when each row's follow-up began.
    `table` holds the rows of `times`.
    """
    features, later = {each.name for each in roles.features}, np.sort(times)
    name, ignored = columns["time"][-1], {*ignored, *columns.get("entry", ())}
    for cells in table.columns.values():
        named_so = bool(words_of(cells.name) & _STARTS)
        if cells.name in {name, *roles.trusted} or not (named_so or cells.name in features) or not holds_numbers(cells):
            continue
        values = cells.readable_numbers()
        starts, ends = values[~np.isnan(values)], times[~np.isnan(values)]
        if not len(starts) or starts.min() < 0 or (violations := np.sum(starts > ends)) > 0.01 * len(starts):
            continue
        # Were the column unrelated to the time, this many rows would start after they end.
        expected = later.searchsorted(starts).sum() / len(later)
        if (
            expected < _FEWEST_CONTRADICTIONS * (0.5 if named_so else 1) + 5 * violations
            or (starts == ends).mean() > 0.98
        ):
            continue
        continued = starts[(starts > 0) & (starts < ends)]
        if (starts == 0).mean() > 0.05 and len(continued) and np.isin(continued, times).mean() > 0.98 and named_so:
            raise DataError(
                f"Column '{cells.name}' seems to be where each row's interval starts, with several rows for one "
                "patient's follow-up. Give one row a patient, with the values known at time 0, the last "
                f"'{name}' and the last event. If that is not what it is, add `trusted: [{cells.name}]` to the spec."
            )
        # Something that death or the last contact cuts short is no time of entry.
        if not named_so and cells.name not in roles.listed and (starts == ends).mean() >= 0.05:
            roles = roles.without({cells.name: "measured during follow-up"}).warned(
                f"Column '{cells.name}' never exceeds '{name}' and often equals it, so it is measured during follow-up "
                "and is not used. If it is known at time 0, list it under `trusted:`."
            )
        elif cells.name not in ignored and (named_so or expected >= 0.05 * len(starts)):
            raise DataError(
                f"Column '{cells.name}' never exceeds '{name}', so it tells how long a patient has already lasted. If "
                f"it is the time of entry into the study, add `entry: {cells.name}` to the spec. If it is known only "
                f"during follow-up, add `ignore: [{cells.name}]`; if it is known at time 0, `trusted: [{cells.name}]`."
            )
    return roles
