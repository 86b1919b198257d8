"""Synthetic stand-ins for the studies. Pictures and recordings are written to the user's cache on first use."""

import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from advisor.plugin import Example, hookimpl

from ..common.building import lazily

_VERSION = 2


@cache
def _scratch() -> "tempfile.TemporaryDirectory[str]":
    """A folder that lasts as long as the process."""
    return tempfile.TemporaryDirectory()


def _cached(name: str, generate: Callable[[Path], list[dict[str, Any]]]) -> Any:
    import pandas as pd
    from platformdirs import user_cache_path

    with suppress(OSError):
        user_cache_path("pac-advisor", ensure_exists=True)
    folder = user_cache_path("pac-advisor") / f"{name}-{_VERSION}"
    if not folder.exists() and not os.access(folder.parent, os.W_OK):
        folder = Path(_scratch().name, name)
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            draft = Path(scratch, name)
            draft.mkdir()
            pd.DataFrame(generate(draft)).to_csv(draft / "manifest.csv", index=False)
            with suppress(OSError):  # another process finished first
                os.rename(draft, folder)
    return folder / "manifest.csv"


def _phantom(name: str, generator: str, description: str, **study: Any) -> Example:
    def load() -> Any:
        return _cached(name, lazily(f"phantoms.{generator}"))

    return _synthetic(f"{name}_phantom", load, description, **study)


def _synthetic(name: str, load: Callable[[], Any], description: str, **study: Any) -> Example:
    return Example(name=name, load=load, description=f"synthetic: {description}", synthetic=True, study=study)


def _of_files(block: str, target: str, group: str) -> dict[str, Any]:
    return {"task": "classification", "inputs": {"path": block}, "target": target, "group": group}


@hookimpl
def advisor_examples() -> list[Example]:
    outcomes: dict[str, dict[str, Any]] = {
        "classification": {"target": "y"},
        "ordinal": {"target": "y", "levels": ["0", "1", "2"]},
        "regression": {"target": "y"},
        "survival": {"time": "time", "event": "event"},
    }
    return [
        *(
            _synthetic(
                f"easy_{task}",
                partial(lazily("phantoms.cohorts.easy"), task),
                "a plain signal in 12 columns",
                task=task,
                **keys,
            )
            for task, keys in outcomes.items()
        ),
        _synthetic(
            "survival_phantom",
            lazily("phantoms.cohorts.survival"),
            "Weibull times with log hazard ratios 0.6, -0.4 and 0",
        ),
        _synthetic("prostate_phantom", lazily("phantoms.cohorts.prostate"), "men before surgery, with four outcomes"),
        _synthetic(
            "capsule_phantom", lazily("phantoms.cohorts.capsule"), "the same, with coded findings and one outcome"
        ),
        _phantom(
            "sputum",
            "pictures.sputum",
            "stained patches, half with a red rod",
            **_of_files("image", "bacillus", "field"),
        ),
        _phantom(
            "stroke",
            "pictures.stroke",
            "head slices, some with a bright spot on one side",
            **_of_files("image", "hemorrhage", "patient"),
        ),
        _phantom(
            "stroke_types",
            "pictures.stroke_types",
            "head slices, some with a bright bleed and some with a dark infarct",
            **_of_files("image", "stroke", "patient"),
        ),
        _phantom(
            "liver",
            "pictures.liver",
            "speckled regions, some brighter and finer",
            **_of_files("image", "fatty", "patient"),
        ),
        _phantom(
            "head",
            "pictures.heads",
            "head volumes, half with a bright spot",
            **_of_files("volume", "hemorrhage", "patient"),
        ),
        _phantom("mri", "pictures.mri", "two dated scans a patient of a growing lesion", task="volumetry"),
        _phantom(
            "emg",
            "recordings.emg",
            "an armband's recordings of four gestures",
            **_of_files("signal", "gesture", "subject"),
        ),
        _phantom(
            "rehab",
            "recordings.rehab",
            "hand landmarks of right and wrong pinches",
            **_of_files("signal", "correct", "subject"),
        ),
    ]
