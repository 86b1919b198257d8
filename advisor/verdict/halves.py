"""Each patient's interval: how a model's predictions vary when it is fitted again to random halves of the patients.

A half differs from the whole sample as much as the whole differs from the average of all samples, and unlike a
bootstrap sample it holds no patient twice.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from advisor.fitting.budget import Budget
from advisor.fitting.jobs import FIRST_HALF, NOTES, Job
from advisor.fitting.scheduler import JobSet, Scheduler
from advisor.plugin import FEWEST_TO_SHOW, Array, Arrays, Json, Task
from advisor.screening.candidates import Candidate

_HALVES, _FEWER_HALVES, _FEWEST_HALVES, _GROUPS = 16, 8, 5, 15
_WIDENING = 1.15
"""Over Student's interval. `docs/clinical.md` says how it was chosen."""


class Half(NamedTuple):
    split: int
    weights: dict[Candidate, float]
    fitted: dict[Candidate, Arrays]


def fit_halves(
    blends: Sequence[dict[Candidate, float]], scheduler: Scheduler, budget: Budget, few: bool = False
) -> list[Half]:
    """A half for each of the first blends, which are repeated if they are few; none if too few finish."""
    count = _FEWER_HALVES if few or len(scheduler.workload.folds) == 3 else _HALVES
    wanted = {FIRST_HALF - number: blends[number % len(blends)] for number in range(count)}
    sets = {(split, c): JobSet([Job((c.recipe,), split)], c.cost) for split, own in wanted.items() for c in own}
    scheduler.run(list(sets.values()), budget.for_refit)
    halves = [
        Half(split, own, {each: sets[split, each].results[split] for each in own})
        for split, own in wanted.items()
        if not any(sets[split, each].stop for each in own)
    ]
    return halves if len(halves) >= _FEWEST_HALVES else []


def without_rows(halves: Sequence[Half]) -> list[Half]:
    """The same halves, with only the members that may be exported."""
    kept = []
    for split, weights, fitted in halves:
        if total := sum((own := {c: weight for c, weight in weights.items() if not c.family.stores_rows}).values()):
            kept.append(Half(split, {c: weight / total for c, weight in own.items()}, {c: fitted[c] for c in own}))
    return kept if len(kept) >= _FEWEST_HALVES else []


def interval_columns(task: Task, columns: Arrays, others: list[Arrays]) -> Arrays:
    """The `columns` of `predict`, each risk or value followed by its ends. `others` are the halves' columns."""
    from scipy.special import stdtrit

    reach, is_risk, found = _WIDENING * stdtrit(len(others) - 1, 0.975), not task.sampler.unit, {}
    for name, values in columns.items():
        found[name] = values
        if values.dtype.kind == "f":
            stacked = np.stack([values, *(each[name] for each in others)])
            scaled = np.log((held := stacked.clip(1e-4, 1 - 1e-4)) / (1 - held)) if is_risk else stacked
            ends = scaled[0] + np.array([[-reach], [reach]]) * scaled[1:].std(axis=0, ddof=1)
            ends = 0.5 + 0.5 * np.tanh(ends / 2) if is_risk else ends
            low, high = ends[0], ends[1]
            found |= {f"{name}_low": np.minimum(low, values), f"{name}_high": np.maximum(high, values)}
    return found


def instability_chart(task: Task, halves: Sequence[Half], decision: Json, patients: Array) -> Json | None:
    """The intervals of the workload's `shown_rows`, which belong to these `patients`, as means over groups."""
    blend, name = task.predictor.blend, task.reporter.headline()
    each = [blend(np.array([own[NOTES] for own in h.fitted.values()]), np.array([*h.weights.values()])) for h in halves]
    tables = [task.reporter.table(own, decision) for own in (np.mean(each, axis=0), *each)]
    if f"{name}_low" not in (columns := interval_columns(task, tables[0], tables[1:])):
        return None
    groups = np.array_split(np.argsort(columns[name], kind="stable"), int(np.clip(len(patients) // 10, 1, _GROUPS)))
    groups = [rows for rows in groups if len(np.unique(patients[rows])) >= FEWEST_TO_SHOW]
    x, low, high = (
        [float(f"{columns[name + end][rows].mean():.4g}") for rows in groups] for end in ("", "_low", "_high")
    )
    band = [list(point) for point in zip(x + x[::-1], low + high[::-1], strict=True)]
    return {
        "title": "Instability of a patient's prediction",
        "x": f"predicted {name}",
        "y": "with another sample",
        "caption": "The band is the usual 95% interval of a patient with this prediction, from refitting the model "
        f"to {len(halves)} random halves of the patients.",
        "series": [
            {"name": "95% interval", "style": "band", "colour": 0, "points": band},
            {"name": "no change", "style": "guide", "points": [[end, end] for end in x[:1] + x[-1:]]},
        ],
    }
