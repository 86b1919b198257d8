"""For any model of files: how the prediction changes when a patch of a picture, or a signal's channel, is blanked."""

from itertools import product

import numpy as np

from advisor.plugin import Case, Json

from ..common.drawing import overlaid
from ..common.resizing import resized
from .shared import ABOUT_THE_MODEL, MOST_SHOWN, bar_chart, predicted

_PATCHES = 7


def explain(case: Case) -> Json:
    files = case.files
    assert files is not None
    block = next(name for name in ("image", "volume", "signal") if name in files.blocks)
    own, values = files.predict(block, []), files.blocks[block][files.position]
    quantity, variants = predicted(case, own[0]), []
    if block == "signal":
        variants = [
            np.where(np.arange(values.shape[1]) == at, values.mean(axis=0), values) for at in range(values.shape[1])
        ]
    else:
        for down, across in product(
            *(np.array_split(np.arange(side), min(side, _PATCHES)) for side in values.shape[-2:])
        ):
            variants.append(values.copy())
            patch = variants[-1][..., down[0] : down[-1] + 1, across[0] : across[-1] + 1]
            patch[:] = np.median(patch, axis=(-2, -1), keepdims=True)
    batches = [variants[at : at + _PATCHES] for at in range(0, len(variants), _PATCHES)]
    value = float(quantity.of(own)[0])
    lost = value - np.concatenate([quantity.of(files.predict(block, batch)) for batch in batches])
    record = {"quantity": quantity.name, "value": value}
    if block == "signal":
        channels = dict(sorted(zip(files.channels[block], lost.tolist(), strict=True), key=lambda each: -abs(each[1])))
        return record | {
            "channels": channels,
            "summary": [
                f"How far the {quantity.name} falls from {value:.4g} when a channel is held at its mean.",
                ABOUT_THE_MODEL,
            ],
            "table": [["channel", "fall"], *map(list, list(channels.items())[:MOST_SHOWN])],
            "charts": [bar_chart("Channels", quantity.name, channels)],
        }
    heat = resized(np.maximum(lost, 0).reshape([min(side, _PATCHES) for side in values.shape[-2:]]), values.shape[-2:])
    most = f"from {value:.4g}, by up to {max(lost.max(), 0):.3g}"
    summary = f"Orange marks the patches whose smoothing lowers the {quantity.name} {most}."
    drawn = overlaid("Occlusion", values.mean(axis=1) if values.ndim == 4 else values, heat.astype(float))
    return record | drawn | {"summary": [summary, ABOUT_THE_MODEL]}
