"""How well edges shut each pixel of a slice off from what lies outside a region."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from advisor.plugin import Array

from ..common.compiling import compiled

EDGE_SHARPNESS, LEAK, STOPPING = 5.0, 1e-3, 5e-4


def walked(image: Array, region: Array, prior: Array) -> Array:
    """The random walker with a prior: for each pixel, the mean `prior` where a walk from it stops.

    A walk moves to a neighbour at the rate exp(-EDGE_SHARPNESS · d² / mean d²) + LEAK, for a difference d in `image`,
    and stops at the rate STOPPING. One that leaves `region` counts as 0.
    """
    chances, pixels = np.zeros(image.shape, np.float32), np.arange(image.size).reshape(image.shape)
    if not region.any():
        return chances
    edges = np.hstack([[pixels[1:].ravel(), pixels[:-1].ravel()], [pixels[:, 1:].ravel(), pixels[:, :-1].ravel()]])
    edges = edges[:, region.ravel()[edges].any(axis=0)]
    squares = np.square(np.subtract(*image.ravel()[edges], dtype=float))
    rates = np.exp(-EDGE_SHARPNESS * squares / (squares.mean() if squares.any() else 1)) + LEAK
    moves = sparse.csr_array((np.tile(rates, 2), np.hstack([edges, edges[::-1]])), (image.size,) * 2)
    inside = pixels[region]
    system = sparse.diags_array(moves.sum(axis=1)[inside] + STOPPING) - moves[inside][:, inside]
    solver = splu(system.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    chances[region] = solver.solve(STOPPING * prior[region])
    return chances


@compiled()
def barrier(image: Array, region: Array) -> Array:
    """The minimum barrier distance: the least range of values along a path out of `region`.

    Four raster scans approach it from above. It is 0 where there is no way out.
    """
    height, width = image.shape
    top, bottom = np.where(region, np.inf, image), np.where(region, -np.inf, image)
    for step in (1, -1, 1, -1):
        for row in np.arange(height)[::step]:
            for column in np.arange(width)[::step]:
                for y, x in ((row - step, column), (row, column - step)):
                    if 0 <= y < height and 0 <= x < width:
                        high, low = max(top[y, x], image[row, column]), min(bottom[y, x], image[row, column])
                        if high - low < top[row, column] - bottom[row, column]:
                            top[row, column], bottom[row, column] = high, low
    return np.where(np.isfinite(top), top - bottom, 0)
