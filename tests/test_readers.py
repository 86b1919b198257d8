"""Pictures, volumes and signals, as devices write them."""

from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import pydicom
import pytest
import tifffile
from PIL import Image
from pydicom import uid
from pytest import approx  # noqa: PT013

import advisor
from advisor.data.files import read_blocks
from advisor.data.table import read_table
from advisor.registry import installed
from advisor_plugins.readers.images import read_image, read_mask

PIXELS = np.add.outer(np.arange(12) * 15, np.arange(16) * 5).astype(np.uint8)


@pytest.fixture
def read(tmp_path):
    def blocks(block, *names, layout=None, window=None):
        table = read_table(pd.DataFrame({"path": [str(tmp_path / name) for name in names]}))
        found, layouts, _ = read_blocks({"path": block}, table, installed(), layout and {block: layout}, window)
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


def test_files_with_no_physical_scale_are_each_shown_through_their_own_window(read, tmp_path):
    """Known fault 58."""
    plain = {"Modality": "MR", "RescaleSlope": 1, "RescaleIntercept": 0}
    for gain in (1, 4, 15):
        window = {"WindowCenter": (255 * gain + 1) / 2, "WindowWidth": 255 * gain + 1}
        write_dicom(tmp_path / f"{gain}.dcm", PIXELS.astype(int) * gain, **plain, **window)
    write_dicom(tmp_path / "none.dcm", PIXELS.astype(int) * 9, **plain)
    (*windowed, bare), layout = read("image", "1.dcm", "4.dcm", "15.dcm", "none.dcm")
    assert np.array(windowed)[:, 0] == approx(np.array([PIXELS / 255] * 3), abs=1e-3)
    assert bare[0] == approx(PIXELS / PIXELS.max(), abs=1e-3)
    assert (read("image", "4.dcm", layout=layout)[0] == windowed[1]).all()


def test_one_ct_file_with_no_window_does_not_change_the_others(read, tmp_path):
    write_dicom(tmp_path / "a.dcm", PIXELS, WindowCenter=-600, WindowWidth=1500)
    write_dicom(tmp_path / "b.dcm", PIXELS)
    block, layout = read("image", "b.dcm", "a.dcm")
    assert layout["window"] == [-1350, 149]
    assert np.array_equal(*block)


@pytest.mark.parametrize("modality", ["CR", "CT"])
@pytest.mark.parametrize(("centre", "slope"), [(None, 1), (None, 4), (900, 1), (2000, 1), (6000, 4)])
@pytest.mark.parametrize("given", [None, (0, 4095)])
def test_monochrome1_is_its_monochrome2_twin(read, tmp_path, modality, centre, slope, given):
    """Known fault 59."""
    tags, stored = {"Modality": modality, "RescaleSlope": slope, "RescaleIntercept": 0}, PIXELS.astype(int) * 16
    for name, pixels, middle in (("2", stored, centre), ("1", 4095 - stored, centre and 4095 * slope + 1 - centre)):
        window = {"WindowCenter": middle, "WindowWidth": 3000} if centre else {}
        write_dicom(tmp_path / name, pixels, photometric=f"MONOCHROME{name}", **tags, **window)
    inverted, twin = read("image", "1", "2", window=given)[0]
    assert inverted == approx(twin, abs=1e-3)
    assert np.ptp(twin) > 0.4


def test_a_stored_run_of_x_rays_still_sees_them_as_it_did(read, tmp_path):
    tags = {"Modality": "CR", "RescaleSlope": 1, "RescaleIntercept": 0, "WindowCenter": 128, "WindowWidth": 256}
    write_dicom(tmp_path / "a.dcm", PIXELS, photometric="MONOCHROME1", **tags)
    stored = {"channels": ["grey"], "size": [12, 16], "scale": "DICOM", "window": [0, 510]}
    assert read("image", "a.dcm", layout=stored)[0][0, 0] == approx((255 - PIXELS) / 510, abs=1e-3)


def test_a_given_window_applies_to_the_stored_values_of_a_ct_with_no_air(read, tmp_path):
    """Known fault 60."""
    brain = np.random.default_rng(0).uniform(0, 80, (6, 6, 4)).astype(np.float32)
    nibabel.save(nibabel.Nifti1Image(brain, np.diag([-1, -1, 1, 1])), tmp_path / "stripped.nii")
    nibabel.save(nibabel.Nifti1Image(np.where(brain < 8, -1000, brain), np.diag([-1, -1, 1, 1])), tmp_path / "air.nii")
    stripped, whole = read("volume", "stripped.nii", "air.nii", window=(0, 80))[0]
    assert stripped[0] == approx(brain.T / 80, abs=1e-3)
    assert whole[0] == approx(np.where(brain < 8, 0, brain).T / 80, abs=1e-3)


def test_a_picture_mask_keeps_every_label_and_heeds_transparency(tmp_path):
    """Known fault 61."""
    labels = np.zeros((12, 16), np.uint8)
    labels[2:5, 3:9], labels[7:10, 3:9] = 1, 2
    inside, coloured = labels > 0, Image.fromarray(labels).convert("P")
    coloured.putpalette([0, 0, 0, 128, 0, 0, 0, 40, 0])
    pictures = [Image.fromarray(labels), Image.fromarray(labels.astype(np.uint16)), coloured]
    for ink in ([255, 0, 0, 255], [0, 0, 0, 255], [255, 255, 255, 255], [255, 0, 0, 90]):
        pictures.append(Image.fromarray(np.where(inside[..., None], ink, [255, 255, 255, 0]).astype(np.uint8)))
    for picture in pictures:
        picture.save(tmp_path / "mask.png")
        assert np.array_equal(read_mask(tmp_path / "mask.png").values, inside)
    Image.fromarray(inside * np.uint8(255)).save(tmp_path / "mask.jpg")
    assert np.array_equal(read_mask(tmp_path / "mask.jpg").values, inside)


@pytest.mark.parametrize(("bits", "gain"), [(np.uint8, 1), (np.uint16, 257)])
def test_tiffs_that_are_turned_or_inverted(read, tmp_path, bits, gain):
    """Known fault 62."""
    pixels = PIXELS.astype(bits) * bits(gain)
    tifffile.imwrite(tmp_path / "turned.tif", np.rot90(pixels), extratags=[(274, "H", 1, 6, False)])
    tifffile.imwrite(tmp_path / "inverted.tif", ~pixels, photometric="miniswhite")
    for picture in read("image", "turned.tif", "inverted.tif")[0]:
        assert picture[0] == approx(PIXELS / 255, abs=1e-3)


def test_signed_values_are_not_clipped(read, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", PIXELS.astype(np.int16) * 8 - 1024)
    assert read("image", "a.tif")[0][0, 0] == approx(PIXELS / 256, abs=1e-3)


def test_enhanced_ct_is_rescaled_frame_by_frame(read, tmp_path):
    def group(**macros):
        found = pydicom.Dataset()
        for name, tags in macros.items():
            setattr(found, f"{name}Sequence", [macro := pydicom.Dataset()])
            macro.update(tags)
        return found

    shared = group(
        PixelValueTransformation={"RescaleSlope": 1, "RescaleIntercept": -1024},
        PlaneOrientation={"ImageOrientationPatient": [1, 0, 0, 0, 1, 0]},
        PixelMeasures={"PixelSpacing": [1, 1], "SliceThickness": 2},
    )
    for name, levels in (("one.dcm", [0]), ("three.dcm", [2, 0, 1])):
        frames = [group(PlanePosition={"ImagePositionPatient": [0, 0, 2 * level]}) for level in levels]
        groups = {"SharedFunctionalGroupsSequence": [shared], "PerFrameFunctionalGroupsSequence": frames}
        write_dicom(tmp_path / name, np.squeeze([np.full((4, 5), 1024 + level) for level in levels]), **groups)
    assert (read_image(tmp_path / "one.dcm").values == 0).all()
    assert read("scan", "three.dcm")[0][0].values[0, 0].tolist() == [0, 1, 2]


def test_twelve_bit_colour_keeps_its_brightness(read, tmp_path):
    colours = np.stack([PIXELS, 255 - PIXELS, PIXELS // 2], axis=-1)
    write_dicom(tmp_path / "a.dcm", colours.astype(int) * 16, photometric="RGB")
    assert read("image", "a.dcm")[0][0] == approx(np.moveaxis(colours, -1, 0) / 255, abs=1e-3)


@pytest.mark.parametrize(
    ("compressed", "plain"),
    [
        ("MR_small_jpeg_ls_lossless.dcm", "MR_small.dcm"),
        ("MR_small_jp2klossless.dcm", "MR_small.dcm"),
        ("MR_small_RLE.dcm", "MR_small.dcm"),
        ("SC_rgb_jpeg_gdcm.dcm", "SC_rgb_rle.dcm"),  # JPEG Lossless
    ],
)
def test_compressed_files_in_pydicoms_package_equal_their_plain_twins(compressed, plain):
    folder = Path(pydicom.__file__).parent / "data/test_files"
    assert np.array_equal(read_image(folder / compressed).values, read_image(folder / plain).values)
