"""What a reader plugin declares and returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from advisor.plugin.types import Array, Json


@dataclass(frozen=True, eq=False)
class Item:
    """One file's contents."""

    values: Array
    channels: tuple[str, ...] = ()
    scale: str = ""
    """What the numbers are, such as "8-bit" or "HU"."""
    window: tuple[float, float] | None = None
    """The range that the file says to display."""
    affine: Array | None = None
    """From voxel indices to RAS coordinates, in the header's unit."""
    millimetres: float = 1.0
    """In that unit."""
    origin: dict[str, str] = field(default_factory=dict, kw_only=True)
    """How the file was made, such as its `size` and `scanner`. None of it should tell the outcome."""


class Sighting(NamedTuple):
    """What a file's header says of its place in a study. What it does not say is empty."""

    patient: str = ""
    series: str = ""
    """Shared by the files that together are one input, and are read as a folder."""


@dataclass(frozen=True, kw_only=True)
class Reader:
    """How a file named in a table becomes an array. The first reader of a block settles its layout."""

    name: str
    block: str
    """The word for it under `inputs:`, such as image, volume or signal."""
    suffixes: Sequence[str]
    """An empty suffix takes whatever no other reader does, folders included."""
    read: Callable[[Any], Item | Array]
    """Of the file's path or, if `tabular`, of its columns as a dict of `Cells`."""
    tabular: bool = False
    layout: Callable[[Sequence[Item], tuple[float, float] | None], Json] = lambda items, window: {}
    """What the run stores about its training files, given the spec's `window`. `channels` reaches families."""
    conform: Callable[[Item, Json], Any] = lambda item, layout: item.values
    """Convert a file to that layout, or raise ValueError."""
    traits: Callable[[Any], dict[str, float]] = lambda conformed: {}
    """A few numbers that describe a converted file, such as its brightness. Triage watches them for drift."""
    incidental: Sequence[str] = ()
    """The traits that should not tell the outcome by themselves."""
    sight: Callable[[Path], Sighting | None] | None = None
    """For `init`: None if the file is not one of this reader's. Without it, a file is known by its suffix."""
    description: str = ""
