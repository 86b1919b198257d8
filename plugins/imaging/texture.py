"""Texture of a grey region: histogram, difference-image, co-occurrence and run-length features.

Pixels outside the region are -1, and no pair or run crosses them.
"""

import numpy as np

from advisor.plugin import Array, Item

from ..common.building import Extractor
from ..common.compiling import compiled
from ..common.resizing import resized
from .sizes import TEXTURE_ANGLES, TEXTURE_DISTANCES, TEXTURE_NAMES

_STEPS = np.array([TEXTURE_ANGLES[angle] for angle in sorted(TEXTURE_ANGLES)])
_DISTANCES = np.array(TEXTURE_DISTANCES)
_GREYS = 256
_HALVES = np.arange(2**16, dtype=np.uint16).view(np.float16)
_GREY_OF_BITS = np.rint(np.nan_to_num(_HALVES).astype(float).clip(0, 1) * (_GREYS - 1)).astype(np.int32)


@compiled(error_model="numpy")
def _describe(counts: Array, lowest: int, out: Array) -> None:
    """Mean, SD, skewness, kurtosis, entropy, and the 10th, 50th and 90th percentiles of a histogram."""
    total = counts.sum()
    out[:] = np.nan if total == 0 else 0.0
    if total == 0:
        return
    for at in np.flatnonzero(counts):
        out[0] += counts[at] * (lowest + at) / total
    below = 0
    for at in np.flatnonzero(counts):
        share, deviation = counts[at] / total, lowest + at - out[0]
        for power in range(2, 5):
            out[power - 1] += share * deviation**power
        out[4] -= share * np.log(share)
        for place in range(3):
            if below < (0.1 + 0.4 * place) * total:
                out[5 + place] = lowest + at
        below += counts[at]
    variance = max(out[1], 1e-12)
    out[1], out[2], out[3] = np.sqrt(out[1]), out[2] / variance**1.5, out[3] / variance**2


@compiled()
def _histograms(grey: Array, out: Array) -> None:
    """Histograms of the values, and of their horizontal and vertical differences."""
    height, width = grey.shape
    counts = np.zeros((3, 2 * _GREYS), np.int64)
    for row in range(height):
        for column in range(width):
            own = grey[row, column]
            if own >= 0:
                counts[0, _GREYS + own] += 1
                if column and grey[row, column - 1] >= 0:
                    counts[1, _GREYS + own - grey[row, column - 1]] += 1
                if row and grey[row - 1, column] >= 0:
                    counts[2, _GREYS + own - grey[row - 1, column]] += 1
    for kind in range(3):
        _describe(counts[kind], -_GREYS, out[kind])


@compiled(error_model="numpy")
def co_occurrence(levels: Array, count: int, down: int, across: int, out: Array) -> None:
    """Contrast, homogeneity, ASM, correlation and entropy of the symmetric, normalised matrix."""
    height, width = levels.shape
    # Shifted by one, so that pairs with a pixel outside the region land in a row or column that is not read.
    pairs = np.zeros((count + 1, count + 1), np.int32)
    start, stop = max(0, -across), width - max(0, across)
    for row in range(height - down if stop > start else 0):
        own, other = levels[row, start:stop], levels[row + down, start + across : stop + across]
        for at in range(len(own)):
            pairs[np.uint32(own[at] + 1), np.uint32(other[at] + 1)] += 1
    total = 2 * pairs[1:, 1:].sum()
    out[:] = np.nan if total == 0 else 0.0
    mean, square = 0.0, 0.0
    for i in range(count):
        for j in range(i + 1):
            seen = pairs[i + 1, j + 1] + pairs[j + 1, i + 1]
            if seen > 0:
                share = seen / total
                both = share if i == j else 2 * share
                out[0] += both * (i - j) ** 2
                out[1] += both / (1 + (i - j) ** 2)
                out[2] += both * share
                out[4] -= both * np.log(share)
                mean += both * (i + j) / 2
                square += both * (i * i + j * j) / 2
    if total:
        variance = square - mean**2
        out[3] = 1 - out[0] / (2 * variance) if variance > 1e-9 else 1.0


@compiled(error_model="numpy")
def run_lengths(levels: Array, count: int, down: int, across: int, out: Array) -> None:
    """Galloway's short-run and long-run emphasis, grey-level and run-length non-uniformity, and run percentage.

    Both non-uniformities are divided by the runs once more, so that they do not grow with the region.
    """
    height, width = levels.shape
    padded = np.full((height + 2, width + 2), -1, levels.dtype)
    padded[1:-1, 1:-1] = levels
    flat, step = padded.ravel(), down * (width + 2) + across
    so_far = np.zeros(len(flat), np.int32)
    by_level, by_length = np.zeros(count + 1, np.int64), np.zeros(max(height, width) + 1, np.int64)
    before, own, after, earlier, later = flat[: -2 * step], flat[step:-step], flat[2 * step :], so_far, so_far[step:]
    for at in range(len(own)):
        inside = own[at] >= 0
        later[at] = length = inside * (1 + (before[at] == own[at]) * earlier[at])
        ends = inside & (after[at] != own[at])
        by_level[np.uint32(own[at] + 1)] += ends
        by_length[np.uint32(length)] += ends
    runs, lengths = by_length.sum(), np.maximum(np.arange(len(by_length)), 1)
    out[0], out[1] = (by_length / lengths**2).sum() / runs, (by_length * lengths**2).sum() / runs
    out[2], out[3] = (by_level**2).sum() / runs**2, (by_length**2).sum() / runs**2
    out[4] = runs / (by_length * lengths).sum()


@compiled(nogil=True)
def _features(grey: Array, levels: Array, count: int, steps: Array, distances: Array, out: Array) -> None:
    _histograms(grey, out[:24].reshape(3, 8))
    rest = out[24:].reshape(len(distances) + 1, len(steps), 5)
    for angle in range(len(steps)):
        down, across = steps[angle]
        for place in range(len(distances)):
            co_occurrence(levels, count, down * distances[place], across * distances[place], rest[place, angle])
        run_lengths(levels, count, down, across, rest[-1, angle])


class Texture(Extractor):
    """Grey values are cut into `levels` equal steps of the run's window, the same for every picture."""

    def transform(self, X: Array, mask: Array | None = None) -> Array:
        count, features = int(self.params["levels"]), np.empty((len(X), len(TEXTURE_NAMES)))
        if not 2 <= count <= _GREYS:
            raise ValueError(f"`levels` must be from 2 to {_GREYS}")
        for row, picture in enumerate(X):
            # Looking a half-precision value up by its bits is several times quicker than converting it.
            channels = _GREY_OF_BITS.take(picture.astype(np.float16, copy=False).view(np.uint16))
            grey = channels[0] if len(channels) == 1 else np.rint(channels.mean(axis=0)).astype(np.int32)
            if mask is not None:
                grey[~_region(mask[row], grey.shape)] = -1
            _features(grey, grey * count >> 8, count, _STEPS, _DISTANCES, features[row])
        return features

    def get_feature_names_out(self) -> list[str]:
        return TEXTURE_NAMES


def _region(mask: Item, shape: tuple[int, ...]) -> Array:
    return resized(mask.values, shape) > 0.5
