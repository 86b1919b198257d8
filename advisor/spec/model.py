"""The keys of a spec. `docs/spec.md` describes each."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, PrivateAttr, field_validator, model_validator

from advisor.errors import SpecError
from advisor.plugin.keys import LOWER, Keys, Name, Names, Positive, Share, one_or_more
from advisor.spec.confinement import Confinement

_SECONDS = {"": 1, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600}


def seconds(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    match = re.fullmatch(r"(\d+\.?\d*)\s*([a-z]*)", value.strip().lower())
    if not match or match[2] not in _SECONDS:
        raise ValueError(f"'{value}' is not a duration such as 30s, 10m or 2h")
    return float(match[1]) * _SECONDS[match[2]]


def _codes(value: Any) -> Any:
    return [each for each in (value if isinstance(value, list | tuple) else [value]) if each is not None]


Word = Annotated[str, LOWER]
Words = Annotated[list[Word], one_or_more(str)]
Extent = Annotated[int, Field(ge=1, le=10_000)]
Duration = Annotated[float, Field(gt=0), BeforeValidator(seconds, float | str)]


class Expected(Keys):
    """Sizes for a plan without data, and the attainable score that the forecast and Riley's criteria assume."""

    rows: Annotated[int, Field(ge=2, le=10_000_000)] | None = None
    features: Annotated[int, Field(ge=1, le=1_000_000)] | None = None
    patients: Annotated[int, Field(ge=2)] | None = None
    classes: Annotated[int, Field(ge=2)] | None = None
    prevalence: Share | None = None
    events: Annotated[int, Field(ge=1)] | None = None
    follow_up: Positive | None = None
    horizon: Positive | None = None
    mean: float | None = None
    sd: Positive | None = None
    r2: Share | None = None
    auc: Annotated[float, Field(gt=0.5, lt=1)] | None = None
    image: tuple[Extent, Extent] | None = None
    """Height and width."""
    slices: Extent | None = None
    """Of each scan, if the rows are slices whose neighbours are known."""
    sensors: Extent | None = None
    movements: Extent | None = None
    """How many kinds of recording get a model of their own, as with `separate:`."""


class Rule(Keys):
    model_config = ConfigDict(serialize_by_alias=True)

    name: Name
    condition: Name | None = Field(None, alias="if")
    then: Name | None = None
    otherwise: Name | None = Field(None, alias="else")
    flag: Name | None = None

    @model_validator(mode="after")
    def _does_something(self) -> Self:
        if self.then is None and self.flag is None:
            raise ValueError(f"rule '{self.name}' needs `then:` to derive a feature, or `flag:` to raise a flag")
        if self.condition is None and (self.flag or self.otherwise):
            raise ValueError(f"rule '{self.name}' needs `if:`")
        if self.then is None and self.otherwise:
            raise ValueError(f"rule '{self.name}' has `else:` without `then:`")
        return self


class _OneOf(Keys):
    _further: ClassVar[set[str]] = set()

    @model_validator(mode="after")
    def _exactly_one(self) -> Self:
        keys = [key for key in type(self).model_fields if key not in self._further]
        if sum(getattr(self, key) is not None for key in keys) != 1:
            raise ValueError(f"give exactly one of {', '.join(f'`{key}:`' for key in keys)}")
        return self


class Baseline(_OneOf):
    columns: Annotated[Names, Field(min_length=1)] | None = None
    score: Annotated[Names, Field(min_length=1)] | None = None
    reducer: Word | None = None


class Validation(_OneOf):
    split: tuple[Positive, Positive, Positive] | None = None
    time: Name | None = None
    site: Name | None = None
    unit: Annotated[Literal["hours", "days", "weeks", "months", "years", "same"], LOWER] | None = None
    """Of the follow-up time, for validation by time."""

    _further: ClassVar[set[str]] = {"unit"}

    @model_validator(mode="after")
    def _unit_needs_time(self) -> Self:
        if self.unit and not self.time:
            raise ValueError("`unit:` belongs with `time:`")
        return self

    @field_validator("split", mode="before", json_schema_input_type=str | list[float])
    @classmethod
    def _slashes(cls, value: Any) -> Any:
        return value.split("/") if isinstance(value, str) else value


class Spec(Keys, extra="allow"):
    """The keys that every task takes. Any others are the task's own, which `task_keys` checks."""

    task: Word
    data: Name | None = None
    decimal: Literal[".", ","] | None = None
    sheet: Name | None = None
    encoding: Name | None = None
    missing: Annotated[list[Name | dict[Name, Names]], BeforeValidator(_codes, Any)] = []
    missing_outcome: Annotated[Literal["ask", "drop"], LOWER] = "ask"
    imputation: Annotated[Literal["search", "median", "regression"], LOWER] = "search"
    detection_limits: bool = False
    group: Name | None = None
    id: Name | None = None
    features: Names | None = None
    ignore: Names = []
    categorical: Names = []
    trusted: Names = []
    near_copies: Annotated[Literal["group", "allow"], LOWER] = "group"
    rules: Annotated[list[Rule], Field(max_length=200)] = []
    inputs: dict[Name, Word] = {}
    slice: Name | None = None
    session: Name | None = None
    separate: Name | None = None
    window: tuple[float, float] | None = None
    expected: Expected = Expected()

    models: Annotated[Words, Field(min_length=1)] | None = None
    reducers: Words | None = None
    settings: dict[Word, dict[Name, Annotated[list[Any], one_or_more(Any), Field(min_length=1)]]] = {}
    screen: bool = True
    delta: Share = 0.05
    epsilon: Positive | None = None
    shortfall: Share | None = None
    band: tuple[Positive, Positive] = (0.01, 1.5)
    group_correlation: Annotated[float, Field(ge=0, le=1)] = 0.5

    costs: dict[Name, Annotated[float, Field(ge=0, le=1e12)]] = {}
    max_features: Annotated[int, Field(ge=1)] | None = None

    engine: Annotated[Literal["optuna", "pymoo", "random"], LOWER] = "optuna"
    effort: Annotated[Literal["quick", "normal", "thorough"], LOWER] = "normal"
    trials: Annotated[int, Field(ge=1)] | None = None
    folds: Annotated[int, Field(ge=2, le=100)] | None = None
    validation: Validation | None = None
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    budget: Duration | None = None
    fit_timeout: Duration | None = None

    metric: Word | None = None
    learning_curve: bool = False
    baseline: Baseline | None = None
    subgroups: Names | None = None
    points: bool = False
    intervals: bool = False
    labels: dict[Name, Name] = {}
    units: dict[Name, Name] = {}

    plugins: Names = []
    pin: Names | None = None
    promotion: Annotated[Literal["automatic", "manual"], LOWER] = "automatic"

    _places: dict[str, str] = PrivateAttr(default_factory=dict)
    _confinement: Confinement | None = None

    @field_validator("baseline", mode="before", json_schema_input_type=Baseline | Names)
    @classmethod
    def _columns_by_default(cls, value: Any) -> Any:
        return value if isinstance(value, dict | Baseline) else {"columns": value}

    @field_validator("band", "window")
    @classmethod
    def _rising(cls, band: tuple[float, float]) -> tuple[float, float]:
        if band[0] >= band[1]:
            raise ValueError("the lower end must come first")
        return band

    @property
    def confinement(self) -> Confinement | None:
        """Where a restricted spec may read; None for any other."""
        return self._confinement

    @property
    def design_column(self) -> str | None:
        """The column of dates or sites that validation goes by."""
        return (self.validation.time or self.validation.site) if self.validation else None

    @contextmanager
    def blaming_lines(self) -> Iterator[None]:
        """Add the file and line to spec errors raised by later stages."""
        try:
            yield
        except SpecError as error:
            place = error.place or self._places.get(error.key) or self._places.get("", "")
            raise SpecError(error.key, error.problem, place) from None
