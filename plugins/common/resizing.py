"""Resizing pictures and volumes."""

import numpy as np
from scipy import ndimage

from advisor.plugin import Array


def resized(pixels: Array, shape: tuple[int, ...]) -> Array:
    """The last axes at a new size, smoothed first where they shrink."""
    factors = np.append(np.ones(pixels.ndim - len(shape)), np.divide(shape, pixels.shape[-len(shape) :]))
    if (factors == 1).all():
        return pixels.astype(np.float32)
    smooth = ndimage.gaussian_filter(pixels.astype(np.float32), np.maximum(0, (1 / factors - 1) / 2))
    if (factors[:-2] == 1).all() and (factors[-2:] == 0.5).all():  # what `zoom` gives, in a tenth of the time
        rows = np.add(smooth[..., ::2, :], smooth[..., 1::2, :], dtype=float)
        return ((rows[..., ::2] + rows[..., 1::2]) / 4).astype(np.float32)
    return ndimage.zoom(smooth, factors, order=1, mode="nearest", grid_mode=True)
