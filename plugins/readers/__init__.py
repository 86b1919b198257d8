"""Readers of pictures, volumes and signals."""

from typing import Any

from advisor.plugin import Reader, hookimpl

from ..common.building import lazily

MOST_PIXELS, MOST_VOXELS = 80_000_000, 300_000_000
PICTURES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp")


@hookimpl
def advisor_readers() -> list[Reader]:
    pixels: dict[str, Any] = {"layout": lazily("readers.pixels.layout"), "conform": lazily("readers.pixels.conform")}
    pixels |= {"traits": lazily("readers.pixels.traits"), "incidental": ["brightness"]}
    native = {"suffixes": [""], "conform": lambda item, layout: item, "read": lazily("readers.volumes.read_native")}
    return [
        Reader(
            name="image",
            block="image",
            suffixes=[""],
            read=lazily("readers.images.read_image"),
            sight=lazily("readers.sighting.picture"),
            description="PNG, JPEG, TIFF or one DICOM file",
            **pixels,
        ),
        Reader(
            name="volume",
            block="volume",
            suffixes=[""],
            read=lazily("readers.volumes.read_upright"),
            sight=lazily("readers.sighting.volume"),
            description="NIfTI, a folder that holds one DICOM series, or an enhanced DICOM file",
            **pixels,
        ),
        Reader(
            name="signal",
            block="signal",
            suffixes=[""],
            tabular=True,
            read=lazily("readers.signals.read_signal"),
            layout=lazily("readers.signals.layout"),
            conform=lazily("readers.signals.conform"),
            traits=lazily("readers.signals.traits"),
            sight=lazily("readers.sighting.signal"),
            description="a table with a row a sample and a column a channel",
        ),
        *(
            Reader(name=block, block=block, description=f"for volumetry: {what}, on its own grid", **native)  # type: ignore[arg-type]
            for block, what in (("scan", "a volume"), ("outline", "a rough mask"), ("mask", "a true mask"))
        ),
        Reader(
            name="picture_mask",
            block="mask",
            suffixes=PICTURES,
            read=lazily("readers.images.read_mask"),
            sight=lambda path: None,
            description="the region of a picture whose texture counts, on a black or transparent background",
        ),
    ]
