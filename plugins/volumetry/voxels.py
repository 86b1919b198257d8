"""Describes each voxel of an outline, for a model that learns from true masks which of them are lesion."""

import numpy as np
from scipy import ndimage

from advisor.plugin import Array

from ..common.morphology import highest, lowest
from .chan_vese import Settings, centrality_in, segment, tightened
from .paths import barrier, walked

_FIRST_PASS, _MARGIN, _FAR, _BINS = Settings(mu=0.5, lambda1=1.7, trust=1.2, in_3d=True), 8, 20.0, 60


def box_around(outline: Array) -> tuple[slice, ...]:
    (box,) = ndimage.find_objects(outline.astype(np.uint8))
    return tuple(
        slice(max(0, axis.start - more), axis.stop + more)
        for axis, more in zip(box, (1, _MARGIN, _MARGIN), strict=True)
    )


def _depth_in(mask: Array) -> Array:
    """The distance to each slice's boundary, negative outside."""
    inside, outside = (np.array([ndimage.distance_transform_edt(plane) for plane in each]) for each in (mask, ~mask))
    return np.where(mask.any(axis=(1, 2), keepdims=True), inside - outside, -_FAR).clip(-_FAR, _FAR)


def _beside(values: Array) -> tuple[Array, Array]:
    """The larger and the smaller of the two neighbouring slices' values."""
    padded = np.pad(values, ((1, 1), (0, 0), (0, 0)), "edge")
    return np.maximum(padded[2:], padded[:-2]), np.minimum(padded[2:], padded[:-2])


def _medians(values: Array, region: Array) -> Array:
    own = [np.median(plane[where]) if where.any() else 0.0 for plane, where in zip(values, region, strict=True)]
    return np.array(own)[:, None, None]


def _ranks(values: Array, region: Array) -> Array:
    """Each value's place among those of its slice's region, from 0 to 1."""
    pairs = zip(values, region, strict=True)
    return np.array([np.searchsorted(np.sort(plane[where]), plane) / max(where.sum(), 1) for plane, where in pairs])


def _in_line(level: Array) -> list[Array]:
    """How a voxel compares with the brightest of its row and its column, each of which must cross the lesion."""
    ahead = [np.maximum.accumulate(level, axis) for axis in (1, 2)]
    behind = [np.flip(np.maximum.accumulate(np.flip(level, axis), axis), axis) for axis in (1, 2)]
    enclosed, below = np.min(ahead + behind, axis=0), [level - level.max(axis, keepdims=True) for axis in (1, 2)]
    return [enclosed, enclosed - level, np.minimum(*below), np.maximum(*below)]


def _log_odds(level: Array, inners: list[Array], outer: Array) -> list[Array]:
    """How much commoner a voxel's level is under each of the weights `inners` than `outer`, in the slices near it."""
    bins = (12 * (level + 1.5)).clip(0, _BINS - 1).astype(int) + _BINS * np.arange(len(level))[:, None, None]

    def density(weights: Array) -> Array:
        counts = np.bincount(bins.ravel(), weights.ravel(), _BINS * len(level)).reshape(-1, _BINS)
        smooth = ndimage.gaussian_filter(counts, 1)
        return smooth / (smooth.sum(axis=1, keepdims=True) + 1e-9) + 2e-3

    around = density(outer)
    return [np.log(density(inner) / around).ravel()[bins] for inner in inners]


def _along_ray(fine: Array, region: Array) -> list[Array]:
    """How the level changes on the line from the middle of each slice's region: outwards and inwards."""
    places = np.indices(fine.shape, np.float32)
    middles = (places * region).sum(axis=(2, 3), keepdims=True) / region.sum(axis=(1, 2), keepdims=True).clip(min=1)
    away = places - middles
    away[0] = 0
    away /= np.linalg.norm(away, axis=0) + 1e-6
    seen = [ndimage.map_coordinates(fine, places + far * away, order=1, mode="nearest") for far in (3, 7, -3, -7)]
    return [seen[0] - seen[2], *(each - fine for each in seen)]


def voxel_features(scan: Array, outline: Array, spacing: Array, margin: int) -> Array:
    """A row for each voxel of an outline that usually leaves this `margin`. Slices run along the first axis.

    Intensity is 0 at the outline's rim and near 1 in Chan-Vese's lesion, so that neither its unit nor its sign matters.
    """
    scan, first = scan.astype(np.float32), segment(scan, outline, spacing, _FIRST_PASS)
    centrality = centrality_in(likely := tightened(outline, margin))
    widened = highest(outline, 3)
    rim = widened & ~first
    lesion, around = (np.median(scan[each if each.any() else outline]) for each in (first, rim))
    level = (scan - around) * np.sign(lesion - around) / (abs(lesion - around) + scan[outline].std() / 4 + 1e-9)
    fine, middle, coarse = (ndimage.gaussian_filter(level, (0, sigma, sigma)) for sigma in (0.8, 2, 5))
    centre, edge, depth = _medians(level, centrality > 0.4), _medians(level, rim), _depth_in(first)
    barriers = np.array([barrier(*each) for each in zip(fine, likely, strict=True)])
    odds = _log_odds(fine, [likely, centrality.clip(min=0)], widened & ~likely)
    # Nothing that is the same for a whole slice: with few patients, trees would use it to tell who is who.
    maps = [
        *(level, fine, middle, coarse, fine - coarse, fine - centre, fine - edge),
        ndimage.gaussian_gradient_magnitude(level, (0, 1, 1)),
        *(each(fine, (1, 7, 7)) for each in (ndimage.grey_closing, ndimage.grey_opening)),
        *(highest(fine, 9), lowest(fine, 9)),
        *(centrality, drawn_depth := _depth_in(outline), depth, ndimage.gaussian_filter(first * 1.0, (0, 4, 4))),
        *(side for each in (depth, middle, drawn_depth, centrality) for side in _beside(each)),
        ndimage.gaussian_filter1d(centrality, 1.2, axis=0),
        *_in_line(np.where(likely, fine, -1)),
        *(_ranks(each, likely) for each in (fine, middle + centrality)),
        np.array([walked(*each) for each in zip(fine, likely, first, strict=True)]),
        *(barriers, barriers / (_medians(barriers, centrality > 0.4) + 0.05)),
        *(*odds, *(ndimage.gaussian_filter(each, (0, 2, 2)) for each in odds)),
        *_along_ray(fine, likely),
    ]
    return np.column_stack([each[outline].astype(np.float32) for each in maps])
