"""Layers with independent Gaussian weights, under a normal, a spike-and-slab or a sparsifying prior."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

SLAB_SD, SPIKE_SD = 1.0, math.exp(-3)
PRUNE_ABOVE = 3.0


def normal_kl(mean: Tensor, sd: Tensor, prior_sd: float = SLAB_SD) -> Tensor:
    return torch.log(prior_sd / sd) + (sd**2 + mean**2) / (2 * prior_sd**2) - 0.5


def mixture_kl(mean: Tensor, sd: Tensor) -> Tensor:
    """ln q - ln p at one draw of the weights, since an equal mixture of two normals has no closed form."""
    noise = torch.randn_like(mean)
    weights = mean + sd * noise
    slab, spike = (-((weights / each) ** 2) / 2 - math.log(2 * each) for each in (SLAB_SD, SPIKE_SD))
    return -(noise**2) / 2 - sd.log() - torch.logaddexp(slab, spike)


def sparse_kl(log_alpha: Tensor) -> Tensor:
    """The approximation of Molchanov et al. (2017)."""
    return 0.63576 * (1 - torch.sigmoid(1.87320 + 1.48695 * log_alpha)) + 0.5 * functional.softplus(-log_alpha)


def _noise_like(x: Tensor) -> Tensor:
    """`randn_like` is ten times as slow on a tensor whose channels come last in memory."""
    return torch.randn(x.numel(), device=x.device).as_strided(x.shape, torch.empty_like(x).stride())


class Gaussian(nn.Module):
    """Makes a linear or convolutional layer's weights uncertain.

    Training samples `activations`, which has less variance, or `weights`, which takes half the time. Prediction draws
    weights from `generator`, so that a row's result does not depend on its batch; under the sparsifying prior it uses
    the pruned means.
    """

    def __init__(self, layer: Any, prior: str, sampling: str = "activations") -> None:
        super().__init__()
        self.layer, self.prior, self.sampling = layer, prior, sampling
        self.rho = nn.Parameter(torch.full_like(layer.weight, -5.0))
        self.generator: torch.Generator | None = None

    @property
    def sd(self) -> Tensor:
        return functional.softplus(self.rho)

    @property
    def log_alpha(self) -> Tensor:
        return (2 * self.sd.log() - torch.log(self.layer.weight**2 + 1e-16)).clamp(-8, 8)

    def _with(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        return functional.linear(x, weight, bias) if weight.ndim == 2 else self.layer._conv_forward(x, weight, bias)

    def forward(self, x: Tensor) -> Tensor:
        weight = self.layer.weight
        if self.training and self.sampling == "weights":
            return self._with(x, weight + self.sd * torch.randn_like(weight), self.layer.bias)
        if self.training:
            mean = self.layer(x)
            return mean + torch.sqrt(self._with(x * x, self.sd**2, None) + 1e-8) * _noise_like(mean)
        if self.prior == "sparse":
            return self._with(x, weight * (self.log_alpha <= PRUNE_ABOVE), self.layer.bias)
        noise = torch.randn(weight.shape, generator=self.generator).to(weight.device)
        return self._with(x, weight + self.sd * noise, self.layer.bias)

    def kl(self) -> Tensor:
        if self.prior == "sparse":
            return sparse_kl(self.log_alpha).sum()
        return (normal_kl if self.prior == "normal" else mixture_kl)(self.layer.weight, self.sd).sum()


def uncertain_layers(network: nn.Module) -> list[Gaussian]:
    return [module for module in network.modules() if isinstance(module, Gaussian)]
