"""Finds the spots of each slice that look most like a lesion, and describes each with its surroundings."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from advisor.plugin import Array

from ..common.morphology import highest, lowest
from .head import Head, excess_of
from .midline import SIDE
from .sizes import BRIGHT_SPOTS, DARK_SPOTS

_WIDEST, _NO_BRAIN = 21, -1


def _peaks(saliency: Array, count: int) -> tuple[Array, Array]:
    """The rows and columns of each slice's highest local maxima, as (slices, count)."""
    is_peak = (saliency >= highest(saliency, 7)) & (saliency > _NO_BRAIN)
    peaks, found = np.where(is_peak, saliency, _NO_BRAIN).reshape(len(saliency), -1), []
    for _ in range(count):  # quicker than sorting, and ties fall alike on every machine
        found.append(peaks.argmax(axis=1))
        peaks[np.arange(len(peaks)), found[-1]] = -np.inf
    return np.divmod(np.column_stack(found), SIDE)


class _Found(NamedTuple):
    """The spots of one kind, and the maps that they were found in."""

    sign: int
    """1 for bright ones and -1 for dark."""
    rows: Array
    columns: Array
    maps: tuple[Array, Array, Array, Array]


def _find(head: Head) -> Iterator[_Found]:
    rim = head.brain & ~lowest(head.brain, 5)
    for sign, count in ((1, BRIGHT_SPOTS), (-1, DARK_SPOTS)):
        solid, thick = head.solid(2, sign), head.solid(3, sign)
        smooth, excess = excess_of(solid)
        # Ventricles are dark on both sides, so only what the mirror side lacks counts as a dark spot.
        saliency = (smooth + excess / 2 if sign > 0 else np.minimum(smooth, excess)) + thick / 3
        if sign > 0 and rim.any():  # in a coarse scan, the glow of the skull would take every place
            saliency[rim] -= max(0, np.quantile(saliency[rim], 0.9))
        yield _Found(sign, *_peaks(np.where(head.brain, saliency, _NO_BRAIN), count), (solid, thick, smooth, excess))


def _described(head: Head, found: _Found) -> Array:
    (sign, rows, columns, (solid, thick, smooth, excess)), last = found, len(head.aligned) - 1
    slices = np.arange(len(solid))[:, None]

    def near(values: Array, size: int = 1, mirrored: bool = False, slices_on: int = 0) -> Array:
        """The square about each spot, flat on the last axis."""
        down, across = np.indices((size, size)).reshape(2, -1) - size // 2
        at = (rows[..., None] + down).clip(0, SIDE - 1), (columns[..., None] + across).clip(0, SIDE - 1)
        return (values[..., ::-1] if mirrored else values)[(slices[..., None] + slices_on).clip(0, last), *at]

    def on_both_sides(values: Array, size: int) -> list[Array]:
        """The mean about each spot, and its lead over the mirror image."""
        own, mirror = (near(values, size, mirrored).mean(axis=-1) for mirrored in (False, True))
        return [own, own - mirror]

    def depth(slices_on: int) -> Array:
        reach = np.hypot(*np.indices((_WIDEST, _WIDEST)).reshape(2, -1) - _WIDEST // 2)
        return np.log1p(np.where(near(head.brain, _WIDEST, slices_on=slices_on), _WIDEST / 1.4, reach).min(axis=-1))

    def beside(values: Array) -> Array:
        return np.array([near(values, 7, slices_on=step).max(axis=-1) for step in (-1, 1)])

    persisting, raised = beside(smooth), solid.clip(min=0)
    level = head.level - (np.median(head.level[head.level > 0]) if head.level.any() else 0)
    measures = [
        *(near(each)[..., 0] for each in (sign * head.relative, solid, thick, smooth, excess)),
        near(smooth)[..., 0] + sign * level[:, None],
        near(head.aligned, 3).max(axis=-1),
        on_both_sides(head.aligned, 5)[1],
        *on_both_sides(raised, 9),
        near(raised, _WIDEST).mean(axis=-1),
        # A lesion goes on into the next slice; bone there only shines through.
        persisting.max(axis=0),
        persisting.min(axis=0),
        beside(excess).max(axis=0),
        *(near(head.bone, 5, slices_on=step).mean(axis=-1) for step in (-1, 0, 1)),
        depth(0),
        np.minimum(depth(-1), depth(1)),
        # What an injury leaves around it: a broken skull, a swollen scalp, air and oedema.
        *on_both_sides(head.bone, 15),
        *on_both_sides(head.scalp, _WIDEST),
        np.sqrt(near((head.aligned < 0.1) & ~head.outside, 11).mean(axis=-1)),
        *on_both_sides((-head.relative - 0.04).clip(min=0), 11),
        np.log1p(np.abs(columns - (SIDE - 1) / 2)),
        rows,
        *head.place.T[..., None],
        # The same contrast means less in a noisy scan.
        near(head.grain)[..., 0],
        head.noise,
    ]
    return np.stack(np.broadcast_arrays(*measures), axis=-1, dtype=np.float32)


def scan_spots(head: Head) -> Array:
    """(slices, spots, features), with the bright spots before the dark ones."""
    return np.concatenate([_described(head, each) for each in _find(head)], axis=1)


def spot_places(head: Head) -> Array:
    """The rows and the columns of those spots, as (2, slices, spots)."""
    return np.concatenate([(each.rows, each.columns) for each in _find(head)], axis=2)
