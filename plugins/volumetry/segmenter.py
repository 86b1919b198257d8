"""The segmenters as estimators: Chan-Vese, which learns nothing, and boosted trees that refine it."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from scipy import ndimage

from advisor.plugin import Array, Arrays, Context, Item, Params

from ..families.boosting import Boosting
from .chan_vese import Settings, margin_left, segment
from .geometry import on_grid, slice_axis, spacing
from .sizes import VOXELS_A_SCAN
from .voxels import box_around, voxel_features

_CHUNK = 200_000


def _slices_first(scan: Item, *masks: Item) -> list[Array]:
    """The spacing, the scan's values, and the masks on its grid."""
    axis, steps = slice_axis(scan), spacing(scan)
    volumes = (np.moveaxis(each, axis, 0) for each in (scan.values, *(on_grid(mask, scan) for mask in masks)))
    return [np.array([steps[axis], *np.delete(steps, axis)]), *volumes]


class _Segmenter(ABC):
    @abstractmethod
    def lesion(self, steps: Array, scan: Array, outline: Array) -> Array: ...

    def predict(self, X: Arrays) -> Array:
        masks = np.empty(len(X["scan"]), dtype=object)
        for row, (scan, outline) in enumerate(zip(X["scan"], X["outline"], strict=True)):
            masks[row] = np.moveaxis(self.lesion(*_slices_first(scan, outline)), 0, slice_axis(scan))
        return masks


class ChanVese(_Segmenter):
    def __init__(self, params: Params, context: Context) -> None:
        self.settings = Settings(**params)

    def fit(self, X: Any, y: Any) -> Self:
        return self

    def lesion(self, steps: Array, scan: Array, outline: Array) -> Array:
        return segment(scan, outline, steps, self.settings)

    def get_state(self) -> Arrays:
        return {}

    def set_state(self, state: Arrays) -> None:
        pass


class LearnedContour(_Segmenter):
    """Learns each voxel's chance of being lesion. The mask is the likeliest, as many as the chances add up to."""

    def __init__(self, params: Params, context: Context) -> None:
        settings = {**params, "rate": 0.1, "l2": 10, "cuts": "best", "feature_share": 0.4}
        self.seed, self.trees = context.seed, Boosting(settings, Context("classification", context.seed))

    def fit(self, X: Arrays, y: Any) -> Self:
        random, rows, truths = np.random.default_rng(self.seed), list[Array](), list[Array]()
        every = (_slices_first(*files) for files in zip(X["scan"], X["outline"], X["mask"], strict=True))
        boxed = [(steps, *(each[box_around(own[1])] for each in own)) for steps, *own in every if own[1].any()]
        self.margin = round(float(np.median([margin_left(outline, mask & outline) for *_, outline, mask in boxed])))
        for steps, scan, outline, mask in boxed:
            # As many from each scan, since Dice counts a small lesion like a large one.
            picked = random.integers(outline.sum(), size=VOXELS_A_SCAN)
            rows.append(voxel_features(scan, outline, steps, self.margin)[picked])
            truths.append(mask[outline][picked])
        self.trees.fit(np.vstack(rows).astype(float), np.concatenate(truths).astype(int))
        return self

    def lesion(self, steps: Array, scan: Array, outline: Array) -> Array:
        found = np.zeros(scan.shape, bool)
        if not outline.any():
            return found
        inside = outline[box := box_around(outline)]
        features, chances = voxel_features(scan[box], inside, steps, self.margin), np.zeros(inside.shape, np.float32)
        chunks = np.array_split(features, 1 + len(features) // _CHUNK)
        chances[inside] = np.concatenate([self.trees.predict_proba(each.astype(float))[:, 1] for each in chunks])
        order = np.argsort(-ndimage.gaussian_filter(chances, (0, 1, 1))[inside], kind="stable")
        found[box][inside] = order.argsort() < round(float(chances.sum()))
        return found

    def get_state(self) -> Arrays:
        return self.trees.get_state() | {"margin": np.array([self.margin])}

    def set_state(self, state: Arrays) -> None:
        self.margin = int(state["margin"][0])
        self.trees.set_state({name: value for name, value in state.items() if name != "margin"})
