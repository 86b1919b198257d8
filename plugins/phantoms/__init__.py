"""Synthetic stand-ins for the image and signal studies, written to the user's cache on first use."""

import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from advisor.plugin import Example, hookimpl

from ..building import lazily

_VERSION = 1


def _cached(name: str, generate: Callable[[Path], list[dict[str, Any]]]) -> Any:
    import pandas as pd
    from platformdirs import user_cache_path

    folder = user_cache_path("pac-advisor", ensure_exists=True) / f"{name}-{_VERSION}"
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            draft = Path(scratch, name)
            draft.mkdir()
            pd.DataFrame(generate(draft)).to_csv(draft / "manifest.csv", index=False)
            with suppress(OSError):  # another process finished first
                os.rename(draft, folder)
    return folder / "manifest.csv"


def _phantom(name: str, generator: str, description: str) -> Example:
    def load() -> Any:
        return _cached(name, lazily(f"phantoms.{generator}"))

    return Example(name=f"{name}_phantom", load=load, description=f"synthetic: {description}", synthetic=True)


@hookimpl
def advisor_examples() -> list[Example]:
    return [
        _phantom("stroke", "pictures.stroke", "head slices, some with a bright spot on one side"),
        _phantom("sputum", "pictures.sputum", "stained patches, half with a red rod"),
        _phantom("mri", "pictures.mri", "two dated scans a patient of a growing lesion"),
        _phantom("emg", "recordings.emg", "an armband's recordings of four gestures"),
        _phantom("rehab", "recordings.rehab", "hand landmarks of right and wrong pinches"),
    ]
