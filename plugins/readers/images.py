"""Pictures, as (channels, height, width)."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from advisor.plugin import Item

from . import MOST_PIXELS, PICTURES
from .pixels import shrunk

LONGEST_SIDE = 256


def read_image(path: Path) -> Item:
    if path.suffix.lower() in PICTURES:
        item = _read_picture(path)
    else:
        from pydicom.misc import is_dicom

        from .dicom import read_slice

        if not is_dicom(path):
            raise ValueError("it is not a PNG, JPEG, TIFF or DICOM file")
        item = read_slice(path)
    values = item.values[None] if item.values.ndim == 2 else np.moveaxis(item.values, -1, 0)
    if (values == values[:1]).all():
        values = values[:1]
    factor = min(1, LONGEST_SIDE / max(values.shape[1:]))
    return replace(item, values=shrunk(values, tuple(max(1, round(side * factor)) for side in values.shape[1:])))


def read_mask(path: Path) -> Item:
    """Above half the brightest value, so that neither compression noise nor a label of 1 in 255 misleads."""
    values = read_image(path).values
    if not values.any():
        raise ValueError("the mask is empty")
    return Item(values.max(axis=0) > values.max() / 2)


def _read_picture(path: Path) -> Item:
    with Image.open(path) as file:
        if file.width * file.height > MOST_PIXELS:
            raise ValueError(f"it has more than {MOST_PIXELS:,} pixels")
        if file.format == "TIFF" and getattr(file, "n_frames", 1) > 1:
            raise ValueError("it has several pages, and an image has one")
        picture = ImageOps.exif_transpose(file)
        if picture.mode.startswith(("I", "F")):
            values = np.array(picture).astype(np.float32)
            full_range = picture.mode != "F" and 2**14 <= values.max() < 2**16
            return Item(
                values, scale="float" if picture.mode == "F" else "16-bit", window=(0, 65535) if full_range else None
            )
        return Item(
            np.array(picture.convert("L" if picture.mode in ("1", "L", "LA") else "RGB")),
            scale="8-bit",
            window=(0, 255),
        )
