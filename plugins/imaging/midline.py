"""Turns and centres a head so that its plane of symmetry is the picture's middle column."""

import numpy as np
from scipy import ndimage

from advisor.plugin import Array

SIDE = 128
_COARSE, _ANGLES = 32, np.radians(np.arange(-40, 41, 2))


def resized(pixels: Array, shape: tuple[int, ...]) -> Array:
    """The last axes at a new size, smoothed first where they shrink."""
    factors = np.append(np.ones(pixels.ndim - len(shape)), np.divide(shape, pixels.shape[-len(shape) :]))
    if (factors == 1).all():
        return pixels.astype(np.float32)
    smooth = ndimage.gaussian_filter(pixels.astype(np.float32), np.maximum(0, (1 / factors - 1) / 2))
    return ndimage.zoom(smooth, factors, order=1, mode="nearest", grid_mode=True)


def largest_parts(mask: Array, share: float = 1.0) -> Array:
    """The connected parts that are at least `share` of the largest."""
    labels, _ = ndimage.label(mask)
    sizes = np.bincount(labels.ravel())
    sizes[0] = 0
    return (sizes >= max(1, share * sizes.max()))[labels]


def filled(mask: Array) -> Array:
    """As `ndimage.binary_fill_holes`, which grows the background a pixel at a time."""
    labels, _ = ndimage.label(~np.pad(mask, 1))
    return labels[1:-1, 1:-1] != labels[0, 0]


def _turned(centre: Array, angle: Array | float, side: int) -> Array:
    """Source coordinates for a square of `side` samples across the picture, turned about `centre`."""
    down, across = (np.mgrid[:side, :side] - (side - 1) / 2) * SIDE / side
    cos, sin = np.cos(angle)[..., None, None], np.sin(angle)[..., None, None]
    return np.array([centre[0] + down * cos - across * sin, centre[1] + down * sin + across * cos])


def _pose(slices: Array) -> tuple[Array, list[Array], float]:
    """The heads alone, their centres, and one angle for all, since the head does not move between slices."""
    aligned, centres, mismatch = resized(slices, (SIDE, SIDE)), [], np.zeros(len(_ANGLES))
    for each in aligned:
        head = filled(largest_parts(ndimage.minimum_filter(each, 2) > 0.08))
        each *= ndimage.maximum_filter(head, 5)  # removes the head rest
        centres.append(np.array(ndimage.center_of_mass(head)) if head.any() else np.full(2, SIDE / 2))
        views = ndimage.map_coordinates(
            ndimage.uniform_filter(each, 4), _turned(centres[-1], _ANGLES, _COARSE), order=0
        )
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
    turned = (
        ndimage.map_coordinates(each, _turned(c, angle, SIDE), order=1)
        for each, c in zip(aligned, centres, strict=True)
    )
    return np.array(list(turned))


def brain_of(aligned: Array) -> Array:
    """Soft tissue inside the skull. Bone is whatever saturates the window; with none, this is the whole head."""
    soft = (aligned > 0.08) & (aligned < 0.92)
    core = largest_parts(ndimage.minimum_filter(soft, 5), 0.2)
    return filled(ndimage.binary_dilation(core, iterations=4, mask=soft)) & (aligned < 0.92)


def relative_to_brain(aligned: Array, brain: Array) -> Array:
    return np.where(brain, aligned - (np.median(aligned[brain]) if brain.any() else 0), 0)
