"""The public plugin API. Importing it loads no estimator library."""

from advisor.errors import DataError, SpecError, listing, suggestion
from advisor.plugin.cells import Cells, label_key
from advisor.plugin.components import Context, Example, Explainer, Family, Reducer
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
    "Cells",
    "Context",
    "DataError",
    "Example",
    "Explainer",
    "Family",
    "Formula",
    "Item",
    "Json",
    "Measurement",
    "Metric",
    "Params",
    "Profile",
    "Reader",
    "Reducer",
    "Space",
    "SpecError",
    "Task",
    "hookimpl",
    "label_key",
    "listing",
    "suggestion",
]
