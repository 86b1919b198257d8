"""One size, one set of channels and one window for all of a run's pictures or volumes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from advisor.plugin import Array, Item, Json

from ..common.resizing import resized

_LUMA, _SOFT_TISSUE = np.array([0.299, 0.587, 0.114], np.float32), (-160, 240)


def shrunk(values: Array, shape: tuple[int, ...]) -> Array:
    return values if values.shape[1:] == shape else resized(values, shape)


@dataclass(frozen=True, eq=False)
class Pixels(Item):
    unit: float = 1.0
    """What a value of 1 was in the file, if the values were put on their own scale."""
    mirrored_by: float = 0.0
    """What to add for a run of the first release, which inverted MONOCHROME1 about the file's window."""


def layout(items: Sequence[Item], window: tuple[float, float] | None) -> Json:
    """The size, channels and window for a run's files. `window` is the spec's."""
    scale = Counter(item.scale for item in items).most_common(1)[0][0]
    alike = [item for item in items if item.scale == scale]
    # The values of MR and X-ray have no physical scale, so one window would suit only one file.
    windowing = "given" if window else "own" if scale == "DICOM" else "shared"
    stated = [item.window for item in alike if item.window]
    if window is None and stated and (scale == "HU" or len(stated) == len(alike)):
        window = Counter(sorted(stated)).most_common(1)[0][0]
    if window is None:
        # The bit depth in use, since a 12-bit camera fills little of a 16-bit file.
        ends = np.array([(-float(np.nanmin(item.values)), np.nanmax(item.values)) for item in alike]).max(axis=0)
        below, above = 2 ** np.ceil(np.log2(np.maximum(ends, 1)))
        window = _SOFT_TISSUE if scale == "HU" else (-below if ends[0] > 0 else 0, above)
    return {
        "channels": ["red", "green", "blue"] if any(len(item.values) == 3 for item in items) else ["grey"],
        "size": list(Counter(item.values.shape[1:] for item in items).most_common(1)[0][0]),
        "scale": scale,
        "window": [float(end) for end in window],
    } | ({"windowing": windowing} if scale in ("DICOM", "HU", "relative") else {})


def _window(item: Item, layout: Json) -> Array:
    """The range of this file's values to show."""
    scales, windowing = {item.scale, layout["scale"]}, layout.get("windowing")
    if windowing == "given" and scales <= {"HU", "relative"}:
        return np.divide(layout["window"], getattr(item, "unit", 1.0))
    if len(scales) == 1 and windowing == "own":
        low, high = item.window or np.nanquantile(item.values, [0, 1])
        return np.array([low, high if high > low else low + 1])
    if len(scales) == 1:
        return np.subtract(layout["window"], 0 if windowing else getattr(item, "mirrored_by", 0))
    if item.window is None or "relative" in scales:
        raise ValueError(f"its values are {item.scale} with no matching window, and the run's are {layout['scale']}")
    return np.array(item.window)


def conform(item: Item, layout: Json) -> Array:
    """Values from 0 to 1. A file on another scale is shown through its own window, if it has one."""
    window = _window(item, layout).tolist()
    values = np.clip((item.values.astype(np.float32) - window[0]) / (window[1] - window[0]), 0, 1)
    if len(values) > len(layout["channels"]):
        values = np.tensordot(_LUMA, values, 1)[None]
    values = shrunk(np.nan_to_num(values), tuple(layout["size"]))
    return np.broadcast_to(values, (len(layout["channels"]), *layout["size"])).astype(np.float16)


def traits(values: Array) -> dict[str, float]:
    some = values[..., ::2, :].astype(np.float32)
    return {
        "brightness": float(some.mean()),
        "contrast": float(some.std()),
        "grain": float(np.abs(np.diff(some)).sum() / some.size),
    }
