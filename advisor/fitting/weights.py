"""Hands an estimator the rows' weights and times of entry."""

import inspect
from collections.abc import Callable
from typing import Any

from advisor.plugin import Array, Arrays, Outcome, repeated_rows


def takes(method: Callable[..., Any], name: str) -> bool:
    return any(
        each.name == name or each.kind is each.VAR_KEYWORD for each in inspect.signature(method).parameters.values()
    )


def fit_arguments(fit: Callable[..., Any], y: Outcome, seed: int) -> tuple[Array | slice, Arrays]:
    """The rows to fit to, and the keyword arguments. A `fit` that takes no weights gets rows repeated in proportion."""
    if y.entry is not None and not takes(fit, "entry"):
        raise ValueError("it cannot allow for delayed entry, since its `fit` takes no `entry`")
    if y.weight is None or takes(fit, "sample_weight"):
        given = {"sample_weight": y.weight, "entry": y.entry}
        return slice(None), {name: own for name, own in given.items() if own is not None}
    rows = repeated_rows(y.weight, seed)
    return rows, {} if y.entry is None else {"entry": y.entry[rows]}
