"""Chan-Vese segmentation inside a rough outline.

It minimises mu * boundary + lambda1 * sum_inside (f - c1)² + sum_outside (f - c2)². For fixed means that is a convex
total-variation problem (Chan, Esedoglu and Nikolova 2006), which Chambolle and Pock's method solves in far fewer steps
than a level set needs, and from any start.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from advisor.plugin import Array

from ..common.compiling import compiled
from ..common.morphology import filled

MARGIN, _ROUNDS, _STEPS = 3, 8, 12
_BETWEEN_SLICES = 0.5  # a lesion changes faster from slice to slice than headers suggest, since they omit gaps


@compiled(fastmath=True)
def _relax(inside: Array, ahead: Array, dual: Array, cost: Array, mu: float, reach: Array, steps: int) -> None:
    """Primal-dual steps on arrays padded by one voxel; `reach` is one over each axis's spacing, or 0 to ignore it."""
    depth, height, width = inside.shape
    step = np.float32(0.5 / np.sqrt(reach[0] ** 2 + reach[1] ** 2 + reach[2] ** 2))
    up, down, across = reach[0], reach[1], reach[2]
    gain, zero, one = np.float32(1 / mu), np.float32(0), np.float32(1)
    for _ in range(steps):
        for z in range(depth - 1):
            for y in range(height - 1):
                for x in range(width - 1):
                    a = dual[0, z, y, x] + step * up * (ahead[z + 1, y, x] - ahead[z, y, x])
                    b = dual[1, z, y, x] + step * down * (ahead[z, y + 1, x] - ahead[z, y, x])
                    c = dual[2, z, y, x] + step * across * (ahead[z, y, x + 1] - ahead[z, y, x])
                    shrink = one / max(one, np.sqrt(a * a + b * b + c * c))
                    dual[0, z, y, x], dual[1, z, y, x], dual[2, z, y, x] = a * shrink, b * shrink, c * shrink
        for z in range(1, depth - 1):
            for y in range(1, height - 1):
                for x in range(1, width - 1):
                    flow = up * (dual[0, z, y, x] - dual[0, z - 1, y, x]) + down * (
                        dual[1, z, y, x] - dual[1, z, y - 1, x]
                    )
                    flow += across * (dual[2, z, y, x] - dual[2, z, y, x - 1])
                    new = min(one, max(zero, inside[z, y, x] + step * (flow - gain * cost[z, y, x])))
                    ahead[z, y, x], inside[z, y, x] = new + new - inside[z, y, x], new


def centrality_in(outline: Array) -> Array:
    """1 at the middle of each slice's outline, 0 on the largest ellipse that its parts hold, and negative beyond."""
    centrality = np.full(outline.shape, -1.0, np.float32)
    for plane, own in zip(outline, centrality, strict=True):
        labels, _ = ndimage.label(plane)
        for number, box in enumerate(ndimage.find_objects(labels), 1):
            part = labels[box] == number
            offsets = np.argwhere(part) - np.argwhere(part).mean(axis=0)
            spread = offsets.T @ offsets / len(offsets) + np.eye(2) / 12
            own[box][part] = 1 - np.sqrt(np.sum(offsets @ np.linalg.inv(spread) * offsets, axis=1) / 3)
    return centrality


@dataclass(frozen=True)
class Settings:
    mu: float
    lambda1: float
    trust: float
    """The weight of the belief that the lesion is central in its outline, and leaves one margin all round."""
    in_3d: bool


def segment(scan: Array, outline: Array, spacing: Array, settings: Settings) -> Array:
    """The lesion's mask. Slices run along the first axis."""
    mask = np.zeros(scan.shape, bool)
    for slices, *plane in ndimage.find_objects(outline.astype(np.uint8)):
        box = (slices, *(slice(max(0, axis.start - MARGIN), axis.stop + MARGIN) for axis in plane))
        image, region = scan[box].astype(np.float32), outline[box]
        likely = region
        if settings.trust:
            cautious = _two_phases(
                image, region, region, spacing, replace(settings, trust=settings.trust / 3, lambda1=3.0)
            )
            likely = tightened(region, margin_left(region, cautious))
        mask[box] = _two_phases(image, region, likely, spacing, settings)
    return mask


def margin_left(outline: Array, lesion: Array) -> int:
    """The pixels that whoever drew the outline seems to have left around the lesion, judged on all slices together."""
    gaps = []
    for drawn, found in zip(outline, lesion, strict=True):
        for axis in (0, 1) if found.any() else ():
            outer, inner = np.flatnonzero(drawn.any(axis=axis)), np.flatnonzero(found.any(axis=axis))
            gaps += [inner[0] - outer[0], outer[-1] - inner[-1]]
    return round(float(np.median(gaps))) if gaps else 0


def tightened(outline: Array, margin: int) -> Array:
    """The outline less a margin. Some of every slice is kept."""
    depth = np.array([ndimage.distance_transform_edt(plane) for plane in outline])
    return depth > np.minimum(margin, depth.max(axis=(1, 2), keepdims=True) * 0.7)


def _two_phases(image: Array, outline: Array, likely: Array, spacing: Array, settings: Settings) -> Array:
    centrality, near = centrality_in(likely), ndimage.maximum_filter(likely, (1, 2 * MARGIN + 1, 2 * MARGIN + 1))
    inside = np.pad(centrality > 0.2, 1).astype(np.float32)
    ahead, dual, cost = inside.copy(), np.zeros((3, *inside.shape), np.float32), np.zeros_like(inside)
    reach = (spacing[1:].min() / spacing * [settings.in_3d * _BETWEEN_SLICES, 1, 1]).astype(np.float32)
    core, lesion = (slice(1, -1),) * 3, centrality > 0.2
    low, high = np.quantile(image[near], [0.01, 0.99])
    image = (image - np.float32(low)) / np.float32(high - low or 1)
    for _ in range(_ROUNDS):
        c1, c2 = (_levels(image, region, settings.in_3d) for region in (lesion, near & ~lesion))
        # Values beyond either level say no more than the level itself, so fluid or fat cannot outvote its neighbours.
        level = np.clip(image, np.minimum(c1, c2), np.maximum(c1, c2))
        fit = (settings.lambda1 * (level - c1) ** 2 - (level - c2) ** 2) / ((c1 - c2) ** 2 + 1e-3)
        # The clearer the two phases are against their own scatter, the less the other terms should count.
        scatter = np.square(np.where(lesion, image - c1, image - c2))[near].mean()
        fit *= np.clip(np.square(c1 - c2) / (4 * scatter + 1e-9), 0.5, 20)
        cost[core] = np.where(outline, fit - settings.trust * (centrality - 0.05), 100)
        _relax(inside, ahead, dual, cost, settings.mu, reach, _STEPS)
        lesion, before = inside[core] > 0.5, lesion
        if (lesion != before).sum() <= 5e-3 * lesion.sum():
            break
    return np.array([filled(plane) for plane in lesion])


def _levels(image: Array, region: Array, in_3d: bool) -> Array:
    """Each slice's median over the region; in 3D it leans on the whole volume's where the slice has little of it."""
    overall, counts = np.median(image[region]) if region.any() else 0.0, region.sum(axis=(1, 2))
    own = np.array(
        [np.median(plane[where]) if where.any() else overall for plane, where in zip(image, region, strict=True)]
    )
    borrowed = counts.mean() / 2 * in_3d + 1e-3
    return ((own * counts + borrowed * overall) / (counts + borrowed)).astype(np.float32)[:, None, None]
