"""The nearest row whose prediction differs by a margin (Kovalev 2021), for any of the three tasks."""

from typing import Any

import numpy as np

from advisor.plugin import Array, Case, InputError, Json

from .exact import nearest_linear
from .moves import Moves
from .shared import (
    ABOUT_THE_MODEL,
    Quantity,
    class_asked,
    class_explained,
    mean_survival,
    option,
    predicted,
    probability_of,
)

_PARTICLES, _ITERATIONS, _HAIR = 60, 80, 1e-9


def _goal(case: Case) -> tuple[Quantity, float, float]:
    """What is to move, its present value, and by how much; the sign says which way."""
    task: Any = case.task
    if task.kind == "survival":
        class_asked(case, 0)
        quantity = mean_survival(task)
        value = float(quantity.of(case.predict(case.row[None], quantity.task))[0])
        return quantity, value, option(case, "margin", 0.1 * min(value, 5 * (task.grid[-1] - value)) or 1e-6)
    own = case.predict(case.row[None], task)
    if task.kind == "regression":
        quantity, others = predicted(case, own[0]), case.predict(case.strangers(200, np.random.default_rng(0)), task)
        usual = np.copysign(others.std() / 2 or 1.0, others.mean() - own[0, 0])
        return quantity, float(own[0, 0]), option(case, "margin", usual)
    if "margin" in case.options:
        quantity = probability_of(task, class_explained(case, own[0]))
        return quantity, float(quantity.of(own)[0]), option(case, "margin", 0, -1, 1)
    # With no margin, the goal is that the model calls another class.
    called = int(task.call(own, case.decision)[0])
    wanted = class_asked(case, int(np.where(np.arange(own.shape[1]) == called, -1, own[0]).argmax()))
    if wanted == called:
        raise InputError(f"The model already predicts '{task.labels[called]}'. Give a margin, or another label.")
    if task.positive is not None:
        value, hair = float(own[0, task.positive]), 1e-6 if wanted == task.positive else -1e-6
        return probability_of(task, task.positive), value, case.decision["threshold"] - value + hair

    def lead(predictions: Array) -> Array:
        weighted = predictions * case.decision.get("weights", 1.0)
        return weighted[:, wanted] - np.delete(weighted, wanted, axis=1).max(axis=1)

    value = float(lead(own)[0])
    return Quantity(f"lead of '{task.labels[wanted]}' over the other classes", task, lead), value, 1e-6 - value


def _exactly(case: Case, moves: Moves, quantity: Quantity, value: float, margin: float) -> tuple[Array | None, bool]:
    linear = case.linear
    assert linear is not None
    spans, points = np.maximum(moves.high, moves.own) - np.minimum(moves.low, moves.own), linear.points
    widest = sum(
        np.ptp(points[at]) if np.ndim(points[at]) else np.abs(points[at]) * span
        for at, span in zip(moves.free, spans, strict=True)
    )

    def progress(shifts: Array) -> Array:
        return (quantity.of(linear.shifted(shifts, quantity.task)) - value) / margin

    ends = progress(np.array([widest, -widest]))
    if not ends.max() >= 1:
        return None, True
    sign, low, high = 1.0 - 2 * ends.argmax(), 0.0, float(widest)
    # The prediction is monotone in the score. Each round narrows the bracket, most of all near the secant's guess.
    guess = high / 2
    for _ in range(12):
        offsets = (high - low) * np.array([-1e-2, -1e-5, -1e-8, 1e-8, 1e-5, 1e-2])
        shifts = np.unique(np.clip([*np.linspace(low, high, 6), *(guess + offsets)], low, high))
        reached = progress(sign * shifts)
        first = max(1, int(np.argmax(reached >= 1)))
        low, high = shifts[first - 1], shifts[first]
        if high - low < _HAIR * high:
            break
        guess = float(np.interp(1, reached[first - 1 : first + 1], [low, high]))
    return nearest_linear(moves, linear.points, sign, high * (1 + _HAIR))


def explain(case: Case) -> Json:
    (quantity, value, margin), moves = _goal(case), Moves.of(case)
    if margin == 0:
        raise InputError("The margin must not be 0; its sign says which way the prediction is to move.")

    def values_of(rows: Array) -> Array:
        return quantity.of(case.predict(rows, quantity.task))

    linear = case.linear is not None and str(case.options.get("swarm", False)).lower() not in ("true", "yes", "1")
    if not len(moves.free) or not moves.possible:
        found, proven = None, True
    elif linear:
        found, proven = _exactly(case, moves, quantity, value, margin)
    else:
        from .swarm import nearest_by_swarm

        sizes = int(option(case, "particles", _PARTICLES, 4, 1e4)), int(option(case, "iterations", _ITERATIONS, 1, 1e4))
        progress = lambda rows: (values_of(rows) - value) / margin - _HAIR  # noqa: E731
        found, proven = nearest_by_swarm(moves, progress, *sizes, case.seed), False
    goal = f"{'raises' if margin > 0 else 'lowers'} the {quantity.name} from {value:.4g} by {abs(margin):.4g}"
    record = {"quantity": quantity.name, "value": value, "margin": margin, "solver": "exact" if linear else "swarm"}
    row = None if found is None else moves.rows(found[None])
    # The answer is checked against the model itself, however it was found.
    if found is None or row is None or not ((reached := float(values_of(row)[0])) - value) / margin >= 1:
        proven &= found is None
        verdict = (
            "No counterfactual exists: nothing"
            if proven
            else "No counterfactual was found: nothing that the search tried"
        )
        summary = f"{verdict} within the training range and your bounds {goal}."
        return record | {"found": False, "proven": proven, "changes": {}, "summary": [summary, ABOUT_THE_MODEL]}
    changes = {
        case.variables[at].name: {
            "from": case.variables[at].shown(case.row[at]),
            "to": case.variables[at].shown(row[0, at]),
        }
        for at in moves.free[np.argsort(-np.abs(found - moves.own) / moves.scale, kind="stable")]
        if row[0, at] != case.row[at]
    }
    nearest = "the smallest change" if proven else "the smallest change found"
    return record | {
        "found": True,
        "proven": proven,
        "reached": reached,
        "distance": float(moves.distances(found[None])[0]),
        "changes": changes,
        "counterfactual": {each.name: each.shown(own) for each, own in zip(case.variables, row[0], strict=True)},
        "summary": [f"This is {nearest} that {goal}; it reaches {reached:.4g}.", ABOUT_THE_MODEL],
        "table": [["column", "from", "to"], *([name, *change.values()] for name, change in changes.items())],
    }
