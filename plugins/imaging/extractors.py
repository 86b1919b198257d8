"""Reducers of pictures and volumes that learn nothing. Their input is (rows, channels, [slices,] height, width)."""

import numpy as np
from scipy import ndimage

from advisor.plugin import Array

from ..common.building import Extractor
from .asymmetry import scan_features
from .midline import align, brain_of, relative_to_brain, resized
from .sizes import HALVES_SIDE, HISTOGRAM_BINS, THUMBNAIL, VOLUME_SLICES


def _scans(X: Array, stacks: Array) -> list[Array]:
    """Grey slices, a scan at a time."""
    grey = X.mean(axis=1, dtype=np.float32)
    return list(grey) if X.ndim == 5 else np.split(grey, np.flatnonzero(np.diff(stacks)) + 1)


class Histogram(Extractor):
    """For each channel: the histogram, the quantiles of value and of local contrast at two scales, and a thumbnail."""

    def transform(self, X: Array) -> Array:
        return np.array([np.concatenate([self._of(each) for each in row.astype(np.float32)]) for row in X])

    def _of(self, channel: Array) -> Array:
        shares = np.sqrt(np.histogram(channel, HISTOGRAM_BINS, (0, 1))[0] / channel.size)
        contrasts = [channel - ndimage.uniform_filter(channel, size) for size in (3, 9)]
        quantiles = [np.quantile(each, [0.002, 0.05, 0.5, 0.95, 0.998]) for each in (channel, *contrasts)]
        flat = channel.reshape(-1, *channel.shape[-2:]).mean(axis=0)
        return np.concatenate([shares, *quantiles, resized(flat, (THUMBNAIL, THUMBNAIL)).ravel()])


class Resize(Extractor):
    def transform(self, X: Array) -> Array:
        side = min(self.params["side"], max(16, *X.shape[-2:]))
        return resized(X, (side, side)).astype(np.float16)


class Asymmetry(Extractor):
    def transform(self, X: Array, stacks: Array) -> Array:
        tables = [scan_features(scan) for scan in _scans(X, stacks)]
        if X.ndim == 4:
            return np.vstack(tables)
        return np.array([[*own[:, :-2].max(axis=0), *own[:, :-2].mean(axis=0)] for own in tables])


class Midline(Extractor):
    """Aligned heads as (rows, 2, slices, side, side): the picture, and the brain's contrast with the skull stripped.

    A slice comes between its two neighbours; a volume is resampled to a fixed number of slices.
    """

    def transform(self, X: Array, stacks: Array) -> Array:
        rows = []
        for scan in _scans(X, stacks):
            aligned = align(scan)
            contrast = [ndimage.grey_opening(relative_to_brain(each, brain_of(each)), 2) for each in aligned]
            both = resized(np.array([aligned, 5 * np.clip(contrast, -0.15, 0.4)]), (HALVES_SIDE, HALVES_SIDE))
            if X.ndim == 5:
                rows.append(resized(both, (VOLUME_SLICES, HALVES_SIDE, HALVES_SIDE)))
            else:
                rows += [both[:, np.clip([at - 1, at, at + 1], 0, len(scan) - 1)] for at in range(len(scan))]
        return np.array(rows, np.float16)
