"""A run's `result.json`. `docs/results.md` describes the keys."""

from collections.abc import Sequence
from typing import Literal

from advisor.plugin import Estimate, Json, Record
from advisor.results.base import Document, Number, Section
from advisor.results.screen import CandidateFate, ColumnRole, ScreenSummary, Setting


class Member(Setting):
    weight: float


class ChosenModel(Record, extra="allow"):
    """A blend, with the task's own keys, such as its threshold."""

    members: list[Member]
    estimate: Estimate
    within_noise: bool = True


class Term(Record):
    """A number has a `coefficient`, a `fill` and limits; a category has `levels`."""

    feature: str
    if_missing: float
    levels: dict[str, float] | None = None
    coefficient: Number
    fill: Number
    low: Number
    high: Number


class BaselineSurvival(Record):
    time: float
    survival: float
    on_grid: bool


class LinearScore(Record, extra="allow"):
    name: str
    part: int
    intercept: float
    terms: list[Term]
    baseline: list[BaselineSurvival] = []


class Equation(Record):
    formula: str
    scores: list[LinearScore]


class LinearModel(ChosenModel):
    equation: Equation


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
    advice: list[str]
    charts: list[Json] = []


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
    linear: LinearModel | None = None
    ranking: FeatureRanking = FeatureRanking.model_construct()
    selection: list[Selection] = []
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


class ColumnSummary(Record):
    name: str
    missing: int
    quartiles: list[float] = []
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
