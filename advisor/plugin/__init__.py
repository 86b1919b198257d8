"""The public plugin API. Importing it loads no estimator library."""

from advisor.errors import DataError, InputError, SpecError, listing, suggestion
from advisor.plugin.cells import Cells, label_key
from advisor.plugin.components import Context, Example, Family, Reducer
from advisor.plugin.explaining import Case, Explainer, Files, HeldOutRows, Linear, Variable
from advisor.plugin.formula import Formula
from advisor.plugin.hooks import hookimpl
from advisor.plugin.measurement import Measurement
from advisor.plugin.profile import Profile
from advisor.plugin.reading import Item, Reader
from advisor.plugin.task import Metric, Task
from advisor.plugin.types import Array, Arrays, Json, Params, Space

API_VERSION = 1

__all__ = [
    "API_VERSION",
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
    "Reader",
    "Reducer",
    "Space",
    "SpecError",
    "Task",
    "Variable",
    "hookimpl",
    "label_key",
    "listing",
    "suggestion",
]
