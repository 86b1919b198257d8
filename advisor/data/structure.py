"""Columns that say how rows belong together: slices of a scan, sessions of a person, and parts modelled apart."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from advisor.data.blocks import Blocks
from advisor.data.table import Table
from advisor.errors import listing, private
from advisor.plugin import Arrays, label_key


@dataclass(frozen=True)
class Structure:
    group: str | None = None
    slice: str | None = None
    session: str | None = None
    separate: str | None = None
    parts: list[str] = field(default_factory=list)
    """The values of `separate`."""

    def blocks(self, table: Table, arrays: Arrays) -> tuple[Blocks, list[str]]:
        """The table's input arrays with each row's session, slice and part; and warnings."""
        found, warnings = {}, []
        if self.session and (sessions := table.find(self.session)):
            found["session"] = pd.factorize(sessions.keys())[0]
        if self.slice and self.group:
            owners, slices = table.find(self.group), table.find(self.slice)
            if owners and slices:
                found["order"] = slices.numbers()
                slices.refuse(np.isnan(found["order"]), "does not give the slice's position")
                owners.refuse(owners.keys() == "", "does not say whose slice this is")
                visits = found.get("session", np.zeros(len(table)))
                found["stack"] = pd.MultiIndex.from_arrays([owners.keys(), visits]).factorize()[0]
            else:
                warnings.append(
                    f"Without the columns '{self.group}' and '{self.slice}', each slice is judged with no neighbours, "
                    "which is less accurate than the run's estimate."
                )
        if self.separate:
            (cells,) = table.require([self.separate])
            position = {label_key(part): number for number, part in enumerate(self.parts)}
            found["part"] = np.array([position.get(key, -1) for key in cells.keys()])  # noqa: SIM118
            cells.refuse(found["part"] < 0, f"has no model; there is one for each of {private(listing(self.parts))}")
        return Blocks(arrays, **found), warnings
