"""Whether the search tries imputation by regression beside the median. No outcome enters."""

from dataclasses import dataclass, field

import numpy as np

from advisor.data.dataset import Dataset
from advisor.data.imputation import MOST_COLUMNS
from advisor.errors import SpecError
from advisor.screening.candidates import Candidate
from advisor.search.region import Trial

_WORTH_TRYING = 0.05
"""The share of some column's variance that imputation must restore."""


def can_impute(dataset: Dataset, asked: str) -> bool:
    """Raises if the spec insists on what cannot be done."""
    fits = 1 < len(dataset.encoder.sources()) - len(dataset.encoder.state["gapped"]) <= MOST_COLUMNS
    if asked == "regression" and not fits:
        raise SpecError("imputation", f"this needs from 2 to {MOST_COLUMNS} columns, counting one for each level")
    return fits and asked != "median"


@dataclass(frozen=True)
class Imputations:
    """The ways in which each trial is validated."""

    median: bool
    regression: bool
    twins: dict[Candidate, Candidate] = field(default_factory=dict)
    """Each candidate's form that imputes by regression."""

    @classmethod
    def of(cls, dataset: Dataset, asked: str) -> "Imputations":
        raw = dataset.blocks["table"]
        if not can_impute(dataset, asked) or asked == "regression":
            return cls(asked != "regression", asked == "regression")
        has_gaps = np.isnan(raw).mean(axis=0).max() >= _WORTH_TRYING
        return cls(True, bool(has_gaps and dataset.imputing_encoder.recoverable(raw) >= _WORTH_TRYING))

    @property
    def count(self) -> int:
        return self.median + self.regression

    def trials(self, batch: list[Trial]) -> list[Trial]:
        found = []
        for trial in batch:
            imputes = self.regression and "table" in trial[0].family.inputs
            found += [trial] * (self.median or not imputes)
            found += [[self.twins.setdefault(each, each.imputing()) for each in trial]] if imputes else []
        return found
