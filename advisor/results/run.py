"""A run's `result.json`. `docs/results.md` describes the keys."""

from collections.abc import Sequence
from typing import Literal

from advisor.plugin import Estimate, Json, Record
from advisor.results.base import Document, Number, Sample, Section
from advisor.results.screen import CandidateFate, ColumnRole, ScreenSummary, Setting


class Member(Setting):
    weight: float


class Term(Record):
    """A number has a `fill`, and a `coefficient` with limits or the corners of a `curve`; a category has `levels`."""

    feature: str
    if_missing: float
    levels: dict[str, float] | None = None
    reference: str = ""
    """The commonest of the `levels`."""
    coefficient: Number
    fill: Number
    low: Number
    high: Number
    curve: list[list[float]] = []
    range: list[float] = []
    """Round numbers just outside the training values."""


class Effect(Record):
    """What a `contrast` in one feature does in the model, and in the classical fit of the same terms."""

    feature: str
    contrast: str
    value: float
    unpenalised: Estimate | None


class Shape(Record):
    """A measurement's effect at each `x`, `against` one value, with the classical fit's band."""

    feature: str
    against: float
    x: list[float]
    value: list[float]
    low: list[float] = []
    high: list[float] = []


class BaselineSurvival(Record):
    time: float
    survival: float
    on_grid: bool


class LinearScore(Record, extra="allow"):
    name: str
    part: int
    intercept: float
    terms: list[Term]
    effects: list[Effect] = []
    shapes: list[Shape] = []
    baseline: list[BaselineSurvival] = []
    cuts: dict[str, float] = {}


class Equation(Record):
    name: str = "linear model"
    formula: str
    effect: str = ""
    """What the effects are, such as odds ratios."""
    no_interval: str | None = None
    imputed: bool = False
    """Whether a missing number is estimated from the other columns, in place of its `fill`."""
    scores: list[LinearScore]


class CardItem(Record):
    """A number has `points` below its first cut and from each of its `cuts` up; a category has `levels`."""

    feature: str
    if_missing: int
    cuts: list[float] = []
    points: list[int] = []
    levels: dict[str, int] | None = None


class ChosenModel(Record, extra="allow"):
    """A blend, with the task's own keys, such as its threshold. A transparent model has an `equation` or `items`."""

    members: list[Member]
    estimate: Estimate
    within_noise: bool = True
    equation: Equation | None = None
    items: list[CardItem] = []
    risks: list[dict[str, int | float]] = []
    """For each total of `points`, what `predict` gives."""
    advice: list[str] = []


class Comparison(Record):
    """The recommended model against the spec's baseline. If that could not be done, there is only the `reason`."""

    kind: Literal["score", "model"]
    columns: list[str]
    reason: str | None = None
    reversed: bool = False
    metric: str = ""
    metric_label: str = ""
    rows: int = 0
    estimate: Estimate | None = None
    gain: Estimate | None = None
    beaten: bool = False


class RankedFeature(Estimate):
    feature: str
    rank: int
    per: Literal["step", "SD"]
    of: str
    rank_low: int
    rank_high: int
    in_top_five: float


class FeatureRanking(Record):
    features: list[RankedFeature] = []
    stability: float | None = None
    resamples: int = 0
    reason: str | None = None


class Selection(Record):
    reducer: str
    family: str
    params: Json
    loss: float
    estimate: Estimate
    stability: float | None
    features: dict[str, float]


class Subgroup(Record):
    column: str
    level: str
    patients: int
    estimate: Estimate
    calibration: dict[str, Estimate] = {}


class SiteSpread(Record):
    """A random-effects summary of one measure over the sites."""

    measure: str
    sites: int
    mean: Estimate
    sd: float
    """Of the sites' true values, near the mean."""
    i2: float
    new_site: Estimate
    """The 95% prediction interval for the true value at another site."""


class Table(Record):
    title: str
    rows: list[list[str]]
    """The first is the header."""


class Flow(Record):
    """How many rows came, and how many were left out for each reason."""

    rows: int
    left_out: dict[str, int]


class UpdateStep(Record):
    change: str
    loss: float
    """Cross-validated."""
    chosen: bool


class Update(Record):
    """How an earlier model was fitted to a new cohort."""

    sample: Sample
    steps: list[UpdateStep]
    slope: float
    before: dict[str, float | None]
    """The earlier model's score and calibration in this cohort."""
    times: int = 1
    """How many updates the model has had."""


class CurvePoint(Record):
    rows: int
    score: float


class Projection(Estimate):
    rows: int
    gain: Estimate


class LearningCurve(Record):
    measured: list[CurvePoint] = []
    projected: list[Projection] = []
    reason: str | None = None


class CostPoint(Record):
    """The best model found for a budget."""

    features: list[str]
    cost: float
    estimate: Estimate
    recommended: bool


class PerPatient(Record):
    rule: str
    estimate: Estimate


class Design(Record):
    design: str = "cross-validation"
    rows_scored: int = 0


class Scored(Section, extra="allow"):
    """An outcome's scores. The task's statistics, such as `calibration`, are further keys."""

    metric: str
    metric_label: str
    estimate: Estimate
    better_than_chance: bool | None
    metrics: dict[str, Estimate] = {}
    metric_labels: dict[str, str] = {}
    advice: list[str]
    charts: list[Json] = []
    tables: list[Table] = []
    flow: Flow | None = None
    observed: dict[str, str] = {}
    """What happened to the patients, in words."""


class Scope(Record):
    """A family's best setting in one scope, such as on four sensors; or the rule that left the scope out."""

    family: str
    scope: str
    estimate: Estimate | None = None
    within_noise: bool = False
    """Whether its loss is within a standard error of the family's best."""
    left_out_by: str | None = None


class RunSection(Scored):
    """One outcome of a run. With no `fits`, nothing was validated, and the fields that have a default are absent."""

    fits: int
    recommended: ChosenModel
    simplest: ChosenModel
    front: list[Setting]
    screen: ScreenSummary
    candidates: list[CandidateFate]
    trials: int = 0
    proposals: int | None = None
    folds: int = 0
    repeats: int = 1
    validation: Design = Design.model_construct()
    loss: str = ""
    cut_by_budget: bool = False
    linear: ChosenModel | None = None
    points: ChosenModel | None = None
    portable: ChosenModel | None = None
    """The best blend that holds no training row, if that is not the recommended one."""
    sites: list[SiteSpread] = []
    instability: Json | None = None
    """With `intervals`, the chart of how far other samples would move a prediction."""
    update: Update | None = None
    ranking: FeatureRanking = FeatureRanking.model_construct()
    selection: list[Selection] = []
    scopes: list[Scope] = []
    subgroups: list[Subgroup] = []
    baseline: Comparison | None = None
    learning_curve: LearningCurve | None = None
    cost_front: list[CostPoint] = []
    observed_distance: float | None = None
    """The run's own estimate of the forecast's `typical`."""
    growth: float | None = None
    """The share by which the estimate raises the cross-validated lead over chance."""
    per_patient: PerPatient | None = None
    adapted: ChosenModel | None = None

    def model_named(self, name: str) -> ChosenModel:
        """The record of a model that the run keeps."""
        return getattr(self, name) or self.recommended

    @property
    def sample(self) -> Sample:
        """The patients that the estimates are from."""
        return self.update.sample if self.update else self.screen.sample


class ColumnSummary(Record):
    name: str
    missing: int
    quartiles: list[float] = []
    mean: float | None = None
    sd: float | None = None
    levels: dict[str, int] | None = None
    rare: int = 0


class CohortSummary(Record):
    rows: int
    columns: list[ColumnSummary]


class RunResult(Document, RunSection):
    """The recommended model, how good it is, and why."""

    engine: str
    seed: int
    columns: list[ColumnRole]
    cohort: CohortSummary
    parts: list[str]
    rules: list[dict[str, str]]
    versions: dict[str, str | None]
    files: list[str]
    outcomes: Sequence[RunSection] = ()
