"""The declarations that plugins register. They are plain data: heavy imports belong inside `build` and `load`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from advisor.plugin.forecasting import Adaptation, Calibration, GapLaw, Size
from advisor.plugin.formula import Formula
from advisor.plugin.profile import Profile
from advisor.plugin.types import Json, Params, Space

# Counts of weights and VC bounds overstate what a regularised fit uses, about fourfold for a network.
_DEFAULT_CONSTANT = {"df": 1.0, "vc": 1.0, "heuristic": 1.0, "bound": 4.0}


@dataclass(frozen=True)
class Context:
    """What `build` is told besides the hyperparameters."""

    task: str
    """The kind of outcome."""
    seed: int
    outputs: int = 1
    final: bool = False
    """True for the fit on all rows. A family may then spend more on what only lowers variance, such as more trees."""
    parts: int = 1
    """How many models the spec's `separate` asks for; an estimator is fitted to one of them."""
    channels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The names of each block's channels."""
    ordered: bool = False
    """Whether the classes are numbered from low to high."""
    shared: bool = False
    """Whether a value that is kept, such as a column's end, must be the mean of five. The first release's were not."""
    levels: Sequence[int] = ()
    """For a family that takes the block `raw`, how many levels each of its columns has; 0 for a number."""


@dataclass(frozen=True, kw_only=True)
class _Step:
    name: str
    tasks: Sequence[str]
    """The kinds of outcome that it can fit. It serves every task of those kinds, whatever its name."""
    build: Callable[[Params, Context], Any]
    """Returns an unfitted estimator or transformer with scikit-learn's method names."""
    capacity: Formula
    space: Space | Callable[[Profile], Space] = field(default_factory=dict)
    """The values of each hyperparameter, in order. Every combination is a candidate."""
    description: str = ""
    starts: Sequence[Params] = ({},)
    """For each first guess, the values preferred for hyperparameters that capacity leaves open.

    For a reducer, "first" and "last" stand for the ends of a hyperparameter's values.
    """
    cost: Callable[[Params, Profile], float] | None = None
    """Predicted seconds for one fit on one core."""
    offered: Callable[[Profile], bool] = lambda profile: True
    """Whether to search it when the spec does not name it."""
    requires: Sequence[str] = ()
    """Modules without which it is left out, with a message."""
    needs_groups: bool = False
    """Whether `fit` takes `groups=`, as it must if it splits its rows."""
    is_local: Callable[[Params], bool] | None = None
    """For one that downloads: whether this setting's files are here already. A restricted spec gets no other."""
    version: str = "1"
    """Raise it when stored fits or saved models are no longer valid."""

    def space_for(self, profile: Profile) -> Space:
        return self.space(profile) if callable(self.space) else self.space

    def cost_of(self, params: Params, profile: Profile) -> float:
        return self.cost(params, profile) if self.cost else 0.005 + 1e-7 * profile.n * profile.d


@dataclass(frozen=True, kw_only=True)
class Family(_Step):
    """A kind of model. `docs/plugin-api.md` gives the methods that its estimator needs.

    >>> from sklearn.linear_model import LinearRegression
    >>> ols = Family(name="ols", tasks=["regression"], capacity=Formula("d + 1"), build=lambda *_: LinearRegression())
    """

    inputs: Sequence[str] = ("table",)
    """The blocks it takes. With one, `X` is that block; with several, a dict of them."""
    constant: float | Mapping[str, float] | None = None
    """C, for all tasks or for each: V/(C m) should be near the observed gap."""
    gap_law: GapLaw | None = None
    """How its gap follows V/(C m), if not in proportion."""
    calibration: Mapping[str, Calibration] = field(default_factory=dict)
    """For each kind of outcome. Without one it is forecast as the average family is, and never dropped as idle."""
    finer_starts: Sequence[Params] = ()
    """Like `starts`, for an outcome with little noise. A default run tries them once the data call for finer models."""
    size: Callable[[Params, Profile], Size] | None = None
    """A setting in words, so that the screen can say what the sample affords and what a smaller scope buys."""
    bayesian: str | None = None
    """The family that is its Bayesian form."""
    richness: Callable[[Params, Profile], Sequence[float]] | None = None
    """What a setting can represent; more is richer. Without it no setting dominates another."""
    flavours: Sequence[str] = ()
    """Hyperparameters that make a model different, not richer. Dominance compares only settings that agree on them."""
    path: str | None = None
    """A hyperparameter whose values the estimator's `fit_path` fits in one call."""
    prior: float = 1.0
    """Its claim to a place in the blend before any data are seen; the built-ins run from 0.05 to 4."""
    output: Literal["risk", "time"] = "risk"
    """Which way `predict` points, for a time-to-event estimator that gives no curves."""
    baseline: bool = False
    """The screen never drops a baseline altogether."""
    linear: bool = False
    """Whether its estimator has `equation()`, so that the result can state the model in full."""
    additive: bool = False
    """Whether it has `additive_scores(X)` instead: a sum of one curve for each column, stated as a table."""
    gives_points: bool = False
    """Whether it is the integer score that `points: true` builds, with the most items as its hyperparameter `items`."""
    stores_rows: bool = False
    """Whether its fitted state holds training rows, as a kernel machine's does. It is then left out of exports."""
    preload: Callable[[], None] | None = None
    """Loads what is slow to load. It is called before workers are forked, so that each need not do so again."""
    reducible: bool = False
    """Whether wide tables also get this family behind each reducer."""

    @property
    def foremost_start(self) -> Params:
        return next(iter((*self.starts, *self.finer_starts)), {})

    def constant_for(self, task: str) -> float:
        declared = self.constant.get(task) if isinstance(self.constant, Mapping) else self.constant
        return declared or _DEFAULT_CONSTANT[self.capacity.kind]


@dataclass(frozen=True, kw_only=True)
class Reducer(_Step):
    """A step before the model. Its `capacity` gives the pair's capacity, with the model's own as `V`."""

    effect: Callable[[Params, Profile], Profile]
    """The profile that the model then sees."""
    adaptation: Adaptation = "reduce the domain"
    """Which adaptation it stands for when it rescues a family that is too large."""
    rescues: bool = True
    """Whether the screen may call on it for that when the spec does not name it."""
    capacity: Formula = field(default_factory=lambda: Formula("V"))
    takes: str = "table"
    gives: str = "table"
    learns: bool = True
    """If False, `transform` is called once for all rows, with no `fit`, and every fold reuses the output."""
    uses_neighbours: bool = False
    """Whether such a `transform` takes `stacks=`: rows that share a number are one scan's slices, in order."""
    also_takes: Sequence[str] = ()
    """Blocks that such a `transform` gets by name when the spec has them, such as a mask."""


@dataclass(frozen=True, kw_only=True)
class Example:
    """A named data set: `load()` returns a pandas DataFrame, or the path of a table."""

    name: str
    load: Callable[[], Any]
    description: str = ""
    synthetic: bool = False
    study: Json = field(default_factory=dict)
    """Spec keys that make it an easy study, on which `advisor plugins check` then tries plugins for that task."""
