"""Score-CAM (Wang et al. 2020): each feature map masks the input, and is weighted by the score that then remains."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from advisor.plugin import Array, Case, Json

from ..common.drawing import overlaid
from ..common.resizing import resized
from ..imaging.midline import unaligned
from ..networks.base import tensor
from ..networks.variational import uncertain_layers
from .shared import ABOUT_THE_MODEL, class_explained


def weighted_map(scores: Tensor, maps: Tensor) -> Tensor:
    return torch.tensordot(scores.softmax(0), maps, 1).relu()


@torch.no_grad()
def score_cam(estimator: Any, row: Array, label: int) -> Array:
    """A map with the shape of one channel of the network's input."""
    x = tensor(row)

    def same_draw() -> None:
        for layer in uncertain_layers(estimator.network):
            layer.generator = torch.Generator().manual_seed(estimator.context.seed)

    same_draw()
    mode = "trilinear" if x.ndim == 5 else "bilinear"
    maps = functional.interpolate(estimator.activations(x)[None], x.shape[2:], mode=mode)[0]
    axes, blank = tuple(range(1, maps.ndim)), estimator.baseline(x)
    maps = maps - maps.amin(axes, keepdim=True)
    maps = maps / maps.amax(axes, keepdim=True).clamp(min=1e-12)
    scores = []
    for some in maps.split(32):
        same_draw()
        logits = estimator.network(blank + (x - blank) * some[:, None])
        # Against the other classes, since a constant added to every logit changes no prediction.
        scores.append(logits[:, label] - logits[:, np.arange(logits.shape[1]) != label].logsumexp(1))
    return weighted_map(torch.cat(scores), maps).cpu().numpy().astype(float)


def explain(case: Case) -> Json:
    files, labels = case.files, getattr(case.task, "labels", ())
    assert files is not None
    label, block = (
        class_explained(case, files.predict("table", [])[0]),
        "image" if "image" in files.blocks else "volume",
    )
    networks = [member for member in files.members if hasattr(member[0], "activations")]
    shown, maps, mirrored = files.blocks[block][files.position], [], False
    for estimator, row, weight in networks:
        own = score_cam(estimator, row, label)
        if own.ndim == 2:
            own = resized(own, shown.shape[1:])
        elif block == "image":
            own, mirrored = unaligned(own[1], files.blocks[block].mean(axis=1, dtype=np.float32), files.position), True
        else:
            shown, mirrored = row[0, :1], True
        maps.append(weight * own / (own.max() or 1))
    share = sum(weight for *_, weight in networks)
    summary = [f"Orange marks where the networks find '{labels[label]}'. They make up {share:.0%} of the model."]
    summary += ["The Siamese network compares the sides, so it marks a place and its mirror image."] * mirrored
    drawn = overlaid(f"Score-CAM for '{labels[label]}'", shown, np.sum(maps, axis=0) / share)
    return {"label": labels[label], "network_share": share, **drawn, "summary": [*summary, ABOUT_THE_MODEL]}
