"""The columns that an exported model asks for, and its checks of them, with no one patient's value in either."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from advisor.data.columns import POOLED, Feature
from advisor.data.table import missing_codes_of
from advisor.plugin import Array, Json, Variable, round_step
from advisor.runs.model import Model
from advisor.runs.run import Run


@dataclass(frozen=True)
class Input:
    feature: Feature
    variable: Variable
    limits: tuple[float, float]
    """Round numbers beyond which a value is far outside training."""
    codes: list[str]
    """What the spec takes for missing."""

    @property
    def name(self) -> str:
        return self.feature.name

    @property
    def is_text(self) -> bool:
        return self.feature.type == "categorical"


def inputs_of(model: Model) -> list[Input]:
    """The user's own columns: the features, what their rules read, and the column of `separate:`."""
    record, derived, found = model.inputs, {rule.name for rule in model.deriving}, []
    for feature, variable, (low, high) in zip(record.features, record.variables, record.fences.T.tolist(), strict=True):
        step = round_step((high - low) / 50 or 1)
        # What was never negative cannot be, and what was never near 0 cannot be 0.
        lowest = max(math.floor(low / step) * step, 0.0 if (variable.quantiles or [0])[0] >= 0 else -math.inf)
        lowest = lowest or (round_step(low / 2) if low > 0 else 0.0)
        limits = float(f"{lowest:.10g}"), float(f"{math.ceil(high / step) * step:.10g}")
        codes = missing_codes_of(feature.name, model.description["reading"]["missing"])
        found += [Input(feature, variable, limits, codes)] * (feature.name not in derived)
    if name := model.structure.separate:
        parts = model.structure.parts
        shares = Variable(name, levels=parts, shares=[1 / len(parts)] * len(parts))
        found.append(Input(Feature(name, "categorical", parts), shares, (0, 0), []))
    return found


def imagined(model: Model, rows: int, seed: int) -> pd.DataFrame:
    """Patients whose columns are each spread as in training, some with gaps."""
    random, columns = np.random.default_rng(seed), dict[str, Array]()
    for each in inputs_of(model):
        values = each.variable.at(random.uniform(0.01, 0.99, rows))
        gaps = (random.random(rows) < 0.1) & (each.name != model.structure.separate)
        columns[each.name] = each.feature.decode(np.where(gaps, np.nan, values))
    return pd.DataFrame(columns)


def form_fields(run: Run, labels: Json | None = None, units: Json | None = None) -> list[Json]:
    """What a form needs to ask for each input. `labels` and `units` add to the spec's."""
    cohort, fields = {each.name: each for each in run.record.cohort.columns}, []
    named = {
        key: {str(k).casefold(): v for k, v in (run.spec.get(key, {}) | (own or {})).items()}
        for key, own in (("labels", labels), ("units", units))
    }
    for each in inputs_of(run.model):
        field: dict[str, Any] = {
            "name": each.name,
            "label": named["labels"].get(each.name.casefold(), each.name),
            "unit": named["units"].get(each.name.casefold(), ""),
            "optional": not each.feature.complete,
        }
        if each.is_text:
            levels = list(each.feature.levels)
            field |= {"levels": levels, "typical": levels[int(each.variable.typical)], "other": POOLED}
        else:
            quartiles = cohort[each.name].quartiles if each.name in cohort else []
            is_flag = each.variable.whole and np.ptp(each.variable.quantiles) == 1
            typical = each.variable.typical if is_flag else float(f"{quartiles[1]:.3g}") if quartiles else None
            field |= {"low": each.limits[0], "high": each.limits[1], "typical": typical}
            field |= {"choices": sorted(set(each.variable.quantiles))} if is_flag else {}
        fields.append(field)
    return fields
