"""Finds rows that were made from other rows: copies with a little noise, and interpolations such as SMOTE's."""

from collections.abc import Iterator

import numpy as np

from advisor.plugin import Array

_NEIGHBOURS, _PROBES, _BLOCK_CELLS, _MOST_COLUMNS, _MOST_AXES = 25, 250, 4_000_000, 200, 12
_FEWEST_ROWS, _FEWEST_FOUND, _LEAST_SHARE = 40, 6, 0.15
_CLEAR_MAJORITY, _MOSTLY = 0.62, 0.6
_ROUNDED_ANGLE = 0.06
"""In radians, how far from a straight line rounding can move an interpolated row."""
_CHANCE = 1e-3
"""How often a row of an ordinary table may be linked to another."""


def derived_pairs(raw: Array, outcome: list[Array], groups: Array) -> Array:
    """Pairs of rows, of different groups, of which one was made from the other. None unless a class has many.

    `raw` holds the numeric features. Only rows whose `outcome` is the same, or lies in between, are paired.
    """
    columns, none = _measurements(raw, outcome), np.empty((0, 2), int)
    if len(raw) < _FEWEST_ROWS or columns.shape[1] < 2 or (points := _coordinates(columns)).shape[1] < 2:
        return none
    kinds = [each for each in outcome if each.dtype.kind != "f"]
    classes = np.unique(kinds, axis=1, return_inverse=True)[1].ravel() if kinds else np.zeros(len(raw), int)

    def pairs_of(rows: Array, least_angle: float) -> Array:
        found = np.concatenate([none, *_pairs(points, columns, rows, classes, least_angle)])
        return found[groups[found[:, 0]] != groups[found[:, 1]]]

    probes = np.arange(len(raw))[:: 1 + len(raw) // _PROBES]
    sizes = np.bincount(classes[probes], minlength=classes.max() + 1)
    # A class that was oversampled into a clear majority is mostly made up. If only part of it lines up, the cause is
    # real, such as a fixed tariff.
    majority = (sizes > _CLEAR_MAJORITY * sizes.sum()) & (np.count_nonzero(sizes) > 1)
    for angle in (_ROUNDED_ANGLE, 0.0) if len(sizes) > 1 else (0.0,):
        found = np.bincount(classes[np.unique(pairs_of(probes, angle)[:, 0])], minlength=len(sizes))
        # Chance passes the looser test more often, so there one class must stand out from the others.
        least = (
            np.maximum(0.3, 4 * (found.sum() - found) / np.maximum(sizes.sum() - sizes, 1)) if angle else _LEAST_SHARE
        )
        if (
            found >= np.maximum(_FEWEST_FOUND * (3 if angle else 1), np.maximum(least, _MOSTLY * majority) * sizes)
        ).any():
            return pairs_of(np.arange(len(raw)), angle)
    return none


def _measurements(raw: Array, outcome: list[Array]) -> Array:
    """The columns with many distinct values, the outcome's too."""
    graded = (np.diff(np.sort(raw, axis=0), axis=0) > 0).sum(axis=0) >= min(30, len(raw) / 4)
    some = np.flatnonzero(graded)[:: 1 + graded.sum() // _MOST_COLUMNS]
    return np.column_stack([raw[:, some], *(each for each in outcome if each.dtype.kind == "f")])


def _coordinates(columns: Array) -> Array:
    """The rows on their principal axes, each of unit spread, so that correlation brings no rows together."""
    # Rounded values lie on a lattice, where rows line up by chance; so each is spread over its rounding step.
    columns = columns + np.random.default_rng(0).uniform(-0.5, 0.5, columns.shape) * list(map(_step, columns.T))
    scaled = np.nan_to_num((columns - np.nanmean(columns, axis=0)) / (np.nanstd(columns, axis=0) + 1e-300))
    spread, axes = np.linalg.eigh(scaled.T @ scaled / len(scaled))
    kept = np.flatnonzero(spread > 1e-4 * spread.max())[-_MOST_AXES:]
    return scaled @ (axes[:, kept] / np.sqrt(spread[kept]))


def _step(values: Array) -> float:
    """The unit that most of these values were rounded to; 0 if they show none."""
    distinct, sizes = np.unique(values[~np.isnan(values)], return_counts=True)
    # Some rows that were recorded more finely would hide the unit of the rest.
    common = sizes >= 4
    gaps = np.diff(distinct[common] if common.sum() > 5 and sizes[common].sum() > sizes.sum() / 3 else distinct)
    logs, counts = np.unique(np.log(gaps).round(3), return_counts=True)
    return float(np.exp(logs[counts.argmax()])) if len(gaps) and counts.max() >= 0.15 * len(gaps) else 0.0


def _pairs(points: Array, columns: Array, rows: Array, classes: Array, least_angle: float) -> Iterator[Array]:
    squares = np.square(points).sum(axis=1)
    for block in np.array_split(rows, 1 + len(rows) * (len(points) + _NEIGHBOURS * columns.shape[1]) // _BLOCK_CELLS):
        distances = squares - 2 * points[block] @ points.T
        distances[np.arange(len(block)), block] = np.inf
        around = np.argpartition(distances, _NEIGHBOURS, axis=1)[:, :_NEIGHBOURS]
        offsets = points[around] - points[block, None]
        lengths, alike = np.linalg.norm(offsets, axis=2), classes[around] == classes[block, None]
        # Rows that share a zero or a gap lie in fewer dimensions. Exact twins are for the guard against duplicates.
        axes = np.minimum((np.abs(columns[around] - columns[block, None]) > 0).sum(axis=2), points.shape[1])
        alike, axes = alike & (axes >= 2), np.maximum(axes, 2)
        # Real measurements fill fewer dimensions than they have, so the tolerances stop growing early.
        near = np.minimum(0.15, (_CHANCE / _NEIGHBOURS) ** (1 / axes))
        straight = np.minimum(0.02, 0.3 * (_CHANCE / _NEIGHBOURS**2) ** (1 / (axes - 1)))
        straight = np.maximum(straight, least_angle * (axes >= 3))
        copies = alike & (lengths < near * lengths.max(axis=1, keepdims=True))
        directions = offsets * (alike / np.maximum(lengths, 1e-9))[..., None]
        between = (directions @ directions.transpose(0, 2, 1) < straight[..., None] ** 2 / 2 - 1).any(axis=2)
        own, neighbour = np.nonzero(copies | between)
        yield np.column_stack([block[own], around[own, neighbour]])
