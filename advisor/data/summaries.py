"""Descriptions of the cohort: each column's distribution, the report's table of them, and subgroups."""

import re
from typing import Any

import numpy as np
import pandas as pd

from advisor.data.columns import POOLED, Feature, holds_numbers
from advisor.data.table import Table
from advisor.errors import SpecError
from advisor.plugin import FEWEST_TO_SHOW, Array, Json, Variable, patients_with, shared_values
from advisor.results.run import ColumnSummary

MOST_SUBGROUPS = 30
_DEMOGRAPHICS = {"sex", "gender", "male", "female", "age", "age_years", "race", "ethnicity"}


def summarise(features: list[Feature], raw: Array) -> list[Variable]:
    levels = {at: feature.levels for at, feature in enumerate(features) if feature.type == "categorical"}
    return Variable.describing([feature.name for feature in features], raw, levels)


def cohort_table(
    features: list[Feature], variables: list[Variable], table: Table, raw: Array, patients: Array
) -> list[ColumnSummary]:
    """Each column's quartiles or counts, under the disclosure rule. The arguments have the same rows."""
    targets = np.array([[0.0] * 3 if each.levels else each.at(np.array([0.25, 0.5, 0.75])) for each in variables])
    quartiles, rows = shared_values(targets.T, raw, patients).T.tolist() if variables else [], []
    for feature, values, own in zip(features, raw.T, quartiles, strict=False):
        if feature.type == "categorical":
            missing, sizes = int(np.sum(table.require([feature.name])[0].keys() == "")), patients_with(values, patients)
            shown = {
                level: int(np.sum(values == at))
                for at, level in enumerate(feature.levels)
                if level != POOLED and sizes.get(at, 0) >= FEWEST_TO_SHOW
            }
            described: Json = {"levels": shown, "rare": len(raw) - missing - sum(shown.values())}
        else:
            missing = int(np.isnan(values).sum())
            enough = len(np.unique(patients[~np.isnan(values)])) >= 2 * FEWEST_TO_SHOW
            described = {"quartiles": [float(f"{each:.6g}") for each in own]} if enough else {}
            described |= {"mean": np.nanmean(values), "sd": np.nanstd(values)} if enough else {}
        rows.append(ColumnSummary(name=feature.name, missing=missing, **described))
    return rows


def usual_subgroups(features: list[Feature]) -> list[str]:
    """The features that are sex, age or ethnicity by their names, for a spec that lists no subgroups."""
    named = [each for each in features if re.sub(r"^(fac|num)_", "", each.name.casefold()) in _DEMOGRAPHICS]
    return [each.name for each in named if len(each.levels) <= MOST_SUBGROUPS][:3]


def subgroups(table: Table, names: list[str], patients: Array, by_value: bool = False) -> dict[str, Any]:
    """For each column, every row's subgroup. Unless `by_value`, a measurement is cut into thirds."""
    found = {}
    for cells in (table.named_by("subgroups", name) for name in names):
        labels = cells.labels()
        if not by_value and len(labels) > 6 and holds_numbers(cells):
            numbers = cells.numbers()[:, None]
            cuts = shared_values(np.nanquantile(numbers, [1 / 3, 2 / 3], axis=0), numbers, patients)
            low, high = (float(f"{cut:.3g}") for cut in np.nan_to_num(cuts[:, 0]))
            thirds = np.array([f"up to {low:g}", f"over {low:g}, up to {high:g}", f"over {high:g}", "missing"])
            codes = np.where(np.isnan(numbers), 3, np.searchsorted([low, high], numbers))[:, 0]
            found[cells.name] = pd.Categorical.from_codes(codes, thirds)
        elif not by_value and len(labels) > MOST_SUBGROUPS:
            raise SpecError("subgroups", f"'{cells.name}' has {len(labels)} values; the limit is {MOST_SUBGROUPS}")
        else:
            order = list(dict.fromkeys([*labels.values(), "missing"]))
            found[cells.name] = pd.Categorical([labels.get(key, "missing") for key in cells.keys()], order)  # noqa: SIM118
    return found
