"""Pictures for pages, as PNG in base 64."""

import base64
import io

import numpy as np
from PIL import Image

from advisor.plugin import Array, Json

_SIDE, _HEAT = 320, np.array([1.0, 0.25, 0.0])


def picture(caption: str, colours: Array, aspect: float = 1.0, height: int = _SIDE) -> Json:
    """`colours` is (height, width, 3), from 0 to 1; `aspect` is a pixel's width over its height."""
    image, content = Image.fromarray((255 * colours.clip(0, 1)).astype(np.uint8)), io.BytesIO()
    size = max(1, round(height * aspect * image.width / image.height)), height
    image.resize(size, Image.Resampling.NEAREST).save(content, "PNG", compress_level=1)
    return {"caption": caption, "png": base64.b64encode(content.getvalue()).decode()}


def overlaid(caption: str, channels: Array, heat: Array) -> Json:
    """A picture, and beside it the same with the map in orange. Of a volume, the slice where the map peaks."""
    peak = [int(at) for at in np.unravel_index(heat.argmax(), heat.shape)]
    shown, own = (channels[:, peak[0]], heat[peak[0]]) if heat.ndim == 3 else (channels, heat)
    colours = np.broadcast_to(np.moveaxis(shown.astype(float), 0, -1), (*own.shape, 3))
    cover = 0.7 * ((own - own.min()) / (np.ptp(own) or 1))[..., None] ** 2
    both = np.hstack([colours, colours * (1 - cover) + _HEAT * cover])
    return {"peak": peak, "map": own.round(4).tolist(), "pictures": [picture(caption, both)]}
