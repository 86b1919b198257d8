"""Reducers of pictures and volumes that learn nothing. Their input is (rows, channels, [slices,] height, width)."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from advisor.plugin import Array

from ..common.building import Extractor
from ..common.morphology import opened
from ..common.resizing import resized
from .asymmetry import scan_features, slice_feature_names
from .head import Head
from .sizes import HALVES_SIDE, HISTOGRAM_BINS, QUANTILES, SPOT_REACH, THUMBNAIL, VOLUME_SLICES
from .spots import scan_spots


def _heads(X: Array, stacks: Array) -> Iterator[Head]:
    grey = X.mean(axis=1, dtype=np.float32)
    return map(Head, grey if X.ndim == 5 else np.split(grey, np.flatnonzero(np.diff(stacks)) + 1))


def _with_neighbours(slices: Array, reach: int) -> Array:
    """Each slice between so many others on either side, on a new second axis. A scan's ends are repeated."""
    return slices[np.clip(np.arange(len(slices))[:, None] + np.arange(-reach, reach + 1), 0, len(slices) - 1)]


class Histogram(Extractor):
    """For each channel: the histogram, the quantiles of value and of local contrast at two scales, and a thumbnail."""

    def transform(self, X: Array) -> Array:
        return np.array([np.concatenate([self._of(each) for each in row.astype(np.float32)]) for row in X])

    def get_feature_names_out(self) -> list[str]:
        measures = [
            *(f"share in bin {at + 1} of {HISTOGRAM_BINS}" for at in range(HISTOGRAM_BINS)),
            *(f"{of} p{100 * share:g}" for of in ("value", "fine contrast", "coarse contrast") for share in QUANTILES),
            *(f"mean in row {row + 1}, column {column + 1}" for row, column in np.ndindex(THUMBNAIL, THUMBNAIL)),
        ]
        channels = self.context.channels.get("image") or self.context.channels.get("volume", ())
        return [f"{channel} {name}" for channel in channels for name in measures]

    def _of(self, channel: Array) -> Array:
        shares = np.sqrt(np.histogram(channel, HISTOGRAM_BINS, (0, 1))[0] / channel.size)
        contrasts = [channel - ndimage.uniform_filter(channel, size) for size in (3, 9)]
        quantiles = [np.quantile(each, QUANTILES) for each in (channel, *contrasts)]
        flat = channel.reshape(-1, *channel.shape[-2:]).mean(axis=0)
        return np.concatenate([shares, *quantiles, resized(flat, (THUMBNAIL, THUMBNAIL)).ravel()])


class Resize(Extractor):
    def transform(self, X: Array) -> Array:
        side = min(self.params["side"], max(16, *X.shape[-2:]))
        return resized(X, (side, side)).astype(np.float16)


class Asymmetry(Extractor):
    def transform(self, X: Array, stacks: Array) -> Array:
        return np.vstack([scan_features(head) for head in _heads(X, stacks)])

    def get_feature_names_out(self) -> list[str]:
        return [*slice_feature_names(), "size against the largest slice", "slices past the largest"]


class VolumeAsymmetry(Extractor):
    def transform(self, X: Array, stacks: Array) -> Array:
        tables = (scan_features(head)[:, :-2] for head in _heads(X, stacks))
        return np.array([[*own.max(axis=0), *own.mean(axis=0)] for own in tables])

    def get_feature_names_out(self) -> list[str]:
        return [f"{name}, {of}" for of in ("highest slice", "mean slice") for name in slice_feature_names()]


class Midline(Extractor):
    """Aligned heads as (rows, 2, slices, side, side): the picture, and the brain's contrast with the skull stripped.

    A slice comes between its two neighbours; a volume is resampled to a fixed number of slices.
    """

    def transform(self, X: Array, stacks: Array) -> Array:
        rows = []
        for head in _heads(X, stacks):
            contrast = 5 * np.clip(opened(head.relative, 2), -0.15, 0.4, dtype=float)
            both = resized(np.array([head.aligned, contrast]), (HALVES_SIDE, HALVES_SIDE))
            if X.ndim == 5:
                rows.append(resized(both, (VOLUME_SLICES, HALVES_SIDE, HALVES_SIDE))[None])
            else:
                rows.append(_with_neighbours(both.swapaxes(0, 1), 1).swapaxes(1, 2))
        return np.concatenate(rows, dtype=np.float16)


class Spots(Extractor):
    """(rows, neighbours, slices, spots, features): a slice with its neighbours, or all the slices of a volume."""

    def transform(self, X: Array, stacks: Array) -> Array:
        scans = [scan_spots(head) for head in _heads(X, stacks)]
        if X.ndim == 5:
            return np.array(scans)[:, None]
        return np.concatenate([_with_neighbours(each, SPOT_REACH) for each in scans])[:, :, None]
