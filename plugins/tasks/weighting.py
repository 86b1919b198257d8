"""Sampling weights, which every table task takes."""

from collections.abc import Mapping
from typing import Annotated

import numpy as np
from pydantic import Field

from advisor.plugin import Array, Cells, Json, Keys, OptionalColumns, Outcome, TargetKeys, effective_rows


class WeightKey(Keys):
    weight: Annotated[OptionalColumns, Field(max_length=1)] = None


class WeightedTargetKeys(WeightKey, TargetKeys):
    pass


def weightless(columns: Mapping[str, Cells]) -> dict[str, Array]:
    return (
        {f"have a weight of zero in '{own.name}'": own.readable_numbers() == 0}
        if (own := columns.get("weight"))
        else {}
    )


def weights_of(columns: Mapping[str, Cells]) -> Array | None:
    """The weights scaled to a mean of 1, since only their ratios count; None if there is no such column."""
    if not (cells := columns.get("weight")):
        return None
    numbers = cells.numbers()
    cells.refuse(~(numbers > 0), "is not a weight; give how many people the row stands for")
    return numbers / numbers.mean()


def worth(y: Outcome) -> float:
    """How many rows of equal weight say as much as these."""
    return effective_rows(y.relative_weight)


def weighting_counts(y: Outcome) -> Json:
    return {} if y.weight is None else {"weighting_effect": round(len(y) / worth(y), 6)}


def mean(values: Array, y: Outcome) -> float:
    """Of the population that the rows stand for."""
    return float(values.mean() if y.weight is None else np.average(values, weights=y.weight))
