"""Names for the plain data that passes between the host and plugins."""

from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]
Json = dict[str, Any]
Params = Mapping[str, Any]
Space = Mapping[str, Sequence[Any]]
