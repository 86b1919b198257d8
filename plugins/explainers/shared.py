"""What the explainers share: the number that is explained, their options, and their pictures' data."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from advisor.plugin import Array, Case, InputError, Json, Task, label_key, suggestion

TIME_STEPS, MOST_SHOWN, CHUNK_CELLS = 100, 15, 2_000_000
ABOUT_THE_MODEL = "This describes the model. It does not say what a treatment, or any real change, would do."


@dataclass(frozen=True)
class Quantity:
    name: str
    task: Task
    """What to predict with."""
    of: Callable[[Array], Array]
    """From predictions to one number a row."""


def option(case: Case, name: str, default: float, low: float = -math.inf, high: float = math.inf) -> float:
    try:
        value = float(case.options.get(name, default))
    except (TypeError, ValueError):
        value = math.nan
    if not (low <= value <= high and math.isfinite(value)):
        span = f" from {low:g} to {high:g}" if math.isfinite(low) else ""
        raise InputError(f"The option '{name}' must be a number{span}, not '{case.options[name]}'.")
    return value


def class_asked(case: Case, otherwise: int) -> int:
    task: Any = case.task
    if "label" not in case.options:
        return otherwise
    if task.kind != "classification":
        raise InputError("The option 'label' names a class, and this outcome has none.")
    label, keys = str(case.options["label"]), [label_key(each) for each in task.labels]
    if label_key(label) not in keys:
        raise InputError(f"There is no class '{label}'. {suggestion(label, task.labels)}")
    return keys.index(label_key(label))


def class_explained(case: Case, own: Array) -> int:
    """The one asked for, else the positive one, else the likeliest by these predictions."""
    positive = getattr(case.task, "positive", 0)
    return class_asked(case, int(own.argmax()) if positive is None else positive)


def probability_of(task: Any, position: int) -> Quantity:
    return Quantity(f"probability of '{task.labels[position]}'", task, lambda predictions: predictions[:, position])


def predicted(case: Case, own: Array) -> Quantity:
    """The number that `predict` writes, given the patient's own predictions."""
    task: Any = case.task
    position = class_explained(case, own)
    if task.kind == "classification":
        return probability_of(task, position)
    return Quantity("risk", task, task.risk) if task.kind == "survival" else Quantity("predicted value", task, np.ravel)


def on_fine_grid(task: Any) -> Any:
    """A survival task with equal steps from 0 to just before the end of its grid."""
    return task.on_grid_of(np.linspace(0, task.grid[-1], TIME_STEPS, endpoint=False))


def mean_survival(task: Any) -> Quantity:
    end = task.grid[-1]
    return Quantity(
        f"mean time without the event, up to {end:g}", on_fine_grid(task), lambda curves: end * curves.mean(axis=1)
    )


def bar_chart(title: str, axis: str, values: Mapping[str, float]) -> Json:
    """The largest few, each as a bar from zero."""
    shown = sorted(values.items(), key=lambda each: -abs(each[1]))[:MOST_SHOWN]
    bars = [
        {"name": "", "style": "bar", "colour": int(value > 0), "points": [[0, at], [value, at]]}
        for at, (_, value) in enumerate(shown)
    ]
    return {"title": title, "x": axis, "rows": [name for name, _ in shown], "series": bars}
