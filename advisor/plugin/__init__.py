"""The public plugin API. Importing it loads no estimator library."""

from advisor.errors import DataError, InputError, SpecError, listing, private, suggestion
from advisor.plugin.cells import Cells, label_key
from advisor.plugin.components import Context, Example, Family, Reducer
from advisor.plugin.disclosure import FEWEST_TO_SHOW, patients_with, rounded, shared_values
from advisor.plugin.explaining import Case, Explainer, Files, HeldOutRows, Linear, Variable
from advisor.plugin.formula import Formula
from advisor.plugin.hooks import hookimpl
from advisor.plugin.measurement import Measurement
from advisor.plugin.profile import Profile
from advisor.plugin.reading import Item, Reader
from advisor.plugin.task import Metric, Proportion, Task
from advisor.plugin.types import Array, Arrays, Json, Params, Space

API_VERSION = 1

__all__ = [
    "API_VERSION",
    "FEWEST_TO_SHOW",
    "Array",
    "Arrays",
    "Case",
    "Cells",
    "Context",
    "DataError",
    "Example",
    "Explainer",
    "Family",
    "Files",
    "Formula",
    "HeldOutRows",
    "InputError",
    "Item",
    "Json",
    "Linear",
    "Measurement",
    "Metric",
    "Params",
    "Profile",
    "Proportion",
    "Reader",
    "Reducer",
    "Space",
    "SpecError",
    "Task",
    "Variable",
    "hookimpl",
    "label_key",
    "listing",
    "patients_with",
    "private",
    "rounded",
    "shared_values",
    "suggestion",
]
