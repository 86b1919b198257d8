"""Field types for spec keys. Each accepts what people type: one value for a list, a number for a name."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

_Scalar, _ROLE, _OPTIONAL = str | float | bool, "names a column of the outcome", "may be left out"


def one_or_more(item: Any) -> BeforeValidator:
    """A validator for a list of this type, which also takes a single item."""
    return BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value], list[item] | item)


LOWER = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
Name = Annotated[
    str, BeforeValidator(lambda value: value if isinstance(value, list | dict) else str(value).strip(), _Scalar)
]
Names = Annotated[list[Name], one_or_more(_Scalar)]
Positive = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(gt=0, lt=1)]
Column = Annotated[Name | None, _ROLE]
"""A role: a required key that names one column of the outcome."""
Columns = Annotated[Annotated[Names, Field(min_length=1)] | None, _ROLE]
"""A role that takes a list. Each `target` gets its own model; in another role, two dates give the days between."""
OptionalColumns = Annotated[Annotated[Names, Field(min_length=1, max_length=2)] | None, _OPTIONAL]
"""A role that a spec may leave out, such as a weight. Two dates give the days between."""


class Keys(BaseModel):
    """A section of a spec. A task's subclass has a `Column` or `Columns` field for each role, and others for options.

    >>> class CountKeys(Keys):
    ...     target: Column = None
    ...     per: float = 1000
    >>> CountKeys.roles()
    ['target']
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def roles(cls) -> list[str]:
        """The keys that name the outcome's columns."""
        return [name for name, field in cls.model_fields.items() if _ROLE in field.metadata]

    @classmethod
    def optional_roles(cls) -> list[str]:
        """The keys that may name further columns."""
        return [name for name, field in cls.model_fields.items() if _OPTIONAL in field.metadata]


class TargetKeys(Keys):
    """The keys of a task with one outcome column."""

    target: Columns = None
