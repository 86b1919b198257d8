"""Readers of pictures, volumes and signals."""

from advisor.plugin import Reader, hookimpl

from ..common.building import lazily

MOST_PIXELS, MOST_VOXELS = 80_000_000, 300_000_000
PICTURES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp")


@hookimpl
def advisor_readers() -> list[Reader]:
    pixels = {"layout": lazily("readers.pixels.layout"), "conform": lazily("readers.pixels.conform")}
    native = {"suffixes": [""], "conform": lambda item, layout: item, "read": lazily("readers.volumes.read_native")}
    return [
        Reader(
            name="image",
            block="image",
            suffixes=[""],
            read=lazily("readers.images.read_image"),
            description="PNG, JPEG, TIFF or one DICOM file",
            **pixels,  # type: ignore[arg-type]
        ),
        Reader(
            name="volume",
            block="volume",
            suffixes=[""],
            read=lazily("readers.volumes.read_upright"),
            description="NIfTI, a folder that holds one DICOM series, or an enhanced DICOM file",
            **pixels,  # type: ignore[arg-type]
        ),
        Reader(
            name="signal",
            block="signal",
            suffixes=[""],
            tabular=True,
            read=lazily("readers.signals.read_signal"),
            layout=lazily("readers.signals.layout"),
            conform=lazily("readers.signals.conform"),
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
            description="the region of a picture whose texture counts, on a black or transparent background",
        ),
    ]
