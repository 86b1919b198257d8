"""The tissues of an aligned head, which every reducer of head scans starts from."""

from functools import cached_property

import numpy as np
from scipy import ndimage

from advisor.plugin import Array

from ..common.morphology import filled, grown, highest, largest_parts, lowest, opened
from .midline import align

_AIR, _BONE = 0.08, 0.92


class Head:
    """One patient's grey slices. Each map is (slices, SIDE, SIDE), and is computed when first asked for."""

    def __init__(self, slices: Array) -> None:
        self.aligned = align(slices)
        self.bone = self.aligned >= _BONE
        """Whatever saturates the window."""

    @cached_property
    def brain(self) -> Array:
        """Soft tissue inside the skull; with no bone, the whole head."""
        soft = (self.aligned > _AIR) & ~self.bone
        core = np.array([largest_parts(each, 0.2) for each in lowest(soft, 5)])
        return np.array([filled(each) for each in grown(core, 4, soft)]) & ~self.bone

    @cached_property
    def level(self) -> Array:
        """The median of each slice's brain."""
        pairs = zip(self.aligned, self.brain, strict=True)
        return np.array([np.median(each[brain]) if brain.any() else 0 for each, brain in pairs], np.float32)

    @cached_property
    def relative(self) -> Array:
        """The brain less that median, and 0 elsewhere."""
        return np.where(self.brain, self.aligned - self.level[:, None, None], 0)

    def solid(self, size: int = 2, sign: int = 1) -> Array:
        """`relative` times `sign`, opened: without the thin bright rim that the skull leaves in its neighbours."""
        return np.where(self.brain, opened(np.where(self.brain, sign * self.relative, -1), size), 0).clip(min=-0.5)

    @cached_property
    def grain(self) -> Array:
        """The local SD of the brain's fine detail, which is mostly the scan's noise. The skull's rim has no say."""
        inner = lowest(self.brain, 3).astype(np.float32)

        def local_mean(values: Array, size: int) -> Array:
            total, weight = (ndimage.uniform_filter(each, (1, size, size)) for each in (values * inner, inner))
            return total / (weight + 0.02)

        return np.sqrt(local_mean(np.square(self.relative - local_mean(self.relative, 7)), 13).clip(min=0))

    @cached_property
    def noise(self) -> float:
        """The median of `grain` over the whole brain."""
        return float(np.median(self.grain[self.brain])) if self.brain.any() else 0.0

    @cached_property
    def outside(self) -> Array:
        """Beyond the skull."""
        return ~np.array([filled(each) for each in highest(self.brain, 3) | self.bone])

    @cached_property
    def scalp(self) -> Array:
        return (self.aligned > 0.15) & self.outside

    @cached_property
    def size(self) -> Array:
        """The root of the brain's area in each slice."""
        return np.sqrt(self.brain.sum(axis=(1, 2)))

    @property
    def place(self) -> Array:
        """For each slice, that size as a share of the largest, and how many slices it lies past the largest."""
        return np.column_stack([self.size / max(self.size.max(), 1), np.arange(len(self.size)) - self.size.argmax()])


def excess_of(solid: Array) -> tuple[Array, Array]:
    """A map smoothed, and by how much it exceeds the highest value near its mirror image."""
    smooth = ndimage.uniform_filter(solid, (1, 2, 2))
    return smooth, smooth - highest(smooth[..., ::-1], 7)
