"""Morphology of the last two axes, as scipy.ndimage defines it. On small squares these are many times as fast."""

import numpy as np
from scipy import ndimage

from advisor.plugin import Array


def _extreme(pick: np.ufunc, values: Array, before: int, after: int) -> Array:
    for _ in range(2):
        source, values = values, values.copy(order="K")
        for step in range(1, before + 1):
            pick(values[..., step:], source[..., :-step], out=values[..., step:])
        for step in range(1, after + 1):
            pick(values[..., :-step], source[..., step:], out=values[..., :-step])
        values = values.swapaxes(-2, -1)
    return values


def lowest(values: Array, size: int) -> Array:
    """The minimum over a square of `size` about each pixel."""
    return _extreme(np.minimum, values, size // 2, (size - 1) // 2)


def highest(values: Array, size: int) -> Array:
    """The maximum over a square of `size` about each pixel."""
    return _extreme(np.maximum, values, size // 2, (size - 1) // 2)


def opened(values: Array, size: int) -> Array:
    """Without whatever is bright and too thin to hold a square of `size`."""
    return _extreme(np.maximum, lowest(values, size), (size - 1) // 2, size // 2)


def grown(mask: Array, steps: int, within: Array) -> Array:
    """A part of `within`, widened by so many steps up, down or across without leaving it."""
    for _ in range(steps):
        source, mask = mask, mask.copy()
        for new, old in ((mask, source), (mask.swapaxes(-2, -1), source.swapaxes(-2, -1))):
            new[..., 1:] |= old[..., :-1]
            new[..., :-1] |= old[..., 1:]
        mask &= within
    return mask


def filled(mask: Array) -> Array:
    """One plane without its holes."""
    labels, _ = ndimage.label(~np.pad(mask, 1))
    return labels[1:-1, 1:-1] != labels[0, 0]


def largest_parts(mask: Array, share: float = 1.0) -> Array:
    """The connected parts of one plane that are at least `share` of the largest."""
    labels, count = ndimage.label(mask)
    if count <= 1:
        return mask
    sizes = np.bincount(labels[mask])
    return (sizes >= max(1, share * sizes.max()))[labels]
