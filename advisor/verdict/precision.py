"""How large a validation must be for narrow intervals (Riley et al. 2024), projected from the cohort at hand."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from advisor.plugin import Place, Task, rounded
from advisor.results.new_data import PreciseValidation
from advisor.verdict.estimates import Z_95

_FEWEST_PATIENTS = 30


def precise_validation(
    task: Task, samples: Mapping[Place, Sequence[float]], patients: int, events: int | None
) -> PreciseValidation | None:
    """From each figure's bootstrap `samples`, whose variance falls with the number of patients."""
    default, criteria = task.scorer.metrics[task.scorer.default], {}
    widths = {
        ("metrics", task.scorer.default): (default.label, 0.1),
        ("calibration", "observed_over_expected"): ("observed over expected", 0.2),
        ("calibration", "slope"): ("calibration slope", 0.2),
    }
    for place, (label, width) in widths.items():
        own = np.array(samples.get(place, [math.nan]))
        if patients >= _FEWEST_PATIENTS and np.isfinite(own).mean() > 0.9 and (error := np.nanstd(own)) > 0:
            error /= np.nanmean(own) if place[-1] == "observed_over_expected" else 1  # as it will be once that is 1
            needed = patients * (2 * Z_95 * error / width) ** 2
            criteria[f"{label} within ±{width / 2:g}"] = math.ceil(rounded(needed, math.ceil))
    if not criteria:
        return None
    most = max(criteria.values())
    return PreciseValidation(patients=most, events=events and math.ceil(most * events / patients), criteria=criteria)
