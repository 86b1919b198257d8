"""Helpers for declaring the built-in families."""

import json
from importlib import import_module
from pathlib import Path
from typing import Any

from advisor.plugin import Context, Family, Params

CLASSIFICATION, REGRESSION, SURVIVAL = ALL_TASKS = ("classification", "regression", "survival")
CONSTANTS_FILE = Path(__file__).with_name("constants.json")
_CONSTANTS = json.loads(CONSTANTS_FILE.read_text())


def family(name: str, estimator: str, **declared: Any) -> Family:
    """A family whose estimator, named as `module.Class`, is imported when first built."""
    module, _, class_name = estimator.partition(".")

    def build(params: Params, context: Context) -> Any:
        return getattr(import_module(f"{__package__}.{module}"), class_name)(params, context)

    return Family(name=name, build=build, constant=_CONSTANTS.get(name), **declared)


def doubling(first: int, last: float) -> list[int]:
    """`first`, twice that, and so on up to `last`."""
    return [first << step for step in range(max(1, int(last // first)).bit_length())]


def df_ladder(rank: int) -> list[float]:
    """Degrees of freedom from about 2 to `rank`, spaced as if the penalty halved at each step."""
    odds = [1.9**step / rank for step in range(1, 60)]
    return [*sorted({float(f"{rank * each / (1 + each):.3g}") for each in odds if each < 12}), float(rank)]
