"""What a run remembers about each column: enough to describe the cohort and to explain a prediction, and no row."""

from typing import Any

import numpy as np
import pandas as pd

from advisor.data.columns import Feature, holds_numbers
from advisor.data.table import Table
from advisor.errors import SpecError
from advisor.plugin import Array, Json, Variable

FEWEST_TO_SHOW, MOST_SUBGROUPS = 5, 30


def summarise(features: list[Feature], raw: Array) -> list[Variable]:
    levels = {at: feature.levels for at, feature in enumerate(features) if feature.type == "categorical"}
    return Variable.describing([feature.name for feature in features], raw, levels)


def cohort_table(variables: list[Variable], rows: int) -> list[Json]:
    """Levels that very few patients have are pooled, since they could identify them."""
    table = []
    for each in variables:
        present = round(rows * (1 - each.missing))
        counts = {level: round(share * present) for level, share in zip(each.levels, each.shares, strict=True)}
        shown = {level: count for level, count in counts.items() if count >= FEWEST_TO_SHOW}
        described: Json = {"levels": shown, "rare": present - sum(shown.values())}
        if not each.levels:
            described = {"quartiles": each.at(np.array([0.25, 0.5, 0.75])).tolist()} if present else {}
        table.append({"name": each.name, "missing": rows - present, **described})
    return table


def subgroups(table: Table, names: list[str], by_value: bool = False) -> dict[str, Any]:
    """For each column, every row's subgroup. Unless `by_value`, a measurement is cut into thirds."""
    found = {}
    for cells in (table.named_by("subgroups", name) for name in names):
        labels = cells.labels()
        if not by_value and len(labels) > 6 and holds_numbers(cells):
            numbers = cells.numbers()
            low, high = (float(f"{cut:.3g}") for cut in np.nanquantile(numbers, [1 / 3, 2 / 3]))
            thirds = np.array([f"up to {low:g}", f"over {low:g}, up to {high:g}", f"over {high:g}", "missing"])
            codes = np.where(np.isnan(numbers), 3, np.searchsorted([low, high], numbers))
            found[cells.name] = pd.Categorical.from_codes(codes, thirds)
        elif not by_value and len(labels) > MOST_SUBGROUPS:
            raise SpecError("subgroups", f"'{cells.name}' has {len(labels)} values; the limit is {MOST_SUBGROUPS}")
        else:
            order = list(dict.fromkeys([*labels.values(), "missing"]))
            found[cells.name] = pd.Categorical([labels.get(key, "missing") for key in cells.keys()], order)  # noqa: SIM118
    return found
