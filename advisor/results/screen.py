"""What `check` and `screen` find."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field

from advisor.plugin import Json, Record
from advisor.results.base import Document, Number, Sample, Section

Status = Literal["kept", "screened", "validated", "skipped", "unfinished", "failed"]


class ColumnRole(Record):
    name: str
    role: str
    type: str
    """Or, for a column that was left out, the reason."""
    missing: int


class CheckSection(Section):
    sample: Sample
    folds: int = 0


class CheckResult(Document, CheckSection):
    """Each column's role, and each outcome's sample."""

    columns: list[ColumnRole]
    outcomes: Sequence[CheckSection] = ()


class ReducerStep(Record):
    name: str
    params: Json


class Sized(Record):
    capacity: float | None = None
    capacity_ratio: float = Field(0, validation_alias="load", serialization_alias="load")
    """V / (C m)."""


class Setting(Sized):
    """A recipe with its sizes and, once it is validated, its uncorrected loss, score and gap."""

    family: str
    params: Json = {}
    reducers: list[ReducerStep] = []
    bags: int = 1
    imputation: Literal["median", "regression"] = "median"
    predicted_gap: float | None = None
    epsilon: Number
    cost: Number
    loss: float | None = None
    score: float | None = None
    gap: Number


class CandidateFate(Setting):
    status: Status
    reason: str | None
    too_large: bool = Field(False, exclude=True)


class NetworkSize(Sized):
    settings: dict[str, list[Any]]
    status: str


class Shortfall(Record):
    """How far the default metric lies below that of a very large sample."""

    value: float
    """The median."""
    high: float
    """What a study stays within with probability 1 − δ."""


class ModelForecast(Record):
    epsilon: float
    typical: float
    """The median distance."""
    shortfall: Shortfall | None


class AtDelta(Record):
    delta: float
    epsilon: float
    rate: float
    """dε/dδ"""


class AtRows(ModelForecast):
    rows: int


class Step(Record):
    """One of the three adaptations, with ε before and after it."""

    adaptation: str
    step: str
    before: float
    epsilon: float


class Attainable(Record):
    label: str
    score: float
    assumed: bool


class Requirements(Record):
    epsilon: float | None
    shortfall: float | None
    met: bool
    """Whether any model that is left is forecast to meet them."""
    features: int | None
    """The most with which the usual blend of this sample would meet them."""


class Forecast(ModelForecast):
    """For the model that `run` would recommend."""

    delta: float
    rate: float
    rows_needed: int | None
    """The fewest with which the usual blend meets the requirements."""
    requirements: Requirements | None
    predicts: str
    unit: str
    attainable: Attainable | None
    extrapolated: bool
    """Whether the study lies outside what was calibrated: tables of up to 2,000 rows."""
    by_delta: list[AtDelta]
    by_rows: list[AtRows]
    """With no requirement."""
    steps: list[Step]


class Affordable(Record):
    number: int
    unit: str
    preposition: str
    scope: str
    suffices: bool


class FamilyFate(Setting):
    """What the screen did to a family. The setting is its first guess or, if it was dropped, its smallest."""

    status: Literal["kept", "dropped"]
    formula: str
    kind: str
    constant: float
    settings: int
    surviving: int
    removed: dict[str, int]
    surviving_values: dict[str, list[Any]]
    sizes: list[NetworkSize]
    adaptation: str | None
    reason: str | None
    rows_needed: int | None
    filled: str | None = None
    rate: Number
    forecast: ModelForecast | None = None
    """For a run of this family alone."""
    affords: list[Affordable] = []


class MinimumSample(Record, extra="allow"):
    n: int | None = None
    criteria: dict[str, int] = {}
    parameters: int | None = None
    affordable_parameters: int = 0
    assumes: str = ""


class ScreenSummary(Record):
    task: str
    enabled: bool
    sample: Sample
    relation: str
    delta: float
    band: list[float]
    note: str
    families: list[FamilyFate]
    expected_seconds: float
    minimum_sample: MinimumSample
    forecast: Forecast | None = None
    adaptations: list[str] = []
    """Those that a measurement's own files make."""

    @property
    def unaffordable(self) -> list[str]:
        """The dropped families, less those that were only forecast to add nothing."""
        return [each.family for each in self.families if each.status == "dropped" and not each.removed.get("forecast")]


class ScreenSection(Section, ScreenSummary):
    candidates: list[CandidateFate]


class ScreenResult(Document, ScreenSection):
    """What the sample can afford."""

    planned: bool
    outcomes: Sequence[ScreenSection] = ()
