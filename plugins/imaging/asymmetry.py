"""Left-right differences of a head scan, as a table."""

from itertools import pairwise

import numpy as np
from scipy import ndimage

from advisor.plugin import Array

from .head import Head, excess_of
from .midline import SIDE

_DEPTHS = (0, 2.5, 6, SIDE)
_BRIGHTER = (0.06, 0.12, 0.22)
_HALF = SIDE // 2


def slice_feature_names() -> list[str]:
    """Of `scan_features`, less the last two, which give the slice's place."""
    bands = ("at the skull", "near the skull", "deep in the brain")
    in_a_band = [
        *(f"area {step} brighter" for step in _BRIGHTER),
        *(f"{what} {size}" for what in ("brightest", "most one-sided") for size in ("spot", "patch")),
    ]
    others = ("darkest patch", "thickest scalp spot", "thickest scalp patch", "scalp area", "brain area", "bone area")
    measures = [*(f"{name} {band}" for band in bands for name in in_a_band), *others]
    own = [f"{name}, {of}" for of in ("larger side", "left-right difference") for name in measures]
    own += ["brain's median", "brain's SD", "brain's size"]
    return [*own, *(f"{name}, over nearby slices" for name in own)]


def _extremes(values: Array) -> list[float]:
    """The means of the highest 4 and 40 values."""
    top = np.sort(np.append(values[values > 0], np.zeros(40)))[-40:]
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


def _slice_features(solid: Array, excess: Array, brain: Array, scalp: Array, bone: Array) -> Array:
    """For each measure, its larger side and the difference between the sides."""
    maps = solid, excess, ndimage.distance_transform_edt(brain), ndimage.distance_transform_cdt(scalp, "taxicab"), bone
    sides = np.array([_hemisphere(*(each[:, half] for each in maps)) for half in (slice(_HALF), slice(_HALF, None))])
    return np.concatenate([sides.max(axis=0), np.ptp(sides, axis=0)])


def scan_features(head: Head) -> Array:
    """Each slice's own features, their running mean over its neighbours, and its place in the head."""
    maps = (solid := head.solid()), excess_of(solid)[1], head.brain, head.scalp, head.bone
    spread = [each[brain].std() if brain.any() else 0 for each, brain in zip(head.relative, head.brain, strict=True)]
    own = np.column_stack([[_slice_features(*each) for each in zip(*maps, strict=True)], head.level, spread, head.size])
    return np.column_stack([own, ndimage.gaussian_filter1d(own, 1.2, axis=0, mode="nearest"), head.place])
