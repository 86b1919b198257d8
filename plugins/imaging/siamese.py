"""The Siamese symmetry network (Barman et al. 2019): one stack sees each hemisphere, another their difference."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..networks.variational import Gaussian
from .sizes import MODULES_AFTER, MODULES_BEFORE
from .training import ImageClassifier

Wrap = Callable[[nn.Module], nn.Module]


def _largest_nearby(x: Tensor) -> Tensor:
    """Pooling by 3 with stride 1, an axis at a time. With few channels torch's own is several times as slow."""
    for axis in range(2, x.ndim):
        before, x, rest = x, x.clone(), x.shape[axis] - 1
        for to, source in ((0, 1), (1, 0)):
            x.narrow(axis, to, rest).clamp_(min=before.narrow(axis, source, rest))
    return x


def _pool(x: Tensor, size: int, stride: int) -> Tensor:
    if (size, stride) == (3, 1) and not x.requires_grad:
        return _largest_nearby(x)
    if x.ndim == 4:
        return functional.max_pool2d(x, size, stride, (size - 1) // 2)
    depth = size if stride == 1 else 1  # slices are thick already
    return functional.max_pool3d(
        x, (depth, size, size), (1, stride, stride), ((depth - 1) // 2, *[(size - 1) // 2] * 2)
    )


class Inception(nn.Module):
    """Four branches of `kernels` each: 1×1; 1×1 then 3×3; 1×1 then 5×5; pooling then 1×1."""

    def __init__(self, inputs: int, kernels: int, in_3d: bool, wrap: Wrap) -> None:
        super().__init__()
        conv: Any = nn.Conv3d if in_3d else nn.Conv2d
        self.first = wrap(conv(inputs, 3 * kernels, 1))  # three branches' 1×1 layers in one call
        self.small, self.large = (wrap(conv(kernels, kernels, size, padding=size // 2)) for size in (3, 5))
        self.pooled = wrap(conv(inputs, kernels, 1))

    def forward(self, x: Tensor, halving: bool = False) -> Tensor:
        plain, small, large = self.first(x).relu().chunk(3, 1)
        branches = [plain, self.small(small), self.large(large), self.pooled(_pool(x, 3, 1))]
        # Pooling first gives the same result, and leaves a quarter of the work.
        merged = torch.cat(branches, 1)
        return (_pool(merged, 2, 2) if halving else merged).relu()


class SymmetryNet(nn.Module):
    def __init__(
        self,
        inputs: int,
        kernels: int,
        before: int,
        after: int,
        classes: int,
        in_3d: bool,
        wrap: Wrap = lambda layer: layer,
    ) -> None:
        super().__init__()
        stack = [Inception(4 * kernels if at else inputs, kernels, in_3d, wrap) for at in range(before + after)]
        self.shared, self.joint = nn.ModuleList(stack[:before]), nn.ModuleList(stack[before:])
        self.norm, self.output = nn.BatchNorm1d(8 * kernels), wrap(nn.Linear(8 * kernels, classes))
        self.register_buffer("log_prior", torch.zeros(classes))

    def merged(self, x: Tensor) -> Tensor:
        """|f(left) - f(mirrored right)|"""
        half = x.shape[-1] // 2
        both = torch.cat([x[..., :half], x[..., -half:].flip(-1)])
        both = both.contiguous(memory_format=torch.channels_last if x.ndim == 4 else torch.channels_last_3d)
        for module in self.shared:
            both = module(both, halving=True)
        left, right = both.chunk(2)
        return (left - right).abs()

    def forward(self, x: Tensor) -> Tensor:
        x = self.merged(x)
        for module in self.joint:
            x = module(x)
        return self.output(self.norm(torch.cat([x.flatten(2).amax(2), x.flatten(2).mean(2)], 1)))


class _InMode(SymmetryNet):
    """Takes (rows, channels, slices, height, width), and looks at the slices as its mode says."""

    mode: str

    def forward(self, x: Tensor) -> Tensor:
        if self.mode != "2d":
            return super().forward(x if self.mode == "3d" else x.flatten(1, 2))
        if x.shape[2] == 3:
            return super().forward(x[:, :, 1])
        # Each slice of a volume is judged alone, and the strongest evidence for a class counts.
        return super().forward(x.transpose(1, 2).flatten(0, 1)).unflatten(0, (len(x), -1)).logsumexp(1)


class Siamese(ImageClassifier):
    rate = 1e-2

    def make(self) -> nn.Module:
        mode, (channels, slices, *_) = self.params["mode"], self.shape
        wrap: Wrap = (lambda layer: Gaussian(layer, "sparse")) if self.params["sparse"] else (lambda layer: layer)
        inputs = channels * slices if mode == "pseudo3d" else channels
        network = _InMode(inputs, self.params["width"], MODULES_BEFORE, MODULES_AFTER, self.classes, mode == "3d", wrap)
        network.mode = mode
        return network

    def augmented(self, batch: Tensor, random: np.random.Generator) -> Tensor:
        """An imperfect alignment, and the head turned front to back."""
        shifted = batch.roll((int(random.integers(-3, 4)), int(random.integers(-1, 2))), (-2, -1))
        return shifted.flip(-2) if random.random() < 0.5 else shifted

    def activations(self, x: Tensor) -> Tensor:
        """After the merge. That cannot tell the sides apart, so each map is laid over both."""
        mode = self.params["mode"]
        merged = self.network.merged({"3d": x, "pseudo3d": x.flatten(1, 2), "2d": x[0].transpose(0, 1)}[mode])
        maps = merged.transpose(0, 1) if mode == "2d" else merged[0] if mode == "3d" else merged[0, :, None]
        return torch.cat([maps, maps.flip(-1)], -1)

    def kl_weight(self, rows: int) -> float:
        return 1e-5  # the stroke article's; the evidence bound itself would use 1/rows
