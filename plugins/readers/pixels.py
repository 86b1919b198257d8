"""One size, one set of channels and one window for all of a run's pictures or volumes."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from advisor.plugin import Array, Item, Json

from ..imaging.midline import resized

_LUMA, _SOFT_TISSUE = np.array([0.299, 0.587, 0.114], np.float32), (-160, 240)


def shrunk(values: Array, shape: tuple[int, ...]) -> Array:
    return values if values.shape[1:] == shape else resized(values, shape)


def layout(items: Sequence[Item], window: tuple[float, float] | None) -> Json:
    scale = Counter(item.scale for item in items).most_common(1)[0][0]
    alike = [item for item in items if item.scale == scale]
    if window is None and all(item.window for item in alike):
        window = Counter(item.window for item in alike).most_common(1)[0][0]
    if window is None:
        # The bit depth in use, since a 12-bit camera fills little of a 16-bit file.
        top = max(float(item.values.max()) for item in alike)
        window = _SOFT_TISSUE if scale == "HU" else (0, 2 ** np.ceil(np.log2(max(top, 1))))
    return {
        "channels": ["red", "green", "blue"] if any(len(item.values) == 3 for item in items) else ["grey"],
        "size": list(Counter(item.values.shape[1:] for item in items).most_common(1)[0][0]),
        "scale": scale,
        "window": [float(end) for end in window],
    }


def conform(item: Item, layout: Json) -> Array:
    """Values from 0 to 1. A file on another scale is shown through its own window, if it has one."""
    window = layout["window"] if item.scale == layout["scale"] else item.window
    if window is None or "relative" in {item.scale} ^ {layout["scale"]}:
        raise ValueError(f"its values are {item.scale} with no matching window, and the run's are {layout['scale']}")
    values = np.clip((item.values.astype(np.float32) - window[0]) / (window[1] - window[0]), 0, 1)
    if len(values) > len(layout["channels"]):
        values = np.tensordot(_LUMA, values, 1)[None]
    values = shrunk(np.nan_to_num(values), tuple(layout["size"]))
    return np.broadcast_to(values, (len(layout["channels"]), *layout["size"])).astype(np.float16)
