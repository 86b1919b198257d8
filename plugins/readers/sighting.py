"""Tells pictures, volumes and signals among the files of a folder, from names and headers alone."""

from functools import lru_cache
from pathlib import Path
from typing import Any

from advisor.plugin import Sighting

from . import PICTURES

_SIGNALS = (".csv", ".tsv", ".txt", ".parquet")


@lru_cache(maxsize=1)  # each reader asks about a file in turn
def _header(path: Path, changed: int) -> Any:
    import pydicom
    from pydicom.misc import is_dicom

    header: Any = pydicom.dcmread(path, stop_before_pixels=True) if is_dicom(path) else {}
    return header if "Rows" in header else None


def _dicom(path: Path, in_a_stack: bool) -> Sighting | None:
    if (header := _header(path, path.stat().st_mtime_ns)) is None:
        return None
    is_scout = "LOCALIZER" in header.get("ImageType", ())
    is_stacked = not is_scout and ("ImagePositionPatient" in header or "PerFrameFunctionalGroupsSequence" in header)
    series = str(header.get("SeriesInstanceUID") or "") * (int(header.get("NumberOfFrames") or 1) == 1)
    if in_a_stack and not is_stacked:
        return None
    return Sighting(str(header.get("PatientID") or "").strip(), series * in_a_stack)


def picture(path: Path) -> Sighting | None:
    return Sighting() if path.suffix.lower() in PICTURES else _dicom(path, in_a_stack=False)


def volume(path: Path) -> Sighting | None:
    return Sighting() if path.name.lower().endswith((".nii", ".nii.gz")) else _dicom(path, in_a_stack=True)


def signal(path: Path) -> Sighting | None:
    return Sighting() if path.suffix.lower() in _SIGNALS else None
