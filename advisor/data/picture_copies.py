"""Finds pictures that are one picture, saved again with other compression, size or brightness."""

import numpy as np

from advisor.plugin import Array

_CHUNK, _APART, _SHARE, _MOST_COPIES = 1000, 0.07, 0.12, 5
_SIDES = (32, 16)
"""In a smooth picture the finer detail is mostly what compression left."""


def _detail(picture: Array, cells: int) -> Array:
    """A small grey picture less its blur, since different patients share their outlines."""
    from scipy import ndimage

    grey = picture.reshape(-1, *picture.shape[-2:]).mean(axis=0, dtype=np.float32)
    for axis, side in enumerate(grey.shape):
        grey = np.add.reduceat(grey, np.arange(0, side - side % (step := max(1, side // cells)), step), axis)
    return (grey - ndimage.uniform_filter(grey, 3)).ravel()


def copied_pairs(block: Array, patients: Array) -> Array:
    """Pairs of rows of different patients, in a block of (rows, channels, …, height, width)."""
    if block.ndim < 4 or min(block.shape[-2:]) < min(_SIDES):
        return np.empty((0, 2), int)
    found = [_alike(np.array([_detail(each, cells) for each in block]), patients) for cells in _SIDES]
    return np.unique(np.concatenate(found), axis=0)


def _alike(detail: Array, patients: Array) -> Array:
    # Detail counts only where it is a picture's own, and no one edge may outweigh the rest.
    own = np.tanh((detail - np.median(detail, axis=0)) / (np.median(np.abs(detail), axis=1, keepdims=True) + 1e-6))
    own = (own - own.mean(axis=0)) * (detail.std(axis=1, keepdims=True) > 0)
    own /= np.linalg.norm(own, axis=1, keepdims=True) + 1e-9
    pairs = []
    for start in range(0, len(own), _CHUNK):
        apart = 1 - own[start : start + _CHUNK] @ own.T
        apart[patients[start : start + _CHUNK, None] == patients] = 1
        # A copy is far nearer than the look-alikes. So a blank or a template, which very many share, has no copies.
        others = np.partition(apart, most := min(_MOST_COPIES, len(own) - 1), axis=1)[:, most, None]
        alike = apart < np.minimum(_APART, _SHARE * others - 1e-3)
        pairs.append(np.sort(np.argwhere(alike) + np.array([start, 0])))
    return np.concatenate(pairs)
