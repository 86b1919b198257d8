"""Turns and centres a head so that its plane of symmetry is the picture's middle column."""

import numpy as np
from scipy import ndimage

from advisor.plugin import Array

from ..common.compiling import compiled
from ..common.morphology import filled, highest, largest_parts, lowest
from ..common.resizing import resized

SIDE = 128
_COARSE, _ANGLES = 32, np.radians(np.arange(-40, 41, 2))


@compiled()
def _turned(picture: Array, centre: Array, angles: Array, side: int, nearest: bool) -> Array:
    """For each angle, a square of `side` samples across the picture, turned about `centre`; 0 beyond the picture."""
    views, last = np.zeros((len(angles), side, side), np.float32), SIDE - 1
    offsets = (np.arange(side) - (side - 1) / 2) * SIDE / side
    for at, angle in enumerate(angles):
        cos, sin = np.cos(angle), np.sin(angle)
        for row, down in enumerate(offsets):
            for column, across in enumerate(offsets):
                y, x = centre[0] + down * cos - across * sin, centre[1] + down * sin + across * cos
                if not (0 <= y <= last and 0 <= x <= last):
                    continue
                if nearest:
                    views[at, row, column] = picture[int(y + 0.5), int(x + 0.5)]
                else:
                    top, left = min(int(y), last - 1), min(int(x), last - 1)
                    upper = (left + 1 - x) * picture[top, left] + (x - left) * picture[top, left + 1]
                    lower = (left + 1 - x) * picture[top + 1, left] + (x - left) * picture[top + 1, left + 1]
                    views[at, row, column] = (top + 1 - y) * upper + (y - top) * lower
    return views


def _pose(slices: Array) -> tuple[Array, list[Array], float]:
    """The heads alone, their centres, and one angle for all, since the head does not move between slices."""
    aligned, centres, mismatch = np.ascontiguousarray(resized(slices, (SIDE, SIDE))), [], np.zeros(len(_ANGLES))
    for each, tissue in zip(aligned, lowest(aligned > 0.08, 2), strict=True):
        head = filled(largest_parts(tissue))
        each *= highest(head, 5)  # removes the head rest
        moments = np.array([head.sum(axis=1), head.sum(axis=0)]) @ np.arange(SIDE)
        centres.append(moments / head.sum() if head.any() else np.full(2, SIDE / 2))
        views = _turned(ndimage.uniform_filter(each, 4), centres[-1], _ANGLES, _COARSE, True)
        mismatch += np.square(views - views[..., ::-1]).sum(axis=(1, 2))
    angle = _ANGLES[np.argmin(ndimage.uniform_filter1d(mismatch, 3) + 1e-6 * np.abs(_ANGLES))]
    return aligned, centres, angle


def unaligned(values: Array, slices: Array, position: int) -> Array:
    """A square that lies over one aligned slice, carried back onto that slice as it was given."""
    (_, centres, angle), shape = _pose(slices), np.array(slices.shape[1:])[:, None, None]
    down, across = (np.indices(slices.shape[1:]) + 0.5) * SIDE / shape - 0.5 - centres[position][:, None, None]
    turned = np.array([down * np.cos(angle) + across * np.sin(angle), across * np.cos(angle) - down * np.sin(angle)])
    return ndimage.map_coordinates(values, turned * len(values) / SIDE + (len(values) - 1) / 2, order=1)


def align(slices: Array) -> Array:
    """One patient's slices, SIDE pixels square."""
    aligned, centres, angle = _pose(slices)
    return np.vstack([_turned(*pair, np.array([angle]), SIDE, False) for pair in zip(aligned, centres, strict=True)])
