"""Features from a frozen, pretrained image model."""

from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from advisor.plugin import Array

from ..common.building import Extractor
from ..networks.base import device, tensor

_IMAGENET = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]


@cache
def _load(name: str) -> Any:
    from transformers import AutoModel, logging

    logging.disable_progress_bar()
    logging.set_verbosity_error()  # it would list the classifier's weights, which are not used
    # Safetensors and no remote code, so that loading a model runs nothing from it.
    options: dict[str, Any] = {"use_safetensors": True, "trust_remote_code": False}
    try:
        model = AutoModel.from_pretrained(name, local_files_only=True, **options)
    except OSError:
        try:
            model = AutoModel.from_pretrained(name, **options)
        except Exception as error:
            raise OSError(f"'{name}' is neither on this machine nor reachable on Hugging Face") from error
    # CLIP and its like hold a text model too.
    return getattr(model, "vision_model", model).to(device(), memory_format=torch.channels_last).eval()


@cache
def _normalisation(name: str) -> Array:
    """The mean and SD that the model's processor gives values from 0 to 1; ImageNet's if it has no processor."""
    from transformers import ImageProcessingMixin

    for local in (True, False):
        with suppress(OSError):
            own = ImageProcessingMixin.get_image_processor_dict(name, local_files_only=local)[0]
            mean, sd = (
                own.get(key) or usual for key, usual in zip(("image_mean", "image_std"), _IMAGENET, strict=True)
            )
            mean, sd = (mean, sd) if own.get("do_normalize", True) else (0, 1)
            scale = 255 * (own.get("rescale_factor", 1 / 255) if own.get("do_rescale", True) else 1)
            return np.array([np.broadcast_to(np.ravel(each), 3) for each in (mean, sd)])[..., None, None] / scale
    if not Path(name).is_dir():
        raise OSError(f"the processor settings of '{name}' are neither on this machine nor reachable on Hugging Face")
    return _IMAGENET


class Backbone(Extractor):
    @torch.no_grad()
    def transform(self, X: Array) -> Array:
        name, side = self.params["model"], self.params["side"]
        model, own = _load(name), self.params.get("normalisation") == "own"
        mean, sd = tensor(_normalisation(name) if own else _IMAGENET)
        fixed_size = model.config.model_type.startswith(("vit", "deit", "beit", "clip", "siglip"))
        any_size = {"interpolate_pos_encoding": True} if fixed_size else {}
        features = []
        for batch in np.array_split(X, 1 + len(X) // 25):
            pixels = functional.interpolate(tensor(batch), (side, side), mode="bicubic", antialias=True)
            hidden = model(pixel_values=(pixels - mean) / sd, **any_size).last_hidden_state
            features.append(
                hidden.mean((2, 3)) if hidden.ndim == 4 else torch.cat([hidden[:, 0], hidden[:, 1:].mean(1)], 1)
            )
        return torch.cat(features).cpu().numpy().astype(float)
