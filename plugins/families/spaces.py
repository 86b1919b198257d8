"""Helpers for declaring the built-in families."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from advisor.plugin import Family, Profile

from ..common.building import lazily

CLASSIFICATION, REGRESSION, SURVIVAL = ALL_TASKS = ("classification", "regression", "survival")
CONSTANTS_FILE = Path(__file__).with_name("constants.json")
_CONSTANTS = json.loads(CONSTANTS_FILE.read_text())


def constant_of(name: str) -> dict[str, float] | None:
    return _CONSTANTS.get(name)


def family(name: str, estimator: str, **declared: Any) -> Family:
    """A table family whose estimator, named as `module.Class`, is imported when first built."""
    return Family(name=name, build=lazily(f"families.{estimator}"), constant=constant_of(name), **declared)


def with_features(profile: Profile, count: int) -> Profile:
    """The profile once a reducer has added columns to the table, whose spectrum is then unknown."""
    return replace(profile, d=profile.d + count, spectrum=Profile.flat_spectrum(profile.n, profile.d + count))


def doubling(first: int, last: float) -> list[int]:
    """`first`, twice that, and so on up to `last`."""
    return [first << step for step in range(max(1, int(last // first)).bit_length())]


def df_ladder(rank: int) -> list[float]:
    """Degrees of freedom from about 2 to `rank`, spaced as if the penalty halved at each step."""
    odds = [1.9**step / rank for step in range(1, 60)]
    return [*sorted({float(f"{rank * each / (1 + each):.3g}") for each in odds if each < 12}), float(rank)]
