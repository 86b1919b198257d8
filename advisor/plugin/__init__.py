"""The public plugin API. Importing it loads no estimator library."""

from advisor.errors import DataError, InputError, SpecError, listing, private, suggestion
from advisor.plugin.cells import Cells, label_key
from advisor.plugin.components import Context, Example, Family, Reducer
from advisor.plugin.disclosure import FEWEST_TO_SHOW, patients_with, rounded, shared_values
from advisor.plugin.explaining import Case, Explainer, Files, HeldOutRows, Linear, Variable
from advisor.plugin.forecasting import Calibration, GapLaw, Signal, Size, Trend
from advisor.plugin.formula import Formula
from advisor.plugin.hooks import hookimpl
from advisor.plugin.keys import (
    LOWER,
    Column,
    Columns,
    Keys,
    Name,
    OptionalColumns,
    Positive,
    Share,
    TargetKeys,
    one_or_more,
)
from advisor.plugin.measurement import Measurement
from advisor.plugin.numerics import effective_rows, natural_spline, repeated_rows, round_step, spline_knots
from advisor.plugin.outcome import Outcome
from advisor.plugin.predicting import Predictor
from advisor.plugin.profile import Profile
from advisor.plugin.reading import Item, Reader, Sighting
from advisor.plugin.reporting import LinearForm, Reporter
from advisor.plugin.sampling import Sampler
from advisor.plugin.scoring import Metric, Proportion, Scorer
from advisor.plugin.task import StudyFacts, Task
from advisor.plugin.tracing import Tensor, floats, lookup
from advisor.plugin.types import Array, Arrays, Estimate, Json, Params, Place, Record, Space

API_VERSION = 1

__all__ = [
    "API_VERSION",
    "FEWEST_TO_SHOW",
    "LOWER",
    "Array",
    "Arrays",
    "Calibration",
    "Case",
    "Cells",
    "Column",
    "Columns",
    "Context",
    "DataError",
    "Estimate",
    "Example",
    "Explainer",
    "Family",
    "Files",
    "Formula",
    "GapLaw",
    "HeldOutRows",
    "InputError",
    "Item",
    "Json",
    "Keys",
    "Linear",
    "LinearForm",
    "Measurement",
    "Metric",
    "Name",
    "OptionalColumns",
    "Outcome",
    "Params",
    "Place",
    "Positive",
    "Predictor",
    "Profile",
    "Proportion",
    "Reader",
    "Record",
    "Reducer",
    "Reporter",
    "Sampler",
    "Scorer",
    "Share",
    "Sighting",
    "Signal",
    "Size",
    "Space",
    "SpecError",
    "StudyFacts",
    "TargetKeys",
    "Task",
    "Tensor",
    "Trend",
    "Variable",
    "effective_rows",
    "floats",
    "hookimpl",
    "label_key",
    "listing",
    "lookup",
    "natural_spline",
    "one_or_more",
    "patients_with",
    "private",
    "repeated_rows",
    "round_step",
    "rounded",
    "shared_values",
    "spline_knots",
    "suggestion",
]
