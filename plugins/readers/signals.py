"""Recordings of any length, as (samples, channels)."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from advisor.plugin import Array, Cells, Item, Json, listing

_CLOCK = re.compile(
    r"(t|time|timestamp|frame|sample|index|unnamed: \d+)([\W_]+\(?\[?(s|ms|sec|seconds)\W*)?", re.IGNORECASE
)


def read_signal(columns: Mapping[str, Cells]) -> Item:
    channels = {name.casefold(): cells for name, cells in columns.items() if not _CLOCK.fullmatch(name)}
    # A column with no number in it is a note, not a channel.
    channels = {name: cells for name, cells in channels.items() if not np.isnan(cells.readable_numbers()).all()}
    if all(re.fullmatch(r"-?[\d.]+", name) for name in channels):
        raise ValueError("it needs a first row that names its channels, and numbers below")
    values = np.column_stack([cells.numbers() for cells in channels.values()]).astype(np.float32)
    values = values[np.isfinite(values).any(axis=1).argmax() :]
    if len(values) < 4:
        raise ValueError("it has fewer than 4 samples")
    for channel in values.T:
        gaps = np.isnan(channel)
        channel[gaps] = np.interp(np.flatnonzero(gaps), np.flatnonzero(~gaps), channel[~gaps])
    return Item(values, tuple(channels))


def layout(items: Sequence[Item], window: tuple[float, float] | None) -> Json:
    return {"channels": list(Counter(item.channels for item in items).most_common(1)[0][0])}


def conform(item: Item, layout: Json) -> Array:
    if absent := [name for name in layout["channels"] if name not in item.channels]:
        raise ValueError(f"it lacks the channel {listing(map(repr, absent))}, and has {listing(item.channels)}")
    return item.values[:, [item.channels.index(name) for name in layout["channels"]]]


def traits(values: Array) -> dict[str, float]:
    return {"length": len(values), "level": float(values.mean()), "amplitude": float(values.std(axis=0).mean())}
