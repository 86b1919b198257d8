"""What the documents share."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, Self

from pydantic import Field

from advisor.plugin import Json, Record

FORMAT = 1
Number = Annotated[float, Field(default_factory=lambda: math.nan)]
"""A figure that only some records have. It is NaN in the others, and absent from their JSON."""


class Sample(Record, extra="allow"):
    """Sizes, with whatever else the task counts."""

    rows: int
    patients: int
    features: int = 0
    m: float = 0
    design_effect: float = 1
    weighting_effect: float | None = None
    """How many of these weighted rows are worth one of an unweighted sample."""
    events: int | None = None
    competing: int | None = None
    class_sizes: dict[str, int] = {}


class Section(Record):
    """The part of a document that is about one outcome."""

    outcome: str | None
    warnings: list[str]


class Document(Section):
    """The first outcome's section at the top level and, if there are several, all of them under `outcomes`."""

    format: int = FORMAT
    task: str
    synthetic: bool = False
    outcomes: Sequence[Any] = ()

    @classmethod
    def of(cls, sections: Sequence[Section], **shared: object) -> Self:
        """The document of these sections; `shared` holds the fields that are about the whole study."""
        first: Json = {name: value for name, value in sections[0] if name in sections[0].model_fields_set}
        first["warnings"] = list(dict.fromkeys(note for each in sections for note in each.warnings))
        several = {"outcomes": list(sections)} if len(sections) > 1 else {}
        return cls.model_validate({"format": FORMAT, **first, **shared, **several})

    @property
    def sections(self) -> Sequence[Any]:
        return self.outcomes or [self]
