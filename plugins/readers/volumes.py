"""Volumes from NIfTI files and DICOM series."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from nibabel import orientations

from advisor.plugin import Array, Item

from . import MOST_VOXELS
from .pixels import Pixels, shrunk

LARGEST = (32, 128, 128)
_MILLIMETRES = {"meter": 1000.0, "micron": 0.001}


def _is_dicom(path: Path) -> bool:
    from pydicom.misc import is_dicom

    return is_dicom(path)


def read_native(path: Path) -> Item:
    """The voxels as stored, with the header's affine."""
    if path.is_dir() or (".nii" not in path.name.lower() and _is_dicom(path)):
        from .dicom import read_series

        return read_series(path)
    image: Any = nibabel.load(path, mmap=False)
    if len(image.shape) < 3 or np.prod(image.shape[3:]) > 1 or np.prod(image.shape) > MOST_VOXELS:
        raise ValueError(f"its shape is {image.shape}, and a volume has three axes and at most {MOST_VOXELS:,} voxels")
    values = np.asanyarray(image.dataobj).reshape(image.shape[:3])
    values = np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0) if values.dtype.kind == "f" else values
    # Only CT has air at -1000.
    scale, unit = "HU" if values.min() < -900 else "arbitrary", image.header.get_xyzt_units()[0]
    return Item(values, scale=scale, affine=image.affine, millimetres=_MILLIMETRES.get(unit, 1.0))


def turned_like(item: Item, affine: Array) -> Item:
    """The same voxels with their axes in the order and directions of another affine."""
    change = orientations.ornt_transform(orientations.io_orientation(item.affine), orientations.io_orientation(affine))
    moved = item.affine @ orientations.inv_ornt_aff(change, item.values.shape)
    return replace(item, values=orientations.apply_orientation(item.values, change), affine=moved)


def read_upright(path: Path) -> Item:
    """A volume as (1, slice, row, column), from foot to head, with each slice as a radiologist views it."""
    item = turned_like(read_native(path), np.diag([-1.0, -1, 1, 1]))
    values, origin = item.values.T[None], item.origin | {"size": " × ".join(map(str, item.values.shape))}
    if item.scale != "HU":
        # MRI has no unit, so each volume is put on its own scale.
        unit = 1.25 * (float(np.quantile(values[:, :, ::2, ::2], 0.999)) or 1.0)
        values = values / np.float32(unit)
        item = Pixels(values, (), "relative", (0, 1), item.affine, item.millimetres, unit)
    return replace(item, values=shrunk(values, tuple(map(min, values.shape[1:], LARGEST))), origin=origin)
