"""Helpers for declaring the built-in families."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from advisor.plugin import Calibration, Family, GapLaw, Params, Profile, Trend

from ..common.building import lazily

CLASSIFICATION, REGRESSION, SURVIVAL = ALL_TASKS = ("classification", "regression", "survival")
CONSTANTS_FILE = Path(__file__).with_name("constants.json")
CALIBRATION_FILE = Path(__file__).with_name("calibration.json")
GAP_LAWS_FILE = Path(__file__).with_name("gap_laws.json")
_CONSTANTS, _CALIBRATION, _GAP_LAWS = (
    json.loads(each.read_text()) for each in (CONSTANTS_FILE, CALIBRATION_FILE, GAP_LAWS_FILE)
)


def constant_of(name: str) -> dict[str, float] | None:
    return _CONSTANTS.get(name)


def gap_law_of(name: str) -> GapLaw | None:
    return GapLaw(**_GAP_LAWS[name]) if name in _GAP_LAWS else None


def family(name: str, estimator: str, **declared: Any) -> Family:
    """A table family whose estimator, named as `module.Class`, is imported when first built."""
    calibration = {
        task: Calibration(**{key: Trend(*each) if isinstance(each, list) else each for key, each in own.items()})  # type: ignore[arg-type]
        for task, own in _CALIBRATION.get(name, {}).items()
    }
    build, declared["preload"] = lazily(f"families.{estimator}"), lazily("families.preloading.preload")
    return Family(name=name, build=build, constant=constant_of(name), calibration=calibration, **declared)


def rising_in(*names: str) -> Callable[[Params, Profile], list[float]]:
    """The richness of a family that can represent more as each of these hyperparameters grows."""
    return lambda params, profile: [params[name] for name in names]


def with_features(profile: Profile, count: int) -> Profile:
    """The profile once a reducer has added columns to the table, whose spectrum is then unknown."""
    return replace(profile, d=profile.d + count, spectrum=Profile.flat_spectrum(profile.n, profile.d + count))


def doubling(first: int, last: float) -> list[int]:
    """`first`, twice that, and so on up to `last`."""
    return [first << step for step in range(max(1, int(last // first)).bit_length())]


def df_ladder(rank: int) -> list[float]:
    """Degrees of freedom from about a half to `rank`, spaced as if the penalty halved at each step."""
    odds = [1.9**step / rank for step in range(-1, 60)]
    return [*sorted({float(f"{rank * each / (1 + each):.3g}") for each in odds if each < 12}), float(rank)]
