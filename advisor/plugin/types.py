"""Names for the plain data that passes between the host and plugins."""

from collections.abc import Mapping, Sequence
from typing import Any, Generic, TypeVar

from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

TaskType = TypeVar("TaskType")
Array = NDArray[Any]
Arrays = dict[str, Array]
Json = dict[str, Any]
Params = Mapping[str, Any]
Space = Mapping[str, Sequence[Any]]
Place = tuple[str, ...]
"""Where a statistic stands in a result, such as `("calibration", "slope")`."""


class Record(BaseModel):
    """A typed part of a result. A field that was never given is absent from its JSON."""

    model_config = ConfigDict(frozen=True, defer_build=True, validate_by_name=True, serialize_by_alias=True)

    def as_json(self) -> Json:
        return self.model_dump(exclude_unset=True)


class Estimate(Record):
    """A value with its 95% interval. What does not exist for the data is None."""

    value: float | None
    low: float | None
    high: float | None


class Part(Generic[TaskType]):
    """One of the four parts of a task. It reaches the task's definition, and the other parts, as `self.task`."""

    def __init__(self, task: TaskType) -> None:
        self.task = task
