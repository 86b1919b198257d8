"""Features from a frozen, pretrained image model."""

from functools import cache
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from advisor.plugin import Array

from ..building import Extractor
from ..networks.base import device, tensor

_IMAGENET = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]


@cache
def _load(name: str) -> Any:
    from transformers import AutoModel, logging

    logging.disable_progress_bar()
    # Safetensors and no remote code, so that loading a model runs nothing from it.
    options: dict[str, Any] = {"use_safetensors": True, "trust_remote_code": False}
    try:
        model = AutoModel.from_pretrained(name, local_files_only=True, **options)
    except OSError:
        try:
            model = AutoModel.from_pretrained(name, **options)
        except Exception as error:
            raise OSError(f"'{name}' is neither on this machine nor reachable on Hugging Face") from error
    return model.to(device()).eval()


class Backbone(Extractor):
    @torch.no_grad()
    def transform(self, X: Array) -> Array:
        model, side, (mean, sd) = _load(self.params["model"]), self.params["side"], tensor(_IMAGENET)
        any_size = {"interpolate_pos_encoding": True} if model.config.model_type in ("vit", "deit", "beit") else {}
        features = []
        for batch in np.array_split(X, 1 + len(X) // 25):
            pixels = functional.interpolate(tensor(batch), (side, side), mode="bicubic", antialias=True)
            hidden = model(pixel_values=(pixels - mean) / sd, **any_size).last_hidden_state
            features.append(
                hidden.mean((2, 3)) if hidden.ndim == 4 else torch.cat([hidden[:, 0], hidden[:, 1:].mean(1)], 1)
            )
        return torch.cat(features).cpu().numpy().astype(float)
