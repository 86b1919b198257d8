"""Contours over the slices of a scan."""

import numpy as np
from scipy import ndimage

from advisor.plugin import Array, Item, Json

from ..common.drawing import picture
from . import geometry

_SLICES, _MARGIN, _HEIGHT = 4, 8, 160
_COLOURS = {"outline": (0.3, 0.6, 1.0), "mask": (0.2, 0.9, 0.4), "found": (1.0, 0.45, 0.0)}


def contour_picture(row: int, found: Array, scan: Item, outline: Item, mask: Item | None) -> Json:
    assert scan.affine is not None
    masks = {"outline": geometry.on_grid(outline, scan), "found": found}
    masks |= {} if mask is None else {"mask": geometry.on_grid(mask, scan)}
    spacing = np.linalg.norm(scan.affine[:3, :3], axis=0)
    across = 2 - int(spacing[::-1].argmax())
    (box,) = ndimage.find_objects(1 * (masks["outline"] | found)) or [tuple(slice(0, side) for side in found.shape)]
    box = tuple(
        own if axis == across else slice(max(0, own.start - _MARGIN), own.stop + _MARGIN)
        for axis, own in enumerate(box)
    )
    values = np.moveaxis(scan.values[box], across, 0).astype(float)
    low, high = np.quantile(values, [0.01, 0.99])
    tiles, zoom = [], max(1, _HEIGHT // values.shape[2])
    for at in np.unique(np.linspace(0, len(values) - 1, _SLICES + 2)[1:-1].round().astype(int)):
        grey = np.kron((values[at].T - low) / (high - low or 1), np.ones((zoom, zoom)))
        tiles.append(np.dstack([grey] * 3))
        for name in (each for each in _COLOURS if each in masks):
            inside = np.kron(np.moveaxis(masks[name][box], across, 0)[at].T, np.ones((zoom, zoom), bool)) > 0
            tiles[-1][inside & ~ndimage.binary_erosion(inside)] = _COLOURS[name]
    width, height = np.delete(spacing, across)
    caption = f"Row {row}: found in orange, outline in blue{'' if mask is None else ', true mask in green'}."
    return picture(caption, np.hstack(tiles), width / height, len(tiles[0]))
