"""When each of tonight's patients first came, and in which of them a column has moved."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from advisor.data.blocks import Blocks
from advisor.data.study import Study
from advisor.nightly.drift import drifted
from advisor.plugin import Array, Arrays
from advisor.results.night import Alert
from advisor.runs.model import Model
from advisor.runs.patients import hashed_keys, hashed_rows

WINDOW = 50
ALPHA = {"recent": 0.002, "tonight": 0.0005, "all": 0.0005, "outcome": 0.0005}
"""The chance a night of a false alarm from each look at the data."""
Moved = dict[str, tuple[str, Sequence[int]]]
"""For each column, how it moved, and the first and last run that brought the patients in whom it did."""


@dataclass(frozen=True)
class Arrivals:
    name: str
    number: int
    """Of tonight's run."""
    study: Study
    known: Mapping[str, int]
    """For each hashed key, the run that first had it."""

    @cached_property
    def keys(self) -> Array:
        """Each row's hashed `group` or `id` or, with neither, its hashed features."""
        cells = self.study.table.find(self.study.roles.group or self.study.roles.id or "")
        return hashed_keys(cells.keys(), self.name) if cells else hashed_rows(self.study.blocks["table"], self.name)

    @cached_property
    def runs(self) -> Array:
        """The run that brought each row's patient."""
        return np.array([self.known.get(key, self.number) for key in self.keys])

    @cached_property
    def one_each(self) -> Array:
        """A row of each patient, since tests need independent rows."""
        return np.isin(np.arange(len(self.keys)), np.unique(self.keys, return_index=True)[1])

    @cached_property
    def recent(self) -> Array:
        """The last nights' arrivals, back to where they number `WINDOW` patients."""
        latest = np.sort(self.runs[self.one_each])[-WINDOW:]
        return self.runs >= max(latest[0], self.runs.min() + 1)

    @cached_property
    def traits(self) -> dict[str, Array]:
        """What each row's files are like. A number is the mean over the patient's files."""
        return {
            each.feature.name: each.values
            if each.feature.levels
            else pd.Series(each.values).groupby(self.keys).transform("mean").to_numpy()
            for each in self.study.traits
        }

    def drift(self, champion: Model, blocks: Blocks, evidence: Arrays, before: Sequence[Alert]) -> Moved:
        """The columns that moved. `blocks` are as the champion reads them, and `evidence` is its own."""
        table, tonight, of_files = (
            self.study.table,
            self.runs == self.number,
            [each.feature for each in self.study.traits],
        )
        known = [each for each in of_files if f"trait {each.name}" in evidence]
        reference = np.column_stack([evidence["columns"], *(evidence[f"trait {each.name}"] for each in known)])
        whole = np.column_stack([blocks["table"], *(self.traits[each.name] for each in known)])
        moved = drifted([*champion.features, *known], reference, whole[self.one_each], ALPHA["all"])
        moved = champion.check(table, blocks).shifted | moved
        found: Moved = {name: (how, ()) for name, how in moved.items()}
        looks: list[tuple[Array, Array, str, str | None]] = []
        if tonight.any():
            looks += [(tonight, ~self.recent, "tonight", None), (self.recent, ~self.recent, "recent", None)]
        # Later patients may be in order while those that were flagged are still in the table as they were.
        for alert in (each for each in before if each.arrivals and not each.acknowledged):
            first, last = alert.arrivals
            looks.append(((first <= self.runs) & (self.runs <= last), self.runs < first, "recent", alert.subject))
        today = np.column_stack([self.study.blocks["table"], *self.traits.values()])
        features = [*self.study.roles.features, *of_files]
        spans: dict[str, Array] = {}
        for rows, others, look, only in (each for each in looks if each[0].any()):
            moved = champion.check(table.take(rows), blocks.take(rows)).shifted
            moved |= drifted(features, today[self.one_each & others], today[self.one_each & rows], ALPHA[look])
            for name in (each for each in moved if only in (None, each)):
                spans[name] = np.append(spans.get(name, []), self.runs[rows])
                found[name] = moved[name], (int(spans[name].min()), int(spans[name].max()))
        return found
