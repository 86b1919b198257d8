"""A table of further patients with their outcomes, checked and read as a frozen model has them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from advisor.data.blocks import Blocks
from advisor.data.columns import encode_features
from advisor.data.groups import patient_keys, patient_numbers
from advisor.data.missing_codes import refuse_coded_outcome
from advisor.data.outcomes import refuse_selective_gaps, usable_rows
from advisor.data.rules import with_derived
from advisor.data.summaries import cohort_table, summarise
from advisor.data.table import Table
from advisor.errors import DataError, withheld
from advisor.plugin import Array, Outcome, Variable
from advisor.results.run import CohortSummary, Flow
from advisor.runs.model import Model, OutcomeModel


@dataclass(frozen=True)
class Followed:
    """The cohort's rows that have one outcome."""

    y: Outcome
    known: Array
    flow: Flow
    warnings: list[str]


@dataclass(frozen=True, kw_only=True)
class NewCohort:
    """Without the model's own patients."""

    model: Model
    table: Table
    blocks: Blocks
    repeated: int
    """How many rows were the model's own."""
    doubt: str | None
    """Why that cannot be told for certain, if it cannot."""
    shifted: list[str]
    warnings: list[str]

    @classmethod
    def of(cls, model: Model, table: Table, allow_shift: bool, purpose: str) -> "NewCohort":
        blocks, warnings = model.blocks(table)
        overlap = model.overlap(table, blocks)
        if (seen := overlap.seen).mean() > 0.9 and (~seen).sum() < 10:
            raise DataError(
                f"These rows were in the training data. {purpose} needs patients that the model has not seen."
            )
        if seen.any():
            warnings.append(f"{seen.sum()} rows belong to patients in the training data and were left out.")
        table, blocks = table.take(~seen), blocks.take(~seen)
        checked = model.check(table, blocks)
        return cls(
            model=model,
            table=table,
            blocks=blocks,
            repeated=int(seen.sum()),
            doubt=overlap.doubt,
            shifted=list(checked.shifted),
            warnings=[*warnings, *map(withheld, checked.accepted(allow_shift))],
        )

    def followed(self, outcome: OutcomeModel) -> Followed:
        model, table, task, group = self.model, self.table, outcome.task, self.model.structure.group
        (y, known), columns = outcome.read_outcome(table), outcome.columns_in(table)
        usable = usable_rows(type(task), columns, outcome.description["name"])
        if model.description.get("missing_outcome") != "drop":
            refuse_selective_gaps(task, columns, usable.known, "To leave them out anyway, remove them from the file.")
        for role in task.quantities:
            if columns[role].name not in model.description.get("trusted", ()):
                remedy = "Mend the value, or empty the cell if it is unknown."
                refuse_coded_outcome(
                    columns[role].take(known), patient_numbers(table, group)[known], role == "time", remedy
                )
        lacking = [own[0] for role, own in outcome.description["columns"].items() if role not in columns]
        notes = [f"There is no column '{name}' of weights here, so every row counts alike." for name in lacking]
        groups = pd.factorize(patient_keys(table.require([group])[0].take(known)))[0] if group else np.arange(len(y))
        left_out = (
            {"belong to patients in the training data": self.repeated} if self.repeated else {}
        ) | usable.left_out
        flow = Flow(rows=len(table) + self.repeated, left_out=left_out)
        return Followed(replace(y, patient=groups), known, flow, [*self.warnings, *usable.warnings, *notes])

    @cached_property
    def _raw(self) -> Array:
        return np.hstack([self.blocks["table"], encode_features(self.model.sources, self.table)])

    @cached_property
    def variables(self) -> list[Variable]:
        """Of the model's features, and the columns that its rules read."""
        return summarise([*self.model.features, *self.model.sources], self._raw)

    @cached_property
    def summary(self) -> CohortSummary:
        features, table = [*self.model.features, *self.model.sources], with_derived(self.table, self.model.deriving)
        patients = patient_numbers(table, self.model.structure.group)
        return CohortSummary(
            rows=len(table), columns=cohort_table(features, self.variables, table, self._raw, patients)
        )
