"""Left-right differences of a head scan, as a table."""

from itertools import pairwise

import numpy as np
from scipy import ndimage

from advisor.plugin import Array

from .midline import SIDE, align, brain_of, filled, relative_to_brain

_DEPTHS = (0, 2.5, 6, SIDE)
_BRIGHTER = (0.06, 0.12, 0.22)
_HALF = SIDE // 2


def _extremes(values: Array) -> list[float]:
    """The means of the highest 4 and 40 values."""
    top = np.sort(np.append(values, np.zeros(40)))[-40:]
    return [top[-4:].mean(), top.mean()]


def _hemisphere(solid: Array, excess: Array, depth: Array, scalp: Array, bone: Array) -> list[float]:
    found = []
    for shallow, deep in pairwise(_DEPTHS):
        band = (depth > shallow) & (depth <= deep)
        values = solid[band]
        found += [np.log1p((values > step).sum()) for step in _BRIGHTER]
        found += [*_extremes(values), *_extremes(excess[band])]
    darker = _extremes(-solid[depth > _DEPTHS[1]])[1]
    return [
        *found,
        darker,
        *_extremes(scalp),
        np.sqrt((scalp > 0).sum()),
        np.sqrt((depth > 0).sum()),
        np.sqrt(bone.sum()),
    ]


def slice_features(aligned: Array) -> Array:
    """For each measure, its larger side and the difference between the sides; last, the brain's size."""
    brain, bone = brain_of(aligned), aligned >= 0.92
    relative = relative_to_brain(aligned, brain)
    # An opening removes the thin bright rim that the skull leaves in its neighbours.
    solid = np.where(brain, ndimage.grey_opening(np.where(brain, relative, -1), 2), 0).clip(min=-0.5)
    smooth = ndimage.uniform_filter(solid, 2)
    excess = smooth - ndimage.maximum_filter(smooth[:, ::-1], 7)
    outside = ~filled(ndimage.maximum_filter(brain, 3) | bone)
    scalp = ndimage.distance_transform_cdt((aligned > 0.15) & outside, "taxicab")
    maps = solid, excess, ndimage.distance_transform_edt(brain), scalp, bone
    sides = np.array([_hemisphere(*(each[:, half] for each in maps)) for half in (slice(_HALF), slice(_HALF, None))])
    tissue = [np.median(aligned[brain]), relative[brain].std()] if brain.any() else [0.0, 0.0]
    return np.concatenate([sides.max(axis=0), np.ptp(sides, axis=0), tissue, [np.sqrt(brain.sum())]])


def scan_features(slices: Array) -> Array:
    """Each slice's own features, their running mean over its neighbours, and its place in the head."""
    own = np.array([slice_features(each) for each in align(slices)])
    size = own[:, -1]
    near = ndimage.gaussian_filter1d(own, 1.2, axis=0, mode="nearest")
    return np.column_stack([own, near, size / max(size.max(), 1), np.arange(len(own)) - size.argmax()])
