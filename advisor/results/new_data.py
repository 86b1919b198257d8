"""What `validate` and `explain` find in new rows."""

from collections.abc import Sequence
from typing import Any

from advisor.plugin import Estimate, Json, Record
from advisor.results.base import Document, Sample, Section
from advisor.results.run import Scored


class Certificate(Record, extra="allow"):
    n: int
    confidence: float
    statement: str


class CaseMix(Record):
    """One column, or one level of it, in the training cohort and in this one."""

    name: str
    training: str
    here: str
    difference: float | None
    """Standardised: of the means, over the pooled SD."""
    spread: float | None = None
    """The SD here over that in training."""


class PreciseValidation(Record):
    """The cohort like this one in which each of the `criteria` would have a narrow interval."""

    patients: int
    events: int | None
    criteria: dict[str, int]


class ValidationSection(Scored):
    model: str
    rows: int
    patients: int
    claimed: Estimate
    below_claim: bool
    certificate: Certificate | None
    no_certificate: str | None = None
    events: int | None = None
    case_mix: list[CaseMix] = []
    needed: PreciseValidation | None = None

    @property
    def sample(self) -> Sample:
        return Sample(rows=self.rows, patients=self.patients, events=self.events)


class ValidationResult(Document, ValidationSection):
    """A frozen model's scores on new patients."""

    outcomes: Sequence[ValidationSection] = ()


class ExplanationSection(Section, extra="allow"):
    """The explainer's own figures are further keys."""

    method: str
    row: int | None = None
    prediction: Json = {}
    rules: str = ""
    flags: str = ""
    summary: list[str] = []
    table: list[list[Any]] = []
    pictures: list[Json] = []
    charts: list[Json] = []


class Explanation(Document, ExplanationSection):
    """Why the model predicts what it does."""

    model: str = "recommended"
    outcomes: Sequence[ExplanationSection] = ()
