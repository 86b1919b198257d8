"""DICOM files and series, in the units that their rescale slope and intercept give."""

from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.misc import is_dicom
from pydicom.pixels.processing import apply_color_lut, apply_modality_lut

from advisor.plugin import Array, Item

from . import MOST_PIXELS, MOST_VOXELS


def _in_colour(dataset: Any) -> bool:
    return dataset.get("SamplesPerPixel", 1) > 1 or dataset.get("PhotometricInterpretation") == "PALETTE COLOR"


def _pixels(dataset: Any) -> Array:
    if dataset.Rows * dataset.Columns > MOST_PIXELS:
        raise ValueError(f"it has more than {MOST_PIXELS:,} pixels")
    values = dataset.pixel_array
    if dataset.get("PhotometricInterpretation") == "PALETTE COLOR":  # usual in ultrasound; the values are not greys
        values = apply_color_lut(values, dataset)
    if _in_colour(dataset):
        return values if values.dtype == np.uint8 else (values >> 8).astype(np.uint8)
    return apply_modality_lut(values, dataset).astype(np.float32)


def _item(values: Array, dataset: Any, affine: Array | None = None) -> Item:
    if _in_colour(dataset):
        return Item(values, scale="8-bit", window=(0, 255))
    window = None
    if dataset.get("WindowCenter") is not None and dataset.get("WindowWidth"):
        centre, width = (float(np.ravel(dataset[key].value)[0]) for key in ("WindowCenter", "WindowWidth"))
        window = centre - width / 2, centre + width / 2 - 1  # as the standard's linear function has it
    if dataset.get("PhotometricInterpretation") == "MONOCHROME1":
        low, high = window or (0, 2**dataset.BitsStored - 1)
        values = low + high - values
    return Item(values, scale="HU" if dataset.get("Modality") == "CT" else "DICOM", window=window, affine=affine)


def read_slice(path: Path) -> Item:
    dataset = pydicom.dcmread(path)
    if int(dataset.get("NumberOfFrames") or 1) > 1:
        raise ValueError("it has several frames, and an image has one")
    return _item(_pixels(dataset), dataset)


def read_series(folder: Path) -> Item:
    """As (column, row, slice), ordered by position: file names and instance numbers can be in any order."""
    datasets = [pydicom.dcmread(path) for path in sorted(folder.iterdir()) if path.is_file() and is_dicom(path)]
    datasets = [each for each in datasets if "PixelData" in each]
    if (count := len({each.get("SeriesInstanceUID") for each in datasets})) != 1:
        raise ValueError(f"the folder holds {count} DICOM series, and a volume is exactly one")
    first = datasets[0]
    if len(datasets) * first.Rows * first.Columns > MOST_VOXELS:
        raise ValueError(f"it has more than {MOST_VOXELS:,} voxels")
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
    return _item(np.array([_pixels(datasets[position]) for position in order]).T, first, from_lps @ affine)
