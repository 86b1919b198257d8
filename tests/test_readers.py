"""Pictures, volumes and signals, as devices write them."""

import nibabel
import numpy as np
import pandas as pd
import pydicom
import pytest
from PIL import Image
from pydicom import uid
from pytest import approx  # noqa: PT013

import advisor
from advisor.data.files import read_blocks
from advisor.data.table import read_table

PIXELS = np.add.outer(np.arange(12) * 15, np.arange(16) * 5).astype(np.uint8)


@pytest.fixture
def read(tmp_path):
    def blocks(block, *names, layout=None, window=None):
        table = read_table(pd.DataFrame({"path": [str(tmp_path / name) for name in names]}))
        found, layouts = read_blocks({"path": block}, table, layout and {block: layout}, window)
        return found[block], layouts[block]

    return blocks


def write_dicom(path, stored, **tags):
    dataset = pydicom.Dataset()
    dataset.SOPClassUID, dataset.SOPInstanceUID, dataset.Modality = uid.CTImageStorage, uid.generate_uid(), "CT"
    dataset.set_pixel_data(stored.astype(np.uint16), tags.pop("photometric", "MONOCHROME2"), 12)
    dataset.update({"RescaleSlope": 2, "RescaleIntercept": -1000, **tags})
    dataset.save_as(path, enforce_file_format=True)


def test_formats_and_bit_depths_give_the_same_picture(read, tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "a.png")
    Image.fromarray(PIXELS).convert("RGBA").save(tmp_path / "b.PNG")
    Image.fromarray(PIXELS).save(tmp_path / "c.jpg", quality=98)
    Image.fromarray(PIXELS.astype(np.uint16) * 257).save(tmp_path / "d.tif")
    write_dicom(tmp_path / "e", PIXELS + np.uint16(500), WindowCenter=255.5, WindowWidth=511)
    write_dicom(
        tmp_path / "f.dcm", 755 - PIXELS.astype(int), WindowCenter=255.5, WindowWidth=511, photometric="MONOCHROME1"
    )
    block, layout = read("image", "a.png", "b.PNG", "c.jpg", "d.tif", "e", "f.dcm")
    assert layout == {"channels": ["grey"], "size": [12, 16], "scale": "8-bit", "window": [0, 255]}
    for picture in block:
        assert picture[0] == approx(PIXELS / 255, abs=0.01)


def test_a_dicom_palette_is_looked_up(read, tmp_path):
    table, tags = (257 * np.arange(256)[::-1]).astype("<u2").tobytes(), {}
    for colour in ("Red", "Green", "Blue"):
        tags |= {
            f"{colour}PaletteColorLookupTableDescriptor": [256, 0, 16],
            f"{colour}PaletteColorLookupTableData": table,
        }
    write_dicom(tmp_path / "a.dcm", PIXELS, photometric="PALETTE COLOR", **tags)
    assert read("image", "a.dcm")[0][0, 0] == approx(1 - PIXELS / 255, abs=0.01)


def test_twelve_bits_in_a_sixteen_bit_file_keep_their_contrast(read, tmp_path):
    Image.fromarray(PIXELS.astype(np.uint16) * 16).save(tmp_path / "a.tif")
    block, layout = read("image", "a.tif")
    assert block[0, 0] == approx(PIXELS / 256, abs=1e-3)
    with pytest.raises(advisor.DataError, match=r"row 1.*16-bit with no matching window"):
        read("image", "a.tif", layout=layout | {"scale": "8-bit"})


def test_a_later_file_is_converted_to_the_stored_size_channels_and_window(read, tmp_path):
    write_dicom(tmp_path / "a.dcm", PIXELS + np.uint16(500), WindowCenter=40, WindowWidth=80)
    write_dicom(tmp_path / "b.dcm", PIXELS + np.uint16(500), WindowCenter=600, WindowWidth=3000)
    trained, layout = read("image", "a.dcm")
    assert (read("image", "b.dcm", layout=layout)[0] == trained).all()
    assert read("image", "a.dcm", window=(0, 510))[0][0, 0] == approx(PIXELS / 255, abs=1e-3)
    Image.new("RGB", (50, 40), (255, 0, 0)).save(tmp_path / "c.png")
    assert read("image", "c.png", layout=layout)[0] == approx(np.full((1, 1, 12, 16), 0.299), abs=1e-3)


def test_a_series_is_ordered_by_position_and_matches_its_nifti(read, tmp_path):
    (tmp_path / "series").mkdir()
    stack = np.array([PIXELS + np.uint16(10 * number) for number in range(4)])
    for name, number in zip("abcd", (2, 0, 3, 1), strict=True):
        place = {"ImagePositionPatient": [0, 0, 5 * number], "ImageOrientationPatient": [1, 0, 0, 0, 1, 0]}
        write_dicom(
            tmp_path / "series" / name, stack[number], PixelSpacing=[0.5, 0.8], SeriesInstanceUID="1.2", **place
        )
    (scan,), _ = read("scan", "series")
    assert np.array_equal(scan.values, stack.T * 2.0 - 1000)
    assert np.diag(scan.affine) == approx([-0.8, -0.5, 5, 1])

    reoriented = nibabel.as_closest_canonical(nibabel.Nifti1Image(scan.values, scan.affine)).as_reoriented(
        [[2, 1], [0, -1], [1, 1]]
    )
    nibabel.save(reoriented, tmp_path / "same.nii.gz")
    both, _ = read("volume", "series", "same.nii.gz", window=(-1000, -400))
    assert np.array_equal(*both)
    assert both[0, 0] == approx(stack / 300, abs=1e-3)
    (tmp_path / "series/a").unlink()
    with pytest.raises(advisor.DataError, match="one is missing or repeated"):
        read("volume", "series")


def test_signals_may_differ_in_length_order_and_spelling(read, tmp_path):
    (tmp_path / "a.csv").write_text("time,left,right\n0,1,5\n1,2,6\n2,,7\n3,4,8\n4,5,9\n")
    (tmp_path / "b.csv").write_text("Right;spare;Left;note\n-;-;-;-\n5;0;1;ok\n6;0;2,5;\n7;0;3;\n8;0;4;\n")
    (first, second), layout = read("signal", "a.csv", "b.csv")
    assert layout == {"channels": ["left", "right"]}
    assert first.T.tolist() == [[1, 2, 3, 4, 5], [5, 6, 7, 8, 9]]
    assert second.T.tolist() == [[1, 2.5, 3, 4], [5, 6, 7, 8]]
    with pytest.raises(advisor.DataError, match="lacks the channel 'middle'"):
        read("signal", "a.csv", layout={"channels": ["left", "middle"]})


@pytest.mark.parametrize(
    ("block", "name"), [("image", "x.png"), ("image", "x.dcm"), ("volume", "x.nii.gz"), ("signal", "x.csv")]
)
def test_a_missing_or_corrupt_file_is_named_with_its_row(read, tmp_path, block, name):
    with pytest.raises(advisor.DataError, match=f"row 1: cannot read .*{name}': No such file"):
        read(block, name)
    (tmp_path / name).write_bytes(b"\x89PNG\x00 cut short")
    with pytest.raises(advisor.DataError, match=f"row 1: cannot read .*{name}"):
        read(block, name)
