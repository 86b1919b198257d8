"""DICOM files and series, in the units that their rescale slope and intercept give."""

from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.misc import is_dicom
from pydicom.pixels.processing import apply_color_lut, apply_modality_lut

from advisor.plugin import Array, Item

from . import MOST_PIXELS, MOST_VOXELS
from .pixels import Pixels

_MACROS = (
    "PixelValueTransformationSequence",
    "FrameVOILUTSequence",
    "PlanePositionSequence",
    "PlaneOrientationSequence",
    "PixelMeasuresSequence",
)


def _in_colour(dataset: Any) -> bool:
    return dataset.get("SamplesPerPixel", 1) > 1 or dataset.get("PhotometricInterpretation") == "PALETTE COLOR"


def _frames(dataset: Any) -> list[Any]:
    """Each frame's attributes. An enhanced file keeps those of rescaling, window and place in functional groups."""
    if "SharedFunctionalGroupsSequence" not in dataset and "PerFrameFunctionalGroupsSequence" not in dataset:
        return [dataset] * int(dataset.get("NumberOfFrames") or 1)
    frames = []
    for number in range(int(dataset.get("NumberOfFrames") or 1)):
        frames.append(frame := pydicom.Dataset())
        frame.update(dataset)
        own = list(dataset.get("PerFrameFunctionalGroupsSequence", []))[number : number + 1]
        for group in (*dataset.get("SharedFunctionalGroupsSequence", []), *own):
            for macro in (group[name][0] for name in _MACROS if group.get(name)):
                frame.update(macro)
    return frames


def _stored(dataset: Any) -> Array:
    """The file's frames, stacked even if there is one."""
    if dataset.Rows * dataset.Columns > MOST_PIXELS:
        raise ValueError(f"it has more than {MOST_PIXELS:,} pixels")
    return dataset.pixel_array if int(dataset.get("NumberOfFrames") or 1) > 1 else dataset.pixel_array[None]


def _mirror(frame: Any) -> float:
    """The sum of the least and the greatest value that the frame can hold."""
    ends = np.array([0, 2**frame.BitsStored - 1]) - frame.PixelRepresentation * 2 ** (frame.BitsStored - 1)
    return float(apply_modality_lut(ends, frame).astype(float).sum())


def _pixels(stored: Array, frame: Any) -> Array:
    if frame.get("PhotometricInterpretation") == "PALETTE COLOR":  # usual in ultrasound; the values are not greys
        colours = apply_color_lut(stored, frame)[..., :3]
        return (colours >> 8 * (colours.itemsize - 1)).astype(np.uint8)
    if _in_colour(frame):
        return (stored >> max(frame.BitsStored - 8, 0)).astype(np.uint8)
    values = apply_modality_lut(stored, frame).astype(np.float32)
    return _mirror(frame) - values if frame.get("PhotometricInterpretation") == "MONOCHROME1" else values


def _item(values: Array, frame: Any, affine: Array | None = None) -> Item:
    origin = {
        "scanner": " ".join(str(frame.get(key) or "") for key in ("Manufacturer", "ManufacturerModelName")).strip()
    }
    if _in_colour(frame):
        return Item(values, scale="8-bit", window=(0, 255), origin=origin)
    window, mirrored_by = None, 0.0
    if frame.get("WindowCenter") is not None and frame.get("WindowWidth"):
        centre, width = (float(np.ravel(frame[key].value)[0]) for key in ("WindowCenter", "WindowWidth"))
        window = centre - width / 2, centre + width / 2 - 1  # as the standard's linear function has it
    if frame.get("PhotometricInterpretation") == "MONOCHROME1":
        mirror = _mirror(frame)
        mirrored_by = sum(window or (0, 2**frame.BitsStored - 1)) - mirror
        window = window and (mirror - window[1], mirror - window[0])
    scale = "HU" if frame.get("Modality") == "CT" else "DICOM"
    return Pixels(values, scale=scale, window=window, affine=affine, mirrored_by=mirrored_by, origin=origin)


def read_slice(path: Path) -> Item:
    dataset = pydicom.dcmread(path)
    if "Rows" not in dataset:
        raise ValueError("it is a DICOM file with no picture")
    if int(dataset.get("NumberOfFrames") or 1) > 1:
        raise ValueError("it has several frames, and an image has one")
    (frame,) = _frames(dataset)
    return _item(_pixels(_stored(dataset)[0], frame), frame)


def read_series(place: Path) -> Item:
    """A folder of slices, or one file of frames, as (column, row, slice).

    Slices are ordered by position: file names and instance numbers can be in any order.
    """
    paths = sorted(place.iterdir()) if place.is_dir() else [place]
    files = [pydicom.dcmread(path) for path in paths if path.is_file() and is_dicom(path)]
    files = [each for each in files if "PixelData" in each]
    if (count := len({each.get("SeriesInstanceUID") for each in files})) != 1:
        raise ValueError(f"the folder holds {count} DICOM series, and a volume is exactly one")
    if sum(int(each.get("NumberOfFrames") or 1) * each.Rows * each.Columns for each in files) > MOST_VOXELS:
        raise ValueError(f"it has more than {MOST_VOXELS:,} voxels")
    datasets = [frame for each in files for frame in _frames(each)]
    first = datasets[0]
    across, down = np.reshape(np.array(first.ImageOrientationPatient, float), (2, 3))
    normal, positions = np.cross(across, down), np.array([each.ImagePositionPatient for each in datasets], float)
    order = np.argsort(positions @ normal)
    gaps = np.diff(positions[order] @ normal)
    if len(gaps) and (gaps.min() < 1e-3 or gaps.max() > 1.1 * gaps.min()):
        raise ValueError(f"its slices are {gaps.min():.3g} to {gaps.max():.3g} mm apart; one is missing or repeated")
    step = (
        (positions[order[-1]] - positions[order[0]]) / len(gaps) if len(gaps) else normal * float(first.SliceThickness)
    )
    row_gap, column_gap = map(float, first.PixelSpacing)
    affine = np.eye(4)
    affine[:3] = np.column_stack([across * column_gap, down * row_gap, step, positions[order[0]]])
    from_lps = np.diag([-1.0, -1, 1, 1])
    stored = [frame for each in files for frame in _stored(each)]
    return _item(np.array([_pixels(stored[at], datasets[at]) for at in order]).T, first, from_lps @ affine)
