"""Pictures, as (channels, height, width)."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, TiffImagePlugin

from advisor.plugin import Array, Item

from . import MOST_PIXELS, PICTURES
from .pixels import shrunk

LONGEST_SIDE, _MOST_LABELS, _WHITE_IS_ZERO = 256, 32, 0

_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP", "PPM", "JPEG2000")
"""Pillow would hand some others, such as PostScript, to a program that runs them."""


def read_image(path: Path) -> Item:
    if path.suffix.lower() in PICTURES:
        item = _values(picture := _open(path))
        camera = (str(picture.getexif().get(tag, "")) for tag in (ExifTags.Base.Make, ExifTags.Base.Model))
        item.origin["scanner"] = " ".join(camera).strip()
    else:
        from pydicom.misc import is_dicom

        from .dicom import read_slice

        if not is_dicom(path):
            raise ValueError("it is not a PNG, JPEG, TIFF or DICOM file")
        item = read_slice(path)
    values = item.values[None] if item.values.ndim == 2 else np.moveaxis(item.values, -1, 0)
    item.origin["size"] = f"{values.shape[2]} × {values.shape[1]}"
    if (values == values[:1]).all():
        values = values[:1]
    return replace(item, values=_within_limit(values))


def _within_limit(values: Array) -> Array:
    factor = min(1, LONGEST_SIDE / max(values.shape[1:]))
    return shrunk(values, tuple(max(1, round(side * factor)) for side in values.shape[1:]))


def read_mask(path: Path) -> Item:
    """Every label but 0 or, on a transparent background, whatever is drawn."""
    values = _values(picture := _open(path)).values
    values = values.max(axis=2) if values.ndim == 3 else values
    opaque = np.array(picture.convert("RGBA"))[..., 3] if picture.has_transparency_data else np.ones(values.shape)
    drawn = opaque > opaque.max() / 2
    # Many shades mean compression noise or soft edges, not labels.
    labelled = path.suffix.lower() not in (".jpg", ".jpeg") and len(np.unique(values[drawn])) <= _MOST_LABELS
    inside = drawn & (values > (0 if labelled else values[drawn].max(initial=0) / 2))
    if not inside.any() and not drawn.all():
        inside = drawn
    if not inside.any():
        raise ValueError("the mask is empty")
    return Item(_within_limit(inside[None].astype(np.float32))[0] > 0.5)


def _open(path: Path) -> Image.Image:
    """The picture turned upright."""
    # Given a file name, Pillow maps a plain grey TIFF into memory with its sides swapped if it is to be turned.
    with path.open("rb") as stream, Image.open(stream, formats=_FORMATS) as file:
        if file.width * file.height > MOST_PIXELS:
            raise ValueError(f"it has more than {MOST_PIXELS:,} pixels")
        if file.format == "TIFF" and getattr(file, "n_frames", 1) > 1:
            raise ValueError("it has several pages, and an image has one")
        tags = dict(getattr(file, "tag_v2", {}))
        picture = ImageOps.exif_transpose(file)
    picture.info["tiff"] = tags
    return picture


def _values(picture: Image.Image) -> Item:
    if not picture.mode.startswith(("I", "F")):
        grey = picture.mode in ("1", "L", "LA")
        return Item(np.array(picture.convert("L" if grey else "RGB")), scale="8-bit", window=(0, 255))
    values, tags = np.array(picture).astype(np.float32), picture.info["tiff"]
    if tags.get(TiffImagePlugin.PHOTOMETRIC_INTERPRETATION) == _WHITE_IS_ZERO:  # Pillow inverts only 8 bits or fewer
        values = (1 if picture.mode == "F" else 2 ** tags[TiffImagePlugin.BITSPERSAMPLE][0] - 1) - values
    full_range = picture.mode != "F" and 2**14 <= values.max() < 2**16 and values.min() >= 0
    return Item(values, scale="float" if picture.mode == "F" else "16-bit", window=(0, 65535) if full_range else None)
